"""Banned words in a model's text, however it is split into tokens."""

import codecs
import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from beamgap.search.constraints.rules import Constraint
from beamgap.search.rows import Mask
from beamgap.search.spelling import Spelling

State = tuple[str, bytes]
"""The end of the text, and the bytes of a character that is not whole yet."""

_EDGE = "\ud800"  # Stands for the start or the end of the text. No request can hold it.


class BannedWords(Constraint):
    """Refuses the token that shows a banned word to be whole: "cat" may still become "category"."""

    name = "banned"
    inspects = True
    start: State = (_EDGE, b"")

    def __init__(self, words: Sequence[str], spelling: Spelling) -> None:
        self._spelling = spelling
        self._longest = max(map(len, words))
        # Filed by first character, so a thousand words cost little more than one.
        groups: dict[str, list[str]] = {}
        for word in words:
            groups.setdefault(word[0], []).append(word)
        starts = (("(?<!\\w)" if _joins(first) else "") + re.escape(first) for first in groups)
        self._starts = re.compile("|".join(starts))
        self._rests = {first: self._compile(group) for first, group in groups.items()}

    def mask(self, state: State) -> Mask:
        """After a banned word most tokens are refused, far too many to test one by one."""
        return Mask() if state[1] or self.may_end(state) else Mask(_word_continuations(self._spelling))

    def advance(self, state: State, token: int) -> State | None:
        tail, pending = state
        pending += self._spelling.pieces[token]
        added, used = codecs.utf_8_decode(pending, "replace", False)
        text = tail + added
        return None if self._holds(text) else (text[-self._longest - 1 :], pending[used:])

    def may_end(self, state: State) -> bool:
        return not self._holds(state[0] + state[1].decode(errors="replace") + _EDGE)

    def accepts(self, text: str) -> bool:
        return not self._holds(_EDGE + text + _EDGE)

    def _holds(self, text: str) -> bool:
        """The first character is there only to tell whether a word can start after it."""
        return any(self._rests[start[0]].match(text, start.start()) for start in self._starts.finditer(text, 1))

    @staticmethod
    def _compile(words: list[str]) -> re.Pattern[str]:
        return re.compile("|".join(re.escape(word) + ("\\W" if _joins(word[-1]) else "") for word in words))


@cache
def _word_continuations(spelling: Spelling) -> NDArray[np.intp]:
    """The tokens that do not plainly start with a character that ends a word."""
    return np.flatnonzero([not re.match(r"[^\w\ufffd]", piece.decode(errors="replace")) for piece in spelling.pieces])


def _joins(character: str) -> bool:
    """Whether a neighbouring letter makes this part of a longer word. Not so in scripts without spaces."""
    return bool(re.match(r"\w", character)) and unicodedata.east_asian_width(character) != "W"
