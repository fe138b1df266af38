"""Sweep: several widths in one tree, against one optimum."""

from beamgap.backends.base import Model
from beamgap.errors import check_limit
from beamgap.jobs.parameters import widest
from beamgap.jobs.searching import SearchTask
from beamgap.jobs.task import Json
from beamgap.search.beam import Beam
from beamgap.search.driver import Job
from beamgap.search.rows import Search, together
from beamgap.settings import Settings
from beamgap_schemas import SweepRequest


class Sweep(SearchTask):
    def __init__(self, request: SweepRequest, model: Model | None, limits: Settings) -> None:
        super().__init__(request, model, limits)
        most = widest(self.model, limits)
        self._widths = request.beam_widths or [width for width in (1, 2, 3, 5, 10) if width <= most]
        check_limit(["beam_widths"], "The count of `beam_widths`", len(self._widths), limits.max_beam_widths)
        for index, width in enumerate(self._widths):
            check_limit(["beam_widths", index], "This width", width, most)
        self.plan(request, list(set(self._widths)))

    def run(self, job: Job) -> Search[Json]:
        by_width = {width: Beam(self.tree, width, 1, self.parameters.early_stopping) for width in self._widths}
        beams = list(by_width.values())
        yield from together([beam.run() for beam in beams])
        optimum = yield from self.prove(job, beams)
        self.warn(beams, optimum)
        self.tally["prompt_tokens"] = self.session.prompt_tokens
        return {
            "model": self.name,
            "parameters": {"beam_widths": self._widths, **vars(self.parameters)},
            "widths": [
                {
                    "beam_width": beam.width,
                    "best": beam.best and self.render.sequence(beam.best, beam.ranks),
                    "matches_optimum": self.matches(optimum, beam),
                }
                for beam in map(by_width.__getitem__, self._widths)
            ],
            "optimum": self.proof(optimum),
            "warnings": self.listed_warnings(),
        }
