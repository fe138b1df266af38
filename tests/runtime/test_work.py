"""Requests built to stall the others. The work and the memory that each takes are counted, never its seconds."""

import json
import sys
import tracemalloc
from math import inf

import pytest
from llguidance import LLMatcher

from beamgap.backends.custom import CustomModel
from beamgap.backends.tables.model import TableModel
from beamgap.errors import LimitExceeded
from beamgap.rules import trial
from beamgap.runtime.job import Job
from beamgap.search.yields import Aside
from beamgap.wire.operations import DECODE, SCORE
from beamgap.wire.parsing import parse
from tests.rules.letters import Letters
from tests.support import odd_requests as odd
from tests.support.local import LIMITS, Runner, decode, outcome, start

LINES_IN_A_SLICE = 500_000  # A line of Python takes about 40 ns, so these are well within 100 ms.


def prepare(path, body):
    operation = SCORE if path == odd.SCORE else DECODE
    request = parse(json.dumps(body).encode(), operation.schema, LIMITS)
    return operation.prepare(request, TableModel(request.table, LIMITS), LIMITS, None)


def count_lines(task, enough=inf):
    """The lines of Python that a search runs in all, and the most between two chances for another request to run."""
    total = mark = most = 0

    def trace(frame, event, argument):
        nonlocal total
        total += 1
        return trace

    def counted(work, *arguments):
        nonlocal mark, most
        sys.settrace(trace)
        try:
            return work(*arguments)
        finally:
            sys.settrace(None)
            mark, most = total, max(most, total - mark)

    while total < enough and (step := counted(next, task.search, None)) is not None:
        if isinstance(step, Aside):
            step.result = step.work()
        for row in step if isinstance(step, list) else ():
            while row.is_waiting:
                row.extend(counted(lambda row=row: task.rows.read(row.query())))
    return total, most


@pytest.mark.parametrize(
    ("name", "most_lines"),
    [
        ("a wide row and a long key", 1e6),
        ("a long prompt with no repeats", 1e6),
        ("wide steps", 3e6),
        ("wide steps, choices", 80e6),
        ("wide steps, scored", 15e6),
        ("bigram counts", 15e6),
    ],
)
def test_a_search_does_bounded_work_between_pauses(name, most_lines):
    total, most = count_lines(prepare(*odd.TABLES[name]()))
    assert total < most_lines
    assert most < LINES_IN_A_SLICE


def test_a_wide_steered_step_pauses():
    path, body = odd.TABLES["512 required phrases"]()
    _, most = count_lines(prepare(path, body | {"max_tokens": 50, "beam_width": 300, "include": []}), 8e6)
    assert 0 < most < LINES_IN_A_SLICE


@pytest.mark.parametrize("name", ["wide steps", "bigram counts"])
def test_a_search_takes_at_most_twice_what_it_has_reserved(name):
    task = prepare(*odd.TABLES[name]())
    job = Job(task, inf, lambda size, is_optional: True)
    tracemalloc.start()
    try:
        Runner(job).finish()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert outcome(job)["optimum"]["proven"]
    assert peak < 2 * max(task.memory, task.ledger.bytes)


def test_a_wide_beam_under_a_schema_makes_no_copy_of_the_matcher(monkeypatch):
    job = start(
        DECODE, CustomModel(Letters('{}":, fieldxyz0123456789')), **odd.twenty_fields()[1] | {"max_tokens": 300}
    )
    copies, copy = [], LLMatcher.deep_copy
    monkeypatch.setattr(LLMatcher, "deep_copy", lambda matcher: copies.append(1) or copy(matcher))
    Runner(job).finish()
    assert job.task.ledger.bytes > 32 * 250 * 600  # So many nodes were made.
    assert copies == []


def test_a_pattern_that_is_slow_to_compile_is_never_compiled_in_this_process(monkeypatch):
    monkeypatch.setitem(trial.PATTERNS, "regex", lambda *arguments: pytest.fail("it was compiled here"))
    with pytest.raises(LimitExceeded, match="to compile"):
        decode(CustomModel(Letters("a")), regex="a?" * 30_000)


def test_too_many_messages_are_refused_before_one_is_validated(monkeypatch):
    monkeypatch.setattr(DECODE.schema, "model_validate", lambda value: pytest.fail("they were validated"))
    with pytest.raises(LimitExceeded, match="500,000"):
        parse(json.dumps(odd.REFUSED["500,000 messages"]()[1]).encode(), DECODE.schema, LIMITS)
