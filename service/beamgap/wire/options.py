"""From a request, as the wire models hold it, to options."""

from typing import Any, cast

from beamgap.backends.base import Message, Prompt
from beamgap.decoding.options import Constraints, DecodeOptions, ScoreOptions, Scoring, SearchOptions, SweepOptions
from beamgap.errors import InvalidRequest, check_limit
from beamgap.limits import Limits
from beamgap_schemas import DecodeRequest, PromptRequest, ScoreRequest, SearchRequest, SweepRequest


def check_request(request: PromptRequest, limits: Limits) -> None:
    """What can be checked before a model is looked up or loaded."""
    if (request.table is None) == (request.model is None):
        raise InvalidRequest(["model"], "Send exactly one of `table` and `model`.")
    if request.messages and request.prompt is not None:
        raise InvalidRequest(["messages"], "Send `prompt` or `messages`, not both.")
    check_limit(["timeout"], "`timeout`", request.timeout or 0, limits.timeout)
    check_limit(["prompt"], "The prompt's length", len(request.prompt or ""), limits.max_prompt_characters)
    if isinstance(request.observations, str):
        check_limit(["observations"], "The text's length", len(request.observations), limits.max_prompt_characters)
    if request.messages:
        length = sum(len(message.content) + 1 for message in request.messages)
        check_limit(["messages"], "The messages' length", length, limits.max_prompt_characters)


def decode_options(request: DecodeRequest) -> DecodeOptions:
    wanted = [request.include is None or part in request.include for part in ("frontiers", "greedy", "optimum")]
    return DecodeOptions(_search(request), request.beam_width, request.n_best, request.pruned_per_step, *wanted)


def sweep_options(request: SweepRequest) -> SweepOptions:
    return SweepOptions(_search(request), request.beam_widths)


def score_options(request: ScoreRequest) -> ScoreOptions:
    return ScoreOptions(_prompt(request), _scoring(request), request.sequences, bool(request.add_eos))


def _prompt(request: PromptRequest) -> Prompt:
    text, token_ids = ("", request.prompt) if isinstance(request.prompt, list) else (request.prompt or "", ())
    messages = [Message(message.role, message.content) for message in request.messages] if request.messages else ()
    audio = cast("str | None", request.audio)
    return Prompt(
        text, token_ids, messages, audio, request.source_language, request.target_language, request.observations
    )


def _scoring(request: PromptRequest) -> Scoring:
    return Scoring(request.length_penalty, request.length_form, request.repetition_penalty)


def _search(request: SearchRequest) -> SearchOptions:
    constraints = Constraints(
        tuple(request.banned or ()),
        tuple([(entry,) if isinstance(entry, str) else tuple(entry) for entry in request.required or ()]),
        (request.stop,) if isinstance(request.stop, str) else tuple(request.stop or ()),
        request.starts_with or "",
        tuple(request.choices or ()),
        request.regex,
        cast("dict[str, Any] | None", request.json_schema),
    )
    return SearchOptions(
        _prompt(request),
        _scoring(request),
        constraints,
        request.max_tokens,
        request.min_tokens,
        request.early_stopping,
        request.no_repeat_ngram_size,
        request.max_nodes,
    )
