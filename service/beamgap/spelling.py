"""How tokens read as text."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, wraps
from weakref import WeakKeyDictionary


def readable(data: bytes) -> str:
    """Text, with `\\xNN` for any part of a character that is not whole."""
    return data.decode(errors="backslashreplace")


@dataclass(eq=False)
class Spelling:
    names: list[str]
    """Each token on its own."""
    pieces: list[bytes]
    """What each token adds to a text: nothing, for a model's special tokens."""
    ends: list[int]
    """The end tokens, in the order declared."""
    lead: bytes = b""
    """What a text drops from its start: the separator, or SentencePiece's first space."""
    trail: bytes = b""
    """What a text drops from its end: the space that a token such as "the</w>" brings after it."""
    special: Mapping[str, int] = field(default_factory=dict)
    """A model's special tokens, by name."""
    suppressed: Collection[int] = ()
    """Tokens that a speech model never writes, such as brackets. A constraint that needs one is refused."""
    decode: Callable[[list[int]], str] | None = None
    """A custom backend's own way to turn tokens into text. It is a user's code, so a search never calls it directly."""
    joins: bool = True
    """Whether `decode`, on a sample, gives the pieces joined."""

    def add(self, name: str) -> int:
        """Give a new token an id, where `lead` is what separates tokens."""
        self.names.append(name)
        self.pieces.append(self.lead + name.encode())
        return len(self.names) - 1

    def join(self, tokens: Iterable[int]) -> bytes:
        return self.trim(b"".join([self.pieces[token] for token in tokens]))

    def trim(self, data: bytes) -> bytes:
        return data.removeprefix(self.lead).removesuffix(self.trail)

    def data(self, tokens: Iterable[int]) -> bytes:
        return self.decode(list(tokens)).encode() if self.decode else self.join(tokens)

    def text(self, tokens: Iterable[int]) -> str:
        return readable(self.data(tokens))

    def matching(self, data: bytes) -> list[int]:
        """The tokens whose piece starts `data`, or starts with it. End tokens add no text, so none is among them."""
        pieces, tokens = self._sorted
        spans = [(data[:size], data[:size] + b"\0") for size in range(1, min(len(data), self.longest + 1))]
        spans.append((data, data + b"\xff" * (self.longest + 1)))
        return [token for low, high in spans for token in tokens[bisect_left(pieces, low) : bisect_left(pieces, high)]]

    @cached_property
    def longest(self) -> int:
        """The bytes in the longest piece."""
        return max(map(len, self.pieces))

    @cached_property
    def _sorted(self) -> tuple[list[bytes], list[int]]:
        tokens = [token for token, piece in enumerate(self.pieces) if piece and token not in self.ends]
        tokens.sort(key=self.pieces.__getitem__)
        return [self.pieces[token] for token in tokens], tokens


def per_spelling[T](derive: Callable[[Spelling], T]) -> Callable[[Spelling], T]:
    """Remembers a result for as long as its spelling lives. An inline table's lives for one request."""
    known: WeakKeyDictionary[Spelling, T] = WeakKeyDictionary()

    @wraps(derive)
    def remembered(spelling: Spelling) -> T:
        if spelling not in known:
            known[spelling] = derive(spelling)
        return known[spelling]

    return remembered


def split(text: str, separator: str) -> list[str]:
    """The tokens of a text that joins them with `separator`. Stray and doubled spaces mean nothing."""
    if not separator or not text:
        return list(text)
    words = text.split(separator)
    return [word for word in words if word] if separator == " " and "" in words else words
