"""The grammar and the reader, as one constraint."""

from typing import Any, NamedTuple

from beamgap.rules.constraint import Constraint
from beamgap.rules.grammar import Grammar, Text
from beamgap.rules.json.compiler import compile_grammar
from beamgap.rules.json.reader import Position, Reader
from beamgap.rules.json.schema import Document
from beamgap.search.rows import Mask
from beamgap.search.yields import Search
from beamgap.spelling import Spelling


class State(NamedTuple):
    text: Text
    position: Position


class _Syntax(Grammar):
    name = "json_schema"


class JsonSchema(Constraint):
    name = _Syntax.name
    is_pattern = True
    shared_bytes = Grammar.shared_bytes
    state_bytes = 600

    def __init__(self, schema: dict[str, Any], spelling: Spelling) -> None:
        document = Document(schema)
        lark, exact = compile_grammar(document, spelling)
        self.inspects = not exact
        self._spelling = spelling
        self._syntax = _Syntax(lark, spelling)
        self._reader = Reader(document)
        self.start = State(self._syntax.start, Position())

    def mask(self, state: State) -> Mask:
        return self._syntax.mask(state.text)

    def narrow(self, state: State, mask: Mask) -> Search[Mask]:
        return self._syntax.narrow(state.text, mask)

    def advance(self, state: State, token: int) -> State | None:
        piece = self._spelling.pieces[token]
        piece = piece if state.text.length else piece.removeprefix(self._spelling.lead)
        position = self._reader.read(state.position, piece)
        return position and State(self._syntax.advance(state.text, token), position)

    def may_end(self, state: State) -> bool:
        return state.text.is_match and self._reader.may_end(state.position)

    def must_end(self, state: State) -> bool:
        return state.text.is_closed

    def accepts(self, text: str) -> bool:
        position = self._reader.read(Position(), text.encode()) if self._syntax.accepts(text) else None
        return position is not None and self._reader.may_end(position)
