"""A step's candidates in rank order: a lazy merge of the live prefixes' rows.

Each row is sorted already, so a heap with one candidate from each gives the best of all, and the rest of a row is never
looked at. A step of width 4 on 50,000 tokens makes about 20 nodes, not 200,000.
"""

from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from itertools import count, repeat
from math import inf

from beamgap.search.node import Node
from beamgap.search.steps import PAUSE, Search
from beamgap.search.tree import Tree

_FIRST_PAGE = 32  # A wide beam seldom takes more children than this from one parent.
_CANDIDATES_PER_PAUSE = 32


def merge(
    tree: Tree, parents: Sequence[Node], needed: int, take: Callable[[Node], bool], floor: float = -inf
) -> Search[None]:
    """Hand the children of `parents` to `take`, best first, until it returns False. It will want about `needed`.

    Those with an objective under `floor` are left out.
    """
    rows = list(map(tree.want, parents, repeat(min(needed, _FIRST_PAGE))))
    yield rows

    heap: list[Node] = []
    for taken, row in enumerate(rows, 1):
        if child := tree.child(row, 0) or (yield from tree.next_child(row, 0, floor)):
            heappush(heap, child)
        if not taken % _CANDIDATES_PER_PAUSE:
            yield PAUSE

    for taken in count(1):
        if not heap or (best := heappop(heap)).objective < floor or not take(best):
            break
        row, index = tree.rows[best.parent], best.index + 1
        # `next_child` is for the rare case: an entry that is not loaded yet, or that the rules refuse.
        if index < row.total and (sibling := tree.child(row, index) or (yield from tree.next_child(row, index, floor))):
            heappush(heap, sibling)
        if not taken % _CANDIDATES_PER_PAUSE:
            yield PAUSE
