"""From bytes to a checked request, or to a problem that names the place, the cause and the fix."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from beamgap.errors import MAX_PLACES, InvalidRequest, Place, check_limit, quote
from beamgap.limits import Limits
from beamgap.wire.json_text import read_json
from beamgap_schemas import Message, Table

# What transformers, CTranslate2 and OpenAI-style servers call our fields. Theirs, then ours and what else must change.
_ELSEWHERE = {
    name: (ours, change)
    for names, ours, change in (
        ("num_beams beam_size best_of", "beam_width", ""),
        ("num_return_sequences num_hypotheses n", "n_best", ""),
        ("max_new_tokens max_decoding_length max_completion_tokens max_output_tokens", "max_tokens", ""),
        ("min_new_tokens min_decoding_length", "min_tokens", ""),
        ("max_length", "max_tokens", "counts only the output"),
        ("min_length", "min_tokens", "counts only the output"),
        ("max_time", "timeout", ""),
        ("input inputs input_ids source start_tokens", "prompt", "takes one text, or one list of token ids"),
        ("file input_features", "audio", "takes a sound file in base64"),
        ("bad_words", "banned", ""),
        ("bad_words_ids suppress_tokens suppress_sequences", "banned", "takes words as text"),
        ("force_words_ids constraints", "required", "takes words as text"),
        ("stop_strings", "stop", ""),
        ("eos_token_id end_token", "stop", "takes text"),
        ("target_prefix decoder_input_ids", "starts_with", "takes text"),
        ("response_format", "json_schema", "takes the schema itself, with nothing around it"),
        ("frequency_penalty presence_penalty", "repetition_penalty", "is a factor: 1 changes nothing"),
        ("top_logprobs", "pruned_per_step", "lists the runners-up of each step in `frontiers`"),
        ("src_lang language", "source_language", ""),
        ("tgt_lang", "target_language", ""),
        ("forced_bos_token_id task", "target_language", "takes a language's code"),
        ("states", "vocabulary", ""),
    )
    for name in names.split()
}
_NO_COUNTERPART = {  # Their fields that are none of ours, and what to do without them.
    name: advice
    for names, advice in (
        (
            "do_sample temperature top_k top_p min_p typical_p seed sampling_topk sampling_topp sampling_temperature",
            "beamgap searches, and never samples. For greedy decoding, send `beam_width` 1",
        ),
        ("stream stream_options streamer callback", "For a stream, send the request to /v1/decode/stream"),
        ("logprobs output_scores return_scores", "Every sequence comes with its `logprob` and `token_logprobs`"),
        ("echo", "For the probability of a text of your own, send it to /v1/score in `sequences`"),
        ("logit_bias sequence_bias", "To rule a word out, use `banned`. To force one, use `required`"),
        ("prefix_allowed_tokens_fn", "To restrict the output, use `choices`, `regex` or `json_schema`"),
        ("tools tool_choice", "There are no tool calls. For an output of a fixed form, use `json_schema`"),
        ("patience", "`early_stopping` says when the beam ends"),
        ("num_beam_groups diversity_penalty", "There are no diverse beams. For several outputs, use `n_best`"),
        ("max_input_length truncation", "An input is never cut short. One that is too long is refused"),
        (
            "forced_eos_token_id coverage_penalty encoder_repetition_penalty encoder_no_repeat_ngram_size",
            "No field does what it does",
        ),
    )
    for name in names.split()
}
_BYTES_PER_MARK = {",": 60, ":": 100, "[": 150, "{": 150}
_MOST_KEYS = 1000  # pydantic describes every unknown key, which takes seconds for a million.


def parsed_bytes(data: bytes) -> int:
    """About the most memory that parsing takes. An empty array is three bytes of JSON, and 120 once it is read."""
    codes = np.frombuffer(data, np.uint8)  # It counts twenty times as fast as `bytes` does.
    return 4 * len(data) + sum(
        size * int(np.count_nonzero(codes == ord(mark))) for mark, size in _BYTES_PER_MARK.items()
    )


def parse[M: BaseModel](data: bytes, schema: type[M], limits: Limits, place: Place = ()) -> M:
    value = read_json(data)
    if not isinstance(value, dict):
        raise InvalidRequest(place, "Send a JSON object, in braces.")
    messages = value["messages"] if isinstance(value.get("messages"), list) else ()
    check_limit(["messages"], "The count of messages", len(messages), limits.max_messages)
    for part in (value, value.get("table"), *messages):
        if isinstance(part, dict) and len(part) > _MOST_KEYS:
            raise InvalidRequest(place, "An object has far too many fields. A table's rows go under its shape's name.")
    try:
        return schema.model_validate(value)
    except ValidationError as error:
        details = error.errors(include_url=False, include_input=False)[: 5 * MAX_PLACES]
    # A field with several forms fails once for each. The failure that got furthest is the one meant.
    causes: dict[tuple[str | int, ...], list[str]] = {}
    for detail in details:
        path = _locate(value, detail)
        causes.setdefault(path, []).append(_describe(detail, path, schema))
    faults = [
        ((*place, *path), f"{_any_of(texts)}.{_advice(value, path, schema)}")
        for path, texts in causes.items()
        if not any(len(other) > len(path) and other[: len(path)] == path for other in causes)
    ]
    raise InvalidRequest(*faults[0], faults[1:])


def _locate(value: Any, detail: ErrorDetails) -> tuple[str | int, ...]:
    """pydantic's location, without the names that it gives to the forms of a union."""
    path = []
    for step in detail["loc"]:
        if (isinstance(value, dict) and step in value) or (isinstance(value, list) and isinstance(step, int)):
            value = value[step]  # type: ignore[index]
            path.append(step)
    return (*path, detail["loc"][-1]) if detail["type"] == "missing" else tuple(path)


