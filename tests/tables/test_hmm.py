"""Hidden Markov models, against brute force in fractions and against hmmlearn."""

from fractions import Fraction
from math import log
from random import Random

import numpy as np
import pytest

from beamgap.backends.tables.presets import PRESETS
from beamgap.errors import InvalidRequest, NoSequence
from tests.support.local import decode, decode_or_problem, score, sweep
from tests.support.oracle import Oracle
from tests.support.tools import need_hmmlearn
from tests.tables.random_tables import PALETTES, expected, random_request, random_required, row_of, summary

UMBRELLA = PRESETS["umbrella"][1]


def random_hmm(random, constrained):
    """A request, and its oracle."""
    request = random_request(random, constrained)
    table, ends = request["table"], request["table"].get("eos", [])
    rows = table.get("prefixes") or table.get("transitions") or {}
    states = [
        state for state in table.get("vocabulary") or sorted({*row for row in rows.values()}) if state not in ends
    ]
    if not states:
        return random_hmm(random, constrained)
    palette, is_counts = random.choice(PALETTES), table["values"] == "counts"
    emissions = {state: {x: random.choice(palette) for x in "xyz" if random.random() < 0.85} for state in states}
    table["emissions"] = emissions | {states[0]: {x: random.choice(palette) for x in "xyz"}}

    def observe():
        """As it is sent, and each state's likelihood."""
        if random.random() < 0.25:
            row = {state: random.choice(palette) for state in states}
            exact = row_of({"prefixes": {"": row}, "values": "weights"}, ())
            return [*row.values()] if "vocabulary" in table and random.random() < 0.5 else row, exact
        symbol, kind = random.choice("xyz"), "counts" if is_counts else "weights"
        by_state = {s: row_of({"prefixes": {"": row}, "values": kind}, ()) for s, row in table["emissions"].items()}
        return symbol, {state: row[symbol] for state, row in by_state.items() if symbol in row}

    observations, likelihoods = zip(*(observe() for _ in range(random.randint(1, 5))), strict=True)
    likelihoods = [*likelihoods, dict.fromkeys(ends, Fraction(1))]
    for field in ("max_tokens", "min_tokens", "stop"):
        request.pop(field, None)
    if constrained and random.random() < 0.3:
        request["required"] = random_required(random, request)
    history = tuple(request.get("prompt", "").split())

    def row(tokens):
        moves, seen = row_of(table, history + tokens) or {}, likelihoods[len(tokens)]
        return {state: p * seen[state] for state, p in moves.items() if state in seen}

    fixed = request | {"max_tokens": len(observations) + bool(ends), "min_tokens": len(observations)}
    oracle = Oracle(row, " ".join, str.split, ends, fixed, history=history, needs_end=bool(ends))
    return request | {"observations": observations}, oracle


@pytest.mark.parametrize("constrained", [False, True])
def test_the_beam_and_the_n_best_equal_enumeration(solver, constrained):
    missed = 0
    for seed in range(700):
        random = Random(seed)
        (request, oracle), n_best = random_hmm(random, constrained), random.choice([1, 1, 2, 4])
        reply = decode_or_problem(request | {"beam_width": n_best, "n_best": n_best})
        best = expected(oracle, oracle.everything()[0][:n_best])
        assert list(map(summary, reply["optimum"]["sequences"])) == best, request
        assert reply["optimum"]["proven_count"] == len(best), request
        if "required" not in request:
            sequences, steps = oracle.beam(n_best, n_best)
            assert list(map(summary, reply["sequences"])) == expected(oracle, sequences), request
            assert [frontier["candidate_count"] for frontier in reply["frontiers"]] == list(map(len, steps)), request
        missed += reply["optimum"]["matches_beam"] is False
    assert missed > 15


def test_sweep_and_score():
    for seed in range(1000, 1150):
        request, oracle = random_hmm(Random(seed), False)
        complete, _ = oracle.everything()
        assert [summary(sweep(**request)["optimum"]["sequence"])] == (expected(oracle, complete[:1]) or [None]), request
        if complete:
            given = {field: request.get(field) for field in ("table", "prompt", "observations")}
            scored = score(**given, sequences=[list(path.tokens) for path in complete])["sequences"]
            assert [sequence["fraction"] for sequence in scored] == [str(path.p) for path in complete], request


