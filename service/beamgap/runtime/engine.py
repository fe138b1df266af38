"""The thread on which searches run."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

from beamgap.runtime.job import Job
from beamgap.runtime.scheduler import Scheduler
from beamgap.runtime.threads import running_future

log = logging.getLogger(__name__)

_LONGEST_PASS = 5
_WATCH_SECONDS = 0.05  # How often deadlines are looked at while every job waits for another thread.


class Engine:
    """Tables and models share one thread, and take turns.

    A model's pass uses every core anyway. And beside a second busy thread, each of its hundreds of torch calls would
    have to wait to get the interpreter lock back.
    """

    def __init__(self, on_pass: Callable[[int], None]) -> None:
        self._inbox: SimpleQueue[tuple[Job, Future[None]] | None] = SimpleQueue()  # None only wakes the thread.
        self._futures: dict[Job, Future[None]] = {}
        self._is_closed = False
        self.scheduler = Scheduler(lambda: self._inbox.put(None), on_pass)
        self._thread = threading.Thread(target=self._run, name="engine", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> Future[None]:
        """The future is done when the job is. To stop a job, set its `is_cancelled`."""
        future: Future[None] = running_future()
        self._inbox.put((job, future))
        return future

    def close(self) -> None:
        self._is_closed = True
        self._inbox.put(None)

    def wait_for_pass(self) -> None:
        """Once it is closed. A process that exits while a thread is inside torch aborts."""
        if threading.current_thread() is not self._thread:
            self._thread.join(_LONGEST_PASS)

    def _run(self) -> None:
        is_busy = False
        while not self._is_closed:
            self._admit(0 if is_busy else _WATCH_SECONDS if self._futures else None)
            try:
                is_busy = self._turn()
            except Exception as error:  # A fault of our own. The jobs that it may have spoilt fail, and later ones run.
                log.error("the engine's turn failed", exc_info=error)
                for job in self._futures:
                    if not job.is_done:
                        job.end(error)
        self.scheduler.close()

    def _admit(self, patience: float | None) -> None:
        with suppress(Empty):
            while patience != 0 or not self._inbox.empty():
                if item := self._inbox.get(timeout=patience):
                    self._futures[item[0]] = item[1]
                    self.scheduler.add(item[0])
                patience = 0

    def _turn(self) -> bool:
        ended = self.scheduler.turn()
        for job in ended or ():
            self._futures.pop(job).set_result(None)
        return ended is not None
