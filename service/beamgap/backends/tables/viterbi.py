"""A table's best sequence of each length, by dynamic programming in NumPy.

It runs backward: level r holds each state's best way to end in exactly r tokens. Ties go to the smaller token, so
reading forward gives the smallest of the best sequences.

Doubles do the ranking. Where a state's best edges are too close for doubles to tell apart, fingerprints show whether
they tie exactly, which they nearly always do. Only what is left is multiplied out.

In a hidden Markov model a state tells the token before it, so an observation's likelihood counts on arriving there.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamgap.backends.tables import fingerprints
from beamgap.backends.tables.automaton import Ints
from beamgap.backends.tables.contenders import Contenders, Flags, find_contenders
from beamgap.backends.tables.graph import Edges
from beamgap.backends.tables.values import Logs
from beamgap.backends.tables.weights import Weighted
from beamgap.search.exact import Ratio, compare_factors, tolerance
from beamgap.search.yields import PAUSE, Ledger, Search

_LONGEST_CYCLE = 8
_NO_STATES = np.empty(0, np.int32)


class Arrivals(NamedTuple):
    """What it is worth to arrive in each state from which a sequence can be completed."""

    states: Ints
    logs: Logs
    is_top: Flags


@dataclass
class Level:
    edges: Edges
    observed: Weighted | None
    """The likelihood of this token's observation, by the state that an edge leads to."""
    arrivals: Arrivals | None
    states: NDArray[np.int32]
    """In ascending order: those that can end in so many tokens."""
    best_edges: NDArray[np.int32]

    def best_edge(self, state: int) -> int:
        return int(self.best_edges[self.states.searchsorted(np.int32(state))])

    def factors(self, edge: int, exact: fingerprints.Fingerprints) -> list[Ratio]:
        factors = [exact.ratio(int(self.edges.weight[edge]))]
        if self.observed and self.observed.exact:
            factors.append(self.observed.exact.ratio(int(self.observed.weights[self.edges.target[edge]])))
        return factors


