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


def find_contenders(
    edges: Edges, states: Ints, logs: Logs, is_top: Flags, columns: Columns | None = None
) -> Search[Contenders]:
    """The edges whose total, their own log plus their target's in `logs`, is within rounding of their state's best.

    A state's edges are sorted, so few need a look. Its scan ends when even the best target could not make up for the
    next edge, or once it has met one of those targets, which `is_top` marks. Where a few targets are far ahead of the
    others, as an observation puts them, such scans are long. So with `columns`, the best targets are dealt with first.
    """
    best = np.full(len(logs), -np.inf)
    found: list[tuple[Ints, Ints, Logs]] = [(states[:0], states[:0], logs[:0])]
    if columns and np.count_nonzero(is_top) < _BEST_TARGETS:
        targets = np.argpartition(logs, -_BEST_TARGETS)[-_BEST_TARGETS:]
        totals = columns.log[targets] + logs[targets, None]
        best = totals.max(axis=0)
        near = np.flatnonzero(totals >= np.maximum(best - tolerance(best), _LEAST))
        place, source = np.divmod(near, len(logs))
        found.append((source, columns.edge[targets[place], source].astype(np.int64), totals.take(near)))
        logs = logs.copy()
        logs[targets] = -np.inf
    top, offset = logs.max(), 0
    while len(states):
        states, target, log, upcoming = edges.window(states, offset, max(2, min(8 * offset, offset + 16)))
        totals = logs.take(target) + log
        best[states] = lead = np.maximum(best[states], totals.max(axis=0))
        close = np.maximum(lead - tolerance(lead), _LEAST)
        near = np.flatnonzero(totals >= close)
        place, source = np.divmod(near, len(states))
        found.append((states[source], edges.first[states[source]] + offset + place, totals.take(near)))
        go_on = upcoming + top >= close
        go_on[source[is_top[target.take(near)]]] = False
        states, offset = states[go_on], offset + len(target)
        yield PAUSE

    source, edge, totals = (np.concatenate(parts) for parts in zip(*found, strict=True))
    near = np.flatnonzero(totals >= best[source] - tolerance(best[source]))
    near = near[np.argsort(source[near] << 32 | edges.token[edge[near]], kind="stable")]
    return Contenders(source[near], edge[near], np.flatnonzero(np.diff(source[near], prepend=-1)))
