"""A table's optimum by dynamic programming, where no constraint depends on history."""

from collections.abc import Iterator
from math import inf

import numpy as np

from beamgap.backends.tables.graph import Edges, Graph
from beamgap.backends.tables.viterbi import Viterbi
from beamgap.errors import MAX_PLACES
from beamgap.search.node import rounding
from beamgap.search.optimum import Optimum
from beamgap.search.rows import Search


class Solver:
    def __init__(self, graph: Graph, start: int, layered: bool, optimum: Optimum) -> None:
        self._graph, self._start, self._layered = graph, start, layered
        self._optimum, self._tree, self._scorer = optimum, optimum.tree, optimum.scorer
        self._ends = list(optimum.tree.rules.spelling.ends)

    def solve(self) -> Search[None]:
        graph, optimum = self._graph, self._optimum
        yield from self._offer_best(graph.positive)
        if graph.positive is not graph.edges and (optimum.best is None or optimum.best.logprob == -inf):
            # Every sequence has probability 0, so all tie, however likely their other tokens are.
            yield from self._offer_best(graph.edges.flattened())
        yield from self._visit_dead_ends(graph.positive)
        optimum.stopped = "proven"

    def _offer_best(self, edges: Edges) -> Search[None]:
        longest, shortest = self._scorer.max_tokens, self._tree.rules.min_tokens + 1
        inner = self._inner(edges)
        whole = yield from self._run(inner, edges if longest >= shortest else inner, longest, every_length=False)
        found = [(whole, longest)]
        if self._ends and shortest < longest:
            last = edges.where(np.isin(edges.token, self._ends))
            ended = yield from self._run(inner, last, longest - 1, every_length=True)
            found += [(ended, length) for length in range(shortest, longest)]
        scores = [
            (programme.logprobs[length] / self._scorer.norm(length), programme, length)
            for programme, length in found
            if length < len(programme.logprobs) and programme.logprobs[length] > -inf
        ]
        top = max((score for score, _, _ in scores), default=0.0)
        for score, programme, length in scores:
            # Close calls between lengths are left to the one exact comparison that every search uses.
            if score >= top - rounding(top) - rounding(0) / self._scorer.norm(length):
                self._optimum.offer((yield from self._tree.follow(programme.tokens(length))))
                yield []

    def _visit_dead_ends(self, edges: Edges) -> Search[None]:
        """Expand the best prefixes that have no row and could have won, so that the reply can name them."""
        inner = self._inner(edges)
        dead = inner.target == len(inner.first) - 1
        if self._layered and self._start + self._scorer.max_tokens < len(inner.first):
            return  # Its only dead ends lie past `max_tokens`.
        if dead.any():
            programme = yield from self._run(inner, inner.where(dead), self._scorer.max_tokens - 1, True)
            for _, length in zip(range(MAX_PLACES), self._promising(programme), strict=False):
                self._optimum.expanded.add((yield from self._tree.follow(programme.tokens(length))))

    def _promising(self, programme: Viterbi) -> Iterator[int]:
        best = self._optimum.best
        for length, logprob in enumerate(programme.logprobs):
            if logprob > -inf and (best is None or logprob >= self._scorer.floor(best, length)):
                yield length

    def _inner(self, edges: Edges) -> Edges:
        return edges.where(~np.isin(edges.token, self._ends)) if self._ends else edges

    def _run(self, inner: Edges, last: Edges, longest: int, every_length: bool) -> Search[Viterbi]:
        programme = Viterbi(self._graph, inner, last, self._start, self._layered)
        yield from programme.run(longest, every_length)
        self._optimum.cells += programme.cells
        return programme
