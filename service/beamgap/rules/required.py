"""Words that an output must hold: what tables and models share, and a table's runs of tokens.

Each entry of `required` is a bit in a number, which holds the entries that a prefix has met.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from beamgap.rules.constraint import Constraint
from beamgap.search.node import Node
from beamgap.search.rows import Tokens
from beamgap.search.tree import Progress
from beamgap.spelling import Spelling, split
from beamgap.trie import Trie


class Route(NamedTuple):
    """One way to write an entry, along which a beam is steered."""

    entry: int
    tokens: Sequence[int]
    symbols: Sequence[Sequence[int]]
    """What each token adds to the output: itself in a table, and its bytes in a text."""
    before: Sequence[int] = ()
    """What the output must end with where the route starts."""


class Required(Constraint):
    """A state is a tuple that starts with its place in a trie of the routes, and the entries that it has met."""

    name = "required"
    text_ends: Sequence[int] = ()

    def __init__(self, routes: Sequence[Route], count: int) -> None:
        self._all: int = 2**count - 1
        self._trie = trie = Trie()
        self._passing: dict[int, list[tuple[Route, int]]] = {}  # The routes at each place, and their tokens so far.
        for route in routes:
            place = trie.add(route.before)
            for done, symbols in enumerate([(), *route.symbols]):
                place = trie.add(symbols, place)
                self._passing.setdefault(place, []).append((route, done))
        trie.link()
        lengths = [[len(route.tokens) for route in routes if route.entry == entry] for entry in range(count)]
        # What an entry is sure to take is its shortest route of those that can start anywhere, if it has any.
        anywhere = [[len(r.tokens) for r in routes if r.entry == entry and not r.before] for entry in range(count)]
        self._longest = list(map(max, lengths))
        self._shortest = [min(some or every) for some, every in zip(anywhere, lengths, strict=True)]
        self._known: dict[tuple[int, int, int], Progress] = {}
        self.fewest_tokens = sum(self._shortest)
        self.complete = Progress(sum(self._longest), sum(self._longest), 0)
        self.shared_bytes = 400 * len(trie.children)

    def held(self, state: Any) -> int:
        """The entries that the output would hold if it ended here."""
        return int(state[1])

    def may_end(self, state: Any) -> bool:
        return self.held(state) == self._all

    def progress(self, state: Any) -> Progress:
        """An entry that is met counts as its longest route. Of those that are begun, only the furthest counts."""
        place, met, held = key = state[0], state[1], self.held(state)
        if key not in self._known:
            begun = self._begun(place, held)
            gained = max((min(done, self._longest[route.entry] - 1) for route, done in begun), default=0)
            saved = max((self._shortest[route.entry] - len(route.tokens) + done for route, done in begun), default=0)
            level, secured = _sum_of(self._longest, held) + gained, _sum_of(self._longest, met)
            self._known[key] = Progress(level, secured, _sum_of(self._shortest, ~held) - max(saved, 0))
        return self._known[key]

    def wanted(self, state: Any) -> list[Tokens]:
        begun = self._begun(state[0], self.held(state))
        tokens = {route.tokens[done] for route, done in begun if done < len(route.tokens)}
        return list(np.array(sorted(tokens), np.intp)[:, None])

    def _begun(self, place: int, held: int) -> list[tuple[Route, int]]:
        """The routes to missing entries that the output is on, or could start on, each with its tokens so far."""
        passing = (each for suffix in self._trie.suffixes(place) for each in self._passing.get(suffix, ()))
        return [(route, done) for route, done in passing if not held >> route.entry & 1]


class RequiredRuns(Required):
    has_few_states = True
    start = 0, 0

    def __init__(self, entries: Sequence[Collection[Sequence[int]]], spelling: Spelling) -> None:
        """Each entry is its alternatives. One of them may close with an end token."""
        routes = [Route(at, run, [(token,) for token in run]) for at, runs in enumerate(entries) for run in runs]
        super().__init__(routes, len(entries))
        self._ids = {spelling.names[token]: token for route in routes for token in route.tokens}
        self._separator = spelling.lead.decode()
        self._ending: dict[int, int] = {}  # The entries that are met at each place.

    def advance(self, state: tuple[int, int], token: int) -> tuple[int, int]:
        place = self._trie.follow(state[0], token)
        if place not in self._ending:
            passing = (*self._passing[suffix] for suffix in self._trie.suffixes(place) if suffix)
            self._ending[place] = sum({1 << route.entry for route, done in passing if done == len(route.tokens)})
        return place, state[1] | self._ending[place]

    def may_end_with(self, state: tuple[int, int], end_token: int) -> bool:
        return self.may_end(self.advance(state, end_token))

    def accepts(self, text: str) -> bool:
        state = self.start
        for word in split(text, self._separator):
            state = self.advance(state, self._ids.get(word, -1))
        return self.may_end(state)


class Steering(NamedTuple):
    """`Required`, as the guide of a beam. Its state is at `index` among those of all constraints."""

    required: Required
    index: int  # type: ignore[assignment]

    @property
    def text_ends(self) -> Sequence[int]:
        return self.required.text_ends

    def progress(self, node: Node) -> Progress:
        return self.required.complete if node.finish else self.required.progress(node.state.constraints[self.index])

    def wanted(self, node: Node) -> list[Tokens]:
        return self.required.wanted(node.state.constraints[self.index])


def _sum_of(values: Sequence[int], entries: int) -> int:
    return sum(value for entry, value in enumerate(values) if entries >> entry & 1)
