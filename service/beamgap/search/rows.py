"""A row is the tokens that may follow one prefix, best first. A backend is asked for it a page at a time.

Tokens that would make equally good nodes come in the order of their ids. After a prefix of probability 0, that is all.
"""

import sys
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamgap.search.node import Entry, Node

Tokens = NDArray[np.intp]
NO_TOKENS: Tokens = np.empty(0, np.intp)


class Repetition(NamedTuple):
    """A repetition penalty: a token that the decoder has read has its log-probability × `factor` as its objective."""

    factor: float
    prompt: Tokens

    def read_by(self, node: Node) -> Tokens:
        return np.concatenate([self.prompt, np.array(node.tokens(), np.intp)])


class Mask(NamedTuple):
    """Which tokens the rules allow after a prefix, and which they penalise."""

    only: Tokens | None = None
    """In ascending order. None stands for the whole vocabulary."""
    never: Collection[int] = ()
    catch_all: tuple[int, Tokens] | None = None
    """An end token, and the tokens that continue a pattern. The end token gets the total probability of every token
    that does not continue it."""
    repetition: Repetition | None = None
    allows_suppressed: bool = False
    """A search never gets the tokens that a checkpoint's settings suppress. A caller's own sequence may hold them."""


class Query(NamedTuple):
    """What a backend is asked: the `count` best tokens after `node` that `mask` allows, beyond those `loaded`."""

    node: Node
    mask: Mask | None
    loaded: Sequence[Entry]
    count: int  # type: ignore[assignment]
    groups: Sequence[Tokens] | None = None
    """Unless this is None, the page must come with a `Survey` of these groups of tokens."""


class Survey(NamedTuple):
    """What a steered beam needs of a row beyond its best entries."""

    wanted: Sequence[Entry]
    """The best entry of each group that has one, however far down it is."""
    objectives: NDArray[np.floating]
    """Of every token by its id, with −inf for one that is not in the row."""


class Page(NamedTuple):
    """What a backend answers. It may be shorter than was asked for. If it is empty, and entries are left, the backend
    has done part of a long piece of work, and is asked again."""

    entries: Sequence[Entry]
    total: int
    """The entries in the whole row."""
    survey: Survey | None = None


class Row:
    __slots__ = ("_find_mask", "children", "entries", "groups", "narrowed", "node", "survey", "total", "wanted")

    def __init__(
        self, node: Node, find_mask: Callable[[Node], Mask | None], groups: Sequence[Tokens] | None = None
    ) -> None:
        self.node = node
        self.entries: list[Entry] = []  # As far as they are loaded.
        self.wanted = 0  # How many the search needs loaded.
        self.total = sys.maxsize  # Unknown until the first page.
        self.children: dict[int, Node] = {}  # The nodes made from entries, by their tokens.
        self.narrowed: Mask | None = None  # A tighter mask, where one was worth working out.
        self.groups = groups
        self.survey: Survey | None = None
        self._find_mask = find_mask  # A mask can be as large as the vocabulary, so it is not kept.

    @property
    def has_more(self) -> bool:
        return len(self.entries) < self.total

    @property
    def is_waiting(self) -> bool:
        """Whether the search needs entries that are not loaded yet."""
        return len(self.entries) < self.wanted and len(self.entries) < self.total

    def query(self) -> Query:
        mask = self.narrowed or self._find_mask(self.node)
        return Query(self.node, mask, self.entries, self.wanted - len(self.entries), self.groups)

    def extend(self, page: Page) -> None:
        entries, self.total, self.survey = page
        if entries:
            self.entries += entries
            self.wanted = len(self.entries)  # A short page will do. The rest is seldom needed, and may cost a pass.
