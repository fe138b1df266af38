"""Writing to a terminal. Tokens, prompts and messages are other people's text, so none may act as a command."""

import json
import sys
from collections.abc import Iterable

import orjson
from pydantic_core import to_json
from rich.console import Console
from rich.text import Text

from beamgap.cli.outcome import Json
from beamgap_schemas.formats import inert


class Screen(Console):
    """Print only `Text` here: rich reads markup in a plain string."""

    def __init__(self, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, soft_wrap=True)

    def show(self, lines: Iterable[Text]) -> None:
        with self:  # One write.
            for line in lines:
                self.print(line)

    def show_cursor(self, show: bool = True) -> bool:
        return False  # A progress bar would hide it, and Ctrl-C would leave it hidden.

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with the status of a failed request.


def complain(message: str) -> None:
    print(f"beamgap: {inert(message)}", file=sys.stderr)


def write_json(answer: Json, id: object) -> None:
    """One line. JSON may hold some control characters raw, so those are escaped too, which keeps its meaning."""
    if id is not None:
        answer = {"id": orjson.Fragment(to_json(id))} | answer  # orjson itself writes no integer beyond 64 bits.
    sys.stdout.buffer.write(inert(orjson.dumps(answer).decode(), json.dumps).encode() + b"\n")
    sys.stdout.buffer.flush()
