"""Everything that branch and bound has not explored yet, and what it can score at most."""

from collections import defaultdict
from heapq import heappop, heappush
from math import inf

from beamgap.search.exact import tolerance
from beamgap.search.node import Node
from beamgap.search.scoring import Scorer
from beamgap.search.yields import Ledger

Branch = tuple[Node, int]
"""A prefix and an index: all sequences that extend the prefix by that entry of its row, or by any later entry."""


class Branches:
    """A queue, with the highest bound first."""

    def __init__(self, scorer: Scorer, ledger: Ledger) -> None:
        self._scorer = scorer
        self._queue: list[tuple[float, int, Branch]] = ledger.track([])  # A heap, by −bound.
        self._arrivals = 0
        # For each depth of prefix, its branches' −objectives as a heap. The queue's first is also first in its own.
        self._by_depth: defaultdict[int, list[float]] = defaultdict(list)
        self._taken: dict[int, float] = {}  # The highest objective at each depth among those being split.

    def push(self, branch: Branch, objective: float, bound: float) -> None:
        # Among equal bounds the newest goes first, so a table full of ties is searched depth first.
        self._arrivals -= 1
        heappush(self._queue, (-bound, self._arrivals, branch))
        heappush(self._by_depth[branch[0].depth], -objective)

    def peek(self) -> tuple[float, Branch] | None:
        """The best branch, after its bound."""
        return (-self._queue[0][0], self._queue[0][2]) if self._queue else None

    def take(self) -> None:
        """Remove the best branch. It counts as unexplored until `settle` says that its parts have been pushed."""
        depth = heappop(self._queue)[2][0].depth
        self._taken.setdefault(depth, -heappop(self._by_depth[depth]))

    def settle(self) -> None:
        self._taken.clear()

    def upper_bound(self) -> float:
        bounds = (self._scorer.bound(objective, depth + 1) for depth, objective in self._objectives().items())
        return max(bounds, default=-inf)

    def longest_ruled_out(self, score: float) -> int:
        """The greatest length up to which no unexplored sequence can reach `score`."""
        objectives, highest = self._objectives(), -inf
        for length in range(1, self._scorer.max_tokens + 1):
            highest = max(highest, objectives.get(length - 1, -inf))
            bound = highest / self._scorer.divisor(length)
            if score == -inf or bound + tolerance(bound) >= score:
                return length - 1
        return self._scorer.max_tokens

    def _objectives(self) -> dict[int, float]:
        """The highest at each depth."""
        queued = {depth: -heap[0] for depth, heap in self._by_depth.items() if heap}
        return queued | {depth: max(taken, queued.get(depth, -inf)) for depth, taken in self._taken.items()}
