"""Batching, fairness, deadlines and faults, with no threads."""

import gc
import weakref

import pytest

from beamgap.backends.custom import CustomModel
from beamgap.errors import HungUp, ModelFailure, Timeout
from beamgap.jobs.decode import Decode
from beamgap.search.driver import Driver, advance
from tests.support.backends import Moody
from tests.support.local import finish, start


class Recorded(Moody):
    pause = 0

    def __init__(self):
        self.passes = []

    def logprobs(self, prefixes):
        self.passes.append([self.vocabulary[prefix[0]] for prefix in prefixes])
        return super().logprobs(prefixes)


@pytest.fixture
def backend():
    return Recorded()


def drive(backend, *requests):
    model, driver = CustomModel(backend), Driver()
    jobs = [start(Decode, model, **fields)[1] for fields in requests]
    for job in jobs:
        driver.add(job)
    while driver.jobs:
        driver.turn()
    return [job.outcome for job in jobs]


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


@pytest.mark.parametrize("fault", ["nan", "raise", "positive", "ragged"])
def test_a_fault_fails_only_its_own_request(backend, fault):
    before, failed, after = drive(backend, *({"prompt": prompt, "max_tokens": 4} for prompt in ("a", fault, "b")))
    assert isinstance(failed, ModelFailure)
    assert before["best"]["text"] == after["best"]["text"] == "a a a a"


def test_a_cancelled_job_runs_no_further_pass(backend):
    _, job = start(Decode, CustomModel(backend), prompt="a")
    advance([job])
    job.cancelled = True
    with pytest.raises(HungUp):
        finish(job)
    assert len(backend.passes) == 1


@pytest.mark.parametrize("passes", [3, 6, 7, 9, 12])
def test_a_deadline_fails_a_beam_but_only_stops_an_optimum(backend, passes):
    _, job = start(Decode, CustomModel(backend), prompt="a", max_tokens=6)
    while len(backend.passes) < passes or (passes == 6 and not job.background):
        advance([job])
    job.deadline = 0
    if passes < 6:
        with pytest.raises(Timeout):
            finish(job)
    else:
        optimum = finish(job)["optimum"]
        assert (optimum["proven"], optimum["stopped"], optimum["matches_beam"]) == (False, "timeout", None)
        assert optimum["sequence"]["score"] < optimum["upper_bound"] <= 0


@pytest.mark.parametrize("ending", [{"cancelled": True}, {"deadline": 0}, {}])
def test_a_jobs_tree_is_freed_without_the_garbage_collector(backend, ending):
    task, job = start(Decode, CustomModel(backend), prompt="a", max_tokens=4)
    tree = weakref.ref(task.tree)
    gc.disable()
    try:
        advance([job])
        vars(job).update(ending)
        while not job.done:
            advance([job])
        del task, job
        assert tree() is None
    finally:
        gc.enable()
