"""Regular expressions and JSON schemas, compiled and matched by llguidance."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper

from beamgap.errors import InvalidRequest, NoSequence, Place, quote
from beamgap.search.constraints.rules import Constraint
from beamgap.search.rows import Mask
from beamgap.search.spelling import Spelling

# Without this, llguidance allows only the tokenizer's own spelling of text that the pattern forces.
_OPTIONS = '%llguidance {"no_forcing": true}\n'

_ONE_SCHEMA = "additionalItems additionalProperties contains else if items not propertyNames then"
_MANY_SCHEMAS = "$defs allOf anyOf definitions dependentSchemas oneOf patternProperties prefixItems properties"
_NO_SCHEMA = """$anchor $comment $id $ref $schema const default deprecated description enum examples
    exclusiveMaximum exclusiveMinimum format maxItems maxLength maxProperties maximum minItems minLength
    minProperties minimum multipleOf pattern readOnly required title type uniqueItems writeOnly"""
_KEYWORDS = frozenset(f"{_ONE_SCHEMA} {_MANY_SCHEMAS} {_NO_SCHEMA}".split())


class Pattern(Constraint):
    """The state is a matcher that has read the text so far."""

    def __init__(self, grammar: str, spelling: Spelling) -> None:
        self._pieces, self._lead = spelling.pieces, spelling.lead
        self._tokenizer = _tokenizer(spelling)
        self.start = LLMatcher(self._tokenizer, _OPTIONS + grammar, log_level=0)
        self._check(self.start)

    def mask(self, state: LLMatcher) -> Mask:
        allowed = np.frombuffer(state.compute_logit_bias(), np.uint8, len(self._pieces))
        if not state.get_error().startswith("NoExtension"):
            self._check(state)
        return Mask(np.flatnonzero(allowed != 0))

    def closing_mask(self, state: LLMatcher) -> Mask:
        allowed, end = self.mask(state).only, self._tokenizer.eos_token
        assert allowed is not None
        return Mask(allowed[[state.validate_tokens([token, end]) == 2 for token in allowed.tolist()]])

    def advance(self, state: LLMatcher, token: int) -> LLMatcher:
        if self._pieces[token]:  # A model's forced first token adds no text.
            state = state.deep_copy()
            state.consume_token(token)
            self._check(state)
        return state

    def may_end(self, state: LLMatcher) -> bool:
        return state.is_accepting()

    def must_end(self, state: LLMatcher) -> bool:
        return state.is_stopped()

    def accepts(self, text: str) -> bool:
        tokens = self._tokenizer.greedy_tokenize(self._lead.decode() + text)
        matcher: LLMatcher = self.start
        return matcher.validate_tokens([*tokens, self._tokenizer.eos_token]) > len(tokens)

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


class Regex(Pattern):
    name = "regex"

    def __init__(self, regex: str, spelling: Spelling) -> None:
        [compiled] = json.loads(LLMatcher.grammar_from_regex(regex))["grammars"]
        whole = "TEXT"
        if spelling.lead:  # It is dropped from the text if it is there, so it cannot be part of the match.
            lead = json.dumps(spelling.lead.decode(), ensure_ascii=False)
            whole = f"{lead} TEXT | (TEXT & ~({lead} /(?s:.*)/))"
        text = compiled["lark_grammar"].removeprefix("start: ")
        super().__init__(f"start: WHOLE\nWHOLE: {whole}\nTEXT: {text}", spelling)


class JsonSchema(Pattern):
    name = "json_schema"

    def __init__(self, schema: dict[str, Any], spelling: Spelling) -> None:
        for place, keyword in _keywords(schema, [self.name]):
            if keyword not in _KEYWORDS:
                raise InvalidRequest(
                    [*place, keyword], f"The keyword {quote(keyword)} cannot be enforced. Correct or remove it."
                )
        lead = json.dumps(spelling.lead.decode(), ensure_ascii=False) + "? " if spelling.lead else ""
        options = {"whitespace_pattern": " ", "json_allow_general_unicode_escapes": True}
        super().__init__(f"start: {lead}text\ntext: %json {json.dumps(schema | {'x-guidance': options})}", spelling)


def _keywords(schema: Any, place: Place) -> Iterator[tuple[Place, str]]:
    """Every keyword of a schema, since llguidance passes over the ones that it has never heard of."""
    if isinstance(schema, list):
        for index, member in enumerate(schema):
            yield from _keywords(member, [*place, index])
    elif isinstance(schema, dict):
        for keyword, value in schema.items():
            yield place, keyword
            if keyword in _MANY_SCHEMAS.split() and isinstance(value, dict):
                for name, member in value.items():
                    yield from _keywords(member, [*place, keyword, name])
            elif keyword in _MANY_SCHEMAS.split() or keyword in _ONE_SCHEMA.split():
                yield from _keywords(value, [*place, keyword])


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
