"""Decode: one beam with its frontiers, greedy beside it, then the optimum."""

from collections.abc import Callable

from beamgap.backends.base import Model
from beamgap.errors import InvalidRequest, NoSequence, Timeout, check_limit
from beamgap.jobs.parameters import default_width, given, widest
from beamgap.jobs.searching import SearchTask
from beamgap.jobs.task import Json
from beamgap.search.beam import Beam, Frontier
from beamgap.search.driver import Job
from beamgap.search.node import Node
from beamgap.search.optimum import Optimum
from beamgap.search.rows import Search, together
from beamgap.settings import Settings
from beamgap_schemas import DecodeRequest


class Decode(SearchTask):
    emit: Callable[[str, Json], None] | None = None
    """Set to be told of each frontier, the beam's answer and each better optimum."""

    def __init__(self, request: DecodeRequest, model: Model | None, limits: Settings) -> None:
        super().__init__(request, model, limits)
        n_best = request.n_best or 1
        width = request.beam_width or max(default_width(self.model, limits), n_best)
        field = "beam_width" if request.beam_width else "n_best"
        check_limit([field], f"`{field}`", width, widest(self.model, limits))
        if n_best > width:
            raise InvalidRequest(["n_best"], f"`n_best` is above `beam_width`, which is {width:,}. Widen the beam.")
        self._include = ("frontiers", "greedy", "optimum") if request.include is None else set(request.include)
        pruned = given(request.pruned_per_step, min(10, limits.max_pruned_per_step))
        check_limit(["pruned_per_step"], "`pruned_per_step`", pruned, limits.max_pruned_per_step)
        self._frontiers: list[Json] | None = [] if "frontiers" in self._include else None
        self._pruned = 0 if self._frontiers is None else pruned

        widths = [width, 1] if "greedy" in self._include and width > 1 else [width]
        self.plan(request, widths, 0 if self._frontiers is None else width + pruned)
        self.memory += 200 * n_best * self.parameters.max_tokens
        self._beam = Beam(self.tree, width, n_best, self.parameters.early_stopping)
        self._greedy = Beam(self.tree, 1) if len(widths) > 1 else self._beam
        self.used = {"beam_width": width, "n_best": n_best, **vars(self.parameters)}

    def run(self, job: Job) -> Search[Json]:
        beam, greedy = self._beam, self._greedy
        answer: Json = {}
        yield from together([self._run_beam(answer), *([] if greedy is beam else [greedy.run()])])

        optimum = compared = None
        if "optimum" in self._include:
            optimum = yield from self.prove(job, [beam, greedy], self._announce)
            compared = self._compare(optimum)
            if optimum.best and compared["matches_beam"] is False:
                compared["lost_at"] = yield from self._lost_at(optimum.best)
        rowless = self.warn([beam], optimum)
        if beam.best is None:
            raise NoSequence(self._explain(rowless, optimum), frontiers=self._frontiers, optimum=compared)
        usage = {"prompt_tokens": self.session.prompt_tokens, "completion_tokens": beam.best.depth}
        self.tally.update(usage)
        return {
            "model": self.name,
            "prompt": self.session.prompt,
            "parameters": self.used,
            **answer,
            "greedy": self.render.sequence(greedy.best) if greedy.best and "greedy" in self._include else None,
            "frontiers": self._frontiers,
            "optimum": compared,
            "warnings": self.listed_warnings(),
            "usage": usage,
        }

    def _run_beam(self, answer: Json) -> Search[None]:
        beam = self._beam
        yield from beam.run(self._pruned, None if self._frontiers is None else self._report)
        if sequences := [self.render.sequence(node, beam.ranks) for node in beam.sequences]:
            answer.update(best=sequences[0], sequences=sequences)
            if self.emit:
                self.emit("beam", answer)

    def _report(self, frontier: Frontier) -> None:
        assert self._frontiers is not None
        self._frontiers.append(self.render.frontier(frontier))
        if self.emit:
            self.emit("frontier", self._frontiers[-1])

    def _announce(self, optimum: Optimum) -> None:
        if self.emit:
            self.emit("optimum", self._compare(optimum))

    def _compare(self, optimum: Optimum) -> Json:
        proof, best = self.proof(optimum), self._beam.best
        matches, gap = self.matches(optimum, self._beam), None
        if best and optimum.best and proof["sequence"]["score"] is not None and best.logprob > float("-inf"):
            gap = max(0.0, self.scorer.score(optimum.best) - self.scorer.score(best)) if matches is False else 0.0
        return {**proof, "matches_beam": matches, "gap": gap, "lost_at": None}

    def _lost_at(self, sequence: Node) -> Search[Json | None]:
        try:
            lost = yield from self._beam.lost_at(sequence)
        except Timeout:  # The answers are in hand, and a deadline comes only once, so finish counting.
            lost = yield from self._beam.lost_at(sequence)
        return lost and {"step": lost[0], "rank": lost[1]}

    def _explain(self, rowless: list[Node], optimum: Optimum | None) -> str:
        rules, steps = self.tree.rules, len(self._beam.kept) - 1
        names = [constraint.name for constraint in rules.constraints]
        names += ["stop"] * bool(rules.stop) + ["min_tokens"] * bool(rules.min_tokens)
        causes = []
        if rowless:
            causes.append(f"the table has no row for {self.session.name_rows(rowless)} (add it, or lower `max_tokens`)")
        if names:
            late = f" within `max_tokens`, which is {steps:,}" if steps == rules.max_tokens else ""
            causes.append(f"no token satisfies {' and '.join(f'`{name}`' for name in names)}{late}")
        hint = " A sequence exists, as `optimum` shows, so widen the beam." if optimum and optimum.best else ""
        cause = ", or ".join(causes) or "no row offers a token"
        if unknown := self.warnings.get("unknown_token"):
            hint += f" {unknown}"
        return f"The beam completed no sequence: by step {steps:,}, {cause}.{hint}"
