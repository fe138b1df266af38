"""Statistics for the reply, which the search itself does not need: counts of candidates, and ranks."""

from itertools import takewhile
from math import inf

from beamgap.search.beam import Beam
from beamgap.search.node import Node
from beamgap.search.ranks import count_allowed, rank_by_reading
from beamgap.search.yields import Search

_LONGEST_CHECKED_ROW = 256  # Testing all 50,000 tokens of each row would take far longer than the search.


def candidate_count(beam: Beam) -> Search[int]:
    """How many candidates the beam's last step had.

    The tokens of a model's long row are not put to the rules, so there it may count too many.
    """
    tree = beam.tree
    rows = [tree.rows[prefix] for prefix in beam.history[-2]]
    if not tree.rules.may_refuse(beam.steps):
        return sum([row.total for row in rows])
    longest_checked = inf if tree.has_cheap_rows else _LONGEST_CHECKED_ROW
    count = sum(row.total for row in rows if row.total > longest_checked)
    checked = [row for row in rows if row.total <= longest_checked]
    while short := [tree.want(row.node, row.total) for row in checked if row.has_more]:
        yield short
    for row in checked:
        count += yield from count_allowed(tree, row, row.total)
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
    return [*known, (yield from rank_by_reading(beam.tree, beam.history[step - 1], sequence.ancestor(step)))]
