"""The limits on compiling a pattern. A stand-in clock makes the machine as slow as each test needs."""

import gc
import mmap
import threading
from concurrent.futures import Future
from itertools import count

import pytest

from beamgap.backends.custom import CustomModel
from beamgap.errors import LimitExceeded
from beamgap.rules import trial
from tests.rules.letters import Letters
from tests.support.local import decode


def watch(monkeypatch, tick, ticks, mebibytes):
    """The verdict on work that lasts so many of the watcher's looks, each `tick` seconds after the last."""
    clock, looks, finish, started = count(0, tick), count(1), threading.Event(), Future()
    monkeypatch.setattr(trial.time, "process_time", lambda: next(clock))
    pages = mmap.mmap(-1, 2**20 * mebibytes + 1)  # New ones, where the heap might have had some to spare.

    def work():
        for _ in range(mebibytes):
            pages.write(b"x" * 2**20)
        started.set_result(threading.current_thread())
        finish.wait()

    def look():
        if next(looks) > ticks:
            finish.set()
            started.result().join()

    gc.collect()  # Or freeing other tests' memory could hide this work's.
    try:
        return trial._watch(work, look)
    finally:
        finish.set()


@pytest.mark.parametrize(
    ("tick", "ticks", "mebibytes", "verdict"),
    [
        (0.1, 15, 0, "passed"),
        (0.1, 25, 0, "2 s"),
        (0.3, 1, 0, "0.25 s for one step"),
        (0, 5, 64, "32 MiB of memory"),
    ],
)
def test_each_limit(monkeypatch, tick, ticks, mebibytes, verdict):
    assert watch(monkeypatch, tick, ticks, mebibytes) == verdict


def test_a_refusal_leaves_the_next_pattern_alone():
    model = CustomModel(Letters("a"))
    with pytest.raises(LimitExceeded, match="too complex to compile"):
        decode(model, json_schema={"type": "string", "pattern": "a?" * 30_000})
    assert decode(model, regex="a{3}")["best"]["text"] == "aaa"
