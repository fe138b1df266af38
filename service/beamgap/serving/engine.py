"""The thread that turns a driver."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue

from beamgap.search.driver import Driver, Job
from beamgap.search.rows import Evaluator


class Engine:
    """Tables and models share one thread, and take turns.

    A pass uses every core anyway. Beside a second busy thread, each of its hundreds of torch calls would
    wait to get the interpreter lock back.
    """

    def __init__(self, on_pass: Callable[[Evaluator, int], None]) -> None:
        self._on_pass = on_pass
        self._inbox: SimpleQueue[tuple[Job, Future[None]] | None] = SimpleQueue()
        self._driver = Driver()
        self._futures: dict[Job, Future[None]] = {}
        threading.Thread(target=self._run, name="engine", daemon=True).start()

    def submit(self, job: Job) -> Future[None]:
        """The future is done when the job is. To stop a job, set its `cancelled`."""
        future: Future[None] = Future()
        future.set_running_or_notify_cancel()
        self._inbox.put((job, future))
        return future

    def close(self) -> None:
        self._inbox.put(None)

    def _run(self) -> None:
        while self._admit():
            self._turn()

    def _admit(self) -> bool:
        while not self._futures or not self._inbox.empty():
            if (item := self._inbox.get()) is None:
                return False
            self._futures[item[0]] = item[1]
            self._driver.add(item[0])
        return True

    def _turn(self) -> None:
        evaluator, size, ended = self._driver.turn()
        self._on_pass(evaluator, size)
        for job in ended:
            self._futures.pop(job).set_result(None)
