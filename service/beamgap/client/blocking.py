"""The API for callers that block. It runs on an event loop in the background, so it works inside another one too."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine, Generator, Iterable, Mapping
from concurrent.futures import Future
from contextlib import closing
from functools import cache
from queue import SimpleQueue
from typing import Any, Self

from beamgap.client.api import Api, StreamEvent, takes
from beamgap.client.batch import CONCURRENCY
from beamgap.client.errors import ProblemError
from beamgap_schemas import DecodeReply, DecodeRequest, ModelInfo, ScoreReply, ScoreRequest, SweepReply, SweepRequest

_starting = threading.Lock()


def start[T](work: Coroutine[Any, Any, T]) -> Future[T]:
    with _starting:
        loop = _loop(os.getpid())
    return asyncio.run_coroutine_threadsafe(work, loop)


def wait[T](work: Coroutine[Any, Any, T]) -> T:
    future = start(work)
    try:
        return future.result()
    finally:
        future.cancel()  # After Ctrl-C, this stops the search.


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="beamgap", daemon=True).start()
    return loop


class BlockingApi:
    """Threads may call it at the same time, and their requests then share a model's passes."""

    def __init__(self, connect: Callable[[], Api]) -> None:
        self._connect = connect
        self._by_process = {os.getpid(): connect()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def api(self) -> Api:
        """The same calls as coroutines, for `start`. A forked process gets its own, as it has none of the threads."""
        if os.getpid() not in self._by_process:
            self._by_process[os.getpid()] = self._connect()
        return self._by_process[os.getpid()]

    def close(self) -> None:
        wait(self.api.aclose())

    @takes(DecodeRequest)
    def decode(self, **fields: Any) -> DecodeReply:
        """The winning sequence, every step's frontier, and the optimum."""
        return wait(self.api.decode(**fields))

    @takes(DecodeRequest)
    def stream(self, **fields: Any) -> Generator[StreamEvent]:
        """The same as it is computed, with a `ResultEvent` last. Closing the generator cancels the search."""
        api, events = self.api, SimpleQueue[StreamEvent | None]()

        async def pass_on() -> None:
            async for event in api.stream(**fields):
                events.put(event)

        passing = start(pass_on())
        passing.add_done_callback(lambda _: events.put(None))
        try:
            yield from iter(events.get, None)
            passing.result()
        finally:
            passing.cancel()

    @takes(SweepRequest)
    def sweep(self, **fields: Any) -> SweepReply:
        """One input at several beam widths, against one optimum."""
        return wait(self.api.sweep(**fields))

    @takes(ScoreRequest)
    def score(self, **fields: Any) -> ScoreReply:
        """The probability of sequences that you supply."""
        return wait(self.api.score(**fields))

    def models(self) -> list[ModelInfo]:
        """Every table and model that is served."""
        return wait(self.api.models())

    def post(self, path: str, body: bytes) -> bytes:
        """Send JSON as it stands and return the reply's, with the same retries and exceptions."""
        return wait(self.api.post(path, body))

    def decode_many(
        self, requests: Iterable[Mapping[str, Any]], *, concurrency: int = CONCURRENCY, progress: bool = False
    ) -> Generator[DecodeReply | ProblemError]:
        """Each request's reply or its problem, in order. `requests` is read only a little ahead."""
        with closing(self.api.start_many(requests, start, concurrency, progress)) as replies:
            for reply in replies:
                yield reply.result()
