"""A table's best sequence of each length, by exact dynamic programming in NumPy.

The programme runs backward: level r holds each state's best way to end in exactly r tokens. Ties go to the
smaller token, so reading forward gives the smallest of the best sequences.

Doubles do the ranking. Each level interns its products into classes, best first, so that equal products are
compared once, and exact arithmetic is needed only between classes that lie within rounding error.
"""

from dataclasses import dataclass
from functools import cmp_to_key
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from beamgap.backends.tables.graph import Edges, Graph, Ints, Logs
from beamgap.search.node import Node, compare_probability, rounding
from beamgap.search.rows import Search

_NONE = np.iinfo(np.int32).max  # The class of a state that cannot end in so many tokens.
_LONGEST_CYCLE = 8
_LEAST = np.finfo(np.float64).min


@dataclass
class _Level:
    edge: NDArray[np.int32]
    """Each state's best edge."""
    weight: Ints
    rest: NDArray[np.int32]
    """For each class: its first factor, and the class one level down that holds the others."""
    products: dict[int, Node]


class Viterbi:
    def __init__(self, graph: Graph, inner: Edges, last: Edges, start: int, layered: bool) -> None:
        """Sequences are `inner` edges and then one `last` edge. In a `layered` graph, s leads to s + 1."""
        self._graph, self._inner, self._last = graph, inner, last
        self._start, self._layered = start, layered
        self._levels = [_Level(np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0, np.int32), {0: Node.root()})]
        self.logprobs = [-np.inf]  # Of the best sequence of each length.
        self.cells = 0
        self._recent: dict[bytes, tuple[Ints, Ints]] = {}

    def run(self, longest: int, every_length: bool) -> Search[None]:
        size = len(self._inner.first)  # The states, and one more for all that have no row.
        logs, classes = np.zeros(size), np.zeros(size, np.int64)
        for length in range(1, longest + 1):
            edges = self._inner if length > 1 else self._last
            states = edges.states
            if self._layered:
                latest = self._start + longest - length
                states = states[(states <= latest) & (states >= (self._start if every_length else latest))]
            self.cells += len(states)
            if length == 1 or self._layered:
                source, edge = _contenders(edges, states, logs, classes)
            else:
                source, edge = self._recall(logs, classes)
            if not len(edge):
                return
            logs, classes = self._choose(edges, source, edge, logs, classes)
            self.logprobs.append(float(logs[self._start]))
            yield []

    def tokens(self, length: int) -> list[int]:
        state, tokens = self._start, []
        for left in range(length, 0, -1):
            edges, edge = self._inner if left > 1 else self._last, self._levels[left].edge[state]
            tokens.append(int(edges.token[edge]))
            state = edges.target[edge]
        return tokens

    def _recall(self, logs: Logs, classes: Ints) -> tuple[Ints, Ints]:
        """Best paths settle into a cycle, and levels then repeat but for a constant. So do their contenders."""
        top = logs.max()
        if -top * len(self._levels) > 1e6:  # Rounding errors could now pass what the contenders allow for.
            return _contenders(self._inner, self._inner.states, logs, classes)
        key = np.rint((logs - top) * 1e10).tobytes() + (classes == 0).tobytes()
        if key not in self._recent:
            self._recent[key] = _contenders(self._inner, self._inner.states, logs, classes)
            if len(self._recent) > _LONGEST_CYCLE:
                del self._recent[next(iter(self._recent))]
        return self._recent[key]

    def _choose(self, edges: Edges, source: Ints, edge: Ints, logs: Logs, classes: Ints) -> tuple[Logs, Ints]:
        """Add a level. Returns each state's log-probability and class."""
        size, target = len(logs), edges.target[edge]
        pairs, sample, pair = np.unique(
            edges.weight[edge] * size + classes[target], return_index=True, return_inverse=True
        )
        weight, rest = np.divmod(pairs, size)
        pair_logs = edges.log[edge[sample]] + logs[target[sample]]
        order, starts_class = self._rank(weight, rest, pair_logs)
        pair_class = np.empty_like(order)
        pair_class[order] = np.cumsum(starts_class) - 1
        leaders = order[starts_class]

        # One number that puts a state's contenders in order: by class, then by token.
        token = edges.token[edge]
        key = pair_class[pair] * (int(token.max()) + 1) + token
        best_key = np.full(size, key.max())
        np.minimum.at(best_key, source, key)
        won = np.flatnonzero(key == best_key[source])
        logs, classes, chosen = np.full(size, -np.inf), np.full(size, _NONE), np.zeros(size, np.int32)
        winners = source[won]
        chosen[winners], classes[winners] = edge[won], pair_class[pair[won]]
        logs[winners] = pair_logs[leaders[classes[winners]]]
        self._levels.append(_Level(chosen, weight[leaders], rest[leaders].astype(np.int32), {}))
        return logs, classes

    def _rank(self, weight: Ints, rest: Ints, logs: Logs) -> tuple[Ints, NDArray[np.bool_]]:
        """The exact order of some products, best first, and which differ from the one before."""
        order = np.argsort(-logs)
        ranked = logs[order]
        differs = np.concatenate([[True], ranked[:-1] - ranked[1:] > rounding(ranked[1:])])
        if differs.all():
            return order, differs
        bounds = np.append(np.flatnonzero(differs), len(order))
        exactly = cmp_to_key(compare_probability)
        for run in np.flatnonzero(np.diff(bounds) > 1).tolist():
            low, high = bounds[run : run + 2].tolist()
            products = {
                pair: Node(self._product(int(rest[pair])), 0, *self._graph.weigh(int(weight[pair])))
                for pair in order[low:high].tolist()
            }
            order[low:high] = settled = sorted(products, key=lambda pair: exactly(products[pair]))
            differs[low + 1 : high] = [compare_probability(products[a], products[b]) for a, b in pairwise(settled)]
        return order, differs

    def _product(self, number: int) -> Node:
        """A class of the newest level in exact form, which is built only when it is first needed."""
        missing = []
        for level in reversed(self._levels):
            if product := level.products.get(number):
                break
            missing.append((level, number))
            number = int(level.rest[number])
        assert product is not None
        for level, number in reversed(missing):
            product = level.products[number] = Node(product, 0, *self._graph.weigh(int(level.weight[number])))
        return product


def _contenders(edges: Edges, states: Ints, logs: Logs, classes: Ints) -> tuple[Ints, Ints]:
    """The edges that may be their state's best, and their states.

    A state's edges are in order, so its scan ends once it has met a target of the best class, or when not
    even that class could make up for the next edge.
    """
    top, best = logs.max(), np.full(len(logs), -np.inf)
    found: list[tuple[Ints, Ints, Logs]] = [(states[:0], states[:0], logs[:0])]
    offset = 0
    while len(states):
        states, target, log, upcoming = edges.window(states, offset, max(2, min(8 * offset, offset + 16)))
        totals = logs.take(target) + log
        best[states] = lead = np.maximum(best[states], totals.max(axis=0))
        close = np.maximum(lead - rounding(lead), _LEAST)
        near = np.flatnonzero(totals >= close)
        place, source = np.divmod(near, len(states))
        found.append((states[source], edges.first[states[source]] + offset + place, totals.take(near)))
        go_on = upcoming + top >= close
        go_on[source[classes[target.take(near)] == 0]] = False
        states, offset = states[go_on], offset + len(target)
    source, edge, totals = (np.concatenate(parts) for parts in zip(*found, strict=True))
    near = np.flatnonzero(totals >= best[source] - rounding(best[source]))
    return source[near], edge[near]
