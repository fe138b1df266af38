"""A client for a beamgap server. It needs only httpx and the schemas.

with Client("http://127.0.0.1:8000") as client:
    print(client.decode(model="greedy-trap", beam_width=2).best.text)
"""

import math
import random
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx
from pydantic import ValidationError
from pydantic_core import from_json, to_json

from beamgap_schemas import (
    BeamEvent,
    DecodeReply,
    DecodeRequest,
    FrontierEvent,
    ModelInfo,
    ModelList,
    OptimumEvent,
    Problem,
    ResultEvent,
    ScoreReply,
    ScoreRequest,
    SweepReply,
    SweepRequest,
)

__all__ = ["Client", "ClientError", "NoAnswer", "ProblemError", "StreamEvent"]

P = ParamSpec("P")
R = TypeVar("R")

StreamEvent = FrontierEvent | BeamEvent | OptimumEvent | ResultEvent

_EVENTS: dict[str, type[StreamEvent]] = {
    "frontier": FrontierEvent,
    "beam": BeamEvent,
    "optimum": OptimumEvent,
    "result": ResultEvent,
}
_CONNECT_SECONDS = 10
_LONGEST_PAUSE = 60  # A caller would rather hear of a longer `Retry-After` than sit through it.


class ClientError(Exception):
    """A call failed."""


class ProblemError(ClientError):
    """The server said why. `problem.code` is for programs, and `problem.errors` names the wrong places."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.problem.code}: {self.problem.detail}"


class NoAnswer(ClientError):
    """The server could not be reached, the reply was late or cut short, or it was not beamgap's."""


def _takes(request: Callable[P, object]) -> Callable[[Callable[..., R]], Callable[Concatenate["Client", P], R]]:
    """Tells a type checker that a method's keywords are the request's fields. The server checks their values."""
    return lambda method: method


class Client:
    """Holds open connections, so make one and share it. Threads may call it at the same time."""

    def __init__(
        self, url: str = "http://127.0.0.1:8000", *, api_key: str | None = None, timeout: float = 600, retries: int = 3
    ) -> None:
        """`timeout` is the longest silence in seconds. The default covers a model's download and a whole search.

        `retries` is how often a request is sent again when the server asks for that with `Retry-After`.
        """
        headers = {"Content-Type": "application/json"}
        if api_key:
            headers["Authorization"] = f"Bearer {api_key.strip()}"
        timeouts = httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS))
        self._url = url.rstrip("/")  # Joined by hand: httpx's `base_url` would parse it twice more for each request.
        self._server = httpx.URL(url).copy_with(userinfo=b"")  # For messages.
        self._http = httpx.Client(headers=headers, timeout=timeouts)
        self._retries = retries

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    @_takes(DecodeRequest)
    def decode(self, **fields: Any) -> DecodeReply:
        """The winning sequence, every step's frontier, and the optimum."""
        with self._open("POST", "/v1/decode", _encode(fields)) as response:
            return DecodeReply.model_validate_json(response.read())

    @_takes(DecodeRequest)
    def stream(self, **fields: Any) -> Generator[StreamEvent, None, None]:
        """The same as it is computed, with a `ResultEvent` last. Closing the generator cancels the search."""
        with self._open("POST", "/v1/decode/stream", _encode(fields)) as response:
            for name, data in _read_events(response.iter_lines()):
                if name == "error":
                    raise ProblemError(Problem.model_validate_json(data))
                if name in _EVENTS:  # A newer server may send others.
                    yield _EVENTS[name].model_validate_json(f'{{"event": "{name}", "data": {data}}}')
                if name == "result":
                    return
        raise NoAnswer("The stream ended before its result.")

    @_takes(SweepRequest)
    def sweep(self, **fields: Any) -> SweepReply:
        """One input at several beam widths, against one optimum."""
        with self._open("POST", "/v1/sweep", _encode(fields)) as response:
            return SweepReply.model_validate_json(response.read())

    @_takes(ScoreRequest)
    def score(self, **fields: Any) -> ScoreReply:
        """The probability of sequences that you supply."""
        with self._open("POST", "/v1/score", _encode(fields)) as response:
            return ScoreReply.model_validate_json(response.read())

    def models(self) -> list[ModelInfo]:
        """Every table and model that is served."""
        with self._open("GET", "/v1/models") as response:
            return ModelList.model_validate_json(response.read()).data

    def post(self, path: str, body: bytes) -> bytes:
        """Send JSON as it stands and return the reply's, with the same retries and exceptions."""
        with self._open("POST", path, body) as response:
            return response.read()

    @contextmanager
    def _open(self, method: str, path: str, body: bytes | None = None) -> Iterator[httpx.Response]:
        """A successful reply, still to be read. A failure while reading it is a `NoAnswer` too."""
        request = self._http.build_request(method, self._url + path, content=body)
        try:
            with closing(self._send(request)) as response:
                kind = response.headers.get("Content-Type", "").partition(";")[0]
                if kind == "application/problem+json":
                    raise ProblemError(Problem.model_validate_json(response.read()))
                if not response.is_success or kind not in ("application/json", "text/event-stream"):
                    raise NoAnswer(f"{self._server} answered {response.status_code}, but not as a beamgap server does.")
                yield response
        except httpx.RequestError as error:
            raise NoAnswer(f"No answer from {self._server}: {error}") from error
        except ValidationError as error:
            raise NoAnswer(f"{self._server} answered, but not as a beamgap server does.") from error

    def _send(self, request: httpx.Request) -> httpx.Response:
        for _ in range(self._retries):
            response = self._http.send(request, stream=True)
            pause = _retry_after(response)
            if pause is None or pause > _LONGEST_PAUSE:
                return response
            response.read()  # Frees the connection for the next try.
            time.sleep(pause * random.uniform(1, 1.25))  # Callers refused together should not return together.
        return self._http.send(request, stream=True)


def _encode(fields: dict[str, Any]) -> bytes:
    body = to_json(fields, fallback=_as_list)
    if b"-Infinity" in body:  # As `np.log(0)` gives. JSON has no such number, and a table of logs takes null for it.
        request = from_json(body)
        if isinstance(table := request.get("table"), dict) and table.get("values") == "logprobs":
            return to_json(request | {"table": _without_infinity(table)})
    return body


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


def _retry_after(response: httpx.Response) -> float | None:
    """The seconds to wait, if the reply asks for another try. A proxy may give a date instead."""
    value = response.headers.get("Retry-After", "") if response.status_code in (429, 503) else ""
    if value.isdecimal():
        return int(value)
    date = parsedate_tz(value)
    return max(0, mktime_tz(date) - time.time()) if date else None


def _read_events(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The name and data of each server-sent event. beamgap writes an event's data on one line."""
    fields: dict[str, str] = {}
    for line in lines:
        if line:
            name, _, value = line.partition(":")
            fields[name] = value.removeprefix(" ")
        else:
            if "data" in fields:
                yield fields.get("event", ""), fields["data"]
            fields = {}
