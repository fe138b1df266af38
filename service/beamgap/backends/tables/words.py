"""A table's tokens: checked, numbered, and found again in keys and prompts."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property

from beamgap.errors import InvalidRequest, Place, check_limit, quote, quote_all
from beamgap.limits import Limits
from beamgap.spelling import Spelling

_LIKE_ENDS = {"</s>", "<eos>", "<end>", "eos"}


def check_vocabulary(vocabulary: list[str]) -> None:
    # `set(vocabulary)` would hold the interpreter lock until the last token was in.
    if len({word for word in vocabulary}) != len(vocabulary) or not vocabulary:  # noqa: C416
        twice = f"{quote(Counter(vocabulary).most_common(1)[0][0])} twice" if vocabulary else "no token"
        raise InvalidRequest(["table", "vocabulary"], f"The vocabulary holds {twice}.")


class Words:
    """The tokens that rows offer, in code point order; then any that only keys or a request hold."""

    def __init__(self, offered: Iterable[str], separator: str) -> None:
        self.separator = separator
        self.names = sorted(offered)
        self.offered = len(self.names)
        self.ids = {name: token for token, name in enumerate(self.names)}

    def find(self, word: str) -> int | None:
        """Editors differ on whether "é" is one character or two, and either finds the token."""
        token = self.ids.get(word)
        return self._composed.get(unicodedata.normalize("NFC", word)) if token is None else token

    def add(self, word: str) -> int:
        if (token := self.ids.get(word)) is None and (token := self.find(word)) is None:
            token = self.ids[word] = len(self.names)
            self.names.append(word)
        return token

    def spelling(self, ends: list[int]) -> Spelling:
        separator = self.separator
        return Spelling([*self.names], [*map(str.encode, map(separator.__add__, self.names))], ends, separator.encode())

    def read_ends(self, eos: str | list[str] | None, place: Place) -> list[int]:
        if eos is None:
            if not _LIKE_ENDS.isdisjoint(name.lower() for name in self.names):
                likely = [name for name in self.names if name.lower() in _LIKE_ENDS]
                raise InvalidRequest(
                    place,
                    f"A row offers {quote_all(likely)}, which looks like an end token, but `eos` is left out. "
                    "Set `eos` to it, or to [] if it is an ordinary token.",
                )
            return []
        ends = []
        for word in [eos] if isinstance(eos, str) else eos:
            if (token := self.find(word)) is None:
                raise InvalidRequest(place, f"No row offers the end token {quote(word)}. Check its spelling.")
            ends.append(token)
        return list(dict.fromkeys(ends))

    def check(self, ends: list[int], locate: Callable[[str], Place], limits: Limits) -> None:
        separator, longest = self.separator, limits.max_token_characters
        if (
            "" not in self.ids
            and max(map(len, self.names), default=0) <= longest
            and separator not in "".join(self.names)
        ):
            return
        for name in self.names:
            if len(name) > longest:
                check_limit(locate(name), "This token's length", len(name), longest)
            if not name:
                raise InvalidRequest(locate(name), "A token cannot be empty.")
            if separator and separator in name:
                raise InvalidRequest(
                    locate(name),
                    f"The token {quote(name)} holds the separator {quote(separator)}. Remove that, or set "
                    '`separator` to something that no token holds, such as "|".',
                )
            if not separator and len(name) > 1 and self.ids[name] not in ends:
                raise InvalidRequest(
                    locate(name), f'With `separator` "" each token is one character, and {quote(name)} is not.'
                )

    @cached_property
    def _composed(self) -> dict[str, int]:
        return {unicodedata.normalize("NFC", name): token for token, name in enumerate(self.names)}
