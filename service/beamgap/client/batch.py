"""Many requests at once, with their answers in order."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Generator, Iterable
from contextlib import closing
from operator import length_hint
from typing import Any

lazy from tqdm import tqdm  # Its plain bar works in a terminal and in a notebook alike.

from beamgap.client.errors import ProblemError

CONCURRENCY = 32
"""As many as a server runs at once by default, so that a model's passes are full."""
_AHEAD = 4  # Requests held for each that runs: enough that one slow request does not idle the rest.


class Paced[R, T]:
    """Sends so many requests at a time. If the service has no room for one, it sends that again, and one fewer."""

    def __init__(self, send: Callable[[R], Awaitable[T]], concurrency: int) -> None:
        if concurrency < 1:
            raise ValueError("`concurrency` must be at least 1.")
        self._send = send
        self._concurrency = concurrency
        self._turns = asyncio.Semaphore(concurrency)

    async def __call__(self, request: R) -> T | ProblemError:
        while True:
            await self._turns.acquire()
            was_alone, gives_turn_back = self._concurrency == 1, True
            try:
                return await self._send(request)
            except ProblemError as error:
                if was_alone or error.problem.code != "overloaded":
                    return error.with_traceback(None)
                if self._concurrency > 1:
                    self._concurrency, gives_turn_back = self._concurrency - 1, False
            finally:
                if gives_turn_back:
                    self._turns.release()


def in_order(futures: Iterable[Any], concurrency: int) -> Generator[Any]:
    """Takes futures as far ahead as keeps the service busy, and cancels those that are left when it is closed.

    A None among them starts nothing. It lets a source that is waiting for input have finished ones handed on.
    """
    pending: deque[Any] = deque()
    try:
        for future in futures:
            pending.extend(filter(None, [future]))
            while pending and (pending[0].done() or len(pending) >= _AHEAD * concurrency):
                yield pending[0]
                pending.popleft()
        while pending:
            yield pending[0]
            pending.popleft()
    finally:
        for future in pending:
            if not future.cancel() and not future.cancelled():
                future.exception()  # Or asyncio logs that it was never read.


def with_bar[T](futures: Generator[T], requests: Iterable[object]) -> Generator[T]:
    with closing(futures):
        yield from tqdm(futures, total=length_hint(requests) or None, unit=" requests")
