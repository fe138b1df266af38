"""Writing to a terminal. Tokens, prompts and messages are other people's text, so none may act as a command."""

import json
import re
import sys
from collections.abc import Callable

import orjson
from rich.console import Console

from beamgap.cli.outcome import Json

_BEYOND_ASCII = re.compile(r"[^ -~]")


class Screen(Console):
    """Print only `Text` here: rich reads markup in a plain string."""

    def __init__(self, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, soft_wrap=True)

    def show_cursor(self, show: bool = True) -> bool:
        return False  # A progress bar would hide it, and Ctrl-C would leave it hidden.

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with the status of a failed request.


def inert(text: str) -> str:
    """`text` with control characters, direction overrides and whatever else is invisible spelled as in Python."""
    return _escape(text, repr)


def complain(message: str) -> None:
    print(f"beamgap: {inert(message)}", file=sys.stderr)


def write_json(answer: Json) -> None:
    """One line. JSON may hold some control characters raw, so those are escaped too, which keeps its meaning."""
    sys.stdout.buffer.write(_escape(orjson.dumps(answer).decode(), json.dumps).encode() + b"\n")
    sys.stdout.buffer.flush()


def _escape(text: str, quote: Callable[[str], str]) -> str:
    if text.isprintable():
        return text
    return _BEYOND_ASCII.sub(lambda found: found[0] if found[0].isprintable() else quote(found[0])[1:-1], text)
