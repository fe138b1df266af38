"""The probability of given sequences, with each shared prefix evaluated once."""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np

from beamgap.search.node import Node
from beamgap.search.rows import Mask, Row, Search

GROUP = 512
"""Prefixes evaluated before the backend is told to forget those that no later sequence needs."""


def score_given(
    sequences: Sequence[Sequence[int]], exact: bool, keep_only: Callable[[list[Node]], None]
) -> Search[list[Node]]:
    """One node for each sequence. A token that its row does not offer has probability 0."""
    # The tokens are known, so a whole sequence can go in one pass. These nodes only give the shape.
    root = Node.root()
    branches: dict[Node, dict[int, Node]] = {}
    ends = [root] * len(sequences)
    for place in sorted(range(len(sequences)), key=lambda place: list(sequences[place])):
        node = root
        for token in sequences[place]:
            children = branches.setdefault(node, {})
            node = children.get(token) or children.setdefault(token, Node(node, token, 0.0, None))
        ends[place] = node
        if place % 256 == 255:
            yield []

    def mask(row: Row) -> Mask:
        return Mask(np.fromiter(branches[row.node], np.intp))

    root.fraction = (1, 1) if exact else None
    scored = {root: root}
    prefixes = list(branches)  # In depth-first order, because the sequences were sorted.
    for start in range(0, len(prefixes), GROUP):
        if start:
            keep_only([root, *prefixes[start].parent.path()])
        rows = [Row(node, mask) for node in prefixes[start : start + GROUP]]
        for row in rows:
            row.wanted = len(branches[row.node])
        yield rows
        for row in rows:
            offered = {entry[0]: entry for entry in row.entries}
            for token, child in branches[row.node].items():
                entry = offered.get(token) or (token, -inf, (0, 1) if exact else None)
                scored[child] = Node(scored[row.node], *entry)
    return [scored[end] for end in ends]
