"""A table's best sequences by dynamic programming, where no constraint depends on a prefix's history."""

from collections.abc import Callable, Sequence
from heapq import heapify, heappop, heappush
from math import inf
from typing import NamedTuple

import numpy as np

from beamgap.backends.tables.fingerprints import Fingerprints
from beamgap.backends.tables.graph import Edges, Graph, Routes
from beamgap.backends.tables.runners_up import RunnersUp
from beamgap.backends.tables.viterbi import Viterbi
from beamgap.backends.tables.weights import Weighted
from beamgap.errors import MAX_PLACES
from beamgap.search.exact import tolerance
from beamgap.search.proof import Challenge, Incumbents, Proof, Stopped
from beamgap.search.yields import Interrupted, Search, aside


class Setup(NamedTuple):
    build_graph: Callable[[], Graph]
    start: int
    min_tokens: int
    by_step: bool
    """Whether state s leads only to s + 1."""
    observations: Sequence[Weighted]
    """One for each token, in a hidden Markov model."""


class _Solution(NamedTuple):
    viterbi: Viterbi
    runners_up: RunnersUp
    logprobs: dict[int, float]
    """Of the best sequence of each length that has one."""
    peaks: list[float]
    """For each count of tokens, the most that so many last tokens can add, from any state."""


class DynamicProgramme:
    def __init__(self, challenge: Challenge, begun: Proof, setup: Setup) -> None:
        """It takes over from a search that has `begun`."""
        self._tree, _, _, self._n_best, self._watcher = challenge
        self._scorer, self._begun, self._setup = challenge.tree.scorer, begun, setup
        self._incumbents = Incumbents(challenge._replace(known=begun.sequences))
        self._cells = 0

    def prove(self) -> Search[Proof]:
        observations = self._setup.observations
        try:
            graph = self._graph = yield from aside(self._setup.build_graph)
            yield from self._offer_best(graph.possible, graph.fingerprints, observations)
            if self._incumbents.threshold == -inf and (graph.has_zeros or observations):
                # Places are left for sequences of probability 0. Those all tie, however likely their other tokens are.
                flat = [each._replace(logs=np.broadcast_to(0.0, each.logs.shape)) for each in observations]
                yield from self._offer_best((yield from aside(graph.flattened)), None, flat)
            if not observations:
                yield from self._visit_dead_ends(graph.possible, graph.fingerprints)
        except Interrupted as interruption:
            return self._so_far(interruption.reason)
        return self._incumbents.proven(self._begun.nodes + self._cells)

    def future_bound(self) -> Search[Sequence[float]]:
        """For branch and bound, where every sequence has the full length. Constraints can only do worse than this."""
        graph = self._graph = yield from aside(self._setup.build_graph)
        routes, longest = graph.possible, self._scorer.max_tokens
        if len(routes.dead.token):  # The reply names the missing rows that mattered, so the search must get to them.
            return ()
        peaks = (yield from self._solve(routes.inner, routes.every, None, longest, self._setup.observations)).peaks
        return peaks[::-1] if len(peaks) > longest else ()

    def _offer_best(self, routes: Routes, exact: Fingerprints | None, observations: Sequence[Weighted]) -> Search[None]:
        longest, shortest = self._scorer.max_tokens, self._setup.min_tokens + 1
        last = routes.every if longest >= shortest else routes.inner
        solutions = {longest: (yield from self._solve(routes.inner, last, exact, longest, observations))}
        if len(routes.ending.token) and shortest < longest:
            ended = yield from self._solve(routes.inner, routes.ending, exact, longest - 1, every_length=True)
            solutions |= dict.fromkeys(range(shortest, longest), ended)

        # A merge of each length's sequences. Close calls are left to the one exact comparison that every search uses.
        heads: list[tuple[float, int, int, list[int]]] = [
            (-self._highest_score(solution.logprobs[length], length), length, 0, [])
            for length, solution in solutions.items()
            if length in solution.logprobs
        ]
        heapify(heads)
        while heads and self._incumbents.is_open(-heads[0][0]):
            _, length, rank, tokens = heappop(heads)
            viterbi, runners_up, _, _ = solutions[length]
            is_in = yield from self._offer(tokens or viterbi.tokens(self._setup.start, length))
            if is_in and self._n_best > 1 and (found := (yield from runners_up.find(length, rank + 1))):
                heappush(heads, (-self._highest_score(found[0], length), length, rank + 1, found[1]))

    def _highest_score(self, logprob: float, length: int) -> float:
        return float(logprob + tolerance(logprob)) / self._scorer.divisor(length)

    def _offer(self, tokens: list[int]) -> Search[bool]:
        """Returns whether the sequence has a place."""
        sequence = yield from self._tree.follow(tokens)
        if (yield from self._incumbents.offer(sequence)) and self._watcher:
            yield from self._watcher.found_better(self._so_far())
        return sequence in self._incumbents.sequences

    def _visit_dead_ends(self, routes: Routes, exact: Fingerprints | None) -> Search[None]:
        """Ask for the missing rows that could have held a better sequence, so that the reply can name them."""
        longest, start, best = self._scorer.max_tokens, self._setup.start, self._incumbents.sequences[:1]
        is_within_steps = self._setup.by_step and start + longest <= self._graph.first_sink
        if is_within_steps or not len(routes.dead.token):
            return
        solution = yield from self._solve(routes.inner, routes.dead, exact, longest - 1, every_length=True)
        promising = [
            length
            for length, logprob in solution.logprobs.items()
            if not best or logprob >= self._scorer.floor(best[0], length)
        ]
        for length in promising[:MAX_PLACES]:
            yield [self._tree.want((yield from self._tree.follow(solution.viterbi.tokens(start, length))), 1)]

    def _solve(
        self,
        inner: Edges,
        last: Edges,
        exact: Fingerprints | None,
        longest: int,
        observations: Sequence[Weighted] = (),
        every_length: bool = False,
    ) -> Search[_Solution]:
        ledger, start = self._tree.ledger, self._setup.start
        viterbi = Viterbi(inner, last, exact, ledger, keeps_arrivals=self._n_best > 1)
        solution = _Solution(viterbi, RunnersUp(viterbi, start, self._n_best, ledger), {}, [0.0])
        for length in range(1, longest + 1):
            states = observed = None
            if self._setup.by_step:  # Only a few states can be so many tokens from the end.
                states, latest = (inner if length > 1 else last).states, start + longest - length
                states = states[(states <= latest) & (states >= (start if every_length else latest))]
            if observations:
                observed = observations[-length].look_up(self._graph.entered_by)
                ledger.bytes += observed.logs.nbytes + observed.weights.nbytes
            if not (yield from viterbi.add_level(states, observed)):
                break
            solution.peaks.append(float(viterbi.logs.max()))
            if viterbi.logs[start] > -inf:
                solution.logprobs[length] = float(viterbi.logs[start])
            if self._watcher:
                yield from self._watcher.went_on(self._so_far)
        self._cells += viterbi.cells
        return solution

    def _so_far(self, stopped: Stopped = "running") -> Proof:
        begun = self._begun
        proof = self._incumbents.so_far(stopped, begun.nodes + self._cells, begun.upper_bound, begun.proven_up_to)
        return proof._replace(proven_count=max(proof.proven_count, begun.proven_count))
