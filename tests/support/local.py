"""Requests run in this process by a scheduler of the test's own: no HTTP, no event loop and no engine."""

import json
import threading
from math import inf

import orjson

from beamgap.backends.tables.compile import compile_table
from beamgap.errors import NoSequence
from beamgap.limits import Limits
from beamgap.runtime.job import Job
from beamgap.runtime.scheduler import Scheduler
from beamgap.wire.operations import DECODE, SCORE, SWEEP
from beamgap.wire.parsing import parse
from beamgap_schemas import DecodeReply, ScoreReply, SweepReply

LIMITS = Limits()
REPLIES = {DECODE: DecodeReply, SWEEP: SweepReply, SCORE: ScoreReply}


class Runner:
    def __init__(self, *jobs):
        self._woken = threading.Event()
        self.scheduler = Scheduler(self._woken.set, lambda size: None)
        for job in jobs:
            self.scheduler.add(job)

    def turn(self):
        self._woken.clear()
        if self.scheduler.turn() is None:
            self._woken.wait(1)

    def finish(self):
        while self.scheduler.jobs:
            self.turn()
        self.scheduler.close()


def start(operation, model=None, /, **fields):
    request = parse(json.dumps(fields).encode(), operation.schema, LIMITS)
    task = operation.prepare(request, model or compile_table(request.table, LIMITS), LIMITS, None)
    return Job(task, inf, lambda size, is_optional: True)


def outcome(job):
    """A job's reply. Its problem is raised, with plain JSON in its members."""
    if isinstance(job.outcome, NoSequence):
        job.outcome.members = json.loads(orjson.dumps(job.outcome.members))
    if isinstance(job.outcome, Exception):
        raise job.outcome
    return json.loads(job.outcome)


def run(operation, model=None, /, **fields):
    job = start(operation, model, **fields)
    Runner(job).finish()
    reply = outcome(job)
    # The round trip drops any field that the schema lacks.
    assert REPLIES[operation].model_validate(reply, strict=True).model_dump() == reply
    return reply


def decode(model=None, /, **fields):
    return run(DECODE, model, **fields)


def decode_or_problem(request, model=None):
    """Where the beam completes nothing, the parts of a reply that the problem holds."""
    try:
        return decode(model, **request)
    except NoSequence as problem:
        return {"sequences": [], **problem.members}


def sweep(model=None, /, **fields):
    return run(SWEEP, model, **fields)


def score(model=None, /, **fields):
    return run(SCORE, model, **fields)


def in_company(model, requests):
    """The replies of decodes that all run at once."""
    jobs = [start(DECODE, model, **fields) for fields in requests]
    Runner(*jobs).finish()
    return list(map(outcome, jobs))
