"""From FILE and the flags to request bodies. What is wrong inside a request is for the service to say."""

import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from beamgap.cli.outcome import Json, Stop
from beamgap.errors import InvalidJson
from beamgap.wire.json_text import read_json
from beamgap_schemas import DecodeRequest

_KEEP_BYTES = "surrogateescape"  # A byte that is not UTF-8 then spoils its own line and no other.


def open_text(name: str) -> TextIO:
    """`-` is standard input. PowerShell and Notepad write UTF-16 or a byte-order mark, so both are read."""
    try:
        file = io.BufferedReader(io.FileIO(sys.stdin.fileno() if name == "-" else Path(name)))
    except OSError as error:
        hint = " To name a model or a built-in table, use --model." if Path(name).suffix == "" else ""
        raise Stop(f"{name}: {error.strerror}.{hint}") from None
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), _KEEP_BYTES)


def read_request(name: str) -> Json:
    """The request in a file that holds one, or that holds a bare table."""
    with open_text(name) as file:
        data = file.read().encode(errors=_KEEP_BYTES)
    try:
        value = read_json(data)
    except InvalidJson as error:
        hint = " If it holds one request a line, add --lines." if "trailing characters" in error.detail else ""
        raise Stop(f"{name}: {error.detail}{hint}" if data.strip() else f"{name}: This is empty.") from None
    if not isinstance(value, dict):
        raise Stop(f"{name}: A table or a request is one JSON object. For many requests, write one a line: --lines.")
    is_request = "table" in value or "model" in value or value.keys() <= DecodeRequest.model_fields.keys()
    return value if is_request else {"table": value}


def read_lines(file: TextIO) -> Iterator[tuple[int, bytes]]:
    """Each line that is not blank, with its number."""
    return ((number, line.rstrip().encode(errors=_KEEP_BYTES)) for number, line in enumerate(file, 1) if line.strip())


def count_lines(file: TextIO) -> int | None:
    """How many `read_lines` will give, unless `file` is a pipe."""
    if not file.seekable():
        return None
    start = file.tell()
    count = sum(1 for _ in read_lines(file))
    file.seek(start)
    return count


def amend(line: bytes, fields: Json, model: str | None) -> bytes:
    """`line` with `fields` replacing its own, and with `model` if it names neither a model nor a table."""
    try:
        request = read_json(line) if fields or model else None
    except InvalidJson:
        return line
    if not isinstance(request, dict):
        return line
    request |= fields
    if request.get("table") is None and request.get("model") is None:
        request["model"] = model
    return encode(request)


def encode(request: Json) -> bytes:
    # Not orjson, which would write NaN as null, and so turn a wrong value into a default.
    return json.dumps(request, ensure_ascii=False, separators=(",", ":")).encode(errors=_KEEP_BYTES)
