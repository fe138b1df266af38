"""Runs of tokens as a trie, with the Aho-Corasick links that find them at the end of a sequence."""

from collections.abc import Iterable, Iterator


class Trie:
    """A state is a number; 0 is the empty run."""

    def __init__(self) -> None:
        self.children: list[dict[int, int]] = [{}]
        self.links: list[int] = []  # From each state to its longest proper suffix that is a state too.

    def add(self, tokens: Iterable[int], state: int = 0) -> int:
        children = self.children
        for token in tokens:
            state = children[state].setdefault(token, len(children))
            if state == len(children):
                children.append({})
        return state

    def link(self) -> list[int]:
        """Call once, after the last `add`. Returns the states, shorter runs first."""
        self.links = [0] * len(self.children)
        order = [0]
        for state in order:
            for token, child in self.children[state].items():
                self.links[child] = self.follow(self.links[state], token) if state else 0
                order.append(child)
        return order

    def follow(self, state: int, token: int) -> int:
        """The longest state that the sequence ends with, once `token` is added to it."""
        while state and token not in self.children[state]:
            state = self.links[state]
        return self.children[state].get(token, 0)

    def suffixes(self, state: int) -> Iterator[int]:
        while state:
            yield state
            state = self.links[state]
        yield 0
