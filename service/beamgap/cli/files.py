"""Opening a file, and reading one that holds a single table or request."""

import io
import json
import re
import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from itertools import tee
from pathlib import Path

from beamgap.cli.outcome import Json, Stop
from beamgap.errors import InvalidJson
from beamgap.wire.json_text import read_json

Lines = Iterator[tuple[int, str]]
"""Each with its number, from 1."""

KEEP_BYTES = "surrogateescape"
"""A byte that is not UTF-8 then spoils its own line and no other."""
NOT_UTF8 = re.compile("[\udc80-\udcff]")
SAVE_AS_UTF8 = "This holds a byte that is not UTF-8. Save the file as UTF-8."
_BINARY = re.compile("[\0-\b]")


class Format(StrEnum):
    TEXT = auto()
    CSV = auto()
    JSONL = auto()
    JSON = auto()


_SUFFIXES = {
    ".csv": Format.CSV,
    ".tsv": Format.CSV,
    ".jsonl": Format.JSONL,
    ".ndjson": Format.JSONL,
    ".json": Format.JSON,
}


def format_of(name: str) -> Format | None:
    return _SUFFIXES.get(Path(name).suffix.lower())


def read_lines(name: str) -> Lines:
    """`-` is standard input. PowerShell and Notepad write UTF-16 or a byte-order mark, so both are read."""
    if name == "-" and sys.stdin is None:
        raise Stop("Standard input is closed.")
    try:
        file = io.BufferedReader(io.FileIO(sys.stdin.fileno() if name == "-" else Path(name)))
    except OSError as error:
        hint = " To name a model or a built-in table, use --model." if Path(name).suffix == "" else ""
        raise Stop(f"{name}: {error.strerror}.{hint}") from None

    def numbered() -> Lines:
        with io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), KEEP_BYTES) as text:
            yield from enumerate(text, 1)

    return numbered()


def peek(name: str, lines: Lines) -> tuple[str, Lines]:
    """The first line that is not blank, and all of `lines` again. It refuses a file that holds no text."""
    lines, ahead = tee(lines)
    first = next((line for _, line in ahead if line.strip()), None)
    if first is None:
        raise Stop(f"{name}: This is empty.")
    if _BINARY.search(first):
        raise Stop(f"{name}: This is not text. Save a spreadsheet as CSV, and give a recording as --audio.")
    return first, lines


def read_table(name: str) -> Json:
    _, lines = peek(name, read_lines(name))
    return csv_table(name, lines) if format_of(name) is Format.CSV else json_object(name, lines)


def csv_table(name: str, lines: Iterable[tuple[int, str]]) -> Json:
    text = "".join(line for _, line in lines)
    if byte := NOT_UTF8.search(text):
        raise Stop(f"{name}, line {text.count('\n', 0, byte.start()) + 1}: {SAVE_AS_UTF8}")
    return {"csv": text}


def json_object(name: str, lines: Iterable[tuple[int, str]], hint: str = "") -> Json:
    """`hint` is for a file that turns out not to be JSON."""
    try:
        value = read_json("".join(line for _, line in lines).encode(errors=KEEP_BYTES))
    except InvalidJson as error:
        if "trailing characters" in error.detail:
            hint = "If it holds one request a line, add --lines."
        raise Stop(f"{name}: {error.detail} {hint}".rstrip()) from None
    if not isinstance(value, dict):
        raise Stop(f"{name}: A table or a request is one JSON object. For many requests, write one a line: --lines.")
    return value
