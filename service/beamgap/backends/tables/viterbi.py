"""A table's best sequence of each length, by dynamic programming in NumPy.

It runs backward: level r holds each state's best way to end in exactly r tokens. Ties go to the smaller token, so
reading forward gives the smallest of the best sequences.

Doubles do the ranking. Where a state's best edges are too close for doubles to tell apart, fingerprints show whether
they tie exactly, which they nearly always do. Only what is left is multiplied out.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from beamgap.backends.tables import fingerprints
from beamgap.backends.tables.automaton import Ints
from beamgap.backends.tables.contenders import Contenders, Flags, find_contenders
from beamgap.backends.tables.graph import Edges
from beamgap.search.exact import Ratio, compare_factors, tolerance
from beamgap.search.yields import PAUSE, Ledger, Search

_LONGEST_CYCLE = 8


@dataclass
class _Level:
    edges: Edges
    states: NDArray[np.int32]
    """In ascending order: those that can end in so many tokens."""
    best_edges: NDArray[np.int32]

    def best_edge(self, state: int) -> int:
        return int(self.best_edges[self.states.searchsorted(np.int32(state))])


class Viterbi:
    def __init__(
        self, inner: Edges, last: Edges, start: int, exact: fingerprints.Fingerprints | None, ledger: Ledger
    ) -> None:
        """Sequences are `inner` edges and then one `last` edge. Without `exact`, equal doubles are a tie."""
        self.logprobs = [-np.inf]
        """Of the best sequence of each length."""
        self.cells = 0
        self._inner, self._last, self._start = inner, last, start
        self._exact, self._ledger = exact, ledger
        self._levels: list[_Level] = []  # Level r is at index r − 1.
        self._logs = np.zeros(len(inner.first))  # Of the newest level, by state. The last stands for any with no row.
        self._prints, self._printed_levels = fingerprints.ONE.repeat(len(inner.first) if exact else 0, axis=0), 0
        self._is_top = np.ones(len(inner.first), np.bool_)  # The states known to have that level's highest probability.
        self._recent: dict[bytes, Contenders] = {}

    def add_level(self, states: Ints | None = None) -> Search[bool]:
        """Go one token further back, from all states or only from these. False if no sequence is so long."""
        edges = self._inner if self._levels else self._last
        is_top = self._is_top = yield from self._top_states()
        if states is None and self._levels:
            contenders = yield from self._recall(is_top)
        else:
            contenders = yield from find_contenders(
                edges, edges.states if states is None else states, self._logs, is_top
            )
        self.cells += len(edges.states if states is None else states)
        if not len(contenders.edge):
            return False

        source, edge = yield from self._choose(edges, contenders)
        logs = np.full_like(self._logs, -np.inf)
        logs[source] = edges.log[edge] + self._logs[edges.target[edge]]
        self._logs = logs
        self._levels.append(_Level(edges, source.astype(np.int32), edge.astype(np.int32)))
        self._ledger.bytes += 8 * len(source) + 400
        self.logprobs.append(float(logs[self._start]))
        yield PAUSE
        return True

    def tokens(self, length: int) -> list[int]:
        state, tokens = self._start, []
        for level in reversed(self._levels[:length]):
            edge = level.best_edge(state)
            tokens.append(int(level.edges.token[edge]))
            state = level.edges.target[edge]
        return tokens

    def _top_states(self) -> Search[Flags]:
        """The states that are known to have exactly the newest level's highest probability."""
        top = self._logs.max()
        is_top: Flags = self._logs >= top - (tolerance(top) if self._exact else 0)
        if self._exact and self._levels and np.count_nonzero(is_top) > 1:
            level = self._levels[-1]
            edge = level.best_edges[is_top[level.states]]
            if not self._tie_plainly(level.edges, edge, edge[:1]):
                prints = (yield from self._fingerprints())[is_top]
                is_top &= (prints == prints[0]).all()
        return is_top

    def _tie_plainly(self, edges: Edges, some: NDArray[np.integer], others: NDArray[np.integer]) -> bool:
        """Whether these edges have the same weights as those, and all lead to top states. It saves the fingerprints."""
        return bool((edges.weight[some] == edges.weight[others]).all() and self._is_top[edges.target[some]].all())

    def _recall(self, is_top: Flags) -> Search[Contenders]:
        """Best paths settle into a cycle. Levels then repeat but for a constant, and so do their contenders."""
        top, inner = self._logs.max(), self._inner
        if -top * len(self._levels) > 1e6:  # Rounding errors could now pass what the contenders allow for.
            return (yield from find_contenders(inner, inner.states, self._logs, is_top))
        key = np.rint((self._logs - top) * 1e10).tobytes() + is_top.tobytes()
        if key not in self._recent:
            self._recent[key] = yield from find_contenders(inner, inner.states, self._logs, is_top)
            if len(self._recent) > _LONGEST_CYCLE:
                del self._recent[next(iter(self._recent))]
        return self._recent[key]

    def _choose(self, edges: Edges, contenders: Contenders) -> Search[tuple[Ints, Ints]]:
        """Each state, and its best edge."""
        source, edge, firsts = contenders
        if len(firsts) == len(edge):
            return source, edge
        if not self._exact:
            totals = edges.log[edge] + self._logs[edges.target[edge]]
            return source[firsts], edge[np.lexsort((-totals, source))[firsts]]

        group = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(edge)))
        if self._tie_plainly(edges, edge, edge[firsts[group]]):
            return source[firsts], edge[firsts]
        rests = (yield from self._fingerprints()).take(edges.target[edge], axis=0)
        prints = fingerprints.multiply((yield from self._exact.of(edges.weight[edge])), rests)
        winners = firsts.copy()  # The smallest token, which wins if all tie.
        verdicts: dict[bytes, bool] = {}
        for rival in np.flatnonzero((prints != prints[firsts[group]]).any(axis=1)).tolist():
            holder = winners[group[rival]]
            if (pair := prints[[rival, holder]].tobytes()) not in verdicts:
                verdicts[pair] = compare_factors(*self._own_factors(edges, edge[rival], edge[holder])) < 0
            if verdicts[pair]:
                winners[group[rival]] = rival
            yield PAUSE
        return source[firsts], edge[winners]

    def _fingerprints(self) -> Search[Ints]:
        """Of the newest level, by state. A table with no ties never needs them, so they are caught up on demand."""
        assert self._exact
        for level in self._levels[self._printed_levels :]:
            rests = self._prints.take(level.edges.target[level.best_edges], axis=0)
            own = yield from self._exact.of(level.edges.weight[level.best_edges])
            self._prints[level.states] = fingerprints.multiply(own, rests)
            self._printed_levels += 1
            yield PAUSE
        return self._prints

    def _own_factors(self, edges: Edges, a: int, b: int) -> tuple[list[Ratio], list[Ratio]]:
        """The probabilities along the best paths that start with two edges, until the paths meet."""
        assert self._exact
        of_a, of_b = [], []
        for level in [*reversed(self._levels), None]:
            of_a.append(self._exact.ratio(int(edges.weight[a])))
            of_b.append(self._exact.ratio(int(edges.weight[b])))
            if level is None or edges.target[a] == edges.target[b]:
                break
            a, b, edges = level.best_edge(edges.target[a]), level.best_edge(edges.target[b]), level.edges
        return of_a, of_b
