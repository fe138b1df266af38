"""Decides whose turn it is. Each model gets an equal share of the time, and so do all tables together."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from beamgap.backends.base import Batched, Evaluator
from beamgap.runtime import threads
from beamgap.runtime.job import Job
from beamgap.runtime.passes import Answer, Pass

_STUCK_SECONDS = 3


@dataclass
class _Lane:
    """The jobs of one model, or of all tables."""

    evaluator: Evaluator | None
    jobs: list[Job] = field(default_factory=list)
    seconds: float = 0
    """The time that it has had."""
    worker: threads.Worker | None = None
    away: tuple[Pass, Future[list[Answer]]] | None = None
    """A pass that is running on the worker."""

    @property
    def has_work(self) -> bool:
        can_pass = self.away is None or self.away[1].done()
        return (can_pass and self.away is not None) or any(
            job.can_go_on or (job.needs_pass and can_pass) or (job.aside and not job.aside_done) for job in self.jobs
        )


class Scheduler:
    def __init__(self, wake: Callable[[], None], on_pass: Callable[[int], None]) -> None:
        """`wake` is called from another thread when there is work again."""
        self._wake, self._on_pass = wake, on_pass
        self._lanes: dict[Evaluator | None, _Lane] = {}

    @property
    def jobs(self) -> list[Job]:
        return [job for lane in self._lanes.values() for job in lane.jobs]

    @property
    def has_model_jobs(self) -> bool:
        """Any thread may ask."""
        return any(lane.evaluator and lane.jobs for lane in list(self._lanes.values()))

    def add(self, job: Job) -> None:
        evaluator = job.task.rows.evaluator if isinstance(job.task.rows, Batched) else None
        if evaluator not in self._lanes:
            self._lanes[evaluator] = _Lane(
                evaluator, worker=threads.Worker() if evaluator and evaluator.may_hang else None
            )
        lane = self._lanes[evaluator]
        if not lane.jobs:  # Time spent idle earns no credit.
            lane.seconds = min((other.seconds for other in self._lanes.values() if other.jobs), default=0)
        lane.jobs.append(job)

    def turn(self) -> list[Job] | None:
        """Give one lane a turn. Returns the jobs that have ended, or None if all are waiting for another thread."""
        now, lanes = time.monotonic(), self._lanes.values()
        stopping = [job for job in self.jobs if job.is_due_to_stop(now)]
        for job in stopping:
            job.resume()
        ready = [lane for lane in lanes if lane.has_work]
        if ready:
            lane = min(ready, key=lambda lane: lane.seconds)
            self._run(lane)
            lane.seconds += time.monotonic() - now
        ended = [job for job in self.jobs if job.is_done]
        for lane in lanes if ended else ():
            lane.jobs = [job for job in lane.jobs if not job.is_done]
        return ended if ready or stopping else None

    def is_stuck(self, evaluator: object) -> bool:
        """Whether a model's pass has outlasted a request's whole time. Any thread may ask."""
        away = next((lane.away for lane in list(self._lanes.values()) if lane.evaluator is evaluator), None)
        if away is None or away[1].done():
            return False
        return time.monotonic() > max(away[0].began + _STUCK_SECONDS, min(job.deadline for job in away[0].jobs))

    def close(self) -> None:
        for lane in self._lanes.values():
            if lane.worker:
                lane.worker.close()

    def _run(self, lane: _Lane) -> None:
        if lane.away and lane.away[1].done():
            lane.away[0].deliver(lane.away[1].result())
            lane.away = None
        # Rotated, so that whoever is last in this turn is not last in the next.
        lane.jobs = lane.jobs[1:] + lane.jobs[:1]
        for job in lane.jobs if lane.evaluator else [job for job in lane.jobs if job.can_go_on or job.aside][:1]:
            self._resume(job)
        if lane.evaluator and not lane.away and (waiting := [job for job in lane.jobs if job.needs_pass]):
            self._start_pass(lane, Pass(lane.evaluator, waiting))

    def _resume(self, job: Job) -> None:
        if job.can_go_on:
            job.resume()
        if job.aside and not job.aside_done:
            job.aside_done = threads.start(job.aside.work)
            job.aside_done.add_done_callback(lambda _: self._wake())

    def _start_pass(self, lane: _Lane, new: Pass) -> None:
        self._on_pass(new.size)
        if lane.worker and new.jobs:
            lane.away = new, lane.worker.start(new.evaluate)
            lane.away[1].add_done_callback(lambda _: self._wake())
        else:
            new.deliver(new.evaluate())
