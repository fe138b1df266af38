"""A table as a deterministic weighted automaton: each state has a row, and each token leads to a state."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from beamgap.backends.tables.values import Logs, Total, Value, exact, exact_entry, logs_of, weigh
from beamgap.search.node import Entry
from beamgap.trie import Trie

Ints = NDArray[np.int64]

DEAD = -1
"""The state of a prefix that has no row."""
_LONG_ROW = 1000


@dataclass(slots=True, eq=False)
class Distribution:
    """One row of a table. Tokens are numbered in code point order, so their ids break ties."""

    columns: dict[int, int]
    """Each token's index in `values`, in the tokens' order. The rows of a matrix share one."""
    values: list[Value]
    plain: bool
    """Whether all values are Python numbers, which sort correctly as they are."""
    total: Total
    exact: bool = True
    _ranked: list[int] | None = None
    _best: Sequence[Entry] = ()
    _logs: tuple[Ints, Logs] | None = None

    def entries(self, tokens: list[int]) -> list[Entry]:
        values, columns, total = self.values, self.columns, self.total
        if not self.exact:
            return [Entry(token, log := float(values[columns[token]]), log) for token in tokens]
        return [exact_entry(token, values[columns[token]], total) for token in tokens]

    def best(self, count: int) -> Sequence[Entry]:
        """At least the first `count` entries. They are kept, since many prefixes share a row."""
        best = self._best
        if count > len(best) < len(self.values):
            self._best = best = [*best, *self.entries(self.ranked()[len(best) : count])]
        return best

    def logs(self) -> tuple[Ints, Logs]:
        """The tokens in their own order, and their log-probabilities."""
        if self._logs is None:
            tokens, columns = np.array([[*self.columns], [*self.columns.values()]], np.int64)
            logs = logs_of(self.values) - logs_of([self.total]) if self.exact else np.array(self.values, float)
            self._logs = tokens, logs[columns]
        return self._logs

    def peak(self) -> float:
        """The highest log-probability."""
        value = max(self.values) if self.plain else max(self.values, key=exact)
        return weigh(value, self.total)[0] if self.exact else float(value)

    def ranked(self) -> list[int]:
        """The tokens, best first."""
        if self._ranked is None:
            self._ranked = self._rank(self.columns)
        return self._ranked

    def rank_some(self, tokens: set[int]) -> Iterable[int]:
        """Some of the tokens, best first."""
        return self._rank(sorted(tokens)) if len(tokens) < _LONG_ROW else filter(tokens.__contains__, self.ranked())

    def _rank(self, tokens: Collection[int]) -> list[int]:
        """`tokens` are in ascending order, and ties keep it."""
        columns, values = self.columns, self.values
        if not self.plain:
            return sorted(tokens, key=lambda token: exact(values[columns[token]]), reverse=True)
        if len(tokens) < _LONG_ROW:
            return sorted(tokens, key=lambda token: values[columns[token]], reverse=True)
        # Python's own sort would hold the interpreter lock until it is done.
        order = np.argsort(-np.array([values[columns[token]] for token in tokens]), kind="stable")
        ranked: list[int] = np.fromiter(tokens, np.int64, len(tokens))[order].tolist()
        return ranked


class Automaton(ABC):
    rows: Sequence[Distribution | None]
    """By state. State 0 is the start."""

    @abstractmethod
    def step(self, state: int, token: int) -> int:
        """The state after any token. It may have no row."""

    def targets(self) -> Iterable[Ints]:
        """For each state that has a row, `step` for each token of the row in ascending order."""
        for state, row in enumerate(self.rows):
            if row:
                yield np.fromiter((self.step(state, token) for token in row.columns), np.int64, len(row.columns))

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
        self._shorter_first = trie.link()
        for state in self._shorter_first[1:]:
            link = trie.links[state]
            inherited[state] = rows.get(state) or inherited[link]
            self._key_lengths[state] = key_lengths.get(state, self._key_lengths[link])
        self.rows = [rows.get(0), *inherited[1:]]

    def step(self, state: int, token: int) -> int:
        return self._trie.follow(max(state, 0), token) or DEAD

    def targets(self) -> Iterable[Ints]:
        """`step` can take as long as a key is, which is too long to do for each token of each state."""
        trie = self._trie
        found: dict[int, Ints] = {}
        for state in self._shorter_first:
            if not (row := self.rows[state]):
                continue
            if state and row is self.rows[trie.links[state]]:  # It goes where its link does, but for its own children.
                found[state], suffixes = found[trie.links[state]].copy(), [state]
            else:
                found[state], suffixes = np.full(len(row.columns), DEAD), [*trie.suffixes(state)]
            for children in (trie.children[suffix] for suffix in reversed(suffixes)):
                for token in children.keys() & row.columns.keys():
                    found[state][row.columns[token]] = children[token]
        return [found[state] for state in sorted(found)]

    def key_length(self, state: int, length: int) -> int:
        return self._key_lengths[max(state, 0)] or min(length, 1)


class Matrix(Automaton):
    """State t + 1 follows token t."""

    def __init__(self, start: Distribution | None, by_token: Sequence[Distribution]) -> None:
        self.rows = [start, *by_token]

    def step(self, state: int, token: int) -> int:
        return token + 1 if token + 1 < len(self.rows) else DEAD

    def targets(self) -> Iterable[Ints]:
        return [np.arange(1, len(self.rows))] * sum(row is not None for row in self.rows)


class Steps(Automaton):
    """A state is the count of tokens so far."""

    def __init__(self, rows: Sequence[Distribution], size: int) -> None:
        self.rows = rows
        self._size = size

    def step(self, state: int, token: int) -> int:
        return state + 1 if state != DEAD and state + 1 < len(self.rows) and token < self._size else DEAD

    def targets(self) -> Iterable[Ints]:
        return (np.full(self._size, self.step(state, 0)) for state in range(len(self.rows)))

    def depth(self, state: int, ends: Collection[int]) -> int:
        return len(self.rows) - state
