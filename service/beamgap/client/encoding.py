"""A request's fields, as Python holds them, to JSON."""

import base64
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic_core import from_json, to_json

from beamgap.client.errors import ProblemError
from beamgap.errors import InvalidRequest, quote

_LONGEST_PATH = 4096


def encode(fields: Mapping[str, Any]) -> bytes:
    if isinstance(schema := fields.get("json_schema"), type | TypeAdapter):
        fields = {**fields, "json_schema": _json_schema(schema)}
    if (audio := fields.get("audio")) is not None:
        fields = {**fields, "audio": encode_audio(audio)}
    body = to_json(dict(fields), fallback=_as_list)
    if b"-Infinity" in body:  # As `np.log(0)` gives. JSON has no such number, and a table of logs takes null for it.
        request = from_json(body)
        if isinstance(table := request.get("table"), dict) and table.get("values") == "logprobs":
            request["table"] = _without_infinity(table)
        if "observations" in request:
            request["observations"] = _without_infinity(request["observations"])
        return to_json(request)
    return body


def encode_audio(audio: Any) -> Any:
    """A file's bytes or its path, as base64. A string that names no file, and has no point in it, is base64 already."""
    if isinstance(audio, str) and len(audio) < _LONGEST_PATH and not audio.startswith("data:"):
        audio = Path(audio) if "." in audio or os.path.isfile(audio) else audio  # noqa: PTH113
    if isinstance(audio, os.PathLike):
        try:
            audio = Path(audio).expanduser().read_bytes()
        except OSError as error:
            detail = f"{quote(os.fspath(audio))} cannot be read: {error.strerror}."
            raise ProblemError.of(InvalidRequest(["audio"], detail)) from None
    if isinstance(audio, bytes | bytearray | memoryview):
        return base64.b64encode(audio).decode()
    if not isinstance(audio, str):
        detail = f"Send a file's bytes or its path, not {type(audio).__name__}. Save samples as a WAV file first."
        raise ProblemError.of(InvalidRequest(["audio"], detail))
    return audio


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
