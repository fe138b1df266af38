"""A request's constraint fields, checked and compiled."""

import json
from itertools import pairwise
from math import inf

from beamgap.backends.base import Session
from beamgap.errors import InvalidRequest, check_limit, quote
from beamgap.jobs.parameters import Parameters
from beamgap.search.constraints.json import JsonSchema
from beamgap.search.constraints.pattern import Regex
from beamgap.search.constraints.rules import Constraint, Rules
from beamgap.search.constraints.stop import Stop
from beamgap.search.constraints.tokens import Choices, NoRepeat
from beamgap.settings import Settings
from beamgap_schemas import SearchRequest

_ON_TEXT = ("banned", "stop", "starts_with", "regex", "json_schema")


class Constraints:
    def __init__(self, request: SearchRequest, session: Session, limits: Settings) -> None:
        self._session = session
        stops = [request.stop] if isinstance(request.stop, str) else request.stop or []
        self._all: list[Constraint] = []
        self.forced = 0
        """The most tokens that `starts_with` or a choice takes."""
        first = session.model.first_token
        self._first = [] if first is None else [first]
        shapes = [name for name in ("choices", "regex", "json_schema") if getattr(request, name) is not None]
        self.has_pattern = request.regex is not None or request.json_schema is not None
        self._needs_end = bool(shapes) and session.expects_end
        self._stop: Stop | None = None
        self.on_text = [name for name in _ON_TEXT if getattr(request, name) not in (None, [], "")]
        """The fields that read the text piece by piece."""
        if shapes or self.on_text:
            _check(request, session, shapes, stops, limits)
            session.check_spelling(self.on_text)
            self._stop = Stop(stops, session.spelling) if stops else None
            self._compile(request)

    def rules(self, parameters: Parameters) -> Rules:
        session, model = self._session, self._session.model
        if size := parameters.no_repeat_ngram_size:
            self._all.append(NoRepeat(size, session.history))
        return Rules(
            session.spelling,
            parameters.max_tokens,
            parameters.min_tokens,
            self._all,
            self._stop,
            self._needs_end,
            model.first_token,
            model.suppressed,
            model.suppressed_at_start,
            inf if model.kind == "table" else 256,
        )

    def _compile(self, request: SearchRequest) -> None:
        session, start = self._session, request.starts_with or ""
        if request.banned:
            self._all.append(session.ban(request.banned, self._stop))
        if request.choices:
            spelt = session.spell(request.choices, lambda index: ("choices", index))
            session.check_offered(spelt)
            choices = {(*self._first, *tokens): index for index, tokens in enumerate(spelt)}
            if not self._needs_end:
                _check_closed(choices, request.choices)
            self.forced = max(map(len, choices))
            if session.model.kind != "table":  # A choice's tokens need not begin with those of its start.
                choices = {tokens: at for tokens, at in choices.items() if request.choices[at].startswith(start)}
                start = ""
            self._all.append(Choices(choices))
        if start:
            constraint, length = session.force(start)
            self._all.append(constraint)
            self.forced = max(self.forced, length)
        if request.regex is not None:
            self._all.append(Regex(request.regex, session.spelling))
        if request.json_schema is not None:
            self._all.append(JsonSchema(request.json_schema, session.spelling))


def _check(request: SearchRequest, session: Session, shapes: list[str], stops: list[str], limits: Settings) -> None:
    if len(shapes) > 1:
        raise InvalidRequest([shapes[1]], f"`{shapes[0]}` and `{shapes[1]}` exclude one another. Send one.")
    if session.model.kind == "table" and shapes and shapes != ["choices"]:
        raise InvalidRequest(shapes, f"`{shapes[0]}` is for models. On a table, use `choices` or `banned`.")
    schema = (
        ""
        if request.json_schema is None
        else json.dumps(request.json_schema, ensure_ascii=False, separators=(",", ":"))
    )
    for name, texts, most, size in (
        ("stop", stops, limits.max_stop, limits.max_pattern_bytes),
        ("banned", request.banned or [], limits.max_banned, limits.max_pattern_bytes),
        ("choices", request.choices or [], limits.max_choices, limits.max_prompt_characters),
        ("starts_with", [request.starts_with or ""], 1, limits.max_pattern_bytes),
        ("regex", [request.regex or ""], 1, limits.max_pattern_bytes),
        ("json_schema", [schema], 1, limits.max_pattern_bytes),
    ):
        check_limit([name], f"The count of `{name}`", len(texts), most)
        check_limit([name], f"The size of `{name}` in bytes", len("".join(texts).encode()), size)


def _check_closed(choices: dict[tuple[int, ...], int], texts: list[str]) -> None:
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
