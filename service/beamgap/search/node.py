"""A prefix, as a node of a tree, and the order in which prefixes rank."""

from math import inf
from typing import Any, Literal, NamedTuple, Self

from beamgap.search import exact
from beamgap.search.exact import ABSOLUTE_ERROR, RELATIVE_ERROR, Ratio, multiply

Finish = Literal["eos", "stop", "length"]

_SHALLOW = 16  # Up to this depth, walking from parent to parent is quicker than working out shortcuts.


class Entry(NamedTuple):
    """A token that may follow a prefix."""

    token: int
    logprob: float
    objective: float
    """What the token adds to the number that prefixes are ranked by: its `logprob`, plus any repetition penalty.
    It is at most 0."""
    ratio: Ratio | None = None
    """Its probability as a fraction, where a table gives one. Tables have no repetition penalty."""


class Node:
    """A prefix: its parent and one more token. `a < b` means that a ranks before b."""

    __slots__ = (
        "_jump", "depth", "entry", "finish", "fraction", "index", "logprob", "objective", "parent", "residues",
        "state", "token",
    )  # fmt: skip

    def __init__(self, parent: Node, entry: Entry, state: Any = None, finish: Finish | None = None) -> None:
        self.parent = parent
        self.entry = entry
        self.index = 0  # The entry's place in its row, once the row has been read that far.
        self.state = state  # What the rules need to remember of this prefix.
        self.finish = finish  # Why the sequence is complete, if it is.
        self.token, logprob, objective, ratio = entry
        self.depth: int = parent.depth + 1
        self._jump: Node | None = None

        # A table's node also has its exact probability: as a fraction while that is short, then as `exact`'s residues.
        self.fraction: Ratio | None
        self.residues: Ratio | None = None
        self.logprob: float
        self.objective: float
        if ratio and parent.fraction and (product := multiply(parent.fraction, ratio)):
            self.fraction, self.logprob = product  # Its log is the fraction's, so equal probabilities show equal logs.
            self.objective = self.logprob
            return
        self.logprob, self.objective = parent.logprob + logprob, parent.objective + objective
        self.fraction = ratio if ratio and not ratio[0] else None
        if ratio and ratio[0]:
            self.residues = exact.multiply_residues(parent.fraction or parent.residues or exact.ONE, ratio)

    @classmethod
    def root(cls) -> Self:
        """The empty prefix."""
        root = cls(_ABOVE_ROOT, _NO_ENTRY)
        root.fraction = exact.ONE
        return root

    def __lt__(self, other: Node) -> bool:
        lead = self.objective - other.objective
        if abs(lead) > ABSOLUTE_ERROR - RELATIVE_ERROR * self.objective:  # `exact.tolerance`, without the call.
            return lead > 0
        return (compare_objectives(self, other) or compare_tokens(self, other)) < 0

    def path(self, most: float = inf) -> list[Node]:
        """The nodes from the first token to this one, or only the last `most` of them."""
        path, node, above = [], self, max(0, self.depth - most)
        while node.depth > above:
            path.append(node)
            node = node.parent
        return path[::-1]

    def tokens(self, most: float = inf) -> list[int]:
        return [node.token for node in self.path(most)]

    def ancestor(self, depth: int) -> Node:
        node = self
        while node.depth > depth:
            node = node.parent if node.depth < _SHALLOW or node.jump.depth < depth else node.jump
        return node

    @property
    def jump(self) -> Node:
        """A shortcut up the tree, so that any ancestor is O(log depth) moves away: Myers' skew-binary pointer."""
        if self._jump is None:
            lacking, node = [], self
            while node._jump is None:
                lacking.append(node)
                node = node.parent
            for node in reversed(lacking):
                parent, above = node.parent, node.parent.jump
                node._jump = above.jump if parent.depth - above.depth == above.depth - above.jump.depth else parent
        return self._jump or self


_NO_ENTRY = Entry(-1, 0.0, 0.0)
# The parent of every root. A root that pointed to itself would be a cycle, which only the garbage collector can free.
_ABOVE_ROOT = object.__new__(Node)
_ABOVE_ROOT.depth, _ABOVE_ROOT.logprob, _ABOVE_ROOT.objective, _ABOVE_ROOT._jump = -1, 0.0, 0.0, _ABOVE_ROOT


def compare_objectives(a: Node, b: Node) -> int:
    """Negative if `a` is ahead, and 0 on a tie. Doubles decide, unless they are too close and fractions are known."""
    lead = a.objective - b.objective
    of_a, of_b = a.fraction or a.residues, b.fraction or b.residues
    if not (of_a and of_b and abs(lead) <= exact.tolerance(a.objective) < inf):
        return (lead < 0) - (lead > 0)
    if a.fraction and b.fraction:
        return exact.compare(a.fraction, b.fraction)
    return 0 if exact.have_equal_residues(of_a, of_b) else exact.compare_factors(*_own_factors(a, b))


def compare_tokens(a: Node, b: Node) -> int:
    """Negative if `a` is the smaller token sequence. A prefix comes before whatever extends it."""
    longer = a.depth - b.depth
    if longer:
        a, b = a.ancestor(b.depth), b.ancestor(a.depth)
    if a is b:
        return longer
    while a.parent is not b.parent:
        if a.depth < _SHALLOW or (above_a := a._jump or a.jump) is (above_b := b._jump or b.jump):
            above_a, above_b = a.parent, b.parent
        a, b = above_a, above_b
    return a.token - b.token


def _own_factors(a: Node, b: Node) -> tuple[list[Ratio], list[Ratio]]:
    """The probabilities of each one's tokens, from where the two part."""
    of_a, of_b = [], []
    while a is not b:
        if a.depth >= b.depth:
            of_a.append(a.entry.ratio or exact.ONE)
            a = a.parent
        else:
            of_b.append(b.entry.ratio or exact.ONE)
            b = b.parent
    return of_a, of_b
