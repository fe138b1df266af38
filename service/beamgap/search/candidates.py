"""A step's candidates in rank order: a lazy merge of the live prefixes' rows.

Each row is sorted already, so a heap with one entry from each gives the best of all, and the rest of a row is never
looked at. A step makes about as many nodes as the beam is wide, however large the vocabulary is.

A node costs a check by the rules and, on a table, a product of fractions. So an entry waits in a heap of plain doubles,
and becomes a node only once it may be the best that is left.
"""

from collections.abc import Iterator, Sequence
from heapq import heapify, heappop, heappush
from itertools import count

from beamgap.search.exact import ceiling
from beamgap.search.node import Node
from beamgap.search.rows import Row
from beamgap.search.tree import Tree
from beamgap.search.yields import PAUSE, Need

FIRST_PAGE = 32  # A wide beam seldom takes more children than this from one parent.
_NODES_PER_PAUSE = 32

_Waiting = tuple[float, int, Row, int]
"""−(the most that its objective can be), a number that keeps rows from being compared, the row, and its index there."""


def best_first(tree: Tree, parents: Sequence[Node], expected: int, floor: float) -> Iterator[Node | Need]:
    """The children of `parents` whose objective is at least `floor`, and between them whatever the merge needs.

    About `expected` of them will be read.
    """
    page = min(expected, FIRST_PAGE)
    rows = [tree.want(parent, 0 if tree.is_loaded_down_to(parent, floor) else page) for parent in parents]
    yield rows

    waiting = [_waiting(row, 0) for row in rows if row.total]
    heapify(waiting)
    nodes: list[Node] = []  # More than one only if doubles cannot rank them, or the rules refused an entry.
    for turn in count(1):
        if waiting:
            _, _, row, index = heappop(waiting)
            if child := tree.child_at(row, index) or (yield from tree.first_child(row, index, floor)):
                heappush(nodes, child)
        elif not nodes:
            return
        if nodes and (not waiting or nodes[0].objective > -waiting[0][0]):
            if (best := heappop(nodes)).objective < floor:
                return
            yield best
            if best.index + 1 < (row := tree.rows[best.parent]).total:
                heappush(waiting, _waiting(row, best.index + 1))
        if not turn % _NODES_PER_PAUSE:
            yield PAUSE


def _waiting(row: Row, index: int) -> _Waiting:
    """An entry that is not loaded yet is no better than the last that is."""
    entries = row.entries
    added = entries[index if index < len(entries) else -1].objective if entries else 0.0
    return -ceiling(row.node.objective + added), id(row), row, index
