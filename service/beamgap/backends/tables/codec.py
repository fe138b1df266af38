"""The texts in a request, as a table's tokens."""

from collections.abc import Callable, Sequence

from beamgap.backends.base import Codec
from beamgap.backends.tables.reader import CompiledTable
from beamgap.errors import InvalidRequest, Place, quote_all
from beamgap.notices import Code, Notice
from beamgap.rules.constraint import Constraint
from beamgap.rules.required import Required, RequiredRuns
from beamgap.rules.start import StartsWith, exactly
from beamgap.rules.stop import Stop
from beamgap.rules.tokens import BannedRuns
from beamgap.spelling import Spelling, split


class TableCodec(Codec):
    def __init__(self, table: CompiledTable, spelling: Spelling) -> None:
        self.spelling = spelling
        self._table = table
        self._separator = table.words.separator
        self._unknown: dict[str, int] = {}

    def read_prompt(self, prompt: str) -> list[int]:
        """The tokens that are already written: the prompt, less the table's context."""
        separator, context = self._separator, self._table.context
        if separator != " ":
            rest = prompt.removeprefix(context)
            return self._ids(split(rest.removeprefix(separator) if rest != prompt else prompt, separator))
        words, before = split(prompt, " "), split(context, " ")
        return self._ids(words[len(before) :] if words[: len(before)] == before else words)

    def spell(self, texts: Sequence[str], place: Callable[[int], Place], is_generated: bool) -> list[list[int]]:
        return [self._tokens(text) for text in texts]

    def look_up(self, tokens: Sequence[str] | Sequence[int], place: Place) -> list[int]:
        words = [token for token in tokens if isinstance(token, str)]
        if len(words) < len(tokens):
            raise InvalidRequest(place, "A table's tokens have no ids. Send a text, or a list of tokens.")
        return self._ids(words)

    def banned(self, phrases: Sequence[str], stop: Stop | None) -> Constraint:
        runs = list(map(self._tokens, phrases))
        if [] in runs:
            raise InvalidRequest(["banned", runs.index([])], "This phrase holds no token.")
        return BannedRuns(runs)

    def required(self, entries: Sequence[Sequence[str]]) -> Required:
        runs = [list(map(self._tokens, phrases)) for phrases in entries]
        for at, run in ((at, run) for at, alternatives in enumerate(runs) for run in alternatives):
            if not run:
                raise InvalidRequest(["required", at], "This phrase holds no token.")
            if any(token in self._table.ends for token in run[:-1]):
                raise InvalidRequest(["required", at], "Nothing follows an end token, so it must close its phrase.")
        return RequiredRuns(runs, self.spelling)

    def starts_with(self, text: str) -> tuple[Constraint, int]:
        tokens = self._tokens(text)
        return StartsWith(exactly(tokens), self.spelling.text(tokens)), len(tokens)

    def check_fields(self, fields: Sequence[str], output: Sequence[int] = ()) -> None:
        if field := next((field for field in fields if field in ("regex", "json_schema")), None):
            raise InvalidRequest([field], f"`{field}` is for models and CTC. Here, use `choices` or `banned`.")

    def unknown_tokens(self, phrases: Sequence[str]) -> Notice | None:
        offered = self._table.words.offered
        if unknown := {token for phrase in phrases for token in self._tokens(phrase) if token >= offered}:
            names = quote_all(self.spelling.names[token] for token in sorted(unknown))
            return Notice(Code.UNKNOWN_TOKEN, f"No row of the table offers {names}. Check the spelling and the case.")
        return None

    def _tokens(self, text: str) -> list[int]:
        if not self._separator:  # An end token is the one token that may be longer than a character.
            for end in self._table.ends:
                if text.endswith(name := self.spelling.names[end]):
                    return [*self._ids(list(text.removesuffix(name))), end]
        return self._ids(split(text, self._separator))

    def _ids(self, words: list[str]) -> list[int]:
        """A word that the table lacks gets an id for this request alone, and no row offers it."""
        ids = []
        for word in words:
            token = self._table.words.find(word)
            if token is None and (token := self._unknown.get(word)) is None:
                if not self._unknown:  # The spelling is shared with other requests until now.
                    self.spelling = self._table.words.spelling(self._table.ends)
                token = self._unknown[word] = self.spelling.add(word)
            ids.append(token)
        return ids
