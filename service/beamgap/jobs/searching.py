"""What decode and sweep share: one tree, beams that walk it, and the optimum that follows them."""

from collections.abc import Callable, Hashable, Sequence
from math import inf

from beamgap.backends.base import Model
from beamgap.errors import Timeout, quote_all
from beamgap.jobs.constraints import Constraints
from beamgap.jobs.parameters import resolve
from beamgap.jobs.render import Renderer, finite
from beamgap.jobs.task import NODE_BYTES, Json, Task
from beamgap.search.beam import Beam
from beamgap.search.constraints.tokens import NoRepeat, StartsWith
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
            optimum.stopped = "timeout"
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
        return True if optimum.stopped == "proven" else None

    def warn(self, beams: Sequence[Beam], optimum: Optimum | None) -> list[Node]:
        """Add the warnings that depend on what was found. Returns the prefixes that lack a row."""
        rowless = self.session.rowless(node for beam in beams for kept in beam.kept for node in kept)
        if optimum:
            found = (node for node in self.session.rowless(optimum.expanded) if node.logprob > -inf)
            rowless += sorted((node for node in found if self._could_win(node, optimum.best)), key=Node.tokens)
        if rowless:
            self.warnings["missing_row"] = (
                f"The table has no row for {self.name_prefixes(rowless)}, so nothing follows there."
            )
        if (
            self.session.expects_end
            and self.model.kind != "table"
            and any(b.best and b.best.finish == "length" for b in beams)
        ):
            self.warnings["truncated"] = (
                f"The winner was cut off at {self.parameters.max_tokens:,} tokens. Raise `max_tokens`."
            )
        return rowless

    def name_prefixes(self, nodes: Sequence[Node]) -> str:
        return quote_all(
            self.session.spelling.text([*self.session.history[-20:], *node.tokens()]) for node in dict.fromkeys(nodes)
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
