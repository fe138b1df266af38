"""The true n best and `required`, on random tables against brute force in fractions."""

import heapq
from fractions import Fraction
from random import Random

import numpy as np
import pytest

from tests.support.local import decode, decode_or_problem, score
from tests.support.oracle import check_claims
from tests.tables.random_tables import expected, oracle_for, random_request, random_required, summary


def with_n_best(seed, constrained):
    random = Random(seed)
    n_best = random.choice([1, 2, 3, 5, 12])
    request = random_request(random, constrained) | {"n_best": n_best, "beam_width": n_best, "include": ["optimum"]}
    if constrained and random.random() < 0.5:
        request["required"] = random_required(random, request)
    return request


@pytest.mark.parametrize("constrained", [False, True])
def test_the_n_best_equal_enumeration(solver, constrained):
    missed = 0
    for seed in range(900):
        request = with_n_best(seed, constrained)
        oracle, reply = oracle_for(request), decode_or_problem(request)
        best = expected(oracle, oracle.everything()[0][: request["n_best"]])
        assert list(map(summary, reply["optimum"]["sequences"])) == best, request
        assert reply["optimum"]["proven_count"] == len(best), request
        missed += list(map(summary, reply["sequences"])) != best
    assert missed > 15


def test_no_budget_claims_too_much(solver):
    partial = 0
    for seed in range(1000, 1250):
        request = with_n_best(seed, True)
        oracle = oracle_for(request)
        complete, _ = oracle.everything()
        for budget in range(1, min(decode_or_problem(request)["optimum"]["nodes"], 12) + 1):
            optimum = decode_or_problem(request | {"max_nodes": budget})["optimum"]
            check_claims(optimum, oracle, complete, request["n_best"], "tokens")
            partial += 0 < optimum["proven_count"] < len(optimum["sequences"])
            partial += 0 < optimum["proven_up_to"] < request["max_tokens"]
    assert partial > 50


def test_a_steered_beam_holds_the_words_and_ranks_among_all_candidates():
    steered = 0
    for seed in range(2000, 3200):
        random = Random(seed)
        request = random_request(random, seed % 3 == 0) | {"beam_width": random.choice([1, 2, 4])}
        request |= {"required": random_required(random, request), "n_best": request["beam_width"]}
        oracle, reply = oracle_for(request), decode_or_problem(request)
        complete, prefixes = oracle.everything()
        assert set(map(summary, reply["sequences"])) <= set(expected(oracle, complete)), request

        live = prefixes[:1]
        for frontier in reply["frontiers"]:
            ranked = sorted((*oracle.children(path) for path in live), key=lambda path: (-path.p, path.tokens))
            listed = frontier["candidates"]
            assert [c["preview"] for c in listed] == [" ".join(ranked[c["rank"] - 1].tokens) for c in listed], request
            live = [ranked[c["rank"] - 1] for c in listed if c["status"] == "kept"]
            assert len(live) <= request["beam_width"], request
            steered += any(c["status"] == "kept" and c["rank"] > 2 * request["beam_width"] for c in listed)
    assert steered > 20


@pytest.mark.parametrize("seed", range(6))
def test_wide_rows_full_of_ties_against_a_list_viterbi(seed):
    random = Random(seed)
    palette = [[0.1, 0.3, 0.9], [0.3, "0.30000000000000000001"], [0.01, 0.02, 0.04, 0.08]][seed % 3]
    start, *matrix = rows = [random.choices(palette, [40, 6, 1, 0.2][: len(palette)], k=14) for _ in range(15)]
    first, *moves = ([Fraction(str(value)) for value in row] for row in rows)
    best = [[(-p, (state,))] for state, p in enumerate(first)]
    for _ in range(11):
        paths = [*each for each in best]
        best = [heapq.nsmallest(7, ((p * moves[path[-1]][to], (*path, to)) for p, path in paths)) for to in range(14)]

    table = {
        "vocabulary": [f"{state:02}" for state in range(14)],
        "start": start,
        "matrix": matrix,
        "values": "weights",
    }
    optimum = decode(table=table, max_tokens=12, n_best=7, max_nodes=1)["optimum"]
    found = [tuple(map(int, sequence["tokens"])) for sequence in optimum["sequences"]]
    assert found == [path for _, path in heapq.nsmallest(7, [*each for each in best])]


def test_dynamic_programming_bounds_a_large_table_under_a_constraint():
    random = Random(0)
    rows = [[random.randint(1, 1000) ** 3 for _ in range(150)] for _ in range(151)]
    table = {"vocabulary": [f"s{n}" for n in range(150)], "start": rows[0], "matrix": rows[1:], "values": "counts"}
    request = {"table": table, "max_tokens": 60, "starts_with": "s7", "include": ["optimum"]}
    optimum = decode(**request, max_nodes=4000)["optimum"]  # There are 9,000 cells.

    moves = np.log(np.divide(rows, np.sum(rows, axis=1, keepdims=True)))
    best = np.where(np.arange(150) == 7, moves[0], -np.inf)
    for _ in range(59):
        best = (best[:, None] + moves[1:]).max(0)
    assert (optimum["proven"], optimum["sequence"]["logprob"]) == (True, pytest.approx(best.max()))


def test_shares():
    table = {"prefixes": {"": {"a": 0.1, "b": 0.3, "c": 0}}}
    reply = score(table=table, sequences=["a", "b", "c"])
    assert [sequence["share"] for sequence in reply["sequences"]] == pytest.approx([0.25, 0.75, 0])
    assert reply["total_logprob"] == pytest.approx(-0.916290731874155)
    impossible = score(table=table, sequences=["c"])
    assert (impossible["sequences"][0]["share"], impossible["total_logprob"]) == (None, None)


@pytest.mark.parametrize("values", ["probabilities", "logprobs"])
def test_a_steered_rank_counts_no_token_that_the_rules_refuse(values):
    row = [0.4, 0.3, 0.2, 0.1] if values == "probabilities" else np.log([0.4, 0.3, 0.2, 0.1]).tolist()
    table = {"vocabulary": list("abcd"), "steps": [row] * 3, "values": values}
    reply = decode(table=table, required=["d"], stop=["b", "c"], beam_width=1, pruned_per_step=0)
    assert (reply["best"]["ranks"][0], reply["frontiers"][0]["candidate_count"]) == (2, 2)
