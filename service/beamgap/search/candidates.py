"""A step's candidates in rank order: a lazy merge of the live prefixes' rows.

Each row is sorted already, so a heap with one candidate from each gives the best of all, and the rest of a row is never
looked at. A step makes about twice as many nodes as the beam is wide, however large the vocabulary is.
"""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import count, repeat

from beamgap.search.node import Node
from beamgap.search.tree import Tree
from beamgap.search.yields import PAUSE, Need

FIRST_PAGE = 32  # A wide beam seldom takes more children than this from one parent.
_CANDIDATES_PER_PAUSE = 32


def best_first(tree: Tree, parents: Sequence[Node], expected: int, floor: float) -> Iterator[Node | Need]:
    """The children of `parents` whose objective is at least `floor`, and between them whatever the merge needs.

    About `expected` of them will be read.
    """
    rows = list(map(tree.want, parents, repeat(min(expected, FIRST_PAGE))))
    yield rows

    heap: list[Node] = []
    for taken, row in enumerate(rows, 1):
        if child := tree.child_at(row, 0) or (yield from tree.first_child(row, 0, floor)):
            heappush(heap, child)
        if not taken % _CANDIDATES_PER_PAUSE:
            yield PAUSE

    for taken in count(1):
        if not heap or (best := heappop(heap)).objective < floor:
            break
        yield best
        row, index = tree.rows[best.parent], best.index + 1
        if index < row.total and (
            child := tree.child_at(row, index) or (yield from tree.first_child(row, index, floor))
        ):
            heappush(heap, child)
        if not taken % _CANDIDATES_PER_PAUSE:
            yield PAUSE
