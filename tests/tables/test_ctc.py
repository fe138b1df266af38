"""CTC, against the sum over all alignments and against torch's loss."""

import re
from collections import Counter
from fractions import Fraction
from itertools import groupby, product
from math import log, prod
from random import Random

import numpy as np
import pytest

from beamgap.backends.tables.ctc import rows
from beamgap.errors import InvalidRequest
from beamgap.wire.operations import DECODE
from tests.support.local import Runner, decode, decode_or_problem, score, start

SMALL = {"vocabulary": ["a", "-"], "steps": [[0.4, 0.6], [0.4, 0.6]], "blank": "-"}
CONSTRAINTS = [
    ({}, lambda text: True),
    ({}, lambda text: True),
    ({"regex": "(a|b b)+"}, re.compile("(a|b b)+").fullmatch),
    ({"banned": ["a", "bb"]}, lambda text: not {"a", "bb"} & set(text.split())),
    ({"required": ["b"]}, lambda text: "b" in text.split()),
    ({"starts_with": "b"}, lambda text: text.startswith("b")),
    ({"choices": ["a", "ab", "b a", ""]}, {"a", "ab", "b a", ""}.__contains__),
    ({"max_tokens": 3}, lambda text: len(text) < 3),
    ({"min_tokens": 2}, lambda text: len(text) >= 2),
    ({"no_repeat_ngram_size": 1}, lambda text: len(set(text)) == len(text)),
]


def random_matrix(random):
    blank, palette = random.choice(["", "-", "</s>"]), random.choice([[1, 2, 3, 7], [0, 0, 1, 5], [1, 10**20, 10**45]])
    vocabulary = random.sample(["a", "b", " ", blank], 4)
    steps = [random.choices(palette, k=4) for _ in range(random.randint(1, 5))]
    return {
        "vocabulary": vocabulary,
        "blank": blank,
        "values": "counts",
        "steps": [r if any(r) else [1] * 4 for r in steps],
    }


def labellings(table):
    """The probability of each that is possible."""
    found, steps = Counter(), table["steps"]
    for columns in product(range(4), repeat=len(steps)):
        labels = (table["vocabulary"][column] for column, _ in groupby(columns))
        found["".join(label for label in labels if label != table["blank"])] += prod(
            map(list.__getitem__, steps, columns, strict=True)
        )
    return {text: Fraction(count, prod(map(sum, steps))) for text, count in found.items() if count}


def ln(p):
    return log(p.numerator) - log(p.denominator)


def peaked(frames, labels, seed=0):
    """Logits like a trained model's: mostly blanks, with a pause now and then and a few doubtful frames."""
    random = np.random.default_rng(seed)
    path = random.integers(1, labels, frames) * (random.random(frames) < 0.4) * (np.arange(frames) % 400 < 300)
    logits = random.normal(0, 1.5, (frames, labels))
    logits[range(frames), path] += random.choice([16, 6], frames, p=[0.98, 0.02])
    names = ["", *(chr(0x100 + label) for label in range(1, labels))]
    return {"vocabulary": names, "blank": "", "steps": logits.tolist(), "values": "logits"}


@pytest.fixture(params=[-160.0, -60.0], ids=["usual floor", "high floor"])
def floor(request, monkeypatch):
    monkeypatch.setattr(rows, "_FIRST_FLOOR", request.param)
    monkeypatch.setattr(rows, "_FRAMES_PER_READ", -request.param * 10)


def test_the_n_best_equal_the_sum_over_all_alignments(floor):
    for seed in range(300):
        random = Random(seed)
        table, (fields, allows), alpha = random_matrix(random), CONSTRAINTS[seed % 10], random.choice([0, 0, 1])
        scores = {text: ln(p) / (len(text) + 1) ** alpha for text, p in labellings(table).items() if allows(text)}
        request = {"table": table, "n_best": 3, "length_penalty": alpha, **fields}
        reply = decode_or_problem(request)
        best = sorted(scores.values(), reverse=True)[:3]
        assert [sequence["score"] for sequence in reply["optimum"]["sequences"]] == pytest.approx(best), request
        assert reply["optimum"]["proven_count"] == len(best), request
        for sequence in [*reply["sequences"], *reply["optimum"]["sequences"]]:
            assert sequence["score"] == pytest.approx(scores[sequence["text"]], abs=1e-9), request
            assert (sequence["tokens"][-1], sequence["finish_reason"]) == (table["blank"], "eos"), request


