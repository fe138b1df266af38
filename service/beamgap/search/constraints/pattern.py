"""The whole text matches a regular expression."""

import re

from llguidance import LLMatcher

from beamgap.errors import InvalidRequest
from beamgap.search.constraints.grammar import Grammar, alphabet, is_empty, literal
from beamgap.search.constraints.rules import Constraint
from beamgap.search.rows import Mask
from beamgap.search.spelling import Spelling

_ESCAPES = {"/": r"\/", "\\\n": r"\n"}  # What cannot stand between Lark's slashes.


class Regex(Constraint):
    name = "regex"
    is_pattern = True

    def __init__(self, regex: str, spelling: Spelling) -> None:
        # A line break stays as it is, because in a verbose regex it ends a comment.
        text = "/" + re.sub(r"(?s)\\.|/", lambda found: _ESCAPES.get(found[0], found[0]), regex or "(?:)") + "/"
        whole = text
        # What a text drops is dropped if it is there, so it cannot be part of the match.
        if lead := spelling.lead and literal(spelling.lead.decode()):
            whole = f"{lead} {whole} | ({whole} & ~({lead} /(?s:.*)/))"
        if trail := spelling.trail and literal(spelling.trail.decode()):
            whole = f"({whole}) {trail} | (({whole}) & ~(/(?s:.*)/ {trail}))"
        self._grammar = Grammar(f"start: WHOLE\nWHOLE: {whole}", spelling, self.name)
        self.start = self._grammar.start
        if (known := alphabet(spelling)) and not is_empty(text) and is_empty(f"{text} & /{known.pattern}/"):
            raise InvalidRequest(
                [self.name], "Every text that matches holds a character that this model's tokenizer cannot spell."
            )

    def mask(self, state: LLMatcher) -> Mask:
        return self._grammar.mask(state)

    def narrow(self, state: LLMatcher, mask: Mask) -> Mask:
        return self._grammar.narrow(state, mask)

    def advance(self, state: LLMatcher, token: int) -> LLMatcher:
        return self._grammar.advance(state, token)

    def may_end(self, state: LLMatcher) -> bool:
        return state.is_accepting()

    def must_end(self, state: LLMatcher) -> bool:
        return state.is_stopped()

    def accepts(self, text: str) -> bool:
        return self._grammar.accepts(text)
