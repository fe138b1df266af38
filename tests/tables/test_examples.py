"""The built-in tables show what their descriptions say."""

import pytest

from beamgap.backends.tables.presets import OBSERVATIONS, PRESETS
from tests.support.local import decode


def run(name, **fields):
    return decode(table=PRESETS[name][1], **fields)


def test_greedy_trap():
    narrow, wide = run("greedy-trap", beam_width=1), run("greedy-trap", beam_width=2)
    assert (narrow["best"]["text"], narrow["best"]["fraction"]) == ("AA", "3/10")
    assert (wide["best"]["text"], wide["best"]["fraction"], wide["best"]["ranks"]) == ("BA", "99/250", [2, 1])
    optimum = narrow["optimum"]
    assert (optimum["sequence"]["text"], optimum["lost_at"], optimum["nodes"]) == ("BA", {"step": 1, "rank": 2}, 3)
    assert optimum["gap"] == pytest.approx(0.2776317366)
    assert (wide["optimum"]["matches_beam"], wide["optimum"]["gap"]) == (True, 0)


def test_cat_sat():
    reply = run("cat-sat", beam_width=3, pruned_per_step=0)
    assert (reply["greedy"]["text"], reply["greedy"]["probability"]) == ("mat and purred", 0.063)
    assert (reply["best"]["text"], reply["best"]["probability"]) == ("rug and purred", 0.168)
    assert [[(c["preview"], c["fraction"]) for c in step["candidates"]] for step in reply["frontiers"]] == [
        [("mat", "9/20"), ("rug", "2/5"), ("floor", "1/10")],
        [("rug and", "7/25"), ("mat and", "63/400"), ("mat ,", "27/200")],
        [("rug and purred", "21/125"), ("rug and slept", "7/100"), ("mat and purred", "63/1000")],
    ]


def test_short_bias():
    assert [run("short-bias", length_penalty=alpha)["best"]["text"] for alpha in (0, 1)] == ["No", "I would love to"]


def test_wider_is_worse():
    assert [run("wider-is-worse", beam_width=width)["optimum"]["matches_beam"] for width in (1, 2, 3)] == [
        True,
        False,
        True,
    ]


def test_repeat_loop():
    assert run("repeat-loop", beam_width=1)["best"]["text"] == "I am sorry " * 5 + "I"
    assert run("repeat-loop", beam_width=1, no_repeat_ngram_size=2)["best"]["text"] == "I am sorry I apologise"


def test_umbrella():
    reply = run("umbrella", observations=OBSERVATIONS["umbrella"])
    assert (reply["greedy"]["text"], reply["optimum"]["sequence"]["text"]) == ("sun rain rain", "rain rain rain")
    assert [warning["code"] for warning in run("umbrella")["warnings"]] == ["no_observations"]


@pytest.mark.parametrize("name", PRESETS)
def test_no_width_meets_a_dead_end(name):
    assert run(name, beam_width=100, n_best=100, observations=OBSERVATIONS.get(name))["warnings"] == []
