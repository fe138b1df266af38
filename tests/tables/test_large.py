"""Tables too large or too long to enumerate, against a plain dynamic programme."""

from fractions import Fraction
from random import Random

import numpy as np
import pytest

from tests.support.local import decode


def smallest_best_path(start, matrix, steps):
    """Forward, in fractions, carrying whole paths."""
    start, *matrix = ([Fraction(str(value)) for value in row] for row in [start, *matrix])
    best = [(-p, (state,)) for state, p in enumerate(start)]
    for _ in range(steps - 1):
        best = [min((p * matrix[path[-1]][to], (*path, to)) for p, path in best) for to in range(len(start))]
    return list(min(best)[1])


def chain(start, matrix, values="weights"):
    return {
        "vocabulary": [f"{state:04}" for state in range(len(start))],
        "start": start,
        "matrix": matrix,
        "values": values,
    }


@pytest.mark.parametrize("seed", range(12))
def test_wide_rows_full_of_ties_and_near_ties(seed):
    random = Random(seed)
    palette = [[0.1, 0.3, 0.9], [0.3, "0.30000000000000000001"], [0.01, 0.02, 0.04, 0.08], [1e-320, 3e-310]][seed % 4]
    odds = [40, 6, 1, 0.2][: len(palette)]
    start, *matrix = (random.choices(palette, odds, k=30) for _ in range(31))
    optimum = decode(table=chain(start, matrix), max_tokens=12, beam_width=1, max_nodes=1)["optimum"]
    assert optimum["proven"]
    assert list(map(int, optimum["sequence"]["tokens"])) == smallest_best_path(start, matrix, 12)


@pytest.mark.parametrize("stay", ["0.7000000000000000000000001", "0.7"])
def test_ties_stay_exact_after_fractions_outgrow_their_room(stay):
    start, matrix = ["1/7", "1/7"], [["0.6999999999999999999999999", 0.7], [stay, "0.6999999999999999999999999"]]
    reply = decode(table=chain(start, matrix), max_tokens=400, n_best=2, beam_width=3)
    expected = smallest_best_path(start, matrix, 400)
    assert list(map(int, reply["optimum"]["sequence"]["tokens"])) == list(map(int, reply["best"]["tokens"])) == expected

    # 0.1 × 0.9 ties with 0.3 × 0.3 at the end of a long shared history, too.
    steps = [["0.1234567890123456789", 0, 0]] * 200 + [[0.3, 0.1, 0], [0.3, 0, 0.9]]
    reply = decode(table={"vocabulary": ["a", "b", "c"], "steps": steps, "values": "weights"}, n_best=3)
    assert [s["tokens"][-2:] for s in reply["sequences"]] == [["a", "c"], ["a", "a"], ["b", "c"]]
    assert reply["best"]["fraction"] is None


def test_a_thousand_states_are_proven():
    rows = np.random.default_rng(3).random((1001, 1000))
    rows /= rows.sum(1, keepdims=True)
    best, moves = np.log(rows[0]), np.log(rows[1:])
    for _ in range(99):
        best = (best[:, None] + moves).max(0)
    optimum = decode(table=chain(rows[0].tolist(), rows[1:].tolist()), max_tokens=100)["optimum"]
    assert (optimum["proven"], optimum["matches_beam"]) == (True, False)
    assert optimum["sequence"]["logprob"] == pytest.approx(best.max(), abs=1e-9)


def test_a_thousand_equal_states_give_the_smallest_sequence():
    reply = decode(table=chain([1] * 1000, [[1] * 1000] * 1000, "counts"), max_tokens=100)
    assert reply["optimum"]["proven"]
    assert reply["optimum"]["sequence"]["tokens"] == reply["best"]["tokens"] == ["0000"] * 100


def test_a_constraint_with_few_states_is_proven_at_length():
    table = {"transitions": {"": {"a": 1}, "a": {"a": 0.6, "b": 0.4}, "b": {"a": 0.5, "b": 0.5}}}
    optimum = decode(table=table, max_tokens=200, banned=["a a a"], beam_width=1)["optimum"]
    assert (optimum["proven"], optimum["sequence"]["text"]) == (True, "a a " + "b " * 196 + "a a")


def test_logprobs_are_solved_too():
    rows = -np.random.default_rng(4).exponential(size=(21, 20))
    best = rows[0]
    for _ in range(29):
        best = (best[:, None] + rows[1:]).max(0)
    optimum = decode(table=chain(rows[0].tolist(), rows[1:].tolist(), "logprobs"), max_tokens=30)["optimum"]
    assert optimum["proven"]
    assert (optimum["sequence"]["logprob"], optimum["sequence"]["fraction"]) == (pytest.approx(best.max()), None)


def test_keys_that_all_fall_back_on_one_wide_row_are_searched_instead():
    tokens = [f"t{number}" for number in range(2000)]
    rows = {"": {"a": 1}, "a": dict.fromkeys(tokens, 0.1) | {"t7": 0.2}}
    rows |= {key: {"a": 1} for token in tokens for key in (token, f"{token} a b")}
    optimum = decode(table={"transitions": rows, "values": "weights"}, max_tokens=4)["optimum"]
    assert (optimum["proven"], optimum["sequence"]["text"]) == (True, "a t7 a t7")
    assert optimum["nodes"] < 6000  # Dynamic programming would visit each of 6,000 states at each step.
