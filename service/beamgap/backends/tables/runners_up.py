"""The second best sequence of a length, the third and so on, by Jiménez and Marzal's recursive enumeration.

A cell is a state and a count of tokens left. Its next best ending either starts with an edge that none before it has
used, or starts as its last one did and goes on with the next best ending of the cell that this leads to. So each
further sequence takes one walk along the one before it.
"""

from bisect import insort
from dataclasses import dataclass, field
from heapq import heappop, heappush
from math import inf, prod

import numpy as np

from beamgap.backends.tables.automaton import Ints
from beamgap.backends.tables.viterbi import Viterbi
from beamgap.search import exact
from beamgap.search.node import Entry, Node, compare_objectives
from beamgap.search.yields import PAUSE, Ledger, Search

_ENDING_BYTES = 700
_ENDINGS_PER_PAUSE = 64


class _Ending(Node):
    """The last tokens of a sequence. It grows at its front, so `token` is its first and `parent` is the rest."""

    __slots__ = ("edge", "rank")
    edge: int
    rank: int
    """That of the rest, in its own cell."""

    def __lt__(self, other: Node) -> bool:
        return (compare_objectives(self, other) or self.token - other.token) < 0


@dataclass(slots=True)
class _Cell:
    left: int
    state: int
    endings: list[_Ending]
    """Best first, as far as they are known."""
    is_spent: bool = False
    rivals: list[_Ending] = field(default_factory=list)
    """A heap of those that may come next."""
    untried: list[tuple[float, int]] | None = None
    """The edges that no ending starts with yet, each after the log of its best one. The best comes last."""
    queued: list[tuple[float, int]] = field(default_factory=list)
    """More of them, whose exact order is known. Each is tried only once the one before it has started an ending."""
    ahead: int = -1
    """The edge that those are waiting for."""


class RunnersUp:
    def __init__(self, viterbi: Viterbi, start: int, most: int, ledger: Ledger) -> None:
        """No more than the `most` best sequences of any length are asked for."""
        self._viterbi, self._start, self._most, self._ledger = viterbi, start, most, ledger
        self._cells: dict[tuple[int, int], _Cell] = ledger.track({})
        self._made = 0
        empty = _Ending.root()
        empty.fraction, empty.residues = None, exact.ONE  # Residues tell ties as well, and do not grow.
        self._end = _Cell(0, 0, [empty], is_spent=True)

    def find(self, length: int, rank: int) -> Search[tuple[float, list[int]] | None]:
        """The log-probability and the tokens of a sequence. Ask for the ranks of each length in order, from 1."""
        cell = yield from self._cell(length, self._start)
        if rank >= self._most:
            return None
        if rank == len(cell.endings) and not cell.is_spent:
            yield from self._extend(cell)
        return (cell.endings[rank].logprob, cell.endings[rank].tokens()[::-1]) if rank < len(cell.endings) else None

    def _extend(self, cell: _Cell) -> Search[None]:
        chain = []  # Each cell needs one more ending of the next.
        while True:
            last = cell.endings[-1]
            below = yield from self._below(cell.left, last.edge)
            chain.append((cell, last, below))
            if below.is_spent or last.rank + 1 < len(below.endings):
                break
            cell = below
        for cell, last, below in reversed(chain):
            if last.rank + 1 < len(below.endings):
                heappush(cell.rivals, (yield from self._ending(last.edge, below, last.rank + 1)))
            yield from self._try_edges(cell)
            if cell.rivals:
                cell.endings.append(heappop(cell.rivals))
            else:
                cell.is_spent = True

    def _try_edges(self, cell: _Cell) -> Search[None]:
        """Make rivals of the edges that doubles cannot rule out."""
        if cell.untried is None:
            cell.untried, cell.queued = self._best_edges(cell)
            cell.ahead = cell.endings[0].edge
            self._ledger.bytes += 120 * (len(cell.untried) + len(cell.queued))
        if cell.queued and cell.ahead == cell.endings[-1].edge:
            _, cell.ahead = following = cell.queued.pop()
            insort(cell.untried, following)
        while cell.untried:
            logprob, edge = cell.untried[-1]
            if cell.rivals and logprob + exact.tolerance(logprob) < cell.rivals[0].logprob:
                break
            cell.untried.pop()
            below = yield from self._below(cell.left, edge)
            heappush(cell.rivals, (yield from self._ending(edge, below, 0)))

    def _best_edges(self, cell: _Cell) -> tuple[list[tuple[float, int]], list[tuple[float, int]]]:
        """The `untried` and the `queued`, as far as they can start one of the `most` best endings."""
        level, most = self._viterbi.levels[cell.left - 1], self._most
        assert level.arrivals
        edges, (states, logs, is_top) = level.edges, level.arrivals
        first, stop = edges.first[cell.state : cell.state + 2]
        worth, tops = np.full(len(edges.first), -inf), np.zeros(len(edges.first), np.bool_)
        worth[states], tops[states] = logs, is_top
        target = edges.target[first:stop]
        totals = edges.log[first:stop] + worth[target]
        totals[cell.endings[0].edge - first] = -inf
        least = np.partition(totals, -most)[-most] if most < len(totals) else -inf
        near = np.flatnonzero(totals > least - exact.tolerance(least))
        into_top = tops[target[near]]  # Those targets tie, so their edges keep their order.

        def listed(places: Ints) -> list[tuple[float, int]]:
            return list(zip(totals[places].tolist(), (first + places).tolist(), strict=True))

        return sorted(listed(near[~into_top])), listed(near[into_top][:most][::-1])

    def _below(self, left: int, edge: int) -> Search[_Cell]:
        return self._cell(left - 1, int(self._viterbi.levels[left - 1].edges.target[edge]))

    def _cell(self, left: int, state: int) -> Search[_Cell]:
        """With its best ending."""
        lacking = []
        while left and (left, state) not in self._cells:
            level = self._viterbi.levels[left - 1]
            edge = level.best_edge(state)
            lacking.append((left, state, edge))
            left, state = left - 1, int(level.edges.target[edge])
        cell = self._cells[left, state] if left else self._end
        for left, state, edge in reversed(lacking):
            cell = self._cells[left, state] = _Cell(left, state, [(yield from self._ending(edge, cell, 0))])
        return cell

    def _ending(self, edge: int, below: _Cell, rank: int) -> Search[_Ending]:
        level, ratio = self._viterbi.levels[below.left], None
        log = float(level.edges.log[edge])
        if level.observed:
            log += float(level.observed.logs[level.edges.target[edge]])
        if self._viterbi.exact:
            numerators, denominators = zip(*level.factors(edge, self._viterbi.exact), strict=True)
            ratio = prod(numerators), prod(denominators)
        ending = _Ending(below.endings[rank], Entry(int(level.edges.token[edge]), log, log, ratio))
        ending.edge, ending.rank = edge, rank
        self._ledger.bytes += _ENDING_BYTES
        self._made += 1
        if self._made % _ENDINGS_PER_PAUSE == 0:
            yield PAUSE
        return ending
