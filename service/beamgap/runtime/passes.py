"""One pass of a model, for many jobs at once."""

import logging
import time
from collections.abc import Sequence

from beamgap.backends.base import Batched, Evaluator, Share
from beamgap.errors import BeamgapError, ModelFailure
from beamgap.runtime.job import Job
from beamgap.runtime.sharing import Demand, share_out
from beamgap.search.rows import Page, Row
from beamgap.search.yields import Phase

log = logging.getLogger(__name__)

_MASK_SECONDS = 0.05  # Masks that are not worked out by then wait for the next pass.

Answer = list[Page] | BeamgapError


class Pass:
    def __init__(self, evaluator: Evaluator, jobs: Sequence[Job]) -> None:
        """Share out the room, and turn the rows that fit into queries. That is where the rules run."""
        self.evaluator = evaluator
        self.began = time.monotonic()
        self.jobs: list[Job] = []
        self._rows: list[list[Row]] = []
        self._shares: list[Share] = []
        for job, tokens in share_out({job: _demand(job) for job in jobs}, evaluator.batch_size).items():
            try:
                self._add(job, tokens)
            except Exception as error:
                job.end(error)

    @property
    def size(self) -> int:
        return sum(share.prefill + len(share.queries) for share in self._shares)

    def evaluate(self) -> list[Answer]:
        """This touches no search, so it may run on any thread."""
        return _evaluate(self.evaluator, self._shares) if self._shares else []

    def deliver(self, answers: list[Answer]) -> None:
        for job, rows, answer in zip(self.jobs, self._rows, answers, strict=True):
            if job.is_done:
                continue
            if isinstance(answer, BeamgapError):
                job.end(answer)
                continue
            for row, page in zip(rows, answer, strict=False):
                row.extend(page)
            job.rows = [row for row in job.rows if row.is_waiting]

    def _add(self, job: Job, tokens: int) -> None:
        prefill, rows, queries = min(tokens, _source(job).unread), [], []
        for row in job.rows[: tokens - prefill]:
            rows.append(row)
            queries.append(row.query())
            if time.monotonic() > self.began + _MASK_SECONDS:
                break
        self.jobs.append(job)
        self._rows.append(rows)
        self._shares.append(Share(job.task.rows, prefill, queries))


def _source(job: Job) -> Batched:
    assert isinstance(job.task.rows, Batched)
    return job.task.rows


def _demand(job: Job) -> Demand:
    unread = _source(job).unread
    return Demand(unread + len(job.rows), unread + job.asked, job.phase is not Phase.BEAM)


def _evaluate(evaluator: Evaluator, shares: list[Share]) -> list[Answer]:
    try:
        return list(evaluator.evaluate(shares))
    except BaseException as error:  # A user's backend may even call `sys.exit`.
        if len(shares) > 1:  # Find whose fault it was, so that only that request fails.
            return [answer for share in shares for answer in _evaluate(evaluator, [share])]
        if isinstance(error, BeamgapError):
            return [error]
        log.error("a model raised", exc_info=error)
        return [ModelFailure(f"The model raised {type(error).__name__}. The server's log says where.")]
