"""Each table here provokes one behaviour of the beam."""

from math import log

import pytest

from beamgap.search.beam import Beam
from beamgap.search.shares import Shares
from tests.search.small import Small, text


def frontier(small, beam, pruned=10):
    return [(text(node), status) for node, _, status in small.run(beam.step(pruned))]


def winners(small, *arguments):
    beam = Beam(small.tree, *arguments)
    small.run(beam.run())
    return list(map(text, beam.sequences))


def test_candidates_of_all_parents_compete():
    small = Small({"": "a 0.6, b 0.4", "a": "x 0.5, y 0.5", "b": "x 0.9, y 0.1"}, 3)
    beam = Beam(small.tree, 2)
    assert frontier(small, beam) == [("a", "kept"), ("b", "kept")]
    assert frontier(small, beam) == [("bx", "kept"), ("ax", "kept"), ("ay", "pruned"), ("by", "pruned")]


def test_an_exact_tie_goes_to_the_smaller_tokens_though_doubles_differ():
    assert 0.1 * 0.9 > 0.3 * 0.3
    assert winners(Small({"": "b 0.1, a 0.3", "a": "x 0.3", "b": "x 0.9"}, 2), 2, 2) == ["ax", "bx"]


def test_a_finished_candidate_leaves_its_place_to_the_next():
    small = Small({"": ". 0.4, a 0.3, b 0.2, c 0.1"}, 3)
    assert frontier(small, Beam(small.tree, 2)) == [(".", "finished"), ("a", "kept"), ("b", "kept"), ("c", "pruned")]


def test_a_complete_candidate_below_the_width_is_pruned():
    small = Small({"": "a 0.5, b 0.3, . 0.2"}, 3)
    assert frontier(small, Beam(small.tree, 2))[-1] == (".", "pruned")


def test_width_1_ends_with_its_first_sequence_even_if_a_longer_one_would_score_more():
    rows = {"": ". 0.51, a 0.49", "a": "b 1", "ab": ". 1"}
    assert winners(Small(rows, 3, alpha=1), 1) == ["."]
    assert winners(Small(rows, 3, alpha=1), 2) == ["ab."]


def test_it_stops_once_no_live_prefix_can_win():
    small = Small({"": ". 0.6, a 0.4", "a": "b 1"}, 9)
    assert (winners(small, 2), small.asked) == (["."], [""])


def test_it_goes_on_until_the_last_of_the_n_best_is_safe():
    small = Small({"": ". 0.6, a 0.4", "a": "b 0.9, . 0.1", "ab": ". 1"}, 9)
    assert winners(small, 2, 2) == [".", "ab."]


@pytest.mark.parametrize(("early_stopping", "winner"), [(True, "."), ("heuristic", "."), (False, "abccccc.")])
def test_early_stopping_misses_a_prefix_that_recovers(early_stopping, winner):
    rows = {"": ". 0.5, a 0.5", "a": ". 0.5, b 0.1", "abccccc": ". 1"} | {"ab" + "c" * n: "c 1" for n in range(5)}
    assert winners(Small(rows, 8, alpha=1), 2, 1, early_stopping) == [winner]


def test_the_heuristic_goes_on_while_the_best_live_prefix_would_make_the_list():
    rows = {"": "a 0.9, . 0.1", "a": "b 0.9, . 0.1", "ab": ". 1"}
    assert winners(Small(rows, 3), 2, 1, True) == ["."]
    assert winners(Small(rows, 3), 2, 1, "heuristic") == ["ab."]


def test_a_step_makes_nodes_only_of_the_entries_that_it_needs():
    small = Small({"": ", ".join(f"{chr(200 + n)} 1/1000" for n in range(1000))}, 2)
    assert len(frontier(small, Beam(small.tree, 3), pruned=0)) == 3
    assert len(small.tree.rows[small.tree.root].children) == 3


@pytest.mark.parametrize(("floor", "asked"), [(log(0.1), [""]), (log(0.001), ["", ""])])
def test_a_wider_beam_reads_more_of_a_row_only_if_that_could_reach_its_floor(floor, asked):
    small = Small({"": "a 0.6, " + ", ".join(f"{chr(200 + n)} 0.01" for n in range(40))}, 2)
    small.run(Beam(small.tree, 1).step())
    small.run(Beam(small.tree, 20).step(floor=floor))
    assert small.asked == asked


def test_a_parent_whose_best_entry_is_too_far_behind_gets_no_child():
    small = Small({"": "a 0.9, b 0.1", "a": "x 0.5, y 0.3, z 0.2", "b": "x 1"}, 3)
    beam = Beam(small.tree, 2)
    frontier(small, beam, pruned=0)
    a, b = beam.live
    assert frontier(small, beam, pruned=0) == [("ax", "kept"), ("ay", "kept")]
    assert (len(small.tree.rows[a].children), len(small.tree.rows[b].children)) == (2, 0)


def test_levels_take_turns_from_the_highest_and_one_that_is_outdone_waits():
    shares = Shares(6)
    for candidate in ("a0", "b0", "c2", "d1", "e2", "f3", "g0"):
        shares.add(candidate, int(candidate[1]))
    assert shares.winners() == ["f3", "a0", "c2", "b0", "e2", "g0"]
