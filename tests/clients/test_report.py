"""How a reply reads in a terminal or a notebook."""

import re

import pytest

from beamgap import Decoder
from beamgap_schemas.report import as_text
from tests.clients.helpers import on_a_terminal, words

FADING = {
    "prefixes": {
        "": {"a": 0.4, "b": 0.35, "c": 0.25},
        "a": {"x": 0.8, "y": 0.2},
        "b": {"x": 0.5, "y": 0.5},
        "c": {"x": 1},
    }
}


@pytest.fixture(scope="module")
def decoder():
    with Decoder("tests.clients.toys:Coin") as decoder:
        yield decoder


def test_the_true_n_best_mark_what_the_beam_missed(decoder):
    shown = words(as_text(decoder.decode(table=FADING, beam_width=2, n_best=2, include=["optimum"])))
    assert shown[-7:] == [
        'beam -1.139 8/25 "a x"',
        'beam #2 -1.743 7/40 "b x"',
        'optimum -1.139 8/25 "a x"',
        'optimum #2 -1.386 1/4 "c x" missed',
        "",
        "The beam found the optimum.",
        "Of the true 2 best, the beam missed 1.",
    ]


def test_a_place_that_is_not_proven_is_not_called_the_optimums(decoder):
    reply = decoder.decode(table=FADING, beam_width=3, n_best=3)
    reply.optimum.proven_count = 2
    shown = words(as_text(reply))
    assert [line.partition(" -")[0] for line in shown[-6:-3]] == ["optimum", "optimum #2", "found #3"]
    assert shown[-1] == "Of the 3 best found, the beam missed none. Proven to be in their places: 2."


def test_an_unproven_optimum_says_how_far_it_is_proven(decoder):
    reply = decoder.decode(max_tokens=30, beam_width=1, max_nodes=100)
    assert 1 < reply.optimum.proven_up_to < 30
    assert as_text(reply).endswith(f"No sequence of up to {reply.optimum.proven_up_to} tokens beats the best found.")


def test_required_words_add_each_candidates_progress(decoder):
    shown = words(as_text(decoder.decode(table=FADING, beam_width=2, required=["c"])))
    assert "step rank status ln p p path progress text" in shown
    assert '3 kept -1.386 1/4 both 1 "c"' in shown


def test_scores_show_shares_and_their_total(decoder):
    shown = words(as_text(decoder.score(table=FADING, sequences=["a", "c", "x"])))
    assert shown[1:] == [
        '#1 -0.916 2/5 61.5% "a"',
        '#2 -1.386 1/4 38.5% "c"',
        '#3 -inf 0 0.0% "x"',
        "",
        "In all: ln p -0.431, p 0.65.",
    ]
    assert words(as_text(decoder.score(table=FADING, sequences=["x"])))[1] == '#1 -inf 0 - "x"'


def test_a_sweep_names_the_widths_that_miss(decoder):
    shown = words(as_text(decoder.sweep(model="wider-is-worse", beam_widths=[1, 2, 3])))
    assert shown[-2:] == ["Width 1, 3: found the optimum.", "Width 2: missed the optimum."]


def test_a_terminal_shows_a_proof_as_it_runs():
    shown = on_a_terminal("decode", "-m", "tests.clients.toys:slow", "-n", 12, "-k", 1, "--timeout", 4)
    assert re.search(r"Proving: \d+ nodes, no score above -\d\.\d+, proven up to \d+ tokens?", shown)
    assert "width 1, up to 12 tokens" in shown
