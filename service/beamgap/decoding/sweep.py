"""Sweep: several widths in one tree, against one optimum."""

from beamgap.decoding.decode import best_known, judge, ranked
from beamgap.decoding.diagnosis import review
from beamgap.decoding.plan import Plan
from beamgap.decoding.results import SweepResult, Width
from beamgap.search.beam import Beam
from beamgap.search.proof import Challenge
from beamgap.search.yields import Phase, Search, together


def sweep(plan: Plan) -> Search[SweepResult]:
    by_width = {width: Beam(plan.tree, width, 1, plan.parameters.early_stopping) for width in plan.beams.widths}
    beams = list(by_width.values())
    yield from together([beam.run() for beam in beams])

    known = yield from best_known(beams, 1)
    yield Phase.PROOF
    proof = yield from plan.rows.prove(Challenge(plan.tree, known, plan.parameters.max_nodes))

    notices = yield from review(plan, beams, proof)
    widths = {beam.width: Width(beam.width, next(iter(ranked(beam)), None), *judge(proof, beam)) for beam in beams}
    return SweepResult([widths[width] for width in plan.beams.widths], proof, notices)
