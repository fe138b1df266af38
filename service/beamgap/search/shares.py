"""How the levels of progress share a steered beam's places."""

from itertools import islice, zip_longest

from beamgap.search.node import Node


class Shares:
    """The levels take turns: the best of each, then the second of each, and so on.

    The highest level goes first, and the others follow in the order of their best candidates. A level takes no turn if
    a higher one has a better candidate, and so it gets only the places that are left over.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        self._levels: dict[int, list[Node]] = {}  # Those that take turns, lowest first.
        self._outdone: list[Node] = []

    def add(self, candidate: Node, level: int) -> None:
        """Candidates come best first."""
        if level > next(reversed(self._levels), -1):
            self._levels[level] = []
        if len(queue := self._levels.get(level, self._outdone)) < self._width:
            queue.append(candidate)

    def winners(self) -> list[Node]:
        queues = list(self._levels.values())
        in_turn = filter(None, (*turn for turn in zip_longest(*queues[-1:], *queues[:-1])))
        return [*islice(in_turn, self._width), *self._outdone][: self._width]
