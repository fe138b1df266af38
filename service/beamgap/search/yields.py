"""What a search yields to whoever runs it, and what may be thrown back.

Between two yields a search does a small, bounded piece of work. That is what keeps one request from stalling another,
so any loop whose length a caller controls must yield `PAUSE` now and then, or be set aside. The exception is a
table's near-ties, which are settled in fractions with no pause. The limits on values, length and count bound that.
"""

from collections.abc import Callable, Generator, Sequence
from enum import Enum
from typing import Any, Literal

from beamgap.search.rows import Row


class Phase(Enum):
    """What a request is doing, which decides what running out of time means for it."""

    BEAM = "It has no answer yet, so it would fail."
    PROOF = "It has an answer, and would return the best that it has found."
    EXPLANATION = "It is working out details that it can do without."
    REPLY = "It is only writing out what it has, and is left to finish."


class Aside[T]:
    """Work that cannot pause, such as native code or a user's own. It runs on another thread."""

    result: T

    def __init__(self, work: Callable[[], T]) -> None:
        self.work = work


Need = list[Row] | Aside[Any] | Phase
"""For a list, the search is resumed once each of those rows that was waiting has more entries, or has no more."""
type Search[T] = Generator[Need, None, T]

PAUSE: list[Row] = []
"""Needs no row, and only lets others run."""

Reason = Literal["timeout", "memory", "shutdown"]


class Interrupted(Exception):
    """Thrown into a search at a yield."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Ledger:
    """The memory that a search holds. It adds to this as it grows, and is interrupted if there is no more."""

    __slots__ = ("bytes", "containers")

    def __init__(self) -> None:
        self.bytes = 0
        self.containers: list[Any] = []
        """Lists, sets and dicts that can grow large. Freeing millions of nodes at once would hold up every other
        thread, so these are emptied item by item afterwards."""

    def track[T](self, container: T) -> T:
        self.containers.append(container)
        return container


def aside[T](work: Callable[[], T]) -> Search[T]:
    need = Aside(work)
    yield need
    return need.result


def together(searches: Sequence[Search[None]]) -> Search[None]:
    """Run searches side by side, so that the rows that they need go into one pass."""
    while len(searches) > 1:
        rows: list[Row] = []
        running = []
        for search in searches:
            for need in search:
                if isinstance(need, list) and need:
                    rows += need
                    running.append(search)
                    break
                yield need
        searches = running
        if rows:
            yield list(dict.fromkeys(rows))
    for search in searches:
        yield from search
