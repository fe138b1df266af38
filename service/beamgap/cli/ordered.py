"""Runs many requests at once, and hands back their answers in order."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import Queue

from beamgap.cli.outcome import Decoder, Json

_AHEAD = 4  # Lines held for each job: enough that one slow request does not idle the rest.


def in_order(decode: Decoder, lines: Iterable[tuple[int, bytes]], jobs: int) -> Iterator[tuple[int, Json]]:
    pool, paced = ThreadPoolExecutor(jobs), _Paced(decode, jobs)
    pending: Queue[tuple[int, Future[Json]] | None] = Queue(_AHEAD * jobs)

    def read() -> None:
        try:
            for number, body in lines:
                pending.put((number, pool.submit(paced, body)))
        finally:
            pending.put(None)

    # On a thread of its own, so that answers come out while a slow pipe is still to send its next line.
    reading = ThreadPoolExecutor(1).submit(read)
    for number, answer in iter(pending.get, None):
        yield number, answer.result()
    reading.result()


class _Paced:
    """Sends one request fewer at a time for each that the service has no room for, and sends that one again."""

    def __init__(self, decode: Decoder, jobs: int) -> None:
        self._decode = decode
        self._jobs = jobs
        self._turns = threading.Semaphore(jobs)
        self._lock = threading.Lock()

    def __call__(self, body: bytes) -> Json:
        while True:
            self._turns.acquire()
            alone, retired = self._jobs == 1, False
            try:
                answer = self._decode(body)
                if alone or answer.get("code") != "overloaded":
                    return answer
                with self._lock:
                    retired = self._jobs > 1
                    self._jobs -= retired
            finally:
                if not retired:
                    self._turns.release()
