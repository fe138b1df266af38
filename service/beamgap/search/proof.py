"""What any search for the optimum is given, keeps and returns."""

from bisect import insort
from collections.abc import Callable, Sequence
from functools import cmp_to_key
from math import inf
from typing import Literal, NamedTuple, Protocol

from beamgap.search.exact import tolerance
from beamgap.search.node import Node
from beamgap.search.tree import Tree
from beamgap.search.yields import Reason, Search

Stopped = Literal["running", "proven", "max_nodes"] | Reason


class Proof(NamedTuple):
    """The best sequences found, and how far they are proven."""

    sequences: Sequence[Node]
    stopped: Stopped
    """It is "proven" once all of the sequences are."""
    upper_bound: float
    """No sequence scores more."""
    nodes: int
    """The prefixes that were expanded, or the cells of dynamic programming."""
    proven_count: int
    """So many sequences, from the first, are sure of their places."""
    proven_up_to: int
    """No sequence of at most so many tokens beats the first."""

    @property
    def best(self) -> Node | None:
        return self.sequences[0] if self.sequences else None

    @property
    def is_proven(self) -> bool:
        """Whether nothing beats `best`, whatever then ended the search for the others."""
        return self.stopped == "proven" or self.proven_count > 0


class Watcher(Protocol):
    """Follows a proof as it runs."""

    def found_better(self, proof: Proof) -> Search[None]: ...

    def went_on(self, proof: Callable[[], Proof]) -> Search[None]:
        """This is called very often, so the proof is worked out only if it is asked for."""


class Challenge(NamedTuple):
    """A prover's task: to find the `n_best` best sequences, given some that are `known`."""

    tree: Tree
    known: Sequence[Node]
    """Best first, with no text twice."""
    max_nodes: float
    n_best: int = 1
    watcher: Watcher | None = None


class Incumbents:
    """The best complete sequences so far, in order, with no text twice."""

    def __init__(self, challenge: Challenge) -> None:
        self.sequences: list[Node] = []
        self.rival: Node | None = None
        """The sequence that another must beat to get in. There is none while a place is free."""
        self.threshold = -inf
        """The rival's score."""
        self._tree, self._scorer, self._size = challenge.tree, challenge.tree.scorer, challenge.n_best
        self._keep(list(challenge.known))

    def offer(self, sequence: Node) -> Search[bool]:
        """Returns whether it is the new first."""
        sequences, compare = self.sequences, self._scorer.compare
        if sequence in sequences or (self.rival and compare(sequence, self.rival) > 0):
            return False
        sequences = sequences.copy()  # The search may be interrupted before the new list is whole.
        insort(sequences, sequence, key=cmp_to_key(compare))
        if self._size > 1:
            sequences = yield from self._tree.distinct(sequences)
        self._keep(sequences)
        return sequences[0] is sequence

    def is_open(self, bound: float) -> bool:
        """Whether a sequence that scores at most `bound` could still get in, if only on a tie."""
        return not bound + tolerance(bound) < self.threshold

    def proven(self, nodes: int) -> Proof:
        """For a search that has ruled out all other sequences."""
        sequences = self.sequences
        score = self._scorer.score(sequences[0]) if sequences else -inf
        return Proof(sequences, "proven", score, nodes, len(sequences), self._scorer.max_tokens)

    def so_far(self, stopped: Stopped, nodes: int, unexplored: float, proven_up_to: int) -> Proof:
        """`unexplored` bounds the score of every sequence that the search has not seen."""
        sequences = self.sequences
        scores = list(map(self._scorer.score, sequences))
        count = sum(score > -inf and not unexplored + tolerance(unexplored) >= score for score in scores)
        length = self._scorer.max_tokens if count else proven_up_to
        return Proof(sequences, stopped, max([unexplored, *scores]), nodes, count, length)

    def _keep(self, sequences: list[Node]) -> None:
        self.sequences = sequences[: self._size]
        if len(self.sequences) == self._size:
            self.rival, self.threshold = self.sequences[-1], self._scorer.score(self.sequences[-1])
