"""The cut: which of a step's candidates are kept, which finish, and which are pruned."""

from typing import Literal

from beamgap.search.node import Node

Status = Literal["kept", "finished", "pruned"]
Frontier = list[tuple[Node, int, Status]]
"""What a step reports: candidates in rank order, each with its rank from 1 and what became of it."""


class Cut:
    def __init__(self, width: int, is_last_step: bool, max_pruned: int) -> None:
        """The frontier gets all candidates that are kept or finished, and the best `max_pruned` of the others."""
        self.kept: list[Node] = []
        self.finished: list[Node] = []
        self.ranks: dict[Node, int] = {}  # Of those two.
        self.frontier: Frontier = []
        self.is_full = False  # No later candidate could get into the frontier.
        self._width = width
        self._room = 0 if is_last_step else width  # For prefixes that go on.
        self._room_for_pruned = max_pruned
        self._rank = 0

    @classmethod
    def of(cls, frontier: Frontier) -> Cut:
        """A cut that has been made in another way."""
        cut = cls(0, True, 0)
        cut.frontier = frontier
        cut.kept = [node for node, _, status in frontier if status == "kept"]
        cut.finished = [node for node, _, status in frontier if status == "finished"]
        cut.ranks = {node: rank for node, rank, status in frontier if status != "pruned"}
        return cut

    def add(self, candidate: Node) -> None:
        """Candidates come best first. A complete one counts only in the top `width`, and takes no prefix's room."""
        self._rank = rank = self._rank + 1
        if not candidate.finish and self._room:
            self._room -= 1
            self.kept.append(candidate)
            self.ranks[candidate] = rank
            self.frontier.append((candidate, rank, "kept"))
        elif candidate.finish and rank <= self._width:
            self.finished.append(candidate)
            self.ranks[candidate] = rank
            self.frontier.append((candidate, rank, "finished"))
            if self._width == 1:  # Greedy ends with its first complete sequence.
                self._room = 0
        elif self._room_for_pruned:
            self._room_for_pruned -= 1
            self.frontier.append((candidate, rank, "pruned"))
        self.is_full = not (self._room_for_pruned or self._room or rank < self._width)
