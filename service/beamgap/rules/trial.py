"""Compiles a pattern in a helper process first, where that can be stopped.

Compiling is native code, with no way to interrupt it, and no measure of a pattern predicts its cost: 30,000 times `a?`
takes 17 s and 3 GB, and a list of words of the same length takes 20 ms.

Most such patterns meet the limit on memory first, which is the same on any machine. The limits on time are about ten
times what an object of 1,000 properties takes, so that a slow or busy machine does not refuse an ordinary schema.
"""

import atexit
import faulthandler
import gc
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from queue import Empty, SimpleQueue
from typing import Any

import psutil

from beamgap import heap
from beamgap.errors import BeamgapError, LimitExceeded
from beamgap.rules.constraint import Constraint
from beamgap.rules.json import JsonSchema
from beamgap.rules.regex import Regex
from beamgap.spelling import Spelling

PATTERNS: dict[str, Any] = {pattern.name: pattern for pattern in (Regex, JsonSchema)}

_MOST_MIB = 32
_CPU_SECONDS = 2
_STALL_SECONDS = 0.25  # Of processor time in one native call that keeps every other thread waiting.
_STALL_WALL_SECONDS = 0.75  # A busy machine gives a process less than a whole core.
_STALLED = f"{_STALL_SECONDS} s for one step"
_PASSED = "passed"
_turns = threading.Semaphore(4)
_idle: SimpleQueue[_Helper] = SimpleQueue()


def compile_pattern(field: str, pattern: Any, spelling: Spelling) -> Constraint:
    _try_out(field, json.dumps(pattern))
    constraint: Constraint = PATTERNS[field](pattern, spelling)
    return constraint


@lru_cache(maxsize=128)  # Remembers only those that pass.
def _try_out(field: str, pattern: str) -> None:
    with _turns:
        helper = _idle_helper() or _Helper()
        if (verdict := helper.verdict_on(field, pattern)) == _PASSED:
            return _idle.put(helper)
        helper.close()
    raise LimitExceeded([field], f"`{field}` is too complex to compile within the limit of {verdict}. Simplify it.")


def _idle_helper() -> _Helper | None:
    with suppress(Empty):
        while not (helper := _idle.get_nowait()).is_alive:
            helper.close()
        return helper
    return None


class _Helper:
    def __init__(self) -> None:
        # With this process's import path. In a session of its own, it does not get the terminal's Ctrl-C.
        program = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as trial; trial.serve()"
        pipe = subprocess.PIPE
        self._process: Any = subprocess.Popen(
            [sys.executable, "-c", program], stdin=pipe, stdout=pipe, text=True, start_new_session=True
        )
        atexit.register(self.close)
        if not (self._process.stdout and self._process.stdout.readline()):
            raise RuntimeError("the process that tries out patterns did not start")

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def verdict_on(self, field: str, pattern: str) -> str:
        """`_PASSED`, or the limit that it broke. A helper that is stalled ends without a word."""
        print(field, pattern, file=self._process.stdin, flush=True)
        return self._process.stdout.readline().strip() or _STALLED

    def close(self) -> None:
        atexit.unregister(self.close)
        self._process.kill()
        self._process.communicate()


def serve() -> None:
    """The helper's side. It ends when its input does."""
    spelling = Spelling([""] * 256, [bytes([byte]) for byte in range(256)], [])

    def build(field: str, pattern: str) -> None:
        with suppress(BeamgapError):  # The caller meets the same refusal, as quickly, and reports it.
            constraint = PATTERNS[field](json.loads(pattern), spelling)
            constraint.mask(constraint.start)

    # Neither the libraries' first use nor collecting their objects is to count against a caller's pattern.
    build(Regex.name, '"a"')
    build(JsonSchema.name, '{"const": 1}')
    gc.freeze()
    # This timer ends the process from a thread that needs no interpreter lock, even if the parent has gone.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    restart_timer = partial(faulthandler.dump_traceback_later, _STALL_WALL_SECONDS, exit=True, file=nowhere)
    print("ready", flush=True)
    for line in sys.stdin:
        verdict = _watch(partial(build, *line.split(" ", 1)), restart_timer)
        faulthandler.cancel_dump_traceback_later()
        print(verdict, flush=True)
        gc.collect()
        heap.trim()  # Or the next pattern could use what this one has freed, unseen.


def _watch(work: Callable[[], None], restart_timer: Callable[[], None]) -> str:
    """Runs `work` on a thread, as the service will. Returns `_PASSED`, or a limit as soon as that is broken."""
    memory = psutil.Process().memory_info
    most_bytes = memory().rss + _MOST_MIB * 2**20
    began = now = time.process_time()
    thread = threading.Thread(target=work, daemon=True)
    restart_timer()
    thread.start()
    while True:
        thread.join(0.005)
        restart_timer()
        is_done, before, now = not thread.is_alive(), now, time.process_time()
        if memory().rss > most_bytes:
            return f"{_MOST_MIB} MiB of memory"
        if now - before > _STALL_SECONDS:
            return _STALLED
        if now - began > _CPU_SECONDS:
            return f"{_CPU_SECONDS} s"
        if is_done:
            return _PASSED
