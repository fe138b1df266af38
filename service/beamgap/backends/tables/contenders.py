"""The inner loop of dynamic programming: the edges that may be their state's best."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamgap.backends.tables.automaton import Ints
from beamgap.backends.tables.graph import Columns, Edges
from beamgap.backends.tables.values import Logs
from beamgap.search.exact import tolerance
from beamgap.search.yields import PAUSE, Search

Flags = NDArray[np.bool_]

_LEAST = np.finfo(np.float64).min
_BEST_TARGETS = 64


class Contenders(NamedTuple):
    """Sorted by state, and then by token."""

    source: Ints
    edge: Ints
    firsts: Ints
    """Where each state's contenders start."""


_Found = tuple[Ints, Ints, Logs]
"""Some edges: their sources, themselves, and their totals."""


def find_contenders(
    edges: Edges, states: Ints, logs: Logs, is_top: Flags, columns: Columns | None = None
) -> Search[Contenders]:
    """The edges whose total, their own log plus their target's in `logs`, is within rounding of their state's best.

    A state's edges are sorted, so few need a look. Its scan ends when even the best target could not make up for the
    next edge, or once it has met one of those targets, which `is_top` marks. Where a few targets are far ahead of the
    others, as an observation puts them, such scans are long. So with `columns`, the best targets are dealt with first.
    """
    best = np.full(len(logs), -np.inf)
    found: list[_Found] = [(states[:0], states[:0], logs[:0])]
    width, offset = 2, 0
    if columns and np.count_nonzero(is_top) < _BEST_TARGETS:
        targets = logs.argpartition(-_BEST_TARGETS)[-_BEST_TARGETS:]
        best, found[0] = _into(targets, columns, logs)
        logs = logs.copy()
        logs[targets] = -np.inf
        states, width = states[edges.peaks[states] + logs.max() >= _close_to(best[states])], 12

    top = logs.max()
    while len(states):
        states, target, log, upcoming = edges.window(states, offset, width)
        totals = logs.take(target) + log
        best[states] = lead = np.maximum(best[states], totals.max(axis=0))
        close = _close_to(lead)
        near = np.flatnonzero(totals >= close)
        place, source = np.divmod(near, len(states))
        found.append((states[source], edges.first[states[source]] + offset + place, totals.take(near)))
        go_on = upcoming + top >= close
        go_on[source[is_top[target.take(near)]]] = False
        states, offset = states[go_on], offset + len(target)
        width = min(8 * offset, offset + 16)
        yield PAUSE
    return _in_order(found, best, edges)


def _into(targets: Ints, columns: Columns, logs: Logs) -> tuple[Logs, _Found]:
    """Each state's best total by an edge into one of `targets`, and the edges that come close to it."""
    totals = columns.log.take(targets, axis=0)
    totals += logs[targets, None]
    best = totals.max(axis=0)
    near = np.flatnonzero(totals >= _close_to(best))
    place, source = np.divmod(near, len(logs))
    edge = columns.edge.take(targets[place] * len(logs) + source).astype(np.int64)
    return best, (source, edge, totals.take(near))


def _in_order(found: list[_Found], best: Logs, edges: Edges) -> Contenders:
    source, edge, totals = map(np.concatenate, zip(*found, strict=True))
    is_near = totals >= _close_to(best).take(source)
    source, edge = source[is_near], edge[is_near]
    states = np.flatnonzero(best > -np.inf)
    if len(source) == len(states):  # No state has two, so there is nothing to sort.
        by_state = np.empty(len(best), np.int64)
        by_state[source] = edge
        return Contenders(states, by_state[states], np.arange(len(states)))
    order = np.argsort(source << 32 | edges.token[edge], kind="stable")
    return Contenders(source[order], edge[order], source[order].searchsorted(states))


def _close_to(totals: Logs) -> Logs:
    """The least that rounding cannot tell from each."""
    close: Logs = np.maximum(totals - tolerance(totals), _LEAST)
    return close
