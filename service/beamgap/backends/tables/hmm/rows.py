"""The rows of a hidden Markov model: each transition's probability × the likelihood of the step's observation."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from math import inf

import numpy as np

from beamgap.backends.tables.automaton import DEAD, Ints
from beamgap.backends.tables.rows import LONGEST_PAGE, Opened, TableRows, allowed_places
from beamgap.backends.tables.weights import Weighted
from beamgap.errors import check_limit
from beamgap.search import exact
from beamgap.search.node import Entry
from beamgap.search.rows import Mask, Page, Query
from beamgap.search.tree import Footprint
from beamgap.search.yields import Ledger

_FIRST_PAGE = 4  # An exact product costs more than ranking the whole row again, and few rows are read further.
_MOST_NEAR_TIES = 5000  # They are settled with no pause.


class ObservedRows(TableRows):
    footprint = Footprint(entry=300)

    def __init__(
        self,
        opened: Opened,
        transitions: Sequence[Weighted | None],
        observations: Sequence[Weighted],
        expected_nodes: int,
        ledger: Ledger,
    ) -> None:
        super().__init__(opened, expected_nodes, ledger)
        self._transitions, self.observations = transitions, observations

    def read(self, query: Query) -> Page:
        node, mask, loaded, count, groups = query
        state = self._state(node)
        if (transitions := None if state == DEAD else self._transitions[state]) is None:
            self.dead_ends.append(node)
            return Page((), 0)
        row = _JointRow(transitions, self.observations[node.depth], mask)
        start, total = len(loaded), len(row.tokens)
        stop = min(start + min(count, LONGEST_PAGE if loaded else _FIRST_PAGE), total)
        # After a prefix of probability 0 every token gives 0. So all tie, and come in token order.
        places = row.ranked(start, stop) if node.logprob > -inf and start < stop else np.arange(start, stop)
        survey = None if groups is None else self._survey(query, row.tokens, row.logs, row.entries)
        return Page(row.entries(places), total, survey)


class _JointRow:
    def __init__(self, transitions: Weighted, observed: Weighted, mask: Mask | None) -> None:
        if transitions.tokens.tobytes() != observed.tokens.tobytes():
            _, some, others = np.intersect1d(transitions.tokens, observed.tokens, True, return_indices=True)
            transitions, observed = transitions.take(some), observed.take(others)
        if mask:
            kept = allowed_places(transitions.tokens, mask)
            transitions, observed = transitions.take(kept), observed.take(kept)
        self._transitions, self._observed = transitions, observed
        self.tokens, self.logs = transitions.tokens, transitions.logs + observed.logs

    def ranked(self, start: int, stop: int) -> Ints:
        """The places of the tokens from one rank up to another."""
        logs, count = self.logs, min(stop + 1, len(self.logs))  # One more shows whether a near-tie spans the end.
        best = logs.argpartition(-count)[-count:]
        best = best[logs[best].argsort()[::-1]]
        page = logs[best[max(start - 1, 0) :]].tolist()
        if all(ahead - behind > exact.tolerance(behind) for ahead, behind in pairwise(page)):
            return best[start:stop]

        highest, least = logs[best[[start, stop - 1]]].tolist()
        ceiling = exact.ceiling(highest)
        ahead = np.count_nonzero(logs > ceiling)
        near = np.flatnonzero((logs <= ceiling) & (logs >= least - exact.tolerance(least)))
        near = near[np.argsort(-logs[near], kind="stable")]
        possible = near[: np.count_nonzero(logs[near] > -inf)]
        if self._observed.exact and len(possible) > 1:
            possible[:] = self._in_exact_order(possible)
        return near[start - ahead : stop - ahead]

    def entries(self, places: Ints) -> list[Entry]:
        tokens = self.tokens[places].tolist()
        if not self._observed.exact:
            return [Entry(token, log, log) for token, log in zip(tokens, self.logs[places].tolist(), strict=True)]
        return [
            Entry(token, log, log, ratio) for token, (ratio, log) in zip(tokens, self._products(places), strict=True)
        ]

    def _in_exact_order(self, places: Ints) -> Ints:
        """Tokens with the same two weights tie, so one fraction serves for all of them."""
        pairs = np.zeros_like(places)
        for factor in (self._transitions, self._observed):
            pairs = pairs * len(places) + np.unique(factor.weights[places], return_inverse=True)[1]
        _, examples, kinds = np.unique(pairs, return_index=True, return_inverse=True)
        what = "The count of different probabilities in one row that agree to nine digits"
        check_limit(["observations"], what, len(examples), _MOST_NEAR_TIES)
        fractions = [Fraction(*ratio) for ratio, _ in self._products(places[examples])]
        ranks = {fraction: rank for rank, fraction in enumerate(sorted(set(fractions), reverse=True))}
        return places[np.lexsort((places, np.array([ranks[fraction] for fraction in fractions])[kinds]))]

    def _products(self, places: Ints) -> list[tuple[exact.Ratio, float]]:
        transitions, observed = self._transitions, self._observed
        assert transitions.exact and observed.exact
        some = map(transitions.exact.ratio, transitions.weights[places].tolist())
        others = map(observed.exact.ratio, observed.weights[places].tolist())
        return list(map(exact.product, some, others, strict=True))
