"""Grammars over a model's tokens, which llguidance compiles and matches."""

import json
import re
from functools import cache

import numpy as np
from llguidance import LLMatcher, LLParserLimits, LLTokenizer, TokenizerWrapper

from beamgap.errors import InvalidRequest, NoSequence
from beamgap.search.rows import Mask
from beamgap.search.spelling import Spelling

# Without this, llguidance allows only the tokenizer's own spelling of text that the pattern forces.
_OPTIONS = '%llguidance {"no_forcing": true}\n'
_LIMITS = LLParserLimits(max_items_in_row=10_000)  # An optional property takes about four.


class Grammar:
    """A grammar in llguidance's Lark syntax, over a model's tokens. A state is a matcher that has read some text."""

    def __init__(self, lark: str, spelling: Spelling, field: str) -> None:
        self._pieces, self._lead, self._field = spelling.pieces, spelling.lead, field
        self._tokenizer = _tokenizer(spelling)
        self.start = LLMatcher(self._tokenizer, _OPTIONS + lark, log_level=0, limits=_LIMITS)
        self._check(self.start)

    def mask(self, state: LLMatcher) -> Mask:
        allowed = np.frombuffer(state.compute_logit_bias(), np.uint8, len(self._pieces))
        if not state.get_error().startswith("NoExtension"):
            self._check(state)
        return Mask(np.flatnonzero(allowed != 0))

    def narrow(self, state: LLMatcher, mask: Mask) -> Mask:
        allowed, end = mask.only, self._tokenizer.eos_token
        assert allowed is not None
        return Mask(allowed[[state.validate_tokens([token, end]) == 2 for token in allowed.tolist()]])

    def advance(self, state: LLMatcher, token: int) -> LLMatcher:
        if self._pieces[token]:  # A model's forced first token adds no text.
            state = state.deep_copy()
            state.consume_token(token)
            self._check(state)
        return state

    def accepts(self, text: str) -> bool:
        tokens = self._tokenizer.greedy_tokenize(self._lead.decode() + text)
        return self.start.validate_tokens([*tokens, self._tokenizer.eos_token]) > len(tokens)

    def _check(self, matcher: LLMatcher) -> None:
        """A matcher that has failed stays silent, which must not pass for a dead end."""
        if matcher.is_error():
            # The rest of the message is a dump of the grammar or of the matcher's state.
            lines = matcher.get_error().partition("\n<state>")[0].splitlines()
            cause = next((line for line in lines if line.startswith("error: ")), lines[0].partition("): ")[2])
            cause = (cause or lines[0]).removeprefix("error: ").partition(" Enable '")[0][:300]
            if "Unsatisfiable" in cause:
                raise NoSequence(f"No text satisfies `{self._field}`: {cause}")
            raise InvalidRequest([self._field], f"`{self._field}` cannot be enforced: {cause}")


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


@cache
def alphabet(spelling: Spelling) -> re.Pattern[str] | None:
    """Matches the texts whose every character is in some token. None if a tokenizer spells any text."""
    pieces = [piece.decode(errors="replace") for piece in spelling.pieces]
    characters = set("".join(pieces))
    has_bytes = "\ufffd" in characters  # Tokens that are parts of characters.
    if has_bytes and characters.issuperset(map(chr, range(32, 127))):
        return None
    listed = "".join(f"\\U{ord(character):08x}" for character in sorted(characters))
    return re.compile("[" + listed + r"\x80-\U0010ffff" * has_bytes + "]*")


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


@cache
def _tokenizer(spelling: Spelling) -> LLTokenizer:
    return LLTokenizer(TokenizerWrapper(_Vocabulary(spelling)))
