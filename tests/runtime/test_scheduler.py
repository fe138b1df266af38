"""Batching, fairness, deadlines and faults, turn by turn."""

import gc
import weakref

import pytest

from beamgap.backends.custom import CustomModel
from beamgap.errors import HungUp, ModelFailure, Overloaded, Timeout
from beamgap.runtime.job import Job
from beamgap.runtime.sharing import Demand, share_out
from beamgap.search.yields import Phase
from beamgap.wire.operations import DECODE
from tests.support.backends import Moody
from tests.support.local import Runner, outcome, start


class Recorded(Moody):
    pause = 0

    def __init__(self):
        self.passes = []

    def logprobs(self, prefixes):
        self.passes.append([self.vocabulary[prefix[0]] for prefix in prefixes])
        return super().logprobs(prefixes)


@pytest.fixture
def backend(monkeypatch):
    monkeypatch.setattr("beamgap.runtime.job._SLICE", 60)  # So that the passes do not depend on the machine's speed.
    monkeypatch.setattr("beamgap.runtime.passes._MASK_SECONDS", 60)
    return Recorded()


def in_turn(backend):
    """Its passes run in the scheduler's own turn, so each turn is one pass."""
    model = CustomModel(backend)
    model.may_hang = False
    return model


def drive(backend, *requests):
    model = in_turn(backend)
    jobs = [start(DECODE, model, **fields) for fields in requests]
    Runner(*jobs).finish()
    return jobs


def test_requests_share_their_passes(backend):
    drive(backend, *({"prompt": prompt, "beam_width": 2, "max_tokens": 3, "include": ["greedy"]} for prompt in "abc"))
    assert [sorted(prompts) for prompts in backend.passes] == [list("abc"), list("aabbcc"), list("aabbcc")]


def test_heavy_work_yields_to_a_light_beam_and_does_not_starve(backend):
    light = {"prompt": "a", "max_tokens": 60, "include": []}
    drive(backend, light, {"prompt": "b", "beam_width": 128, "include": []}, {"prompt": "c", "max_tokens": 10})
    beside = [prompts for prompts in backend.passes if "a" in prompts]
    assert len(beside) == 60
    assert max(map(len, beside[14:])) == 16
    assert all("b" in prompts for prompts in beside)
    assert sum("c" in prompts for prompts in beside) > 50  # It may sit out a pass while it walks known nodes.
    assert max(map(len, backend.passes)) == 128


def test_a_beam_gets_twice_the_share_of_a_proof():
    demands = {"beam": Demand(500, 500, False), "proof": Demand(64, 64, True), "nearly done": Demand(2, 128, False)}
    assert share_out(demands, 128) == {"beam": 84, "proof": 42, "nearly done": 2}


@pytest.mark.parametrize("fault", ["nan", "raise", "exit", "positive", "ragged"])
def test_a_fault_fails_only_its_own_request(backend, fault):
    before, failed, after = drive(backend, *({"prompt": prompt, "max_tokens": 4} for prompt in ("a", fault, "b")))
    assert isinstance(failed.outcome, ModelFailure)
    assert outcome(before)["best"]["text"] == outcome(after)["best"]["text"] == "a a a a"


def test_a_fault_in_the_rules_is_not_blamed_on_the_model(backend, monkeypatch):
    monkeypatch.setattr("beamgap.rules.tokens.NoRepeat.mask", lambda *arguments: 1 / 0)
    failed, other = drive(backend, {"prompt": "a", "no_repeat_ngram_size": 2}, {"prompt": "b", "max_tokens": 2})
    assert isinstance(failed.outcome, ZeroDivisionError)
    assert outcome(other)["best"]["text"] == "a a"


def test_a_cancelled_job_runs_no_further_pass(backend):
    job = start(DECODE, in_turn(backend), prompt="a")
    runner = Runner(job)
    runner.turn()
    job.is_cancelled = True
    runner.finish()
    assert (type(job.outcome), len(backend.passes)) == (HungUp, 1)


@pytest.mark.parametrize("passes", [3, 6, 7, 9, 12])
def test_a_deadline_fails_a_beam_but_only_stops_an_optimum(backend, passes):
    job = start(DECODE, in_turn(backend), prompt="a", max_tokens=6)
    runner = Runner(job)
    while len(backend.passes) < passes or (passes == 6 and job.phase is Phase.BEAM):
        runner.turn()
    job.deadline = 0
    runner.finish()
    if passes < 6:
        assert isinstance(job.outcome, Timeout)
    else:
        optimum = outcome(job)["optimum"]
        assert (optimum["proven"], optimum["stopped"], optimum["matches_beam"]) == (False, "timeout", None)
        assert optimum["sequence"]["score"] < optimum["upper_bound"] <= 0


def test_a_beam_that_outgrows_its_memory_is_refused(backend):
    task = start(DECODE, in_turn(backend), prompt="a").task
    job = Job(task._replace(memory=20_000), float("inf"), lambda size, is_optional: False)
    Runner(job).finish()
    assert isinstance(job.outcome, Overloaded)


@pytest.mark.parametrize("ending", [{"is_cancelled": True}, {"deadline": 0}, {}])
def test_a_jobs_tree_is_freed_without_the_garbage_collector(backend, ending):
    job = start(DECODE, in_turn(backend), prompt="a", max_tokens=4)
    witness = weakref.ref(job.task.ledger.track({object()}))
    gc.disable()
    try:
        runner = Runner(job)
        runner.turn()
        vars(job).update(ending)
        runner.finish()
        del job
        assert witness() is None
    finally:
        gc.enable()


def test_a_shutdown_that_comes_during_the_beam_stops_the_optimum_at_its_start(backend):
    job = start(DECODE, in_turn(backend), prompt="a", max_tokens=6)
    job.is_hurried = True
    Runner(job).finish()
    assert (outcome(job)["optimum"]["stopped"], len(backend.passes)) == ("shutdown", 6)
