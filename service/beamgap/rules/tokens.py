"""Constraints that look at tokens alone."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from beamgap.rules.constraint import Constraint
from beamgap.search.rows import Mask
from beamgap.trie import Trie


class NoRepeat(Constraint):
    """The prompt's n-grams are looked up in an index, and the output's by searching its tokens.

    The state is those tokens, after the n − 1 last of the prompt, spelt ",5,17,5," so that `str.find` can search them.
    It has two parts. The older is shared by many nodes, so memory does not grow with the square of the length.
    """

    name = "no_repeat_ngram_size"
    guards_the_end = False
    state_bytes = 400

    def __init__(self, size: int, prompt: Sequence[int]) -> None:
        self._size = size
        self._in_prompt: dict[str, set[int]] = {}  # The tokens that follow each run of n − 1.
        words = [f"{token}," for token in prompt]
        for end in range(size - 1, len(prompt)):
            self._in_prompt.setdefault("," + "".join(words[end - size + 1 : end]), set()).add(prompt[end])
        self.start = "," + "".join(words[max(len(words) - size + 1, 0) :]), ""
        self.shared_bytes = len(self._in_prompt) * (300 + 6 * size)

    def mask(self, state: tuple[str, str]) -> Mask:
        history = "".join(state)
        if history.count(",") < self._size:
            return Mask()
        context = history[len(history.rsplit(",", self._size)[0]) :]
        never, at = set(self._in_prompt.get(context, ())), history.find(context)
        while (after := at + len(context)) < len(history):
            never.add(int(history[after : history.index(",", after)]))
            at = history.find(context, at + 1)
        return Mask(never=never)

    def advance(self, state: tuple[str, str], token: int) -> tuple[str, str]:
        old, recent = state
        return (old + recent, f"{token},") if len(recent) > 256 else (old, f"{recent}{token},")


class NoCopy(Constraint):
    """No n-gram of a source occurs in the output. The state is the last n − 1 tokens."""

    name = "encoder_no_repeat_ngram_size"
    guards_the_end = False
    state_bytes = 100

    def __init__(self, size: int, source: Sequence[int], prompt: Sequence[int]) -> None:
        self._context = size - 1
        self._following: dict[tuple[int, ...], set[int]] = {}
        for end in range(self._context, len(source)):
            self._following.setdefault(tuple(source[end - self._context : end]), set()).add(source[end])
        self.start = self._last(tuple(prompt))

    def mask(self, state: tuple[int, ...]) -> Mask:
        return Mask(never=self._following.get(state, ()))

    def advance(self, state: tuple[int, ...], token: int) -> tuple[int, ...]:
        return self._last((*state, token))

    def _last(self, tokens: tuple[int, ...]) -> tuple[int, ...]:
        return tokens[max(len(tokens) - self._context, 0) :]


class BannedRuns(Constraint):
    guards_the_end = False
    has_few_states = True

    def __init__(self, runs: Iterable[Sequence[int]], prompt: Iterable[int] = (), name: str = "banned") -> None:
        """A run may begin in `prompt`."""
        self.name = name
        self._trie = Trie()
        self._ends = {self._trie.add(run) for run in runs}
        self._trie.link()
        self._masks: dict[int, Mask] = {}
        self.start = reduce(self.advance, prompt, 0)

    def mask(self, state: int) -> Mask:
        if state not in self._masks:
            steps = (step for suffix in self._trie.suffixes(state) for step in self._trie.children[suffix].items())
            self._masks[state] = Mask(never={token for token, child in steps if child in self._ends})
        return self._masks[state]

    def advance(self, state: int, token: int) -> int:
        return self._trie.follow(state, token)


class Choices(Constraint):
    """The choices are sorted, so a state is a depth and the range of those that still match."""

    name = "choices"
    has_few_states = True

    def __init__(self, choices: Iterable[tuple[int, ...]]) -> None:
        self._choices = sorted(set(choices))
        self.start = 0, 0, len(self._choices)

    def mask(self, state: tuple[int, int, int]) -> Mask:
        depth, low, high = state
        tokens = dict.fromkeys(choice[depth] for choice in self._choices[low:high] if len(choice) > depth)
        return Mask(np.fromiter(tokens, np.intp))

    def advance(self, state: tuple[int, int, int], token: int) -> tuple[int, int, int] | None:
        depth, low, high = state
        low, high = (
            bisect_left(self._choices, edge, low, high, key=lambda choice: choice[depth] if len(choice) > depth else -1)
            for edge in (token, token + 1)
        )
        return (depth + 1, low, high) if low < high else None

    def may_end(self, state: tuple[int, int, int]) -> bool:
        depth, low, high = state
        return low < high and len(self._choices[low]) == depth

    def must_end(self, state: tuple[int, int, int]) -> bool:
        return self.may_end(state) and state[2] - state[1] == 1

    def accepts(self, text: str) -> bool:
        return False
