"""An automaton's edges as NumPy arrays, each state's best first."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamgap.backends.tables.automaton import Automaton, Distribution, Matrix, Steps
from beamgap.backends.tables.values import Total, Value, exact, weigh
from beamgap.search.node import Ratio

Ints = NDArray[np.int64]
Logs = NDArray[np.float64]


class Window(NamedTuple):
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
    """Edges with the same number here have the same probability."""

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
        same = np.full_like(self.weight, -1)
        return Edges(self.first, self.token[order], self.target[order], np.zeros_like(self.log), same)


class Graph:
    def __init__(self, automaton: Automaton, is_exact: bool) -> None:
        self._exact = is_exact
        rows = [row or Distribution({}, [], True, 1) for row in automaton.rows]
        sizes = np.array([len(row.values) for row in rows])
        source = np.repeat(np.arange(len(rows)), sizes)
        listed = isinstance(automaton, Matrix | Steps)

        values = list(chain.from_iterable(row.values for row in rows))
        self._values, rank = _rank(values, all(row.plain for row in rows))
        if listed:  # Its rows share their columns, which are not in token order yet.
            columns = np.array(list(rows[-1].columns.values()))
            rank = rank.reshape(-1, len(columns))[:, columns].ravel()
            token = np.tile(np.arange(len(columns)), len(rank) // len(columns))
            target = token + 1 if isinstance(automaton, Matrix) else source + 1
        else:
            token = np.fromiter(chain.from_iterable(row.columns for row in rows), np.int64, len(values))
            target = np.fromiter(map(automaton.step, source.tolist(), token.tolist()), np.int64, len(values))
        has_row = np.array([row is not None for row in automaton.rows] + [False])
        target = np.where(has_row[target], target, len(rows))

        totals = {total: number for number, total in enumerate(dict.fromkeys(row.total for row in rows))}
        self._totals: list[Total] = list(totals)
        total = np.array([totals[row.total] for row in rows])[source]
        log = self._logs(self._values)[rank] - self._logs([*totals], scale=True)[total]
        order = np.argsort(source * len(self._values) - rank, kind="stable")
        first = np.concatenate([[0], np.cumsum(sizes)])
        self.edges = Edges(first, token[order], target[order], log[order], (rank * len(totals) + total)[order])
        self.positive = self.edges.where(self.edges.log > -np.inf)

    def weigh(self, weight: int) -> tuple[float, Ratio | None]:
        if weight < 0:
            return 0.0, None
        rank, total = divmod(weight, len(self._totals))
        return weigh(self._values[rank], self._totals[total]) if self._exact else (float(self._values[rank]), None)

    def _logs(self, values: list[Value], scale: bool = False) -> Logs:
        if not self._exact and not scale:
            return np.array(values, np.float64)
        # Doubles cannot hold the very large or the very small, so those few go the exact way.
        doubles = np.array([value if value < 1e300 else 0 for value in values], np.float64)
        logs = np.log(np.maximum(doubles, 1e-300))
        for index in np.flatnonzero(doubles <= 1e-300):
            value = values[index]
            logs[index] = -weigh(1, exact(value))[0] if value > 1 else weigh(value, 1)[0]
        return logs


def _rank(values: list[Value], plain: bool) -> tuple[list[Value], Ints]:
    """The distinct values in ascending order, and each value's place among them."""
    if plain:
        doubles, rank = np.unique(np.array(values, np.float64), return_inverse=True)
        return doubles.tolist(), rank
    fractions = list(map(exact, values))
    distinct: list[Value] = sorted(set(fractions))
    places = {value: place for place, value in enumerate(distinct)}
    return distinct, np.array([places[value] for value in fractions], np.int64)
