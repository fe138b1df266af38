"""Banned words in a model's text, however it is split into tokens."""

import codecs
from collections.abc import Sequence
from typing import NamedTuple

from beamgap.rules.constraint import Constraint
from beamgap.rules.edges import EDGE, WordFinder, forms, tokens_by_edge
from beamgap.rules.stop import Stop, StopState
from beamgap.search.rows import Mask
from beamgap.spelling import Spelling


class State(NamedTuple):
    tail: str
    """The end of the text: enough to hold a word, and the character before it."""
    pending: bytes
    """The bytes of a character that is not whole yet."""
    stop: StopState | None


class BannedWords(Constraint):
    """Refuses the token that shows a banned word to be whole: "cat" may still become "category"."""

    name = "banned"
    inspects = True

    def __init__(self, words: Sequence[str], spelling: Spelling, stop: Stop | None) -> None:
        self._spelling, self._stop = spelling, stop
        self.start = State(EDGE, b"", stop.start if stop else None)
        self._finder = WordFinder({form for word in words for form in forms(word)})
        self.state_bytes = 250 + 2 * self._finder.longest
        _, self._continuations = tokens_by_edge(spelling)

    def mask(self, state: State) -> Mask:
        """After a banned word most tokens are refused, far too many to test one by one."""
        if self._stop or state.pending or self.may_end(state):  # A stop string may yet cut the word off.
            return Mask()
        return Mask(self._continuations)

    def advance(self, state: State, token: int) -> State | None:
        pending = state.pending + self._spelling.pieces[token]
        added, used = codecs.utf_8_decode(pending, "replace", False)
        text, pending = state.tail + added, pending[used:]
        stop_state, undecided = None, 0
        if self._stop and state.stop and (stop_state := self._stop.advance(state.stop, token)):
            # A word inside a stop string is not in the text, so what may be one's start is judged later.
            size = self._stop.undecided(stop_state) - len(pending)
            undecided = len(text.encode(errors="replace")[-size:].decode(errors="ignore")) if size > 0 else 0
        if self._holds(text, len(text) - max(undecided, 1)):
            return None
        return State(text[-self._finder.longest - undecided - 1 :], pending, stop_state)

    def may_end(self, state: State) -> bool:
        text = state.tail + state.pending.decode(errors="replace")
        return not self._holds(text + EDGE, len(text))

    def accepts(self, text: str) -> bool:
        return not self._holds(EDGE + text + EDGE, 1 + len(text))

    def _holds(self, text: str, end: int) -> bool:
        return any(self._finder.find(text, end))
