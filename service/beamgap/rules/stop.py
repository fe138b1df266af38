"""Stop strings, found in the text's bytes wherever its tokens begin and end."""

from collections.abc import Mapping, Sequence

from beamgap.spelling import Spelling

StopState = tuple[bool, tuple[bytes, ...]]
"""Whether the text has begun; and for each `_Finder`, as much of the text's end as could start a stop string."""


class Stop:
    def __init__(self, strings: Sequence[str], spelling: Spelling) -> None:
        self._spelling = spelling
        self._finders = [_Finder(strings, spelling, {})]
        # A special token adds no text, so only a stop string that names it can see it.
        for string in strings:
            if named := {token: name.encode() for name, token in spelling.special.items() if name in string}:
                self._finders.append(_Finder([string], spelling, named))
        self.start: StopState = False, (b"",) * len(self._finders)

    def advance(self, state: StopState, token: int) -> StopState | None:
        """The next state, or None if `token` completes a stop string."""
        begun, tails = state
        advanced = []
        for finder, tail in zip(self._finders, tails, strict=True):
            piece = finder.piece(token)
            if (rest := finder.scan(tail + (piece if begun else piece.removeprefix(self._spelling.lead)))) is None:
                return None
            advanced.append(rest)
        return begun or bool(self._spelling.pieces[token]), tuple(advanced)

    def undecided(self, state: StopState) -> int:
        """How many of the text's last bytes a stop string may yet cut off."""
        return max(map(len, state[1]))

    def cut(self, tokens: list[int]) -> bytes:
        """The text up to its first stop string."""
        return min((finder.cut(tokens) for finder in self._finders), key=len)


class _Finder:
    """Looks for some strings in the text, with the `named` special tokens spelt out."""

    def __init__(self, strings: Sequence[str], spelling: Spelling, named: Mapping[int, bytes]) -> None:
        self._strings = [string.encode() for string in strings]
        self._spelling = spelling
        self._named = named

    def piece(self, token: int) -> bytes:
        return self._named.get(token) or self._spelling.pieces[token]

    def scan(self, tail: bytes) -> bytes | None:
        """None if `tail` holds a string. Otherwise its longest end that could start one."""
        keep, text = len(tail), tail.removesuffix(self._spelling.trail)
        for string in self._strings:
            if string in text:
                return None
            at = tail.find(string[0], 0, keep)
            while at >= 0 and not string.startswith(tail[at:]):
                at = tail.find(string[0], at + 1, keep)
            if at >= 0:
                keep = at
        return tail[keep:]

    def cut(self, tokens: list[int]) -> bytes:
        data = self._spelling.trim(b"".join(map(self.piece, tokens)))
        data = data[: min((at for string in self._strings if (at := data.find(string)) >= 0), default=None)]
        for name in self._named.values():
            data = data.replace(name, b"")
        return data
