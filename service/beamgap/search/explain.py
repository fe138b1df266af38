"""Statistics for the reply, which the search itself does not need: counts of candidates, and ranks."""

from bisect import bisect_left
from itertools import takewhile
from operator import attrgetter

from beamgap.search.beam import Beam
from beamgap.search.node import Node
from beamgap.search.rows import Row
from beamgap.search.tree import Tree
from beamgap.search.yields import PAUSE, Search

_CHECKS_PER_PAUSE = 16


def candidate_count(beam: Beam, longest_checked: float) -> Search[int]:
    """How many candidates the beam's last step had.

    The tokens of a row longer than `longest_checked` are not put to the rules, so there it may count too many.
    """
    tree = beam.tree
    rows = list(map(tree.rows.__getitem__, beam.history[-2]))
    if not tree.rules.may_refuse(beam.steps):
        return sum(map(attrgetter("total"), rows))
    count = sum(row.total for row in rows if row.total > longest_checked)
    checked = [tree.want(row.node, row.total) for row in rows if row.total <= longest_checked]
    yield checked
    for row in checked:
        count += yield from _count_allowed(tree, row, row.total)
    return count


def kept_ranks(beam: Beam, sequence: Node) -> list[int]:
    """The rank of a sequence's prefix in each step, for as long as the beam kept it."""
    return list(takewhile(bool, map(beam.ranks.get, sequence.path())))  # type: ignore[arg-type]


def ranks(beam: Beam, sequence: Node) -> Search[list[int]]:
    """The rank of a sequence's prefix in each step in which it was a candidate, however far down."""
    known = kept_ranks(beam, sequence)
    step = len(known) + 1
    if step > min(sequence.depth, beam.steps):
        return known
    rank, prefix = 1, sequence.ancestor(step)
    for parent in beam.history[step - 1]:
        rank += yield from _count_ahead(beam.tree, beam.tree.rows[parent], prefix)
    return [*known, rank]


def _count_ahead(tree: Tree, row: Row, rival: Node) -> Search[int]:
    """How many of a row's candidates rank before `rival`."""

    def is_behind(index: int) -> bool:
        return not Node(row.node, row.entries[index]) < rival

    yield PAUSE
    while row.has_more and not is_behind(-1):
        yield [tree.want_more(row)]
    return (yield from _count_allowed(tree, row, bisect_left(range(len(row.entries)), True, key=is_behind)))


def _count_allowed(tree: Tree, row: Row, size: int) -> Search[int]:
    """How many of a row's first `size` entries are candidates."""
    if not tree.rules.may_refuse(row.node.depth + 1):
        return size
    count = 0
    for index in range(size):
        count += tree.rules.advance(row.node, row.entries[index].token) is not None
        if index % _CHECKS_PER_PAUSE == 0:
            yield PAUSE
    return count
