"""The log: one JSON object a line on standard error, and never a prompt, a table or a key."""

import logging
import sys
import time
import traceback
from typing import Any

import orjson

_requests = logging.getLogger("beamgap.requests")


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
        line = {"time": round(time.time(), 3), "level": "info", "message": "request", **fields}
        sys.stderr.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE).decode())
