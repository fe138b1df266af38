"""Runs searches. Batching, fairness, deadlines and cancelling all live here, with no thread in sight."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from beamgap.errors import BeamgapError, HungUp, ModelFailure, Timeout
from beamgap.search.rows import Evaluator, Row, Search, Session, Share

log = logging.getLogger(__name__)

_LIGHT = 32  # A beam that needs at most this many tokens a step is served whole, before any heavy work.
_SPARE = 12  # What heavy work gets in a pass that light requests wait for.
_SLICE = 0.002  # Seconds that a search may run on without needing a row, before others get their turn.


class Job:
    """One request's search on its way through the driver."""

    def __init__(self, session: Session, deadline: float, start: Callable[["Job"], Search[Any]]) -> None:
        self.session = session
        self.deadline = deadline
        self.cancelled = False
        self.background = False  # Set by a search whose caller has an answer already.
        self.hurried = False  # Background work is to stop at once.
        self.done = False
        self.outcome: Any = None  # The search's result, or the exception that ended it.
        self.rows: list[Row] = []
        self.step_cost = 0  # What these rows cost when they were first asked for.
        self._search = start(self)

    def resume(self) -> None:
        """Go on until the search needs rows that are not there. A timeout is the search's to handle."""
        now, self.rows = time.monotonic(), _short(self.rows)
        try:
            if self.cancelled:
                raise HungUp("The caller hung up.")
            if now > self.deadline or (self.hurried and self.background):
                self.deadline = float("inf")
                late = Timeout("The time ran out. Ask for fewer tokens or a narrower beam, or raise `timeout`.")
                self.rows = _short(self._search.throw(late))
            while not self.rows:
                self.rows, self.step_cost = _short(next(self._search)), 0
                if time.monotonic() > now + _SLICE:
                    break
        except StopIteration as stop:
            self.end(stop.value)
        except Exception as error:
            self.end(error)

    def end(self, outcome: Any) -> None:
        if isinstance(outcome, BeamgapError):
            outcome.__traceback__ = None  # Its frames hold this job, and a cycle would keep the whole tree.
        self.outcome, self.done, self.rows = outcome, True, []
        self._search.close()
        self.session.close()


class Driver:
    """Gives each evaluator an equal share of the time, and merges its jobs' needs into one pass."""

    def __init__(self) -> None:
        self.jobs: dict[Evaluator, list[Job]] = {}
        self._spent: dict[Evaluator, float] = {}

    def add(self, job: Job) -> None:
        evaluator = job.session.evaluator
        self._spent.setdefault(evaluator, min(self._spent.values(), default=0.0))
        self.jobs.setdefault(evaluator, []).append(job)

    def turn(self) -> tuple[Evaluator, int, list[Job]]:
        """Run one pass. Returns who ran it, how many tokens it held, and the jobs that it ended."""
        evaluator = min(self._spent, key=self._spent.__getitem__)
        jobs = self.jobs[evaluator]
        began = time.perf_counter()
        size = advance(jobs)
        self._spent[evaluator] += time.perf_counter() - began
        # Rotated, so that what does not fit in one pass comes earlier in the next.
        self.jobs[evaluator] = [job for job in jobs[1:] + jobs[:1] if not job.done]
        if not self.jobs[evaluator]:
            del self.jobs[evaluator], self._spent[evaluator]
        return evaluator, size, [job for job in jobs if job.done]


def advance(jobs: Sequence[Job]) -> int:
    """Resume jobs that share an evaluator, then run one pass for them. Returns the pass's size."""
    for job in jobs:
        job.resume()
    quotas = _share_out([job for job in jobs if job.rows])
    if quotas:
        _evaluate(quotas)
    return sum(quotas.values())


def _short(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.short]


def _share_out(jobs: list[Job]) -> dict[Job, int]:
    """How many tokens each job gets in the next pass."""
    if not jobs:
        return {}
    room = jobs[0].session.evaluator.batch_size
    costs = {job: job.session.cost(job.rows) for job in jobs}
    for job, cost in costs.items():
        job.step_cost = job.step_cost or cost
    if len(jobs) == 1:
        return {jobs[0]: min(room, costs[jobs[0]])}
    quotas: dict[Job, int] = {}
    heavy = []
    for job, cost in costs.items():
        if job.background or job.step_cost > _LIGHT:
            heavy.append(job)
        elif cost <= room:
            quotas[job] = cost
            room -= cost
    if quotas:
        room = _SPARE
    # Beams take two parts to an optimum's one. Small needs go first, and leave their surplus to the rest.
    heavy = sorted(heavy[:room], key=costs.__getitem__)
    parts = sum(2 - job.background for job in heavy)
    for job in heavy:
        quotas[job] = min(costs[job], max(1, room * (2 - job.background) // parts))
        room -= quotas[job]
        parts -= 2 - job.background
    return quotas


def _evaluate(quotas: dict[Job, int]) -> None:
    first = next(iter(quotas))
    try:
        shares = [Share(job.session, job.rows, quota) for job, quota in quotas.items()]
        first.session.evaluator.evaluate(shares)
    except Exception as error:
        if len(quotas) > 1:  # Find whose fault it was, so that only that request fails.
            for job, quota in quotas.items():
                _evaluate({job: quota})
        elif isinstance(error, BeamgapError):
            first.end(error)
        else:
            log.error("a model raised", exc_info=error)
            first.end(ModelFailure(f"The model raised {type(error).__name__}. The server's log says where."))
