"""An automaton's edges as NumPy arrays, each state's best first."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamgap.backends.tables.automaton import Automaton, Distribution, Ints
from beamgap.backends.tables.fingerprints import Fingerprints
from beamgap.backends.tables.values import Total, Value, exact, weigh

Logs = NDArray[np.float64]


class Window(NamedTuple):
    """The next few edges of some states."""

    states: Ints
    target: Ints
    log: Logs
    """Both are (width, states). A state that has run out of edges has −inf."""
    upcoming: Logs
    """Of each state's next edge."""


@dataclass
class Edges:
    """Some of a graph's edges. Those of state s are `first[s]` up to `first[s + 1]`."""

    first: Ints
    token: Ints
    target: Ints
    """The state after the token; the count of states stands for any that has no row."""
    log: Logs
    weight: Ints
    """The number of the edge's value × the count of totals + the number of its row's total."""

    _windows: dict[int, Window] = field(default_factory=dict)

    @cached_property
    def states(self) -> Ints:
        """Those that have an edge."""
        return np.flatnonzero(np.diff(self.first))

    def window(self, states: Ints, offset: int, width: int) -> Window:
        """Up to `width` edges of each state, from its `offset`-th on. It may hold other states too."""
        if 3 * len(states) < len(self.states):
            return self._gather(states, offset, width)
        if offset not in self._windows:  # Every level reads these again, and gathering is most of the cost.
            self._windows[offset] = self._gather(self.states, offset, width)
        return self._windows[offset]

    def _gather(self, states: Ints, offset: int, width: int) -> Window:
        start, end = self.first[states] + offset, self.first[states + 1]
        edge = start + np.arange(min(width, (end - start).max()) + 1)[:, None]
        log = np.where(edge < end, self.log.take(edge, mode="clip"), -np.inf)
        return Window(states, self.target.take(edge[:-1], mode="clip"), log[:-1], log[-1])

    def where(self, keep: NDArray[np.bool_]) -> "Edges":
        if keep.all():
            return self
        first = np.concatenate([[0], np.cumsum(keep)])[self.first]
        return Edges(first, self.token[keep], self.target[keep], self.log[keep], self.weight[keep])

    def flattened(self) -> "Edges":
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

    def __init__(self, automaton: Automaton, ends: list[int], is_exact: bool) -> None:
        self._ends = ends
        rows = [row for row in automaton.rows if row]
        sizes = np.array([len(row.values) if row else 0 for row in automaton.rows])
        source = np.repeat(np.arange(len(sizes)), sizes)

        # Rows can share their columns, as a matrix's do, or be one and the same, as in `transitions`.
        distinct = list({id(row): row for row in rows}.values())
        self.values, ranks = _rank(distinct)
        rank_of = {id(row): rank for row, rank in zip(distinct, ranks, strict=True)}
        layouts = {id(row.columns): row.columns for row in distinct}
        pairs = {key: np.array([*columns.items()], np.int64).reshape(-1, 2).T for key, columns in layouts.items()}
        token = np.concatenate([pairs[id(row.columns)][0] for row in rows])
        rank = np.concatenate([rank_of[id(row)][pairs[id(row.columns)][1]] for row in rows])

        target = np.concatenate([*automaton.targets()])
        has_row = np.array([row is not None for row in automaton.rows] + [False])
        target = np.where(has_row[target], target, len(sizes))

        numbers = {total: number for number, total in enumerate(dict.fromkeys(row.total for row in rows))}
        self.totals: list[Total] = list(numbers)
        total = np.repeat([numbers[row.total] for row in rows], [len(row.values) for row in rows])
        log = (_logs(self.values) if is_exact else np.array(self.values))[rank] - _logs([*numbers])[total]
        order = np.argsort(source * len(self.values) - rank, kind="stable")
        first = np.concatenate([[0], np.cumsum(sizes)])
        self._edges = Edges(first, token[order], target[order], log[order], (rank * len(numbers) + total)[order])

        self.possible = self._routes(self._edges.where(self._edges.log > -np.inf))
        """Without the edges of probability 0."""
        self.has_zeros = self.possible.every is not self._edges
        self.fingerprints = Fingerprints(self.values, self.totals) if is_exact else None

    def flattened(self) -> Routes:
        """All edges, as if each were certain."""
        return self._routes(self._edges.flattened())

    def _routes(self, edges: Edges) -> Routes:
        is_end = np.isin(edges.token, self._ends)
        inner = edges.where(~is_end)
        return Routes(edges, inner, edges.where(is_end), inner.where(inner.target == len(edges.first) - 1))


def _logs(values: list[Value]) -> Logs:
    # Doubles cannot hold the very large or the very small, so those few go the exact way.
    doubles = np.array([value if value < 1e300 else 0 for value in values], np.float64)
    logs = np.log(np.maximum(doubles, 1e-300))
    for index in np.flatnonzero(doubles <= 1e-300):
        value = values[index]
        logs[index] = -weigh(1, exact(value))[0] if value > 1 else weigh(value, 1)[0]
    return logs


def _rank(rows: list[Distribution]) -> tuple[list[Value], list[Ints]]:
    """The distinct values in ascending order, and for each row its values' places among them."""
    if all(row.plain for row in rows):
        doubles, rank = np.unique(np.concatenate([np.array(row.values, float) for row in rows]), return_inverse=True)
        return doubles.tolist(), np.split(rank, np.cumsum([len(row.values) for row in rows[:-1]], dtype=int))
    fractions = [list(map(exact, row.values)) for row in rows]
    distinct: list[Value] = sorted(set(chain.from_iterable(fractions)))
    places = {value: place for place, value in enumerate(distinct)}
    return distinct, [np.array([places[value] for value in row], np.int64) for row in fractions]
