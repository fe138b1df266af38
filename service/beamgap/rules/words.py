"""Banned words in a model's text, however it is split into tokens."""

import codecs
import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from beamgap.rules.constraint import Constraint
from beamgap.rules.stop import Stop, StopState
from beamgap.search.rows import Mask
from beamgap.spelling import Spelling

# Unicode's word-break classes leave out the scripts that are written without spaces, such as Chinese and Thai.
_LETTER = regex.compile(r"[\p{WB=ALetter}\p{WB=Hebrew_Letter}\p{WB=Numeric}\p{WB=ExtendNumLet}]")
_MARK = regex.compile(r"[\p{Mn}\p{Mc}--\p{Variation_Selector}]", regex.V1)
_UNSPACED_MARK = regex.compile(r"[\p{Line_Break=SA}\u3099\u309a]")
_EDGE = "\ud800"  # Stands for the start or the end of the text. No request can hold it.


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
        self.start = State(_EDGE, b"", stop.start if stop else None)
        forms = {form for word in words for form in (word, *(unicodedata.normalize(f, word) for f in ("NFC", "NFD")))}
        self._longest = max(map(len, forms))
        self.state_bytes = 250 + 2 * self._longest
        self._continuations = _word_continuations(spelling)
        # Filed by first character, so a thousand words cost little more than one.
        groups: dict[str, list[str]] = {}
        for form in forms:
            groups.setdefault(form[0], []).append(form)
        self._groups = {first: tuple(group) for first, group in groups.items()}
        self._firsts = re.compile("|".join(map(re.escape, groups)))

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
        return State(text[-self._longest - undecided - 1 :], pending, stop_state)

    def may_end(self, state: State) -> bool:
        text = state.tail + state.pending.decode(errors="replace")
        return not self._holds(text + _EDGE, len(text))

    def accepts(self, text: str) -> bool:
        return not self._holds(_EDGE + text + _EDGE, 1 + len(text))

    def _holds(self, text: str, end: int) -> bool:
        """Whether `text[1:end]` holds a whole banned word. The characters on each side only tell its edges."""
        for first in self._firsts.finditer(text, 1, end):
            at, words = first.start(), self._groups[first[0]]
            if text.startswith(words, at, end) and _is_edge(text[at - 1], text[at]):
                found = (at + len(word) for word in words if text.startswith(word, at, end))
                if any(_is_edge(text[after - 1], text[after]) for after in found):
                    return True
        return False


@lru_cache(maxsize=4096)
def _is_edge(before: str, after: str) -> bool:
    """Whether a word can end, or start, between two characters."""
    if _MARK.match(after):  # An accent or a vowel sign belongs to its letter, in any script.
        return not (before.isalnum() or _MARK.match(before))
    spaced = _LETTER.match(before) or (_MARK.match(before) and not _UNSPACED_MARK.match(before))
    return not (spaced and _LETTER.match(after))


@cache
def _word_continuations(spelling: Spelling) -> NDArray[np.intp]:
    """The tokens that do not plainly start with a character that ends a word."""
    firsts = (piece.decode(errors="replace")[:1] for piece in spelling.pieces)
    return np.flatnonzero([first in ("", "\ufffd") or not _is_edge("a", first) for first in firsts])
