"""Requests run in this process, by the driver alone: no HTTP and no threads."""

import json
from math import inf

from beamgap.jobs.decode import Decode
from beamgap.jobs.parsing import parse
from beamgap.jobs.score import Score
from beamgap.jobs.sweep import Sweep
from beamgap.search.driver import Job, advance
from beamgap.settings import Settings
from beamgap_schemas import DecodeReply, DecodeRequest, ScoreReply, ScoreRequest, SweepReply, SweepRequest

LIMITS = Settings()
SCHEMAS = {Decode: (DecodeRequest, DecodeReply), Sweep: (SweepRequest, SweepReply), Score: (ScoreRequest, ScoreReply)}


def start(kind, model=None, /, **fields):
    task = kind(parse(json.dumps(fields).encode(), SCHEMAS[kind][0]), model, LIMITS)
    return task, Job(task.session, inf, task.run)


def finish(job):
    while not job.done:
        advance([job])
    if isinstance(job.outcome, Exception):
        raise job.outcome
    return job.outcome


def run(kind, model=None, /, **fields):
    reply = finish(start(kind, model, **fields)[1])
    # The round trip drops any field that the schema lacks.
    assert SCHEMAS[kind][1].model_validate(reply, strict=True).model_dump() == reply
    return reply


def decode(model=None, /, **fields):
    return run(Decode, model, **fields)


def sweep(model=None, /, **fields):
    return run(Sweep, model, **fields)


def score(model=None, /, **fields):
    return run(Score, model, **fields)
