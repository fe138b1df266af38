"""A request's fields, as Python holds them, to JSON."""

import math
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic_core import from_json, to_json


def encode(fields: Mapping[str, Any]) -> bytes:
    if isinstance(schema := fields.get("json_schema"), type | TypeAdapter):
        fields = {**fields, "json_schema": _json_schema(schema)}
    body = to_json(dict(fields), fallback=_as_list)
    if b"-Infinity" in body:  # As `np.log(0)` gives. JSON has no such number, and a table of logs takes null for it.
        request = from_json(body)
        if isinstance(table := request.get("table"), dict) and table.get("values") == "logprobs":
            return to_json(request | {"table": _without_infinity(table)})
    return body


def _without_infinity(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_infinity(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_without_infinity(member) for member in value]
    return None if value == -math.inf else value


def _as_list(value: Any) -> Any:
    """NumPy's arrays and numbers, and torch's tensors, without importing either."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"{type(value).__name__} cannot be sent as JSON")
    return value.tolist()


def _json_schema(kind: type | TypeAdapter[Any]) -> dict[str, Any]:
    """Of a pydantic class, or anything else that pydantic can describe, such as a dataclass."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return kind.model_json_schema()
    return (TypeAdapter(kind) if isinstance(kind, type) else kind).json_schema()
