"""The rank of a candidate that is too far down for a step's merge to reach."""

from bisect import bisect_left
from collections.abc import Sequence
from math import inf

import numpy as np

from beamgap.search.exact import tolerance
from beamgap.search.node import Node, compare_tokens
from beamgap.search.rows import Row, Survey
from beamgap.search.tree import Tree
from beamgap.search.yields import PAUSE, Search

_CHECKS_PER_PAUSE = 16


def rank_by_reading(tree: Tree, parents: Sequence[Node], candidate: Node) -> Search[int]:
    """Loads each parent's row down to the candidate."""
    rank = 1
    for parent in parents:
        rank += yield from _count_ahead(tree, tree.rows[parent], candidate)
    return rank


def rank_by_surveys(tree: Tree, surveys: dict[Node, Survey], candidate: Node) -> Search[int]:
    """Counts in whole rows at once. On a model, that takes in any token that the rules would refuse."""
    is_exact, objective = bool(candidate.fraction or candidate.residues), candidate.objective
    if objective == -inf or (tree.has_cheap_rows and tree.rules.may_refuse(candidate.depth)):
        return (yield from rank_by_reading(tree, list(surveys), candidate))
    rank, margin = 1, tolerance(objective) if is_exact else 0
    for parent, survey in surveys.items():
        objectives = np.add(survey.objectives, parent.objective, dtype=np.float64)
        tied = np.flatnonzero((objectives >= objective - margin) & (objectives <= objective + margin))
        if is_exact and len(tied) > (parent is candidate.parent):  # Only fractions can tell these apart.
            rank += yield from _count_ahead(tree, tree.rows[parent], candidate)
            continue
        rank += int(np.count_nonzero(objectives > objective + margin))
        if parent is candidate.parent:
            rank += int(np.count_nonzero(tied < candidate.token))
        elif compare_tokens(parent, candidate.parent) < 0:
            rank += len(tied)
        yield PAUSE
    return rank


def count_allowed(tree: Tree, row: Row, size: int) -> Search[int]:
    """How many of a row's first `size` entries are candidates."""
    if not tree.rules.may_refuse(row.node.depth + 1):
        return size
    count = 0
    for index in range(size):
        count += tree.rules.advance(row.node, row.entries[index].token) is not None
        if index % _CHECKS_PER_PAUSE == 0:
            yield PAUSE
    return count


def _count_ahead(tree: Tree, row: Row, rival: Node) -> Search[int]:
    """How many of a row's candidates rank before `rival`."""

    def is_behind(index: int) -> bool:
        entry = row.entries[index]
        return row.children.get(entry.token) is rival or not Node(row.node, entry) < rival

    yield PAUSE
    while row.has_more and not (row.entries and is_behind(-1)):
        yield [tree.want_more(row)]
    return (yield from count_allowed(tree, row, bisect_left(range(len(row.entries)), True, key=is_behind)))
