"""The output layer: from hidden states to pages of rows. Only those few entries ever leave the model's device."""

from collections.abc import Sequence
from functools import partial
from math import inf

import numpy as np
import torch
from torch import Tensor

from beamgap.backends import dense
from beamgap.backends.neural import int8
from beamgap.backends.neural.linear import Layer, Packer
from beamgap.backends.neural.rows import CpuRows, DeviceRows, Wanted
from beamgap.backends.neural.screen import Estimate, Rounded, Screen
from beamgap.backends.neural.top import top_k
from beamgap.search.rows import Mask, Page, Query

_SHORT_PAGE = 48
_LARGE_VOCABULARY = 1024
_MANY_ROWS = 24
_MOST_SCREENED_DEPTH = 64  # A sequence adds up its tokens' errors, and the sum must stay well within 1e-3.
_IN_8_BITS = partial(int8.layer, aligns=True)


class Head:
    def __init__(self, weight: Tensor, bias: Tensor | None, samples: Tensor, packer: Packer, is_peaked: bool) -> None:
        """`samples` are some hidden states. `is_peaked` says that few tokens are likely, as in a translation."""
        self._screen: Screen | None = None
        self._fewest_screened = 0
        self._is_finite = bias is None or bool(bias.isfinite().all())
        self._rows = CpuRows if packer.is_cpu else DeviceRows
        self.logits: Layer
        if packer.precision == "int8":
            self.logits = Rounded(weight, bias, samples, int8.layer)
        elif not packer.packs or len(weight) < _LARGE_VOCABULARY:
            self.logits = packer.layer(weight, bias)
        elif packer.fits_16_bits(weight):
            # A few rows take as long as reading the weights, which are small already. Only many gain from a screen.
            self.logits = packer.float16(weight, bias)
            if is_peaked and packer.has_fast_8_bits:
                self._screen, self._fewest_screened = Screen(weight, bias, samples, _IN_8_BITS), _MANY_ROWS
        else:
            self.logits = packer.unpacked(weight, bias)
            self._screen = Screen(weight, bias, samples, _IN_8_BITS if is_peaked else packer.float16_in_parts)

    def pages(self, wanted: Sequence[Wanted], hidden: Tensor, renormalises: bool) -> list[Page]:
        pages: dict[int, Page] = {}

        def compute(places: list[int], screen: Screen | None) -> None:
            # Rows that go together get pages as long as the longest, so the long ones go apart.
            for is_long in (False, True):
                if group := [place for place in places if (wanted[place][0].count > _SHORT_PAGE) == is_long]:
                    states = hidden if len(group) == len(wanted) else hidden[group]
                    found = self._pages([wanted[place] for place in group], states, renormalises, screen)
                    pages.update(zip(group, found, strict=True))

        screened = [place for place, (query, _) in enumerate(wanted) if _may_be_screened(query)]
        if self._screen and len(screened) >= self._fewest_screened:
            compute(screened, self._screen)
        # A screen's page is empty if it could not be sure of a single entry.
        compute([place for place in range(len(wanted)) if place not in pages or not pages[place].entries], None)
        return [pages[place] for place in range(len(wanted))]

    def _pages(self, wanted: list[Wanted], hidden: Tensor, renormalises: bool, screen: Screen | None) -> list[Page]:
        queries = [query for query, _ in wanted]
        estimate = screen and Estimate(screen, queries, hidden)
        logits = estimate.logits if estimate else self.logits(hidden)
        rows = self._rows(logits)
        if renormalises:
            rows.rule_out([suppressed for _, suppressed in wanted])
        if estimate:
            estimate.normalise()
        else:
            torch.log_softmax(logits, 1, out=logits)
        dense.check(rows.values[:, 0])  # One NaN spreads to the whole row.

        rows.restrict(wanted)
        totals = self._totals(wanted, rows)
        count = min(max(query.count for query in queries), logits.shape[1])
        objectives, tokens = estimate.best(count) if estimate else top_k(logits, count)
        order = np.arange(len(logits))[:, None], np.lexsort((tokens, -objectives))
        sizes = np.minimum((objectives > -inf).sum(1), [query.count for query in queries])
        best = zip(queries, tokens[order].tolist(), objectives[order].tolist(), sizes.tolist(), strict=True)
        entries = [dense.entries(query, ids[:size], values[:size]) for query, ids, values, size in best]
        surveyed = rows.arrays([place for place, query in enumerate(queries) if query.groups is not None])
        surveys = [None if query.groups is None else dense.survey(query, next(surveyed)) for query in queries]
        return list(map(Page, entries, totals, surveys, strict=True))

    def _totals(self, wanted: list[Wanted], rows: CpuRows | DeviceRows) -> list[int]:
        """The count of entries in each whole row."""
        totals, unknown = [], []
        for place, (query, suppressed) in enumerate(wanted):
            mask = query.mask or Mask()
            totals.append(rows.values.shape[1] - len(suppressed) - len(mask.never))
            may_overlap = len(suppressed) and (mask.never or mask.allows_suppressed)
            if mask.only is not None or mask.catch_all or may_overlap or not self._is_finite:
                unknown.append(place)
        for place, left in zip(unknown, rows.count_left(unknown), strict=True):
            totals[place] = len(wanted[place][0].loaded) + left
        return totals


def _may_be_screened(query: Query) -> bool:
    """A survey needs the unlikely tokens too, which a screen only estimates."""
    return query.node.depth < _MOST_SCREENED_DEPTH and query.groups is None
