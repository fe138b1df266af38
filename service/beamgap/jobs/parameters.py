"""The values that a search runs with: the caller's, else the model's own, else the defaults."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from beamgap.backends.base import Kind, Model, Session
from beamgap.errors import InvalidRequest, LimitExceeded, check_limit
from beamgap.search.beam import EarlyStopping
from beamgap.settings import Settings
from beamgap_schemas import PromptRequest, SearchRequest

T = TypeVar("T")

TABLE_NODES, MODEL_NODES = 200_000, 1024


def given(value: T | None, default: T) -> T:
    return default if value is None else value


def widest(model: Model, limits: Settings) -> int:
    return limits.max_table_width if model.kind == "table" else limits.max_model_width


def most_nodes(model: Model, limits: Settings) -> int:
    return limits.max_table_nodes if model.kind == "table" else limits.max_model_nodes


def default_width(model: Model, limits: Settings) -> int:
    return int(min(model.defaults.get("beam_width", 4), widest(model, limits)))


def own_defaults(kind: Kind, checkpoint: Mapping[str, Any], chat: bool = False) -> dict[str, Any]:
    """A checkpoint's settings, over transformers' defaults wherever the output is an answer to the prompt.

    With no length penalty, the likeliest translation of three sentences is often one sentence.
    """
    answers = kind == "seq2seq" or chat or "beam_width" in checkpoint
    return {"length_penalty": float(answers), "early_stopping": "heuristic" if answers else False, **checkpoint}


def penalty(request: PromptRequest, own: Mapping[str, Any]) -> tuple[float, str]:
    return float(given(request.length_penalty, own["length_penalty"])), request.length_form or "power"


@dataclass
class Parameters:
    max_tokens: int
    min_tokens: int
    length_penalty: float
    length_form: str
    early_stopping: EarlyStopping
    no_repeat_ngram_size: int | None
    max_nodes: int


def resolve(
    request: SearchRequest, session: Session, limits: Settings, width: int, listed: int = 0, forced: int = 0
) -> Parameters:
    """`listed` is the most candidates in a frontier, and `forced` the tokens of `starts_with` or a choice."""
    model = session.model
    own = own_defaults(model.kind, model.defaults, bool(request.messages))
    for name in ("min", "max"):
        if (length := own.get(f"{name}_length", 0) - len(session.history)) > 0:
            own.setdefault(f"{name}_tokens", length)
    if request.choices or request.regex is not None or request.json_schema is not None:
        # The caller has said what the output looks like, and a model's habits must not rule that out.
        own.update(min_tokens=0, no_repeat_ngram_size=None, length_penalty=0)

    max_tokens = request.max_tokens
    if max_tokens is None:
        max_tokens = own.get("max_tokens") or _default_length(request, session, forced)
        if forced >= max_tokens and session.depth is None:
            max_tokens = forced + (1 if request.choices else max_tokens)
        if session.depth is None:  # A table's whole depth is never cut short in silence.
            most = min(limits.max_tokens, limits.max_beam_nodes // width, limits.max_listed_candidates // (listed or 1))
            max_tokens = max(1, min(max_tokens, most, session.room or most))
        max_tokens = max(max_tokens, request.min_tokens or 0)
    min_tokens = given(request.min_tokens, min(own.get("min_tokens", 0), max_tokens))
    _check_lengths(request, session, limits, max_tokens, width, listed)
    if min_tokens > max_tokens:
        raise InvalidRequest(["min_tokens"], f"`min_tokens` is above `max_tokens`, which is {max_tokens:,}.")

    budget = most_nodes(model, limits)
    max_nodes = request.max_nodes or min(TABLE_NODES if model.kind == "table" else MODEL_NODES, budget)
    check_limit(["max_nodes"], "`max_nodes`", max_nodes, budget)
    ngram = given(request.no_repeat_ngram_size, own.get("no_repeat_ngram_size")) or None
    check_limit(["no_repeat_ngram_size"], "`no_repeat_ngram_size`", ngram or 0, limits.max_prompt_characters)
    early_stopping = given(request.early_stopping, own["early_stopping"])
    return Parameters(max_tokens, min_tokens, *penalty(request, own), early_stopping, ngram, max_nodes)


def _default_length(request: SearchRequest, session: Session, forced: int) -> int:
    if request.choices:
        return forced + 1
    if session.depth is not None:
        return session.depth
    if request.messages or request.regex is not None or request.json_schema is not None:
        return 256
    return max(64, 2 * session.prompt_tokens + 16) if session.model.kind == "seq2seq" else 16


def _check_lengths(
    request: SearchRequest, session: Session, limits: Settings, max_tokens: int, width: int, listed: int
) -> None:
    field = "min_tokens" if request.max_tokens is None and request.min_tokens == max_tokens else "max_tokens"
    check_limit([field], f"`{field}`", max_tokens, limits.max_tokens)
    if session.room is not None and max_tokens > session.room:
        raise LimitExceeded(
            [field],
            f"`{field}` is {max_tokens:,}, but the model's context of {session.model.context:,} tokens has room "
            f"for {session.room:,} with this prompt. Lower it, or shorten the prompt.",
        )
    check_limit([field], "`beam_width` × `max_tokens`", width * max_tokens, limits.max_beam_nodes)
    what, fix = "(`beam_width` + `pruned_per_step`) × `max_tokens`", "Leave `frontiers` out of `include`."
    check_limit([field], what, listed * max_tokens, limits.max_listed_candidates, fix)
    work = session.model.entries * max_tokens
    check_limit([field], "The table's entries × `max_tokens`", work, limits.max_table_work)
