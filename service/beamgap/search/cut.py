"""The cut: which of a step's candidates are kept, which finish, and which are pruned."""

from typing import Literal

from beamgap.search.node import Node

Status = Literal["kept", "finished", "pruned"]
Candidate = tuple[Node, int, Status]
"""A node, its rank in its step from 1, and what became of it."""


class Cut:
    def __init__(self, width: int, is_last_step: bool, pruned_to_list: int = 0) -> None:
        self.kept: list[Node] = []
        self.finished: list[Node] = []
        self.ranks: dict[Node, int] = {}  # Of those two.
        self.listed: list[Candidate] = []
        self._width = width
        self._room = 0 if is_last_step else width  # For prefixes that go on.
        self._pruned_to_list = pruned_to_list
        self._rank = 0

    def place(self, node: Node) -> bool:
        """Take the step's next best candidate. False once every later one would be pruned, and not listed."""
        self._rank = rank = self._rank + 1
        if not node.finish and self._room:
            self._room -= 1
            self.kept.append(node)
            self.ranks[node] = rank
            self.listed.append((node, rank, "kept"))
        elif node.finish and rank <= self._width:
            self.finished.append(node)
            self.ranks[node] = rank
            self.listed.append((node, rank, "finished"))
            # It leaves its place to the next incomplete candidate. But width 1 is greedy, and ends here.
            self._room = 0 if self._width == 1 else self._room
        elif self._pruned_to_list:
            self._pruned_to_list -= 1
            self.listed.append((node, rank, "pruned"))
        return self._pruned_to_list > 0 or self._room > 0 or rank < self._width
