"""What every client does, whether it is async or blocks, and whether the search runs on a server or right here."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Mapping
from contextlib import aclosing, closing
from typing import Any, Concatenate, Protocol, Self

from pydantic import BaseModel, ValidationError

from beamgap.client.batch import CONCURRENCY, Paced, in_order, with_bar
from beamgap.client.encoding import encode
from beamgap.client.errors import NoAnswer, ProblemError
from beamgap_schemas import (
    BeamEvent,
    DecodeReply,
    DecodeRequest,
    FrontierEvent,
    GreedyEvent,
    ModelInfo,
    ModelList,
    OptimumEvent,
    Problem,
    ProgressEvent,
    ResultEvent,
    ScoreReply,
    ScoreRequest,
    SweepReply,
    SweepRequest,
)

StreamEvent = FrontierEvent | BeamEvent | GreedyEvent | OptimumEvent | ProgressEvent | ResultEvent

_EVENTS: dict[str, type[StreamEvent]] = {
    "frontier": FrontierEvent,
    "beam": BeamEvent,
    "greedy": GreedyEvent,
    "optimum": OptimumEvent,
    "progress": ProgressEvent,
    "result": ResultEvent,
}


class Transport(Protocol):
    """Carries JSON to a service and back. It raises `ProblemError` or `NoAnswer`, and cancelling stops the search."""

    name: str
    """For messages."""

    async def request(self, path: str, body: bytes | None) -> bytes: ...

    def stream(self, body: bytes) -> AsyncGenerator[tuple[str, str]]:
        """Each event's name and JSON."""

    async def close(self) -> None: ...


def takes[**P, R](request: Callable[P, object]) -> Callable[[Callable[..., R]], Callable[Concatenate[Any, P], R]]:
    """Tells a type checker that a method's keywords are the request's fields. The service checks their values."""
    return lambda method: method


class Api:
    def __init__(self, transport: Transport, model: str | None = None) -> None:
        """`model` answers the requests that name neither a model nor a table."""
        self._transport = transport
        self.model = model

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._transport.close()

    @takes(DecodeRequest)
    async def decode(self, **fields: Any) -> DecodeReply:
        """The winning sequence, every step's frontier, and the optimum."""
        return await self._decode(self._encode(fields))

    @takes(DecodeRequest)
    async def stream(self, **fields: Any) -> AsyncGenerator[StreamEvent]:
        """The same as it is computed, with a `ResultEvent` last. Closing the generator cancels the search."""
        async with aclosing(self.post_stream(self._encode(fields))) as events:
            async for name, data in events:
                if name in _EVENTS:  # A newer server may send others.
                    yield self._read(_EVENTS[name], f'{{"event": "{name}", "data": {data}}}')

    @takes(SweepRequest)
    async def sweep(self, **fields: Any) -> SweepReply:
        """One input at several beam widths, against one optimum."""
        return self._read(SweepReply, await self.post("/v1/sweep", self._encode(fields)))

    @takes(ScoreRequest)
    async def score(self, **fields: Any) -> ScoreReply:
        """The probability of sequences that you supply."""
        return self._read(ScoreReply, await self.post("/v1/score", self._encode(fields)))

    async def models(self) -> list[ModelInfo]:
        """Every table and model that is served."""
        return self._read(ModelList, await self._transport.request("/v1/models", None)).data

    async def post(self, path: str, body: bytes) -> bytes:
        """Send JSON as it stands and return the reply's, with the same retries and exceptions."""
        return await self._transport.request(path, body)

    async def post_stream(self, body: bytes) -> AsyncGenerator[tuple[str, str]]:
        """Likewise for the stream: each event's name and JSON, with `result` last."""
        async with aclosing(self._transport.stream(body)) as events:
            async for name, data in events:
                if name == "error":
                    raise ProblemError(self._read(Problem, data))
                yield name, data
                if name == "result":
                    return
        raise NoAnswer("The stream ended before its result.")

    async def decode_many(
        self, requests: Iterable[Mapping[str, Any]], *, concurrency: int = CONCURRENCY, progress: bool = False
    ) -> AsyncGenerator[DecodeReply | ProblemError]:
        """Each request's reply or its problem, in order. `requests` is read only a little ahead."""
        with closing(self.start_many(requests, asyncio.ensure_future, concurrency, progress)) as replies:
            for reply in replies:
                yield await reply

    def start_many(
        self,
        requests: Iterable[Mapping[str, Any]],
        start: Callable[[Coroutine[Any, Any, Any]], Any],
        concurrency: int,
        progress: bool,
    ) -> Any:
        """`decode_many` as a generator of futures, which `start` makes, for the caller to wait on in its own way."""
        decode = Paced(self._decode, concurrency)

        def call(request: Mapping[str, Any]) -> Coroutine[Any, Any, DecodeReply | ProblemError]:
            try:
                return decode(self._encode(request))
            except ProblemError as error:  # Such as a file that is missing, which must cost only its own request.
                return asyncio.sleep(0, error)

        futures = in_order((start(call(request)) for request in requests), concurrency)
        return with_bar(futures, requests) if progress else futures

    async def _decode(self, body: bytes) -> DecodeReply:
        return self._read(DecodeReply, await self.post("/v1/decode", body))

    def _encode(self, fields: Mapping[str, Any]) -> bytes:
        names_none = fields.get("model") is None and fields.get("table") is None
        return encode({**fields, "model": self.model} if self.model and names_none else fields)

    def _read[M: BaseModel](self, schema: type[M], data: bytes | str) -> M:
        try:
            return schema.model_validate_json(data)
        except ValidationError as error:
            raise NoAnswer(f"{self._transport.name} answered, but not as a beamgap server does.") from error
