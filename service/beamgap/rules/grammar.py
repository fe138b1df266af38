"""Grammars over a model's tokens, which llguidance compiles and matches."""

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from llguidance import LLMatcher, LLParserLimits, LLTokenizer, TokenizerWrapper

from beamgap.errors import InvalidRequest, NoSequence
from beamgap.rules.constraint import Constraint
from beamgap.search.rows import Mask
from beamgap.search.yields import PAUSE, Search
from beamgap.spelling import Spelling, per_spelling

# Without this, llguidance allows only the tokenizer's own spelling of text that the pattern forces.
_OPTIONS = '%llguidance {"no_forcing": true}\n'
_LIMITS = LLParserLimits(
    max_items_in_row=10_000,  # An optional property takes about four.
    max_lexer_states=20_000,  # Of about 1 KiB each. A matcher that has made so many is replaced by a new one.
    verbose_errors=False,
)
_TESTS_PER_PAUSE = 1000


class Text:
    """Some tokens that the grammar has accepted so far."""

    __slots__ = ("before", "is_closed", "is_match", "length", "token")

    def __init__(self, before: Text | None, token: int, matcher: LLMatcher) -> None:
        self.before: Any = before  # None for the empty text.
        self.token = token
        self.length: int = before.length + 1 if before else 0
        self.is_match = matcher.is_accepting()
        self.is_closed = matcher.is_stopped()  # Nothing can follow.


class Grammar(Constraint):
    """A grammar in llguidance's Lark syntax, over a model's tokens.

    A copy of a matcher takes as much memory as the grammar. So there is one, which is moved from prefix to prefix by
    taking tokens back and reading others.
    """

    is_pattern = narrows = True
    shared_bytes = 24 * 2**20
    state_bytes = 100

    def __init__(self, lark: str, spelling: Spelling) -> None:
        self._spelling = spelling
        self._tokenizer = _tokenizer(spelling)
        self._unused = LLMatcher(self._tokenizer, _OPTIONS + lark, log_level=0, limits=_LIMITS)
        self._check(self._unused)
        self._matcher = self._unused.deep_copy()
        self._at = self._empty = Text(None, -1, self._matcher)
        self.start: Any = self._empty

    def mask(self, state: Text) -> Mask:
        allowed = b"" if state.is_closed else self._ask(state, LLMatcher.compute_logit_bias)
        return Mask(np.flatnonzero(np.frombuffer(allowed[: len(self._spelling.pieces)], np.uint8) != 0))

    def narrow(self, state: Text, mask: Mask) -> Search[Mask]:
        assert mask.only is not None
        tokens, end, closing = mask.only.tolist(), self._tokenizer.eos_token, []

        def test(matcher: LLMatcher) -> list[int]:
            return [token for token in tokens[:_TESTS_PER_PAUSE] if matcher.validate_tokens([token, end]) == 2]

        while tokens:
            closing += self._ask(state, test)
            del tokens[:_TESTS_PER_PAUSE]
            yield PAUSE
        return Mask(np.array(closing, np.intp))

    def advance(self, state: Text, token: int) -> Any:
        if not self._spelling.pieces[token]:  # A model's forced first token adds no text.
            return state

        def read(matcher: LLMatcher) -> Text:
            matcher.consume_token(token)
            self._at = Text(state, token, matcher)
            return self._at

        return self._ask(state, read)

    def may_end(self, state: Text) -> bool:
        return state.is_match

    def must_end(self, state: Text) -> bool:
        return state.is_closed

    def accepts(self, text: str) -> bool:
        tokens = self._tokenizer.greedy_tokenize(self._spelling.lead.decode() + text)
        ended = [*tokens, self._tokenizer.eos_token]
        return self._ask(self._empty, lambda matcher: matcher.validate_tokens(ended)) == len(ended)

    def _ask[T](self, text: Text, question: Callable[[LLMatcher], T]) -> T:
        """A matcher that has failed is spent. That may only mean that it was full, so a new one gets a second try."""
        for is_new in (False, True):
            self._move_to(text)
            answer = question(self._matcher)
            if not self._matcher.is_error():
                break
            failed, self._matcher, self._at = self._matcher, self._unused.deep_copy(), self._empty
            if failed.get_error().startswith("NoExtension"):  # No token goes on from here, and the answer says so.
                break
            if is_new:
                self._check(failed)
        return answer

    def _move_to(self, text: Text) -> None:
        here, there, forward = self._at, text, []
        while here is not there:
            if here.length > there.length:
                here = here.before
            else:
                forward.append(there.token)
                there = there.before
        if back := self._at.length - here.length:
            self._matcher.rollback(back)
        if forward:
            self._matcher.consume_tokens(forward[::-1])
        self._at = text

    def _check(self, matcher: LLMatcher) -> None:
        """A matcher that has failed stays silent, which must not pass for a dead end."""
        if matcher.is_error():
            # The rest of the message is a dump of the grammar or of the matcher's state.
            lines = matcher.get_error().partition("\n<state>")[0].splitlines()
            cause = next((line for line in lines if line.startswith("error: ")), lines[0].partition("): ")[2])
            cause = (cause or lines[0]).removeprefix("error: ").partition(" Enable '")[0][:300]
            if "Unsatisfiable" in cause:
                raise NoSequence(f"No text satisfies `{self.name}`: {cause}")
            raise InvalidRequest([self.name], f"`{self.name}` cannot be enforced: {cause}")


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


@per_spelling
def alphabet(spelling: Spelling) -> re.Pattern[str] | None:
    """Matches the texts whose every character the model can write. None if it can write any text."""
    characters = set("".join(piece.decode(errors="replace") for piece in spelling.pieces))
    has_bytes = "\ufffd" in characters  # Tokens that are parts of characters.
    characters -= set(suppressed_characters(spelling))
    if has_bytes and characters.issuperset(map(chr, range(32, 127))):
        return None
    listed = "".join(
        f"\\U{ord(character):08x}" for character in sorted(characters) if character < "\x80" or not has_bytes
    )
    return re.compile("[" + listed + r"\x80-\U0010ffff" * has_bytes + "]*")


def suppressed_characters(spelling: Spelling) -> list[str]:
    """The signs that a speech model never writes on their own."""
    pieces = (spelling.pieces[token] for token in spelling.suppressed)
    return sorted(piece.decode() for piece in pieces if len(piece) == 1 and piece.isascii())


def is_empty(terminal: str) -> bool:
    matcher = LLMatcher(LLTokenizer("byte"), f"{_OPTIONS}start: TEXT\nTEXT: {terminal}", log_level=0)
    if matcher.is_error() or matcher.is_accepting():
        return False
    return not any(matcher.compute_logit_bias()[:256]) and matcher.get_error().startswith("NoExtension")


class _Vocabulary:
    """A spelling as llguidance reads it. Its end token is made up, because `Rules` decides on real ones."""

    bos_token_id = None

    def __init__(self, spelling: Spelling) -> None:
        self.tokens = [b"" if token in spelling.ends else piece for token, piece in enumerate(spelling.pieces)]
        self.eos_token_id = len(self.tokens)
        self.tokens.append(b"")
        self.special_token_ids = [token for token, piece in enumerate(self.tokens) if not piece]

    def __call__(self, text: bytes) -> list[int]:
        return []  # Only forcing tokenizes.


@per_spelling
def _tokenizer(spelling: Spelling) -> LLTokenizer:
    return LLTokenizer(TokenizerWrapper(_Vocabulary(spelling)))
