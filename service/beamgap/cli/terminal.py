"""Writing to a terminal. Tokens, prompts and messages are other people's text, so none may act as a command."""

import json
import sys

import orjson
from rich.console import Console

from beamgap.cli.outcome import Json
from beamgap_schemas import Problem, report
from beamgap_schemas.formats import inert
from beamgap_schemas.replies import Reply


class Screen(Console):
    """Print only `Text` here: rich reads markup in a plain string."""

    def __init__(self, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, soft_wrap=True)

    def show_cursor(self, show: bool = True) -> bool:
        return False  # A progress bar would hide it, and Ctrl-C would leave it hidden.

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with the status of a failed request.


def complain(message: str) -> None:
    print(f"beamgap: {inert(message)}", file=sys.stderr)


def write_json(answer: Json) -> None:
    """One line. JSON may hold some control characters raw, so those are escaped too, which keeps its meaning."""
    sys.stdout.buffer.write(inert(orjson.dumps(answer).decode(), json.dumps).encode() + b"\n")
    sys.stdout.buffer.flush()


def show(answer: Reply | Problem, most_pruned: int | None) -> None:
    screen = Screen()
    with screen:  # One write.
        for line in report.lines(answer, screen.width if screen.is_terminal else sys.maxsize, most_pruned):
            screen.print(line)
