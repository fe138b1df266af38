"""Each table here provokes one behaviour of branch and bound."""

from math import inf, log
from types import SimpleNamespace

import pytest

from beamgap.search import explain
from beamgap.search.beam import Beam
from beamgap.search.optimum import Optimum
from beamgap.search.proof import Challenge
from beamgap.search.yields import Interrupted
from tests.search.small import Small, text

TRAP = {"": "a 0.6, b 0.35, c 0.05", "a": "x 0.5, y 0.5", "b": "x 1", "c": "x 1"}


def greedy(small):
    beam = Beam(small.tree, 1)
    small.run(beam.run())
    return beam


def prove(small, max_nodes=inf, n_best=1, watcher=None, **options):
    challenge = Challenge(small.tree, greedy(small).sequences, max_nodes, n_best, watcher)
    return small.run(Optimum(challenge, **options).prove())


def test_it_finds_what_the_beam_pruned_and_reads_no_row_twice_or_in_vain():
    small = Small(TRAP, 2)
    proof = prove(small)
    assert (text(proof.best), proof.stopped, proof.upper_bound) == ("bx", "proven", pytest.approx(log(0.35)))
    assert small.asked == ["", "a", "b"]


def test_it_says_where_the_beam_lost_the_optimum():
    small = Small(TRAP, 2)
    assert small.run(explain.ranks(greedy(small), prove(small).best)) == [2]


def test_out_of_budget_it_keeps_the_best_so_far_and_a_true_bound():
    proof = prove(Small(TRAP, 2), max_nodes=1)
    assert (text(proof.best), proof.stopped, proof.nodes) == ("ax", "max_nodes", 1)
    assert proof.upper_bound == pytest.approx(log(0.35))


def test_an_interruption_gives_a_proof_that_says_so():
    small = Small(TRAP, 2)
    search = Optimum(Challenge(small.tree, [greedy(small).best], inf)).prove()
    next(search)
    with pytest.raises(StopIteration) as stop:
        search.throw(Interrupted("memory"))
    assert (text(stop.value.value.best), stop.value.value.stopped) == ("ax", "memory")


def test_each_better_sequence_is_reported():
    reported = []

    def found_better(proof):
        reported.append((text(proof.best), proof.stopped))
        yield from ()

    prove(Small(TRAP, 2), watcher=SimpleNamespace(found_better=found_better, went_on=lambda proof: ()))
    assert reported == [("bx", "running")]


def test_the_search_goes_on_until_each_of_the_n_best_is_in_its_place():
    whole, cut = prove(Small(TRAP, 2), n_best=4), prove(Small(TRAP, 2), max_nodes=3, n_best=4)
    assert (list(map(text, whole.sequences)), whole.proven_count) == (["bx", "ax", "ay", "cx"], 4)
    assert (list(map(text, cut.sequences)), cut.proven_count, cut.is_proven) == (["bx", "ax", "ay"], 3, True)


def test_short_sequences_are_ruled_out_before_long_ones():
    rows = {"": ". 0.6, a 0.4", "a": "a 1", "aa": "a 1", "aaa": ". 1"}
    assert [prove(Small(rows, 4, alpha=1), max_nodes).proven_up_to for max_nodes in (1, 4)] == [1, 4]


def test_a_tie_with_the_beam_goes_to_the_smaller_tokens():
    assert text(prove(Small({"": "b 0.6, a 0.3", "a": "x 1", "b": "x 0.5"}, 2)).best) == "ax"


def test_under_a_length_penalty_an_unlikely_prefix_stays_open():
    rows = {"": ". 0.6, a 0.4", "a": "b 1", "ab": ". 1"}
    assert [text(prove(Small(rows, 3, alpha)).best) for alpha in (0, 1)] == [".", "ab."]


def test_where_no_sequence_exists_that_is_proven():
    assert prove(Small({"": "a 1"}, 2))[:3] == ([], "proven", -inf)


def test_of_prefixes_that_go_on_alike_only_the_best_is_expanded():
    rows = {"": "a 0.6, b 0.4", "a": "x 1", "b": "x 1", "ax": "y 0.1", "bx": "y 0.1"}
    plain, merging = Small(rows, 3), Small(rows, 3)
    assert text(prove(plain).best) == text(prove(merging, recombination_key=lambda node: (node.depth, node.token)).best)
    assert ("bx" in plain.asked, "bx" in merging.asked) == (True, False)
