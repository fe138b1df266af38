"""The forward recursion of CTC prefix search, after Graves, in natural logs.

A prefix is spelt by about the same frames in all of its likely alignments. So only a band of frames is kept for it,
outside which its probability is under a floor, and the work for a prefix does not grow with the recording's length.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from beamgap.backends.tables.values import Logs

_FIRST_MARGIN = 16  # Frames by which a band may reach beyond its parent's, before a wider one is tried.
_LEAST_SUM = 1e-280  # A smaller sum of doubles may have lost terms to underflow.


class Band(NamedTuple):
    """At index i: the probability that the first `first` + i frames spell exactly one prefix."""

    first: int
    spelt: Logs
    after_blank: Logs
    """The part of that in which the last of those frames is a blank. Only then can the last label come again."""
    label: int
    """The prefix's last."""
    logprob: float
    """Of all labellings that start with the prefix."""
    is_whole: bool
    """Whether nothing at all was left out, here or before."""


class Frames:
    def __init__(self, logs: Logs, blank: int) -> None:
        """`logs` is (frames, labels), and each frame's probabilities sum to 1."""
        self.blank = blank
        self.count, self.labels = logs.shape
        self._by_label, self._probabilities = np.ascontiguousarray(logs.T), np.exp(logs)

    def empty_prefix(self, floor: float) -> Band:
        blanks = np.concatenate([[0.0], np.cumsum(self._by_label[self.blank])])
        return _trimmed(Band(0, blanks, blanks, self.blank, 0.0, True), floor)

    def extend(self, band: Band, label: int, floor: float) -> Band:
        """The band of the prefix with one more label."""
        first, margin = band.first, _FIRST_MARGIN
        inflow = (band.after_blank if label == band.label else band.spelt)[: self.count - first]
        while True:
            stop = min(first + len(inflow) + margin, self.count)
            labels, blanks = self._by_label[label, first:stop], self._by_label[self.blank, first:stop]
            padded = np.full(stop - first + 1, -inf)
            padded[: len(inflow)] = inflow
            after_label = _scan(padded[:-1], labels)
            padded[0], padded[1:] = -inf, after_label
            after_blank = _scan(padded[:-1], blanks)
            spelt = np.logaddexp(after_label, after_blank)
            if stop == self.count or spelt[-1] < floor:
                break
            margin *= 4  # A long silence follows.
        logprob = float(np.logaddexp.reduce(inflow + labels[: len(inflow)]))
        is_whole = band.is_whole and (stop == self.count or spelt[-1] == -inf)
        return _trimmed(Band(first + 1, spelt, after_blank, label, logprob, is_whole), floor)

    def continuations(self, band: Band) -> Logs:
        """For each label, the probability of all labellings that go on with it. For the blank, that of ending here."""
        first, inflow = band.first, band.spelt[: self.count - band.first]
        frames = slice(first, first + len(inflow))
        logs = np.full(self.labels, -inf)
        if (top := inflow.max(initial=-inf)) > -inf:
            sums = np.exp(inflow - top) @ self._probabilities[frames]
            logs = np.log(np.maximum(sums, _LEAST_SUM)) + top
            if len(tiny := np.flatnonzero(sums <= _LEAST_SUM)):
                logs[tiny] = np.logaddexp.reduce(inflow + self._by_label[tiny, frames], axis=1)
            logs[band.label] = np.logaddexp.reduce(band.after_blank[: len(inflow)] + self._by_label[band.label, frames])
        logs[self.blank] = band.spelt[-1] if len(inflow) < len(band.spelt) else -inf
        return logs


def _scan(inflow: Logs, factors: Logs) -> Logs:
    """x[t] = (x[t − 1] + inflow[t]) × factors[t], with no loop over t."""
    products = factors.cumsum()
    if not len(products) or products[-1] > -1e5:  # Dividing by the running product is exact enough.
        sums: Logs = np.logaddexp.accumulate(inflow + factors - products) + products
        return sums
    sums, products, span = inflow + factors, factors.copy(), 1  # Each round doubles the frames that a sum spans.
    while span < len(sums):
        sums[span:] = np.logaddexp(sums[span:], sums[:-span] + products[span:])
        products[span:] += products[:-span]
        span *= 2
    return sums


def _trimmed(band: Band, floor: float) -> Band:
    first, spelt, after_blank, label, logprob, is_whole = band
    kept = np.flatnonzero(spelt >= floor)
    start, stop = (int(kept[0]), int(kept[-1]) + 1) if len(kept) else (0, 0)
    is_whole = is_whole and max(spelt[:start].max(initial=-inf), spelt[stop:].max(initial=-inf)) == -inf
    return Band(
        first + start if stop else 0, spelt[start:stop].copy(), after_blank[start:stop].copy(), label, logprob, is_whole
    )
