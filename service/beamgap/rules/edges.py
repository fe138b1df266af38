"""Whole words in a text, by Unicode's rules for where a word starts and ends."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
import regex

from beamgap.search.rows import Tokens
from beamgap.spelling import Spelling, per_spelling

# Unicode's word-break classes leave out the scripts that are written without spaces, such as Chinese and Thai.
_LETTER = regex.compile(r"[\p{WB=ALetter}\p{WB=Hebrew_Letter}\p{WB=Numeric}\p{WB=ExtendNumLet}]")
_MARK = regex.compile(r"[\p{Mn}\p{Mc}--\p{Variation_Selector}]", regex.V1)
_UNSPACED_MARK = regex.compile(r"[\p{Line_Break=SA}\u3099\u309a]")

EDGE = "\ud800"
"""Stands for the start or the end of the text. No request can hold it."""


def forms(word: str) -> set[str]:
    """An accented letter may be one character or two."""
    return {word, unicodedata.normalize("NFC", word), unicodedata.normalize("NFD", word)}


class WordFinder:
    def __init__(self, words: Iterable[str]) -> None:
        # Filed by first character, so a thousand words cost little more than one.
        groups: dict[str, list[str]] = {}
        for word in words:
            groups.setdefault(word[0], []).append(word)
        self._groups = {first: tuple(group) for first, group in groups.items()}
        self._firsts = re.compile("|".join(map(re.escape, groups)))
        self.longest = max(len(word) for group in groups.values() for word in group)

    def find(self, text: str, end: int) -> Iterator[str]:
        """The words that `text[1:end]` holds whole. The characters on each side only tell its edges."""
        for first in self._firsts.finditer(text, 1, end):
            at, words = first.start(), self._groups[first[0]]
            if text.startswith(words, at, end) and is_edge(text[at - 1], text[at]):
                for word in words:
                    if text.startswith(word, at, end) and is_edge(word[-1], text[at + len(word)]):
                        yield word


@lru_cache(maxsize=4096)
def is_edge(before: str, after: str) -> bool:
    """Whether a word can end, or start, between two characters."""
    if _MARK.match(after):  # An accent or a vowel sign belongs to its letter, in any script.
        return not (before.isalnum() or _MARK.match(before))
    spaced = _LETTER.match(before) or (_MARK.match(before) and not _UNSPACED_MARK.match(before))
    return not (spaced and _LETTER.match(after))


@per_spelling
def tokens_by_edge(spelling: Spelling) -> tuple[Tokens, Tokens]:
    """The tokens that plainly start with a character that ends a word, and all the others."""
    firsts = (piece.decode(errors="replace")[:1] for piece in spelling.pieces)
    ends_a_word = np.array([first not in ("", "\ufffd") and is_edge("a", first) for first in firsts])
    return np.flatnonzero(ends_a_word), np.flatnonzero(~ends_a_word)