def _any_of(causes: list[str]) -> str:
    return ", or ".join(dict.fromkeys(causes)).replace(", or Input should be", ", or")


def _advice(request: dict[str, Any], path: tuple[str | int, ...], schema: type[BaseModel]) -> str:
    """A further sentence, for a value that is wrong here and right in another decoder."""
    match path:
        case ("prompt", int(index)) if isinstance(request["prompt"][index], str | list):
            return " A request holds one prompt: a text, or a list of token ids. For a batch, send many at once."
        case ("early_stopping",) if request["early_stopping"] == "never" and "early_stopping" in schema.model_fields:
            return ' For "never", send false.'
    return ""


def _describe(detail: ErrorDetails, path: tuple[str | int, ...], schema: type[BaseModel]) -> str:
    if detail["type"] in ("model_type", "dict_type"):
        return "Input should be a JSON object"
    if detail["type"] == "is_instance_of":  # A table's row.
        return "Input should be a valid list"
    if detail["type"] != "extra_forbidden":
        return detail["msg"]
    fields = (schema if len(path) == 1 else Table if path[0] == "table" else Message).model_fields
    return _describe_unknown(str(path[-1]), fields)


def _describe_unknown(name: str, fields: Collection[str]) -> str:
    ours, change = _ELSEWHERE.get(name, (name, ""))
    is_request = "table" in fields
    if is_request and name in _NO_COUNTERPART:
        fix = f"Remove it. {_NO_COUNTERPART[name]}"
    elif is_request and ours in Table.model_fields:
        return f"{quote(name)} belongs inside `table`" + (f", as `{ours}`" if ours != name else "")
    elif change and ours in fields:
        fix = f"Use `{ours}`, which {change}"
    elif close := get_close_matches(ours[:64], fields, 1, 0.7):
        fix = f"Rename it to `{close[0]}`, or remove it"
    else:
        fix = f"The fields are {', '.join(fields)}"
    return f"There is no field {quote(name)}. {fix}"
