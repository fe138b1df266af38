"""Decode: one beam with its frontiers, greedy beside it, and then the optimum."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cmp_to_key
from math import inf

from beamgap.decoding.diagnosis import explain_failure, review
from beamgap.decoding.plan import Plan
from beamgap.decoding.results import BeamEnded, Comparison, DecodeResult, Frontier, GreedyEnded, Ranked, Report
from beamgap.search import explain
from beamgap.search.beam import Beam
from beamgap.search.node import Node
from beamgap.search.proof import Challenge, Proof
from beamgap.search.yields import Interrupted, Phase, Search, together

_PROGRESS_SECONDS = 0.25


def decode(plan: Plan, wants_greedy: bool, wants_optimum: bool, report: Report, streams: bool) -> Search[DecodeResult]:
    """`report` gets each frontier and the beam's end. If it `streams`, it also gets greedy and the proof's course."""
    tree, n_best = plan.tree, plan.beams.n_best
    beam = Beam(tree, plan.beams.widths[0], n_best, plan.parameters.early_stopping)
    greedy = Beam(tree, 1) if wants_greedy and beam.width > 1 else beam
    searches = [_run(beam, plan, report)]
    if greedy is not beam:
        searches.append(_run_greedy(greedy, report) if streams else greedy.run())
    yield from together(searches)
    if streams and wants_greedy and greedy is beam:
        yield from report(GreedyEnded(beam.best))

    proof = comparison = None
    if wants_optimum:
        known = yield from best_known([beam, greedy], n_best)
        yield Phase.PROOF
        watcher = _Watcher(beam, report) if streams else None
        proof = yield from plan.rows.prove(Challenge(tree, known, plan.parameters.max_nodes, n_best, watcher))
        comparison = yield from _compare_in_full(proof, beam)

    notices = yield from review(plan, [beam], proof)
    failure = None if beam.best else explain_failure(plan, beam, proof, notices)
    return DecodeResult(greedy.best if wants_greedy else None, comparison, notices, failure)


def best_known(beams: Sequence[Beam], n_best: int) -> Search[list[Node]]:
    """What a proof starts from."""
    tree = beams[0].tree
    found = sorted({node for beam in beams for node in beam.sequences}, key=cmp_to_key(tree.scorer.compare))
    return (yield from tree.distinct(found)) if n_best > 1 else found


def ranked(beam: Beam) -> list[Ranked]:
    return [Ranked(node, explain.kept_ranks(beam, node)) for node in beam.sequences]


def judge(proof: Proof, beam: Beam) -> tuple[bool | None, float | None]:
    """Whether the beam found a sequence as good as the optimum, and the gap. None where that is not known."""
    optimum, found, scorer = proof.best, beam.best, beam.tree.scorer
    if optimum is None or found is None:
        return None if optimum is None else False, None
    has_gap = found.objective > -inf
    if optimum is not found and scorer.compare_scores(optimum, found) < 0:
        return False, max(0.0, scorer.score(optimum) - scorer.score(found)) if has_gap else None
    return True if proof.is_proven else None, 0.0 if has_gap else None


def _run(beam: Beam, plan: Plan, report: Report) -> Search[None]:
    pruned_per_step = plan.beams.pruned_per_step
    while not beam.is_over():
        candidates = yield from beam.step(pruned_per_step or 0)
        if candidates and pruned_per_step is not None:
            count = yield from explain.candidate_count(beam)
            yield from report(Frontier(beam.steps, count, candidates))
    if beam.best:
        yield from report(BeamEnded(ranked(beam)))


def _run_greedy(greedy: Beam, report: Report) -> Search[None]:
    yield from greedy.run()
    yield from report(GreedyEnded(greedy.best))


class _Watcher:
    def __init__(self, beam: Beam, report: Report) -> None:
        self._beam, self._report = beam, report
        self._due = time.monotonic() + _PROGRESS_SECONDS

    def found_better(self, proof: Proof) -> Search[None]:
        return self._report(_compare(proof, self._beam))

    def went_on(self, proof: Callable[[], Proof]) -> Search[None]:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _PROGRESS_SECONDS
            yield from self._report(proof())


def _compare(proof: Proof, beam: Beam) -> Comparison:
    return Comparison(proof, *judge(proof, beam), explain.kept_ranks(beam, proof.best) if proof.best else [])


def _compare_in_full(proof: Proof, beam: Beam) -> Search[Comparison]:
    """With the rank at which the optimum was pruned, which can take more of a row than any search has loaded."""
    comparison = _compare(proof, beam)
    if proof.best and proof.best is not beam.best:
        with suppress(Interrupted):
            yield Phase.EXPLANATION
            ranks = yield from explain.ranks(beam, proof.best)
            is_lost = comparison.matches_beam is False and len(ranks) > len(comparison.ranks)
            return comparison._replace(ranks=ranks, lost_at=len(ranks) if is_lost else None)
    return comparison
