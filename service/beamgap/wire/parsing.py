"""From bytes to a checked request, or to a problem that names the place, the cause and the fix."""

from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from beamgap.errors import MAX_PLACES, InvalidRequest, Place, check_limit, quote
from beamgap.limits import Limits
from beamgap.wire.json_text import read_json
from beamgap_schemas import Message, Table

_ELSEWHERE = {  # What other decoders call our fields.
    "num_beams": "beam_width",
    "beam_size": "beam_width",
    "max_new_tokens": "max_tokens",
    "min_new_tokens": "min_tokens",
    "num_return_sequences": "n_best",
    "bad_words": "banned",
    "src_lang": "source_language",
    "tgt_lang": "target_language",
    "language": "source_language",
    "states": "vocabulary",
}
_MOST_KEYS = 1000  # pydantic describes every unknown key, which takes seconds for a million.


def parsed_bytes(data: bytes) -> int:
    """About the most memory that parsing takes. An empty array is three bytes of JSON, and 120 once it is read."""
    return 4 * len(data) + 60 * data.count(b",") + 100 * data.count(b":") + 150 * (data.count(b"[") + data.count(b"{"))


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
        ((*place, *path), ", or ".join(dict.fromkeys(texts)).replace(", or Input should be", ", or") + ".")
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


def _describe(detail: ErrorDetails, path: tuple[str | int, ...], schema: type[BaseModel]) -> str:
    if detail["type"] in ("model_type", "dict_type"):
        return "Input should be a JSON object"
    if detail["type"] != "extra_forbidden":
        return detail["msg"]
    name = str(path[-1])
    fields = (schema if len(path) == 1 else Table if path[0] == "table" else Message).model_fields
    close = get_close_matches(_ELSEWHERE.get(name, name[:64]), fields, 1, 0.7)
    if (ours := _ELSEWHERE.get(name, name)) in Table.model_fields and "table" in fields:
        return f"{quote(name)} belongs inside `table`" + (f", as `{ours}`" if ours != name else "")
    fix = f"Rename it to `{close[0]}`, or remove it" if close else f"The fields are {', '.join(fields)}"
    return f"There is no field {quote(name)}. {fix}"