class Viterbi:
    def __init__(
        self, inner: Edges, last: Edges, exact: fingerprints.Fingerprints | None, ledger: Ledger, keeps_arrivals: bool
    ) -> None:
        """Sequences are `inner` edges and then one `last` edge. Without `exact`, equal doubles are a tie."""
        self.exact = exact
        self.levels: list[Level] = []  # Level r is at index r − 1.
        self.logs = np.zeros(len(inner.first) - 1)
        """Of the newest level, by state."""
        self.cells = 0
        self._inner, self._last, self._ledger, self._keeps_arrivals = inner, last, ledger, keeps_arrivals
        self._observed: list[Weighted | None] = []  # For each level, and for the one that is being added.
        self._prints, self._printed = fingerprints.ONE.repeat(len(self.logs) if exact else 0, axis=0), 0
        self._is_top = np.ones(len(self.logs), np.bool_)  # The states known to have the highest probability in `logs`.
        self._recent: dict[bytes, Contenders] = {}

    def add_level(self, states: Ints | None = None, observed: Weighted | None = None) -> Search[bool]:
        """Go one token further back, from all states or only from these. False if no sequence is so long."""
        edges = self._inner if self.levels else self._last
        self._observed.append(observed)
        if observed:
            self.logs = self.logs + observed.logs
            if self.logs.max() == -np.inf:
                return False
        is_top = self._is_top = yield from self._top_states()
        if observed:
            contenders = yield from find_contenders(edges, edges.states, self.logs, is_top, edges.columns)
        elif states is None and self.levels:
            contenders = yield from self._recall(is_top)
        else:
            contenders = yield from find_contenders(
                edges, edges.states if states is None else states, self.logs, is_top
            )
        self.cells += len(edges.states if states is None else states)
        if not len(contenders.edge):
            return False

        source, edge = yield from self._choose(edges, contenders)
        self.levels.append(Level(edges, observed, self._arrivals(), source.astype(np.int32), edge.astype(np.int32)))
        self._ledger.bytes += 8 * len(source) + 400
        logs = np.full_like(self.logs, -np.inf)
        logs[source] = edges.log[edge] + self.logs[edges.target[edge]]
        self.logs = logs
        yield PAUSE
        return True

    def tokens(self, state: int, length: int) -> list[int]:
        """The best sequence of so many tokens from `state`."""
        tokens = []
        for level in reversed(self.levels[:length]):
            edge = level.best_edge(state)
            tokens.append(int(level.edges.token[edge]))
            state = level.edges.target[edge]
        return tokens

    def _arrivals(self) -> Arrivals | None:
        if not self._keeps_arrivals:
            return None
        states = np.flatnonzero(self.logs > -np.inf)
        self._ledger.bytes += 17 * len(states) + 400
        return Arrivals(states, self.logs[states], self._is_top[states])

    def _top_states(self) -> Search[Flags]:
        """The states that are known to have exactly the highest probability in `logs`."""
        top, observed = self.logs.max(), self._observed[-1]
        is_top: Flags = self.logs >= top - (tolerance(top) if self.exact else 0)
        if not self.exact or np.count_nonzero(is_top) == 1:
            return is_top
        is_plain = not (observed and np.ptp(observed.weights[is_top]))
        if is_plain and self.levels:
            level = self.levels[-1]
            edge = level.best_edges[is_top[level.states]]
            is_plain = self._tie_plainly(level.edges, edge, edge[:1])
        if not is_plain:
            prints = (yield from self._fingerprints())[is_top]
            is_top &= (prints == prints[0]).all()
        return is_top

    def _tie_plainly(self, edges: Edges, some: NDArray[np.integer], others: NDArray[np.integer]) -> bool:
        """Whether these edges have the same weights as those, and all lead to top states. It saves the fingerprints."""
        return bool((edges.weight[some] == edges.weight[others]).all() and self._is_top[edges.target[some]].all())

    def _recall(self, is_top: Flags) -> Search[Contenders]:
        """Best paths settle into a cycle. Levels then repeat but for a constant, and so do their contenders."""
        top, inner = self.logs.max(), self._inner
        if -top * len(self.levels) > 1e6:  # Rounding errors could now pass what the contenders allow for.
            return (yield from find_contenders(inner, inner.states, self.logs, is_top))
        key = np.rint((self.logs - top) * 1e10).tobytes() + is_top.tobytes()
        if key not in self._recent:
            self._recent[key] = yield from find_contenders(inner, inner.states, self.logs, is_top)
            if len(self._recent) > _LONGEST_CYCLE:
                del self._recent[next(iter(self._recent))]
        return self._recent[key]

    def _choose(self, edges: Edges, contenders: Contenders) -> Search[tuple[Ints, Ints]]:
        """Each state, and its best edge."""
        source, edge, firsts = contenders
        if len(firsts) == len(edge):
            return source, edge
        if not self.exact:
            totals = edges.log[edge] + self.logs[edges.target[edge]]
            return source[firsts], edge[np.lexsort((-totals, source))[firsts]]

        group = np.arange(len(firsts)).repeat(np.bincount(source)[source[firsts]])
        if self._tie_plainly(edges, edge, edge[firsts[group]]):
            return source[firsts], edge[firsts]
        rests = (yield from self._fingerprints()).take(edges.target[edge], axis=0)
        prints = fingerprints.multiply((yield from self.exact.of(edges.weight[edge])), rests)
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
        """Of `logs`. A table with no ties never needs them, so they are caught up on demand."""
        assert self.exact
        for index in range(self._printed, len(self._observed)):
            if index:
                level = self.levels[index - 1]
                rests = self._prints.take(level.edges.target[level.best_edges], axis=0)
                own = yield from self.exact.of(level.edges.weight[level.best_edges])
                self._prints[level.states] = fingerprints.multiply(own, rests)
            if (observed := self._observed[index]) and observed.exact:
                self._prints = fingerprints.multiply(self._prints, (yield from observed.exact.of(observed.weights)))
            self._printed += 1
            yield PAUSE
        return self._prints

    def _own_factors(self, edges: Edges, a: int, b: int) -> tuple[list[Ratio], list[Ratio]]:
        """The probabilities along the best paths that start with two edges, until the paths meet."""
        assert self.exact
        of_a, of_b = [], []
        level = Level(edges, self._observed[-1], None, _NO_STATES, _NO_STATES)
        for below in [*reversed(self.levels), None]:
            of_a += level.factors(a, self.exact)
            of_b += level.factors(b, self.exact)
            after_a, after_b = level.edges.target[[a, b]]
            if below is None or after_a == after_b:
                break
            a, b, level = below.best_edge(after_a), below.best_edge(after_b), below
        return of_a, of_b
