"""Compiles a pattern in a helper process first, where that can be stopped.

Compiling is native code, with no way to interrupt it, and no measure of a pattern predicts its cost: 30,000 times `a?`
takes 17 s and 3 GB, and a list of words of the same length takes 20 ms.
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
from contextlib import suppress
from functools import lru_cache
from queue import Empty, SimpleQueue
from typing import Any

from beamgap.errors import BeamgapError, LimitExceeded
from beamgap.rules.constraint import Constraint
from beamgap.rules.json import JsonSchema
from beamgap.rules.regex import Regex
from beamgap.spelling import Spelling

PATTERNS: dict[str, Any] = {pattern.name: pattern for pattern in (Regex, JsonSchema)}

_CPU_SECONDS = 0.25
_WAIT_SECONDS = 0.75  # A busy machine gives a process less than a whole core.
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
        if helper.seconds_for(field, pattern) <= _CPU_SECONDS:
            return _idle.put(helper)
        helper.close()
    raise LimitExceeded([field], f"`{field}` takes more than the limit of {_CPU_SECONDS} s to compile. Simplify it.")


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

    def seconds_for(self, field: str, pattern: str) -> float:
        """Infinite if the helper gave up, or crashed."""
        print(field, pattern, file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline() or "inf")

    def close(self) -> None:
        atexit.unregister(self.close)
        self._process.kill()
        self._process.communicate()


def serve() -> None:
    """The helper's side. It ends when its input does."""
    spelling = Spelling([""] * 256, [bytes([byte]) for byte in range(256)], [])
    # Neither the libraries' first use nor collecting their objects is to count against a caller's pattern.
    Regex("a", spelling)
    JsonSchema({"const": 1}, spelling)
    gc.freeze()
    nowhere = os.open(os.devnull, os.O_WRONLY)
    print("ready", flush=True)
    for line in sys.stdin:
        field, _, pattern = line.partition(" ")
        # This timer ends the process from a thread that needs no interpreter lock, even if the parent has gone.
        faulthandler.dump_traceback_later(_WAIT_SECONDS, exit=True, file=nowhere)
        began = time.process_time()
        with suppress(BeamgapError):  # The caller meets the same refusal, as quickly, and reports it.
            constraint = PATTERNS[field](json.loads(pattern), spelling)
            constraint.mask(constraint.start)
        faulthandler.cancel_dump_traceback_later()
        print(time.process_time() - began, flush=True)