@pytest.mark.parametrize("kind", ["random", "peaked", "sticky", "two values"])
@pytest.mark.parametrize("values", ["probabilities", "logprobs"])
def test_large_ones_against_hmmlearn(kind, values):
    random, size = np.random.default_rng(5), 120
    draw = {
        "peaked": lambda *shape: random.gamma(0.1, size=shape) + 1e-30,
        "two values": lambda *shape: random.permuted(np.resize([1.0, 2.0], shape), axis=1),
    }.get(kind, lambda *shape: random.random(shape))
    moves = np.ones((size + 1, size)) + 500 * np.eye(size + 1, size, -1) if kind == "sticky" else draw(size + 1, size)
    moves, emits = (rows / rows.sum(1, keepdims=True) for rows in (moves, draw(size, 12)))
    theirs = need_hmmlearn().CategoricalHMM(size)
    theirs.startprob_, theirs.transmat_, theirs.emissionprob_ = moves[0], moves[1:], emits
    observed = random.integers(12, size=150)

    start, *matrix = (np.log(moves) if values == "logprobs" else moves).tolist()
    emitted = (np.log(emits) if values == "logprobs" else emits).tolist()
    states = [f"{state:03}" for state in range(size)]
    table = {"vocabulary": states, "start": start, "matrix": matrix, "values": values}
    table["emissions"] = {state: dict(enumerate(row)) for state, row in zip(states, emitted, strict=True)}
    optimum = decode(table=table, observations=observed.tolist(), n_best=3, include=["optimum"])["optimum"]

    logprob, path = theirs.decode(observed[:, None])
    assert (optimum["proven_count"], optimum["sequence"]["logprob"]) == (3, pytest.approx(logprob, abs=1e-8))
    if kind in ("random", "peaked"):  # The others have ties, which hmmlearn breaks in its own way.
        assert list(map(int, optimum["sequence"]["tokens"])) == path.tolist()


@pytest.mark.parametrize(
    "text", ["none umbrella umbrella", " none  umbrella umbrella\n", "\ufeffnone\r\numbrella\r\numbrella"]
)
def test_observations_as_people_type_them(text):
    assert decode(table=UMBRELLA, observations=text)["optimum"]["sequence"]["fraction"] == "882/15625"


def test_logits_are_a_softmax_over_each_row():
    table = UMBRELLA | {"values": "logits", "start": [log(4), log(6)], "matrix": [[log(4), 0], [1000, 1000 + log(4)]]}
    table["emissions"] = {"sun": {"none": log(9), "umbrella": 0}, "rain": {"none": log(3), "umbrella": log(7)}}
    best = decode(table=table, observations=["none", [0.1, 0.7], "umbrella"])["optimum"]["sequence"]
    assert (best["probability"], best["fraction"]) == (pytest.approx(882 / 15625), None)


@pytest.mark.parametrize(
    ("fields", "pointer", "words"),
    [
        ({"observations": ["none", "umbrela"]}, "/observations/1", "Did you mean 'umbrella'"),
        ({"observations": "none,umbrella,none,none"}, "/observations", "split at each ' '"),
        ({"observations": []}, "/observations", "at least one"),
        ({"observations": [[0], [1]]}, "/observations/0", "not in a list"),
        ({"observations": [[0.5, 2.5]]}, "/observations/0/1", "Divide each row by its largest"),
        ({"observations": [{"snow": 1}]}, "/observations/0/snow", "is no state"),
        ({"observations": ["none"] * 4097}, "/observations", "limit is 4,096"),
        ({"max_tokens": 2}, "/max_tokens", "fix the length at 1"),
        ({"stop": "sun"}, "/stop", "fix the length"),
        ({"table": UMBRELLA | {"emissions": None}}, "/observations/0", "need `emissions`"),
        ({"table": UMBRELLA | {"emissions": {"none": {"sun": 1}}}}, "/table/emissions/none", "is no state"),
        ({"table": UMBRELLA | {"emissions": {"sun": {"a": 0.9, "b": 0.9}}}}, "/table/emissions/sun", "sums to 1.8"),
        ({"table": UMBRELLA | {"eos": "rain"}}, "/table/emissions/rain", "emits nothing"),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(fields, pointer, words):
    with pytest.raises(InvalidRequest, match=words) as refusal:
        decode(**{"table": UMBRELLA, "observations": ["none"]} | fields)
    assert refusal.value.document()["errors"][0]["pointer"] == pointer


def test_a_scored_sequence_needs_a_state_for_each_observation():
    with pytest.raises(InvalidRequest, match="has 1 states, and needs one for each of the 2"):
        score(table=UMBRELLA, observations="none none", sequences=["sun sun", "sun"])


def test_a_dead_end_names_the_observation():
    table = {"transitions": {"": {"a": 1}, "a": {"a": 1}, "b": {"b": 1}}, "emissions": {"a": {"x": 1}, "b": {"y": 1}}}
    with pytest.raises(NoSequence, match="emits observation 3"):
        decode(table=table, observations="x x y")


@pytest.mark.parametrize("seed", range(4))
def test_a_long_row_of_ties_and_near_ties_is_in_its_exact_order(seed):
    random, states = Random(seed), [f"{state:02}" for state in range(90)]
    palette = [0, 0.1, 0.3, 0.9, "0.30000000000000000001", *(round(random.random(), 3) for _ in range(10 * seed))]
    start, seen = (random.choices(palette, k=90) for _ in range(2))
    table = {"vocabulary": states, "steps": [start], "values": "weights"}
    [frontier] = decode(table=table, observations=[seen], beam_width=1, pruned_per_step=100)["frontiers"]
    joint = {state: Fraction(str(p)) * Fraction(str(q)) for state, p, q in zip(states, start, seen, strict=True)}
    assert [each["token"] for each in frontier["candidates"]] == sorted(states, key=lambda state: -joint[state])
