"""How tokens read as text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass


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
    decode: Callable[[list[int]], str] | None = None
    """A custom backend's own way to turn tokens into text."""

    def add(self, name: str) -> int:
        """Give a new token an id, where `lead` is what separates tokens."""
        self.names.append(name)
        self.pieces.append(self.lead + name.encode())
        return len(self.names) - 1

    def data(self, tokens: Iterable[int]) -> bytes:
        if self.decode:
            return self.decode(list(tokens)).encode()
        return b"".join([self.pieces[token] for token in tokens]).removeprefix(self.lead)

    def text(self, tokens: Iterable[int]) -> str:
        return readable(self.data(tokens))


def split(text: str, separator: str) -> list[str]:
    """The tokens of a text that joins them with `separator`. Stray and doubled spaces mean nothing."""
    if not separator or not text:
        return list(text)
    words = text.split(separator)
    return [word for word in words if word] if separator == " " else words
