"""What any search for the optimum is given, keeps and returns."""

from collections.abc import Callable, Iterable
from math import inf
from typing import Literal, NamedTuple

from beamgap.search.node import Node
from beamgap.search.scoring import Scorer
from beamgap.search.tree import Tree
from beamgap.search.yields import Reason, Search

Stopped = Literal["running", "proven", "max_nodes"] | Reason


class Proof(NamedTuple):
    """The best sequence found, and how far it is proven."""

    best: Node | None
    stopped: Stopped
    upper_bound: float
    """No sequence scores more."""
    nodes: int
    """The prefixes that were expanded, or the cells of dynamic programming."""


class Challenge(NamedTuple):
    """A prover's task: to beat the sequences that are `known`, or to prove that none can."""

    tree: Tree
    known: Iterable[Node | None]
    max_nodes: float
    report: Callable[[Proof], Search[None]] | None = None
    """Is told of each better sequence."""


Prover = Callable[[Challenge], Search[Proof]]
"""It returns a proof even when it is interrupted, and then says so in `stopped`."""


class Incumbent:
    """The best complete sequence so far."""

    def __init__(self, scorer: Scorer, known: Iterable[Node | None]) -> None:
        self.best: Node | None = None
        self.score = -inf
        self._scorer = scorer
        for sequence in filter(None, known):
            self.offer(sequence)

    def offer(self, sequence: Node) -> bool:
        """Returns whether it is better."""
        is_better = self.best is None or (sequence is not self.best and self._scorer.compare(sequence, self.best) < 0)
        if is_better:
            self.best, self.score = sequence, self._scorer.score(sequence)
        return is_better

    def proof(self, stopped: Stopped, unexplored: float, nodes: int) -> Proof:
        """`unexplored` bounds the score of every sequence that the search has not seen."""
        return Proof(self.best, stopped, self.score if stopped == "proven" else max(self.score, unexplored), nodes)
