"""A table's optimum by dynamic programming, where no constraint depends on a prefix's history."""

from collections.abc import Callable
from math import inf

from beamgap.backends.tables.fingerprints import Fingerprints
from beamgap.backends.tables.graph import Edges, Graph, Routes
from beamgap.backends.tables.viterbi import Viterbi
from beamgap.errors import MAX_PLACES
from beamgap.search.exact import tolerance
from beamgap.search.proof import Challenge, Incumbent, Proof, Stopped
from beamgap.search.yields import Interrupted, Search, aside


class DynamicProgramme:
    def __init__(self, challenge: Challenge, begun: Proof, start: int, min_tokens: int, by_step: bool) -> None:
        """It takes over from a search that has `begun`. With `by_step`, state s leads only to s + 1."""
        self._tree, self._scorer, self._report = challenge.tree, challenge.tree.scorer, challenge.report
        self._begun = begun
        self._start, self._min_tokens, self._by_step = start, min_tokens, by_step
        self._incumbent = Incumbent(self._scorer, [begun.best])
        self._cells = 0

    def prove(self, build_graph: Callable[[], Graph]) -> Search[Proof]:
        try:
            graph = yield from aside(build_graph)
            yield from self._offer_best(graph.possible, graph.fingerprints)
            if graph.has_zeros and self._incumbent.score == -inf:
                # Every sequence has probability 0, so all tie, however likely their other tokens are.
                yield from self._offer_best((yield from aside(graph.flattened)), None)
            yield from self._visit_dead_ends(graph.possible, graph.fingerprints)
        except Interrupted as interruption:
            return self._proof(interruption.reason)
        return self._proof("proven")

    def _offer_best(self, routes: Routes, exact: Fingerprints | None) -> Search[None]:
        longest, shortest = self._scorer.max_tokens, self._min_tokens + 1
        last = routes.every if longest >= shortest else routes.inner
        found = [((yield from self._solve(routes.inner, last, exact, longest, every_length=False)), longest)]
        if len(routes.ending.token) and shortest < longest:
            ended = yield from self._solve(routes.inner, routes.ending, exact, longest - 1, every_length=True)
            found += [(ended, length) for length in range(shortest, longest)]
        scores = [
            (viterbi.logprobs[length] / self._scorer.divisor(length), viterbi, length)
            for viterbi, length in found
            if length < len(viterbi.logprobs) and viterbi.logprobs[length] > -inf
        ]
        top = max((score for score, _, _ in scores), default=0.0)
        for score, viterbi, length in scores:
            # Close calls between lengths are left to the one exact comparison that every search uses.
            if score >= top - tolerance(top) - tolerance(0) / self._scorer.divisor(length):
                sequence = yield from self._tree.follow(viterbi.tokens(length))
                if self._incumbent.offer(sequence) and self._report:
                    yield from self._report(self._proof("running"))

    def _visit_dead_ends(self, routes: Routes, exact: Fingerprints | None) -> Search[None]:
        """Ask for the missing rows that could have held a better sequence, so that the reply can name them."""
        longest, best = self._scorer.max_tokens, self._incumbent.best
        is_within_steps = self._by_step and self._start + longest < len(routes.inner.first)
        if is_within_steps or not len(routes.dead.token):
            return
        viterbi = yield from self._solve(routes.inner, routes.dead, exact, longest - 1, every_length=True)
        promising = [
            length
            for length, logprob in enumerate(viterbi.logprobs)
            if logprob > -inf and (best is None or logprob >= self._scorer.floor(best, length))
        ]
        for length in promising[:MAX_PLACES]:
            yield [self._tree.want((yield from self._tree.follow(viterbi.tokens(length))), 1)]

    def _solve(
        self, inner: Edges, last: Edges, exact: Fingerprints | None, longest: int, every_length: bool
    ) -> Search[Viterbi]:
        viterbi = Viterbi(inner, last, self._start, exact, self._tree.ledger)
        for length in range(1, longest + 1):
            states = None
            if self._by_step:  # Only a few states can be so many tokens from the end.
                states, latest = (inner if length > 1 else last).states, self._start + longest - length
                states = states[(states <= latest) & (states >= (self._start if every_length else latest))]
            if not (yield from viterbi.add_level(states)):
                break
        self._cells += viterbi.cells
        return viterbi

    def _proof(self, stopped: Stopped) -> Proof:
        return self._incumbent.proof(stopped, self._begun.upper_bound, self._begun.nodes + self._cells)
