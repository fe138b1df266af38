"""The log: one JSON object a line on standard error, and never a prompt, a table or a key."""

import asyncio
import logging
import sys
import time
import traceback
from typing import Any

import orjson

_requests = logging.getLogger("beamgap.requests")
_lines: list[bytes] = []


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": round(record.created, 3), "level": record.levelname.lower(), "message": record.getMessage()}
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message may quote the prompt, so it is shown only when debugging.
            debugging = logging.getLogger("beamgap").isEnabledFor(logging.DEBUG)
            line["error"] = repr(error) if debugging else type(error).__name__
            line["traceback"] = traceback.format_tb(error.__traceback__)
        return orjson.dumps(line).decode()


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("beamgap").setLevel(level.upper())


def log_request(fields: dict[str, Any]) -> None:
    # Written directly: `logging` would take a twentieth of a small request's time.
    if _requests.isEnabledFor(logging.INFO):
        if not _lines:  # One write serves all requests that end in the same turn of the event loop.
            asyncio.get_running_loop().call_soon(_flush)
        line = {"time": round(time.time(), 3), "level": "info", "message": "request", **fields}
        _lines.append(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))


def _flush() -> None:
    sys.stderr.write(b"".join(_lines).decode())
    _lines.clear()
