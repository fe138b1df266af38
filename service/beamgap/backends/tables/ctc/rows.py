"""One request's rows of a CTC matrix."""

from math import inf

import numpy as np

from beamgap.backends import dense
from beamgap.backends.base import Lookup
from beamgap.backends.tables.ctc.forward import Band, Frames
from beamgap.search.node import Node
from beamgap.search.rows import NO_TOKENS, Page, Query
from beamgap.search.yields import Ledger

_FIRST_FLOOR = -160.0
_SAFE_MARGIN = 56.0
"""All that the bands leave out, over millions of frames and labels, is too little to change a double this far above
their floor. No less likely prefix is ever handed to the search: the floor is lowered first."""
_FRAMES_PER_READ = 20_000  # After the floor is lowered, a prefix's bands are worked out again in parts of this size.


class CtcRows(Lookup):
    footprint = dense.FOOTPRINT._replace(row=3000)

    def __init__(self, frames: Frames, expected_nodes: int, ledger: Ledger) -> None:
        self._frames, self._ledger = frames, ledger
        self._floor = _FIRST_FLOOR
        self._bands: dict[Node, Band] = ledger.track({})
        self._bytes = 0

    def read(self, query: Query) -> Page:
        if query.node.token == self._frames.blank:  # A caller's own sequence may go on past its end.
            return Page((), 0)
        unknown = Page((), len(query.loaded) + 1)  # The search asks again.
        if (band := self._band(query.node)) is None:
            return unknown
        if band.logprob == -inf:
            return Page((), 0) if band.is_whole else self._lower_floor(unknown)
        logs = self._frames.continuations(band) - band.logprob
        if band.is_whole:
            return dense.page(query, logs, NO_TOKENS)

        # Whatever is under the safe level may be too low, or even look impossible. It counts, but is not handed out.
        safe = self._floor + _SAFE_MARGIN - band.logprob
        entries, total, survey = dense.page(query, np.maximum(logs, safe), NO_TOKENS)
        entries = [entry for entry in entries if entry.logprob > safe]
        is_stuck = total > len(query.loaded) and not entries
        if safe >= 0 or is_stuck or (survey and any(entry.logprob <= safe for entry in survey.wanted)):
            return self._lower_floor(unknown)
        return Page(entries, total, survey)

    def keep_only(self, path: list[Node]) -> None:
        kept = {node: self._bands[node] for node in path if node in self._bands}
        self._forget()
        for node, band in kept.items():
            self._keep(node, band)

    def _band(self, node: Node) -> Band | None:
        """None if more work is left."""
        lacking, known = [], node
        while known.depth >= 0 and known not in self._bands:
            lacking.append(known)
            known = known.parent
        work = 0
        for prefix in reversed(lacking):
            if work > _FRAMES_PER_READ:
                return None
            if prefix.depth:
                band = self._frames.extend(self._bands[prefix.parent], prefix.token, self._floor)
            else:
                band = self._frames.empty_prefix(self._floor)
            self._keep(prefix, band)
            work += len(band.spelt) + 500
        return self._bands[node]

    def _lower_floor(self, page: Page) -> Page:
        self._floor *= 2
        self._forget()
        return page

    def _keep(self, node: Node, band: Band) -> None:
        self._bands[node] = band
        self._bytes += 2 * band.spelt.nbytes
        self._ledger.bytes += 2 * band.spelt.nbytes

    def _forget(self) -> None:
        self._bands.clear()
        self._ledger.bytes -= self._bytes
        self._bytes = 0
