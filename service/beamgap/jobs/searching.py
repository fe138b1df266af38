"""What decode and sweep share: one tree, beams that walk it, and the optimum that follows them."""

from collections.abc import Callable, Hashable, Sequence
from math import inf

from beamgap.backends.base import Model
from beamgap.errors import Timeout
from beamgap.jobs.constraints import Constraints
from beamgap.jobs.parameters import resolve
from beamgap.jobs.render import Renderer, finite
from beamgap.jobs.task import NODE_BYTES, Json, Task
from beamgap.search.beam import Beam
from beamgap.search.constraints.start import StartsWith
from beamgap.search.constraints.tokens import NoRepeat
from beamgap.search.driver import Job
from beamgap.search.node import Node
from beamgap.search.optimum import Optimum
from beamgap.search.rows import Search
from beamgap.search.scoring import Scorer
from beamgap.search.tree import Tree
from beamgap.settings import Settings
from beamgap_schemas import SearchRequest

_CANDIDATE_BYTES = 2000  # A listed candidate: its node, its dict and its JSON.


class SearchTask(Task):
    def __init__(self, request: SearchRequest, model: Model | None, limits: Settings) -> None:
        super().__init__(request, model, limits)
        self._constraints = Constraints(request, self.session, limits)

    def plan(self, request: SearchRequest, widths: Sequence[int], listed: int = 0) -> None:
        """Settle the parameters, for beams of these widths that list so many candidates a step."""
        session = self.session
        self.parameters = chosen = resolve(request, session, self.limits, max(widths), listed, self._constraints.forced)
        self.scorer = Scorer(chosen.length_penalty, chosen.length_form, chosen.max_tokens)
        self.tree = Tree(self._constraints.rules(chosen), self.scorer)
        self.render = Renderer(session, self.scorer, self.tree.rules.stop)
        self._node_bytes = session.node_bytes + NODE_BYTES
        session.expected_nodes = sum(widths) * chosen.max_tokens
        self.work = (sum(widths) + listed) * chosen.max_tokens
        self.memory = session.prompt_bytes + chosen.max_tokens * (
            sum(widths) * self._node_bytes + listed * _CANDIDATE_BYTES
        )

    def prove(
        self, job: Job, beams: Sequence[Beam], improved: Callable[[Optimum], None] | None = None
    ) -> Search[Optimum]:
        seeds = [beam.best for beam in beams]
        optimum = Optimum(self.tree, seeds, self.afford, self._node_bytes, self._future(), improved)
        job.background = True
        try:
            yield from self.session.prove(optimum, self.parameters.max_nodes)
        except Timeout:
            optimum.stopped = "shutdown" if job.hurried else "timeout"
        job.background = False
        self.tally.update(nodes=optimum.nodes, stopped=optimum.stopped)
        return optimum

    def proof(self, optimum: Optimum) -> Json:
        return {
            "sequence": optimum.best and self.render.sequence(optimum.best),
            "proven": optimum.stopped == "proven",
            "stopped": optimum.stopped,
            "upper_bound": finite(optimum.upper_bound),
            "nodes": optimum.nodes,
        }

    def matches(self, optimum: Optimum, beam: Beam) -> bool | None:
        if optimum.best and (beam.best is None or self.scorer.compare_scores(optimum.best, beam.best) < 0):
            return False
        return True if optimum.best and optimum.stopped == "proven" else None

    def warn(self, beams: Sequence[Beam], optimum: Optimum | None) -> list[Node]:
        """Add the warnings that depend on what was found. Returns the prefixes that lack a row."""
        rowless = self.session.rowless(node for beam in beams for kept in beam.kept for node in kept)
        if optimum:
            dead = (node for node in self.session.rowless(optimum.expanded) if node.logprob > -inf)
            rowless += sorted((node for node in dead if self._could_win(node, optimum.best)), key=Node.tokens)
        if rowless:
            self.warnings["missing_row"] = (
                f"The table has no row for {self.session.name_rows(rowless)}, so nothing follows there."
            )
        winners = [beam.best for beam in beams if beam.best]
        found = [sequence for beam in beams for sequence in beam.sequences]
        for sequence in [*found, *([optimum.best] if optimum and optimum.best else [])]:
            if self._constraints.on_text:
                self.session.check_spelling(
                    self._constraints.on_text, sequence.tokens()[: sequence.depth - (sequence.finish == "eos")]
                )
            if self._constraints.has_pattern:
                self.session.check_boundary(self.session.spelling.text(sequence.tokens()))
        self._warn_truncated(winners, optimum.best if optimum else None)
        if impossible := [beam for beam in beams if beam.best and beam.best.logprob == -inf]:
            self._warn_impossible(impossible[-1], optimum)
        return rowless

    def _warn_truncated(self, winners: list[Node], optimum: Node | None) -> None:
        longest, alpha = self.parameters.max_tokens, self.parameters.length_penalty
        cut_off = any(winner.finish == "length" for winner in winners)
        must_end = self.session.expects_end and self.model.kind != "table"
        if must_end and cut_off:
            self.warnings["truncated"] = f"The winner was cut off at {longest:,} tokens. Raise `max_tokens`."
        elif optimum and optimum.depth == longest and optimum not in winners and not self.tree.rules.needs_end:
            if alpha > 0 and not cut_off and (must_end or "beam_width" in self.model.defaults):
                self.warnings["truncated"] = (
                    f"The optimum runs to the limit of {longest:,} tokens, because the length penalty rewards running "
                    "on. Read `best` for the text, and send `length_penalty` 0 for a proof."
                )
            elif must_end and optimum.finish == "length":
                self.warnings["truncated"] = f"The optimum was cut off at {longest:,} tokens. Raise `max_tokens`."

    def _warn_impossible(self, beam: Beam, optimum: Optimum | None) -> None:
        last = next(kept for kept in reversed(beam.kept) if kept and kept[0].logprob > -inf)
        rows = self.session.name_rows([node for node in last if node.logprob > -inf])
        missed = optimum and optimum.best and optimum.best.logprob > -inf
        self.warnings["zero_probability"] = (
            f"The winner has probability 0, so only the order of its tokens chose it. Every possible path that the "
            f"beam followed ends at the row for {rows}. "
            + ("A wider beam can do better, as `optimum` shows." if missed else "Give that row a way to go on.")
        )

    def _could_win(self, prefix: Node, best: Node | None) -> bool:
        return best is None or (self.scorer.may_beat(prefix, best) and self.scorer.compare_bound(prefix, best) <= 0)

    def _future(self) -> Callable[[Node], Hashable] | None:
        """What decides how a table's prefix can go on, unless that is its whole history."""
        rules, session = self.tree.rules, self.session
        whole = (NoRepeat, StartsWith) if rules.stop else (NoRepeat,)
        if not session.merges or any(isinstance(constraint, whole) for constraint in rules.constraints):
            return None
        return lambda node: (node.depth, session.future(node), node.state)