def test_a_score_is_a_labellings_with_its_end_and_a_prefixs_without(floor):
    texts = ["".join(letters) for size in range(1, 4) for letters in product("ab ", repeat=size)]
    for seed in range(40):
        table = random_matrix(Random(seed))
        known = labellings(table)
        for add_eos, matches in ((True, str.__eq__), (False, str.startswith)):
            sums = [sum(p for labelling, p in known.items() if matches(labelling, text)) for text in texts]
            scored = score(table=table, sequences=texts, add_eos=add_eos)["sequences"]
            assert [s["logprob"] for s in scored] == [pytest.approx(ln(p), abs=1e-9) if p else None for p in sums], (
                table
            )


@pytest.mark.parametrize("masked", [False, True])
def test_long_matrices_against_torch(masked):
    torch = pytest.importorskip("torch")
    table = peaked(900, 12)
    if masked:  # As a model writes a label that it rules out.
        table["steps"] = [[-1e9 if value < -2 else value for value in row] for row in table["steps"]]
    logprobs = torch.tensor(table["steps"], dtype=torch.float64).log_softmax(1)[:, None]

    def loss(text):
        labels = torch.tensor([[table["vocabulary"].index(label) for label in text]])
        return float(torch.nn.functional.ctc_loss(logprobs, labels, [900], [len(text)], reduction="sum"))

    reply = decode(table=table, n_best=2, max_nodes=2000)
    text = reply["best"]["text"]
    unlikely = score(table=table, sequences=[text[::-1], text[:5], text[40:]], add_eos=True)["sequences"]
    for sequence in [*reply["sequences"], *reply["optimum"]["sequences"], *unlikely]:
        assert sequence["logprob"] == pytest.approx(-loss(sequence["text"]), rel=1e-12, abs=1e-9)


def test_memory_grows_with_the_rows_and_not_with_their_square():
    taken = []
    for frames in (400, 4000):
        job = start(DECODE, table=peaked(frames, 12), include=[])
        Runner(job).finish()
        taken.append(job.task.ledger.bytes)
    assert taken[1] < 15 * taken[0]


def test_texts_are_split_into_labels_by_longest_match():
    table = {"vocabulary": ["c", "h", "ch", "</s>", "_"], "blank": "_", "steps": [[0.2] * 5] * 3}
    scored = score(table=table, sequences=["chc</s>", ["c", "h"]])["sequences"]
    assert [sequence["tokens"] for sequence in scored] == [["ch", "c", "</s>"], ["c", "h"]]
    assert decode(table=table | {"separator": " "}, choices=["c h"])["best"]["tokens"] == ["c", "h", "_"]


def test_nothing_follows_the_blank():
    scored = score(table=SMALL, sequences=[["a"], ["a", "-"]], add_eos=True)["sequences"]
    assert [sequence["probability"] for sequence in scored] == [pytest.approx(0.64), 0]


def test_the_defaults():
    reply = decode(table=SMALL | {"steps": [[0.404, 0.606]] * 2})
    assert (reply["best"]["text"], reply["best"]["probability"], reply["best"]["fraction"]) == (
        "a",
        pytest.approx(0.64),
        None,
    )
    assert (reply["parameters"]["max_tokens"], reply["parameters"]["max_nodes"]) == (3, 8192)


@pytest.mark.parametrize(
    ("table", "fields", "pointer", "words"),
    [
        ({}, {"stop": "a"}, "/stop", "cannot stop early"),
        ({}, {"prompt": "a"}, "/prompt", "starts_with"),
        ({}, {"observations": "a"}, "/observations", "whole input"),
        ({}, {"choices": ["aA"]}, "/choices/0", "cannot spell 'aA'"),
        ({"eos": "a"}, {}, "/table/eos", "serves as the end token"),
        ({"blank": "_"}, {}, "/table/blank", "not in the vocabulary"),
        ({"steps": [[0.4, 0.6], [0.4, 0.5]]}, {}, "/table/steps/1", "sum to 0.9"),
        ({"steps": [[-1, -2]], "values": "logprobs"}, {}, "/table/steps/0", "logits"),
        ({"steps": [[0, 0]], "values": "counts"}, {}, "/table/steps/0", "sum to 0"),
        ({"steps": [[0.4] * 3, [0.6] * 3]}, {}, "/table/steps/0", "transposed"),
        ({"steps": None, "matrix": [[1, 0], [0, 1]]}, {}, "/table/matrix", "`steps` alone"),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(table, fields, pointer, words):
    with pytest.raises(InvalidRequest, match=words) as refusal:
        decode(table=SMALL | table, **fields)
    assert refusal.value.document()["errors"][0]["pointer"] == pointer
