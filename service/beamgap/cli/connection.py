"""What answers the command's requests: a server, or a `Decoder` in this process."""

import argparse
import logging
from collections.abc import Awaitable

from pydantic import ValidationError
lazy import httpx2

from beamgap import heap
from beamgap.cli.outcome import Exit, Json, Stop, allow_abrupt_exit
from beamgap.cli.terminal import complain
from beamgap.client.blocking import BlockingApi, start
from beamgap.client.errors import NoAnswer, ProblemError
lazy from beamgap.cli.serve import describe_faults
lazy from beamgap.client.http import Client
lazy from beamgap.decoder import Decoder

_SAME_FOR_ALL = {  # Problems that every later request would get too.
    "unauthorized": "The server wants its API key. Give it as --api-key, or in BEAMGAP_API_KEY.",
    "not_found": "The server has no beamgap API under this --url. Give its address alone, without /v1.",
}


def connect(arguments: argparse.Namespace) -> tuple[BlockingApi, str | None]:
    """And its id for the first `--model`. Only the one that is used is imported, to start quickly."""
    return _remote(arguments) if arguments.url else _local(arguments)


async def answer(call: Awaitable[Json | ProblemError]) -> Json:
    """A call's reply or its problem document."""
    try:
        outcome = await call
    except NoAnswer as error:
        raise Stop(str(error), Exit.UNAVAILABLE) from None
    if not isinstance(outcome, ProblemError):
        return outcome
    if outcome.problem.code in _SAME_FOR_ALL:
        raise Stop(_SAME_FOR_ALL[outcome.problem.code], Exit.UNAVAILABLE)
    return outcome.problem.model_dump(exclude_unset=True)


def _remote(arguments: argparse.Namespace) -> tuple[BlockingApi, str | None]:
    if not arguments.url.lower().startswith(("http://", "https://")):
        raise Stop("--url starts with http:// or https://.")
    try:
        return Client(arguments.url, api_key=arguments.api_key), next(iter(arguments.model), None)
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise Stop(f"--url or --api-key cannot be sent: {error}") from None


def _local(arguments: argparse.Namespace) -> tuple[BlockingApi, str | None]:
    heap.keep_large_blocks()
    allow_abrupt_exit()
    logging.getLogger("beamgap").addHandler(_Log())
    logging.getLogger("beamgap").setLevel(logging.INFO)
    names = ("device", "threads", "timeout")  # With no server to protect, a --timeout is its own limit.
    settings = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    try:
        decoder = Decoder(*arguments.model, **settings)
    except ValidationError as error:
        raise Stop(describe_faults(error)) from None
    except ValueError as error:
        raise Stop(f"--model {error}") from None
    except ProblemError as error:
        raise Stop(error.problem.detail, Exit.UNAVAILABLE) from None
    start(heap.keep_tidy(lambda: False))
    return decoder, decoder.model


class _Log(logging.Handler):
    """The service's log, in plain words: a load, and the cause of a failure."""

    def emit(self, record: logging.LogRecord) -> None:
        cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
        complain(" ".join(record.getMessage().split()) + cause)
