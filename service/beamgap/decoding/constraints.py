"""A request's constraints on text, checked and compiled."""

import json
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from beamgap.backends.base import Session, Traits
from beamgap.decoding.options import Constraints
from beamgap.errors import InvalidRequest, check_limit, quote
from beamgap.limits import Limits
from beamgap.notices import Notice
from beamgap.rules.constraint import Constraint
from beamgap.rules.stop import Stop
from beamgap.rules.tokens import Choices
lazy from beamgap.rules.trial import PATTERNS, compile_pattern  # Its libraries would slow every start-up.

_NONE = Constraints()
_MOST_ALTERNATIVES = 64  # A steered step tries each after every live prefix.


class Compiled(NamedTuple):
    constraints: Sequence[Constraint] = ()
    stop: Stop | None = None
    needs_end_token: bool = False
    forced: int = 0
    """The most tokens that `starts_with` and `required`, or a choice, take."""
    on_text: Sequence[str] = ()
    """The fields that follow the text token by token."""
    notices: Sequence[Notice | None] = ()


def compile_constraints(given: Constraints, session: Session, traits: Traits, limits: Limits) -> Compiled:
    if given == _NONE:
        return Compiled()
    fields = {name: value for name, value, unset in zip(given._fields, given, _NONE, strict=True) if value != unset}
    _check(given, fields, limits)
    codec, start, forced = session.codec, given.starts_with, 0
    on_text = [name for name in fields if name != "choices"]
    codec.check_fields(on_text)
    needs_end_token = given.shapes_output and session.prompt.expects_end_token
    stop = Stop(given.stop, codec.spelling) if given.stop else None

    constraints = [codec.banned(given.banned, stop)] if given.banned else []
    if given.choices:
        spelt = codec.spell(given.choices, lambda index: ("choices", index), is_generated=True)
        texts = {tuple(tokens): index for index, tokens in enumerate(spelt)}
        if not needs_end_token:
            _check_closed(texts, given.choices)
        forced = max(map(len, texts))
        if not traits.is_table:  # A choice's tokens need not begin with those of its start.
            texts, start = {tokens: at for tokens, at in texts.items() if given.choices[at].startswith(start)}, ""
        constraints.append(Choices(texts))
    if start:
        constraint, length = codec.starts_with(start)
        constraints.append(constraint)
        forced = max(forced, length)
    if given.required:
        constraints.append(required := codec.required(given.required))
        forced += 0 if given.choices else required.fewest_tokens
    if given.has_pattern:
        constraints += [compile_pattern(name, fields[name], codec.spelling) for name in PATTERNS if name in fields]

    phrases = [*given.banned, *(*entry for entry in given.required), *given.choices, start]
    notices = codec.word_boundary([*given.choices, start]), codec.unknown_tokens(phrases)
    return Compiled(constraints, stop, needs_end_token, forced, on_text, notices)


def _check(given: Constraints, fields: Mapping[str, object], limits: Limits) -> None:
    shapes = [name for name in ("choices", "regex", "json_schema") if name in fields]
    if len(shapes) > 1:
        raise InvalidRequest([shapes[1]], f"`{shapes[0]}` and `{shapes[1]}` exclude one another. Send one.")
    for at, alternatives in enumerate(given.required):
        check_limit(["required", at], "The count of alternatives", len(alternatives), _MOST_ALTERNATIVES)
    for name, value in fields.items():
        if isinstance(value, tuple):
            check_limit([name], f"The count of `{name}`", len(value), getattr(limits, f"max_{name}"))
            text = "".join(map("".join, value)) if name == "required" else "".join(value)
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        largest = limits.max_prompt_characters if name == "choices" else limits.max_pattern_bytes
        check_limit([name], f"The size of `{name}` in bytes", len(text.encode()), largest)


def _check_closed(choices: dict[tuple[int, ...], int], texts: Sequence[str]) -> None:
    """With no end token to pay for, a choice would always beat a longer one that it starts."""
    if () in choices:
        raise InvalidRequest(["choices", choices[()]], "A choice cannot be empty here, as no end token follows it.")
    for short, long in pairwise(sorted(choices)):
        if long[: len(short)] == short:
            raise InvalidRequest(
                ["choices", choices[short]],
                f"{quote(texts[choices[short]])} is the start of {quote(texts[choices[long]])}, so it has no fair "
                'score. Close each choice with a mark such as ".".',
            )
