"""A table as a deterministic weighted automaton: each state has a row, and each token leads to a state."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from beamgap.backends.tables.values import Total, Value, exact, weigh
from beamgap.search.rows import Entry
from beamgap.search.trie import Trie

DEAD = -1
"""The state of a prefix that has no row."""


@dataclass(slots=True, eq=False)
class Distribution:
    """One row of a table. Tokens are numbered in code point order, so their ids break ties."""

    columns: dict[int, int]
    """Each token's index in `values`, in the tokens' order. The rows of a matrix share one."""
    values: list[Value]
    plain: bool
    total: Total
    exact: bool = True
    _ranked: list[int] | None = None
    _best: Sequence[Entry] = ()

    def entries(self, tokens: Iterable[int]) -> list[Entry]:
        columns, values, total = self.columns, self.values, self.total
        if self.exact:
            return [(token, *weigh(values[columns[token]], total)) for token in tokens]
        return [(token, float(values[columns[token]]), None) for token in tokens]

    def best(self, count: int) -> Sequence[Entry]:
        """At least the first `count` entries. They are kept, since many prefixes share a row."""
        best = self._best
        if len(best) < min(count, len(self.values)):
            self._best = best = [*best, *self.entries(self.ranked()[len(best) : count])]
        return best

    def ranked(self) -> list[int]:
        """The tokens, best first. A row is sorted only when a search first needs it."""
        if self._ranked is None:
            keys = self.values if self.plain else [exact(value) for value in self.values]
            columns = self.columns
            self._ranked = sorted(columns, key=lambda token: keys[columns[token]], reverse=True)
        return self._ranked


class Automaton(ABC):
    rows: Sequence[Distribution | None]
    """By state. State 0 is the start."""

    @abstractmethod
    def step(self, state: int, token: int) -> int:
        """The state after any token. It may have no row."""

    def row(self, state: int) -> Distribution | None:
        return None if state == DEAD else self.rows[state]

    def depth(self, state: int, ends: Collection[int]) -> int | None:
        """The length of the longest sequence from `state`, if there is a longest."""
        return None

    def key_length(self, state: int, length: int) -> int:
        """How many of a sequence's `length` tokens make the key of its row, or of the row that it lacks."""
        return min(length, 1)


class Prefixes(Automaton):
    def __init__(self, trie: Trie, rows: dict[int, Distribution]) -> None:
        self._children = trie.children
        self.rows = [rows.get(state) for state in range(len(trie.children))]

    def step(self, state: int, token: int) -> int:
        return DEAD if state == DEAD else self._children[state].get(token, DEAD)

    def depth(self, state: int, ends: Collection[int]) -> int:
        depth, level = 0, [state]
        while level := [state for state in level if self.rows[state]]:
            depth += 1
            level = [child for at in level for token, child in self._children[at].items() if token not in ends]
        return depth

    def key_length(self, state: int, length: int) -> int:
        return length


class Transitions(Automaton):
    """A state is the longest end of the sequence that starts a key, and has the longest key's row."""

    def __init__(self, trie: Trie, rows: dict[int, Distribution], key_lengths: dict[int, int]) -> None:
        self._trie = trie
        inherited: list[Distribution | None] = [None] * len(trie.children)
        self._key_lengths = [0] * len(trie.children)
        for state in trie.link()[1:]:
            link = trie.links[state]
            inherited[state] = rows.get(state) or inherited[link]
            self._key_lengths[state] = key_lengths.get(state, self._key_lengths[link])
        self.rows = [rows.get(0), *inherited[1:]]

    def step(self, state: int, token: int) -> int:
        return self._trie.follow(max(state, 0), token) or DEAD

    def key_length(self, state: int, length: int) -> int:
        return self._key_lengths[max(state, 0)] or min(length, 1)


class Matrix(Automaton):
    """State t + 1 follows token t."""

    def __init__(self, start: Distribution | None, by_token: Sequence[Distribution]) -> None:
        self.rows = [start, *by_token]

    def step(self, state: int, token: int) -> int:
        return token + 1 if token + 1 < len(self.rows) else DEAD


class Steps(Automaton):
    """A state is the count of tokens so far."""

    def __init__(self, rows: Sequence[Distribution], size: int) -> None:
        self.rows = rows
        self._size = size

    def step(self, state: int, token: int) -> int:
        return state + 1 if state != DEAD and state + 1 < len(self.rows) and token < self._size else DEAD

    def depth(self, state: int, ends: Collection[int]) -> int:
        return len(self.rows) - state
