"""The grammar and the reader, as one constraint."""

from typing import Any, NamedTuple

from llguidance import LLMatcher

from beamgap.search.constraints.grammar import Grammar
from beamgap.search.constraints.json.compiler import compile_grammar
from beamgap.search.constraints.json.reader import Position, Reader
from beamgap.search.constraints.json.schema import Document
from beamgap.search.constraints.rules import Constraint
from beamgap.search.rows import Mask
from beamgap.search.spelling import Spelling


class State(NamedTuple):
    matcher: LLMatcher
    position: Position
    begun: bool


class JsonSchema(Constraint):
    name = "json_schema"
    is_pattern = True

    def __init__(self, schema: dict[str, Any], spelling: Spelling) -> None:
        document = Document(schema)
        lark, exact = compile_grammar(document, spelling)
        self.inspects = not exact
        self._spelling = spelling
        self._grammar = Grammar(lark, spelling, self.name)
        self._reader = Reader(document)
        self.start = State(self._grammar.start, Position(), False)

    def mask(self, state: State) -> Mask:
        return self._grammar.mask(state.matcher)

    def narrow(self, state: State, mask: Mask) -> Mask:
        return self._grammar.narrow(state.matcher, mask)

    def advance(self, state: State, token: int) -> State | None:
        piece = self._spelling.pieces[token]
        position = self._reader.read(state.position, piece if state.begun else piece.removeprefix(self._spelling.lead))
        return position and State(self._grammar.advance(state.matcher, token), position, state.begun or bool(piece))

    def may_end(self, state: State) -> bool:
        return state.matcher.is_accepting() and self._reader.may_end(state.position)

    def must_end(self, state: State) -> bool:
        return state.matcher.is_stopped()

    def accepts(self, text: str) -> bool:
        position = self._reader.read(Position(), text.encode()) if self._grammar.accepts(text) else None
        return position is not None and self._reader.may_end(position)
