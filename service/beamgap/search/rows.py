"""The seam between a search and a backend: a search yields rows, and a backend fills them in."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Generator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from beamgap.search.node import Node, Ratio

T = TypeVar("T")


class Mask(NamedTuple):
    """Which tokens may follow a prefix."""

    only: NDArray[np.intp] | None = None
    """Ascending token ids; None stands for the whole vocabulary."""
    never: Collection[int] = ()
    catch_all: tuple[int, NDArray[np.intp]] | None = None
    """An end token, and the tokens that would go on. Its probability is to be that of all the others together."""


Entry = tuple[int, float, Ratio | None]
"""A token, its log-probability, and its exact probability where the backend has one."""


class Row:
    """The tokens that may follow one prefix, best first, loaded only as far as a search has looked."""

    __slots__ = ("_masks", "children", "entries", "node", "total", "wanted")

    def __init__(self, node: Node, masks: Callable[[Row], Mask | None]) -> None:
        self.node = node
        self.entries: list[Entry] = []
        self.wanted = 0  # A backend appends entries until there are this many, and sets `total`.
        self.total = sys.maxsize
        self.children: dict[int, Node] = {}
        self._masks = masks

    def mask(self) -> Mask | None:
        """Worked out on demand, because it can be as large as the vocabulary."""
        return self._masks(self)

    @property
    def partial(self) -> bool:
        return len(self.entries) < self.total

    @property
    def short(self) -> bool:
        return self.wanted > len(self.entries) < self.total


Search = Generator[list[Row], None, T]
"""Yields the rows it needs, and is resumed once none is short. An empty list only lets others run."""


class Share(NamedTuple):
    """One request's part of a pass."""

    session: Any
    rows: list[Row]
    quota: int


class Evaluator(Protocol):
    """Fills in rows, for every request whose session names it."""

    batch_size: int
    """The most tokens worth putting in one pass."""

    def evaluate(self, shares: Sequence[Share]) -> None:
        """Do up to `quota` tokens of work for each share. After an exception, calling again is safe."""


class Session(Protocol):
    """One request's state in a backend."""

    @property
    def evaluator(self) -> Evaluator: ...

    def cost(self, rows: list[Row]) -> int:
        """Tokens of work that these rows need, with any of the prompt that is still unread."""

    def close(self) -> None: ...


def together(searches: Sequence[Search[None]]) -> Search[None]:
    """Run searches in step, so that they share passes, and rows that they both need."""
    while searches:
        rows: list[Row] = []
        running = []
        for search in searches:
            if (needed := next(search, None)) is not None:
                rows += needed
                running.append(search)
        if searches := running:
            yield list(dict.fromkeys(rows))
