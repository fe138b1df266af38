"""Reads JSON, and where that fails, names what its writer probably did."""

import codecs
import json
import re
from typing import Any

import jiter

from beamgap.errors import InvalidJson

_POSITION = re.compile(r"at line (\d+) column (\d+)$")
_NEAR = 40  # Bytes to look at on each side of the fault.

# In each pattern, NUL stands just before the byte at which the parser gave up.
_SLIPS = [
    (re.compile(pattern), advice)
    for pattern, advice in {
        r"\x00\s*(```|~~~)": "Remove the code fence around it.",
        r"\x00(//|/\*|#)": "JSON has no comments. Remove this one.",
        r"\x00[“”„‘’«»]": 'Use straight double quotes ("), not curly ones.',  # noqa: RUF001
        r"\x00'": 'Use double quotes ("), not single ones.',
        r"(?i)-\x00?inf|\x00-inf": "JSON has no -Infinity. For an impossible token, write null.",
        r"(?i)\x00\+?inf": "JSON has no Infinity. Write a finite number.",
        r"\x00NaN|\x00nan|n\x00an": "JSON has no NaN. Write a number, or leave the entry out.",
        r"\x00(True|False|None)": "JSON spells these true, false and null.",
        r"\d,\x00\d|\d,0\x00\d": "This looks like a decimal comma. Write 0.45, not 0,45.",
        r"\d\s*\x00/": 'Put a fraction in quotes, as in "4/5".',
        r"\d\s*\x00%": 'Put a percentage in quotes, as in "80%".',
        r"\x00\.\d": "A number needs a digit before its point. Write 0.8, not .8.",
        r"[{,]\s*\x00[A-Za-z_]\w*\s*:": "Put each key in double quotes.",
    }.items()
]


def read_json(data: bytes) -> Any:
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return jiter.from_json(data, allow_inf_nan=False, catch_duplicate_keys=True, cache_mode="keys")
    except ValueError as error:
        raise _explain(data, str(error)) from None


def _explain(data: bytes, cause: str) -> InvalidJson:
    if (encoding := json.detect_encoding(data)).startswith(("utf-16", "utf-32")):
        return InvalidJson(f"This looks like {encoding[:6].upper()}. Save it as UTF-8.")
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return InvalidJson(f"Line {line:,} holds a byte that is not UTF-8, so save it as UTF-8.")
    if not (position := _POSITION.search(cause)):
        return InvalidJson(f"This is not valid JSON: {cause[:200]}.")

    line, column = map(int, position.groups())
    at = max(column - 1, 0) + _start_of_line(data, line)
    near = (data[max(at - _NEAR, 0) : at] + b"\0" + data[at : at + _NEAR]).decode(errors="ignore")
    advice = next((f" {advice}" for pattern, advice in _SLIPS if pattern.search(near)), "")
    cause = cause[: position.start()].strip()[:160]
    if cause.startswith("EOF") and data.strip():
        advice = advice or " The text ends too soon. Close each quote, bracket and brace that it opens."
    syntax = {"line": line, "column": column, "detail": f"This is not valid JSON: {cause}.{advice}"}
    return InvalidJson(f"This is not valid JSON: {cause} at line {line} column {column}.{advice}", syntax=syntax)


def _start_of_line(data: bytes, line: int) -> int:
    return len(data) - len(data.replace(b"\n", b"\0", max(line - 2, 0)).partition(b"\n")[2]) if line > 1 else 0
