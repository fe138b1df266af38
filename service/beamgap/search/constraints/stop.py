"""Stop strings, found in the text's bytes wherever its tokens begin and end."""

from collections.abc import Sequence

from beamgap.search.spelling import Spelling

State = tuple[bool, bytes]
"""Whether the text has begun, and as much of its end as could be the start of a stop string."""


class Stop:
    start: State = (False, b"")

    def __init__(self, strings: Sequence[str], spelling: Spelling) -> None:
        self._strings = [string.encode() for string in strings]
        self._spelling = spelling

    def advance(self, state: State, token: int) -> State | None:
        """The next state, or None if `token` completes a stop string."""
        begun, tail = state
        piece = self._spelling.pieces[token]
        tail += piece if begun else piece.removeprefix(self._spelling.lead)
        keep = len(tail)
        for string in self._strings:
            if string in tail:
                return None
            at = tail.find(string[0], 0, keep)
            while at >= 0 and not string.startswith(tail[at:]):
                at = tail.find(string[0], at + 1, keep)
            if at >= 0:
                keep = at
        return begun or bool(piece), tail[keep:]

    def cut(self, tokens: list[int]) -> bytes:
        """The text up to its first stop string."""
        data = self._spelling.data(tokens)
        return data[: min((at for string in self._strings if (at := data.find(string)) >= 0), default=None)]
