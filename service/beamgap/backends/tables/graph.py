"""An automaton's edges as NumPy arrays, each state's best first."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamgap.backends.tables.automaton import Automaton, Ints
from beamgap.backends.tables.values import Logs
from beamgap.backends.tables.weights import Weighted, joined


class Window(NamedTuple):
    """The next few edges of some states."""

    states: Ints
    target: Ints
    log: Logs
    """Both are (width, states). A state that has run out of edges has −inf."""
    upcoming: Logs
    """Of each state's next edge."""


class Columns(NamedTuple):
    """The edges into each state. Both are (targets, sources), and −inf stands where there is no edge."""

    edge: NDArray[np.int32]
    log: Logs


@dataclass
class Edges:
    """Some of a graph's edges. Those of state s are `first[s]` up to `first[s + 1]`."""

    first: Ints
    token: Ints
    target: Ints
    """The state after the token."""
    log: Logs
    weight: Ints
    """As in `Weighted`."""

    _windows: dict[tuple[int, int], Window] = field(default_factory=dict)

    @cached_property
    def states(self) -> Ints:
        """Those that have an edge."""
        return np.flatnonzero(np.diff(self.first))

    @cached_property
    def peaks(self) -> Logs:
        """The log of each state's best edge, where it has one."""
        return self.log.take(self.first[:-1], mode="clip")

    @cached_property
    def columns(self) -> Columns | None:
        """For a large graph in which most states lead to most others, by one edge each."""
        size = len(self.first) - 1
        if size < 64 or 4 * len(self.token) < size**2:
            return None
        edge, log = np.zeros((size, size), np.int32), np.full((size, size), -np.inf)
        places = self.target, np.repeat(np.arange(size), np.diff(self.first))
        edge[places], log[places] = np.arange(len(self.token)), self.log
        return Columns(edge, log)

    def window(self, states: Ints, offset: int, width: int) -> Window:
        """Up to `width` edges of each state, from its `offset`-th on. It may hold other states too."""
        if 3 * len(states) < len(self.states):
            return self._gather(states, offset, width)
        if (offset, width) not in self._windows:  # Every level reads these again, and gathering is most of the cost.
            self._windows[offset, width] = self._gather(self.states, offset, width)
        return self._windows[offset, width]

    def _gather(self, states: Ints, offset: int, width: int) -> Window:
        start, end = self.first[states] + offset, self.first[states + 1]
        edge = start + np.arange(min(width, int((end - start).max())) + 1)[:, None]
        log = np.where(edge < end, self.log.take(edge, mode="clip"), -np.inf)
        return Window(states, self.target.take(edge[:-1], mode="clip"), log[:-1], log[-1])

    def where(self, keep: NDArray[np.bool_]) -> Edges:
        if keep.all():
            return self
        kept = np.flatnonzero(keep)
        first = kept.searchsorted(self.first)
        return Edges(first, self.token[kept], self.target[kept], self.log[kept], self.weight[kept])

    def flattened(self) -> Edges:
        """The same edges as if all were certain, and so in token order."""
        order = np.lexsort((self.token, np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))))
        return Edges(self.first, self.token[order], self.target[order], np.zeros_like(self.log), self.weight[order])


class Routes(NamedTuple):
    """A graph's edges, by what they do to a sequence."""

    every: Edges
    inner: Edges
    """Those of any token but an end token."""
    ending: Edges
    dead: Edges
    """The inner ones that lead to no row."""


class Graph:
    """Building one takes time in proportion to its edges, and cannot pause."""

    def __init__(self, automaton: Automaton, rows: Sequence[Weighted | None], ends: list[int]) -> None:
        self._ends = ends
        self.first_sink = len(rows)
        """The states from here on stand for those that have no row."""
        present = list(filter(None, rows))
        orders = [_best_first(row.weights) for row in present]
        token, log, weight, self.fingerprints = joined([*map(Weighted.take, present, orders, strict=True)])
        target = np.concatenate([targets[order] for targets, order in zip(automaton.targets(), orders, strict=True)])

        # Each token that leads to no row gets a state of its own, so that a state always tells the token before it.
        is_sink = np.array([row is None for row in rows] + [True])[target]
        sinks, numbers = np.unique(token[is_sink], return_inverse=True)
        target[is_sink] = len(rows) + numbers
        self.entered_by = np.zeros(len(rows) + len(sinks), np.int64)
        """The token that leads to each state. In `steps` that may be any."""
        self.entered_by[target] = token

        first = np.cumsum([0, *(len(row.tokens) if row else 0 for row in rows), *[0] * len(sinks)])
        self._edges = Edges(first, token, target, log, weight)
        self.possible = self._routes(self._edges.where(log > -np.inf))
        """Without the edges of probability 0."""
        self.has_zeros = self.possible.every is not self._edges

    def flattened(self) -> Routes:
        """All edges, as if each were certain."""
        return self._routes(self._edges.flattened())

    def _routes(self, edges: Edges) -> Routes:
        is_end = np.isin(edges.token, self._ends)
        inner = edges.where(~is_end)
        return Routes(edges, inner, edges.where(is_end), inner.where(inner.target >= self.first_sink))


def _best_first(weights: Ints) -> Ints:
    """A stable `argsort`. Sorting numbers that carry their places is several times as fast."""
    bits = len(weights).bit_length()
    return np.sort(np.arange(len(weights)) - (weights << bits)) & ((1 << bits) - 1)
