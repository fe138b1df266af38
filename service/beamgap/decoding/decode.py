"""Decode: one beam with its frontiers, greedy beside it, and then the optimum."""

from contextlib import suppress
from functools import partial
from math import inf

from beamgap.decoding.diagnosis import explain_failure, review
from beamgap.decoding.plan import Plan
from beamgap.decoding.results import BeamEnded, Comparison, DecodeResult, Frontier, Ranked, Report
from beamgap.search import explain
from beamgap.search.beam import Beam
from beamgap.search.proof import Challenge, Proof
from beamgap.search.yields import Interrupted, Phase, Search, together

_LONGEST_CHECKED_ROW = 256  # On a model. Testing all 50,000 tokens of each row would take far longer than the search.


def decode(
    plan: Plan, wants_greedy: bool, wants_optimum: bool, report: Report, follows_proof: bool
) -> Search[DecodeResult]:
    """`report` gets each frontier and the beam's end; and with `follows_proof`, each better optimum."""
    tree = plan.tree
    beam = Beam(tree, plan.beams.widths[0], plan.beams.n_best, plan.parameters.early_stopping)
    greedy = Beam(tree, 1) if wants_greedy and beam.width > 1 else beam
    searches = [_run(beam, plan, report), *([] if greedy is beam else [greedy.run()])]
    yield from together(searches)

    proof = comparison = None
    if wants_optimum:
        yield Phase.PROOF
        on_better = partial(_report_better, beam, report) if follows_proof else None
        proof = yield from plan.rows.prove(
            Challenge(tree, [beam.best, greedy.best], plan.parameters.max_nodes, on_better)
        )
        comparison = yield from _compare_in_full(proof, beam)

    notices = yield from review(plan, [beam], proof)
    failure = None if beam.best else explain_failure(plan, beam, proof, notices)
    return DecodeResult(greedy.best if wants_greedy else None, comparison, notices, failure)


def ranked(beam: Beam) -> list[Ranked]:
    return [Ranked(node, explain.kept_ranks(beam, node)) for node in beam.sequences]


def matches(proof: Proof, beam: Beam) -> bool | None:
    """Whether the beam found a sequence as good as the optimum. None if that is not known, or there is none."""
    if proof.best is None:
        return None
    if beam.best is None or beam.tree.scorer.compare_scores(proof.best, beam.best) < 0:
        return False
    return True if proof.stopped == "proven" else None


def _run(beam: Beam, plan: Plan, report: Report) -> Search[None]:
    pruned_per_step = plan.beams.pruned_per_step
    while not beam.is_over():
        candidates = yield from beam.step(pruned_per_step or 0)
        if candidates and pruned_per_step is not None:
            count = yield from explain.candidate_count(beam, inf if plan.traits.is_table else _LONGEST_CHECKED_ROW)
            yield from report(Frontier(beam.steps, count, candidates))
    if beam.best:
        yield from report(BeamEnded(ranked(beam)))


def _report_better(beam: Beam, report: Report, proof: Proof) -> Search[None]:
    return report(_compare(proof, beam))


def _compare(proof: Proof, beam: Beam) -> Comparison:
    matches_beam, gap, scorer = matches(proof, beam), None, beam.tree.scorer
    if proof.best and beam.best and beam.best.objective > -inf:
        gap = max(0.0, scorer.score(proof.best) - scorer.score(beam.best)) if matches_beam is False else 0.0
    return Comparison(proof, matches_beam, gap, explain.kept_ranks(beam, proof.best) if proof.best else [])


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
