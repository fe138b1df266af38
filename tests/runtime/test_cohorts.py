"""Small requests on the event loop: who goes in step with whom, and that none holds up or breaks another."""

import asyncio
import json
import time
from itertools import count, pairwise
from types import SimpleNamespace

import pytest

from beamgap.runtime import cohorts
from beamgap.runtime.call import Call
from beamgap.runtime.cohorts import LARGEST_COHORT, Cohorts
from beamgap.runtime.job import Job
from beamgap.runtime.service import Service
from beamgap.settings import Settings
from beamgap.wire.operations import DECODE


@pytest.fixture(autouse=True)
def one_round_a_turn(monkeypatch):
    """A clock that moves only when it is read, so that nothing depends on the machine's speed."""
    ticks = count(step=0.6)
    monkeypatch.setattr(cohorts, "monotonic", lambda: next(ticks))
    monkeypatch.setattr(cohorts, "_SHORTEST_TURN", 1)
    monkeypatch.setattr(cohorts, "_LONGEST_TURN", 1)


def steps(name, length, taken):
    for _ in range(length):
        taken.append(name)
        yield


def test_those_that_arrive_together_go_in_step_and_a_latecomer_waits():
    async def arrive():
        runner = Cohorts()
        early = [runner.run(steps("a", 3, taken)), runner.run(steps("b", 2, taken))]
        await asyncio.sleep(0)
        await asyncio.gather(*early, runner.run(steps("c", 2, taken)), runner.run(steps("d", 2, taken)))

    taken = []
    asyncio.run(arrive())
    assert "".join(taken) == "ababacdcd"


def test_a_crowd_holds_the_loop_for_one_cohorts_step_at_a_time():
    async def watch():
        runner, seen = Cohorts(), [0]
        crowd = asyncio.gather(*[runner.run(steps(name, 3, taken)) for name in range(100)])
        while not crowd.done():
            await asyncio.sleep(0)
            seen.append(len(taken))
        return seen

    taken = []
    seen = asyncio.run(watch())
    assert len(taken) == 300
    assert max(after - before for before, after in pairwise(seen)) == LARGEST_COHORT


@pytest.mark.parametrize("fault", [ValueError, BaseException])
def test_a_member_that_fails_or_is_cancelled_leaves_the_others_running(fault):
    def failing():
        yield
        raise fault

    async def mixed():
        runner = Cohorts()
        failed, cancelled, whole = map(runner.run, [failing(), steps("c", 9, taken), steps("w", 4, taken)])
        await asyncio.sleep(0)
        cancelled.cancel()
        await whole
        await runner.run(steps("later", 1, taken))
        return failed.exception()

    taken = []
    assert type(asyncio.run(mixed())) is fault
    assert taken == ["c", "w", "w", "w", "w", "later"]


@pytest.mark.parametrize(("slow_steps", "places"), [(1, 0), (100, 1)])
def test_a_search_needs_a_place_only_once_several_of_its_steps_were_slow(monkeypatch, slow_steps, places):
    began, taken, step = time.monotonic(), [], Job.step
    clock = SimpleNamespace(monotonic=lambda: began + min(len(taken), slow_steps), perf_counter=time.perf_counter)
    monkeypatch.setattr("beamgap.runtime.call.time", clock)
    monkeypatch.setattr(Job, "step", lambda job: taken.append(step(job)))
    service = Service(Settings())
    asyncio.run(Call(service).start(DECODE, json.dumps({"model": "cat-sat"}).encode()))
    assert service.places[None].taken == places
