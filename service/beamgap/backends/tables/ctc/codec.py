"""The texts in a request, as a CTC matrix's labels. Constraints work on the text, as they do for a model."""

from collections.abc import Sequence

from beamgap.backends.codec import TextCodec
from beamgap.errors import InvalidRequest, Place, quote
from beamgap.spelling import Spelling, split


class Labels:
    turn_end: int | None = None

    def __init__(self, names: list[str], blank: int, separator: str) -> None:
        self.ids = {name: label for label, name in enumerate(names)}
        pieces = [b"" if label == blank else (separator + name).encode() for label, name in enumerate(names)]
        self.spelling = Spelling(names, pieces, [blank], separator.encode())
        self._separator = separator
        self._written = {name: label for name, label in self.ids.items() if label != blank}
        self._lengths = sorted(set(map(len, self._written)), reverse=True)

    def encode_outputs(self, texts: Sequence[str]) -> list[list[int]]:
        """Each as far as it can be spelt."""
        return list(map(self._encode, texts))

    def _encode(self, text: str) -> list[int]:
        written = self._written
        if self._separator:
            return [written[name] for name in split(text, self._separator) if name in written]
        labels, at = [], 0
        while name := next((part for size in self._lengths if (part := text[at : at + size]) in written), None):
            labels.append(written[name])
            at += len(name)
        return labels


class LabelCodec(TextCodec):
    def __init__(self, labels: Labels) -> None:
        super().__init__(labels, first_token=None, is_chat=False, preceding="")
        self._ids = labels.ids

    def look_up(self, tokens: Sequence[str] | Sequence[int], place: Place) -> list[int]:
        for index, token in enumerate(tokens):
            if not isinstance(token, str):
                raise InvalidRequest(place, "A table's labels have no ids. Send a text, or a list of labels.")
            if token not in self._ids:
                raise InvalidRequest((*place, index), f"{quote(token)} is not in the vocabulary.")
            if self._ids[token] == self.end_token and index + 1 < len(tokens):
                raise InvalidRequest((*place, index), "Send a labelling, not an alignment: a blank can only end it.")
        return [self._ids[str(token)] for token in tokens]

    def check_fields(self, fields: Sequence[str], output: Sequence[int] = ()) -> None:
        if "stop" in fields:
            raise InvalidRequest(["stop"], "A labelling covers all of the rows, so it cannot stop early. Use `banned`.")

    def _cannot_spell(self, text: str, tokens: list[int], place: Place) -> InvalidRequest:
        read = quote(self.spelling.text(tokens))
        return InvalidRequest(place, f"The labels cannot spell {quote(text)}, only {read}. Check its case and spaces.")
