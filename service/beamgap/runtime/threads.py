"""Threads for work that cannot pause. They are daemons, so one that hangs never keeps the process from ending."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

from beamgap.errors import ModelFailure


def start[T](work: Callable[[], T]) -> Future[T]:
    """In a thread of its own, so that it never waits behind another request's work."""
    future: Future[T] = running_future()
    threading.Thread(target=_fulfil, args=(future, work), daemon=True).start()
    return future


class Worker:
    """One thread that does its work in turn, for a backend whose calls must not overlap."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        threading.Thread(target=self._run, name="backend", daemon=True).start()

    def start[T](self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = running_future()
        self._queue.put((future, work))
        return future

    def close(self) -> None:
        self._queue.put(None)

    def _run(self) -> None:
        while item := self._queue.get():
            _fulfil(*item)
            del item


def running_future() -> Future[Any]:
    """One that cannot be cancelled, so it is done only when its work really is."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future


def _fulfil[T](future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)
    except BaseException as error:  # `sys.exit` in a user's code, or a panic in a native library.
        future.set_exception(ModelFailure(f"The backend raised {type(error).__name__}."))
    del future  # An exception holds this frame, which must not hold the exception.
