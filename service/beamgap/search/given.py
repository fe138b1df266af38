"""The probability of given sequences, with each shared prefix evaluated once."""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np

from beamgap.search import exact
from beamgap.search.node import Entry, Node
from beamgap.search.rows import Mask, Repetition, Row
from beamgap.search.yields import PAUSE, Search

GROUP = 512
"""Prefixes that are evaluated before the backend may forget those that no later sequence needs."""
_ENTRIES_PER_PAUSE = 256


class Given:
    """The tokens are known in advance, so a whole sequence can go into one pass, before any probability is known.

    That takes two trees of the same shape: one of blank nodes to ask with, and one that holds the answers.
    """

    def __init__(self, sequences: Sequence[Sequence[int]], repetition: Repetition | None) -> None:
        self._repetition = repetition
        self._root = Node.root()
        self._children: dict[Node, dict[int, Node]] = {}  # In depth-first order, because the sequences are sorted.
        self._ends = [self._root] * len(sequences)
        for place in sorted(range(len(sequences)), key=lambda place: list(sequences[place])):
            node = self._root
            for token in sequences[place]:
                children = self._children.setdefault(node, {})
                node = children.get(token) or children.setdefault(token, Node(node, Entry(token, 0.0, 0.0)))
            self._ends[place] = node

    def score(self, is_exact: bool, keep_only: Callable[[list[Node]], None]) -> Search[list[Node]]:
        """One node for each sequence. A token that its row does not offer has probability 0."""
        self._root.fraction = exact.ONE if is_exact else None
        scored = {self._root: self._root}
        prefixes = list(self._children)
        for start in range(0, len(prefixes), GROUP):
            if start:
                keep_only([self._root, *prefixes[start].parent.path()])
            rows = [Row(prefix, self._mask) for prefix in prefixes[start : start + GROUP]]
            while short := [row for row in rows if row.has_more]:
                for row in short:
                    row.wanted = len(self._children[row.node])
                yield short
            for row in rows:
                offered = {entry.token: entry for entry in row.entries}
                for token, child in self._children[row.node].items():
                    entry = offered.get(token) or Entry(token, -inf, -inf, (0, 1) if is_exact else None)
                    scored[child] = Node(scored[row.node], entry)
                    if len(scored) % _ENTRIES_PER_PAUSE == 0:
                        yield PAUSE
        return [scored[end] for end in self._ends]

    def _mask(self, prefix: Node) -> Mask:
        return Mask(np.fromiter(self._children[prefix], np.intp), repetition=self._repetition, allows_suppressed=True)
