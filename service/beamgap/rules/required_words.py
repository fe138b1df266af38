"""Required words in a model's text. Any spelling meets them, and a beam is steered along the tokenizer's own."""

import codecs
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from beamgap.rules.edges import EDGE, WordFinder, forms, is_edge, tokens_by_edge
from beamgap.rules.required import Required, Route
from beamgap.search.rows import Mask, Tokens
from beamgap.search.yields import PAUSE, Search
from beamgap.spelling import Spelling

_START = 256  # No byte. It comes before the first of the output.


class Word(NamedTuple):
    text: str
    spellings: Sequence[Sequence[int]]
    """The tokenizer's, with a space before it or without."""


class State(NamedTuple):
    place: int
    met: int
    """The entries whose words are sure to be whole, since a character has followed them."""
    held: int
    """Those, and any whose word the text ends with: "cat" may still become "category"."""
    tail: str
    """The end of the text: enough to hold a word, and the character before it."""
    pending: bytes
    """The bytes of a character that is not whole yet."""


class RequiredWords(Required):
    narrows = True

    def __init__(self, entries: Sequence[Sequence[Word]], spelling: Spelling) -> None:
        routes = [route for at, words in enumerate(entries) for word in words for route in _routes(at, word, spelling)]
        super().__init__(routes, len(entries))
        self._spelling, self.text_ends = spelling, spelling.ends
        self._entries: dict[str, int] = {}  # Those that each word meets.
        for at, words in enumerate(entries):
            for form in (form for word in words for form in forms(word.text)):
                self._entries[form] = self._entries.get(form, 0) | 1 << at
        self._finder = WordFinder(self._entries)
        self._word_endings, _ = tokens_by_edge(spelling)
        self._holding: dict[str, list[int]] = {}
        self.state_bytes = 250 + 2 * self._finder.longest
        self.start = State(reduce(self._trie.follow, spelling.trail or [_START], 0), 0, 0, EDGE, b"")

    def held(self, state: State) -> int:
        return state.held

    def advance(self, state: State, token: int) -> State:
        piece = self._spelling.pieces[token]
        if state.met == self._all or not piece:
            return state
        pending = state.pending + piece
        added, used = codecs.utf_8_decode(pending, "replace", False)
        text, pending = state.tail + added, pending[used:]
        whole = text + pending.decode(errors="replace")
        met = held = state.met
        if found := self._found(whole + EDGE, len(whole)):
            met, held = met | self._found(text, len(text) - 1), held | found
        return State(
            reduce(self._trie.follow, piece, state.place), met, held, text[-self._finder.longest - 1 :], pending
        )

    def wanted(self, state: State) -> list[Tokens]:
        return super().wanted(state) + ([self._word_endings] if state.held != state.met else [])

    def narrow(self, state: State, mask: Mask) -> Search[Mask]:
        """The last token must finish a word of the first entry that is missing, or hold all of one."""
        if not (missing := self._all & ~state.held):
            return mask
        tail, tokens = state.tail.encode(errors="replace") + state.pending, set[int]()
        for word in (word for word, entries in self._entries.items() if entries & missing & -missing):
            data = word.encode()
            if word not in self._holding:
                self._holding[word] = [token for token, piece in enumerate(self._spelling.pieces) if data in piece]
            tokens.update(self._holding[word])
            for cut in range(1, min(len(data), len(tail) + 1)):
                if tail.endswith(data[:cut]):
                    tokens.update(self._spelling.matching(data[cut:]))
            yield PAUSE
        return Mask(np.array(sorted(tokens), np.intp))

    def accepts(self, text: str) -> bool:
        return self._found(EDGE + text + EDGE, 1 + len(text)) == self._all

    def _found(self, text: str, end: int) -> int:
        found = 0
        for word in self._finder.find(text, end):
            found |= self._entries[word]
        return found


def _routes(entry: int, word: Word, spelling: Spelling) -> list[Route]:
    """A spelling can start anywhere if it makes its own edge, as a space does. Any other waits for one."""
    routes = []
    for tokens in word.spellings:
        pieces = [spelling.pieces[token] for token in tokens]
        makes_its_edge = is_edge("a", b"".join(pieces).decode(errors="replace")[0])
        routes.append(Route(entry, tokens, pieces, () if makes_its_edge else spelling.trail or [_START]))
    return routes
