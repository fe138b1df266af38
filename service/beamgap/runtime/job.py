"""One request's search, run a slice at a time. Deadlines, memory and hang-ups all take effect here."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from beamgap.backends.base import Lookup
from beamgap.errors import BeamgapError, HungUp, Overloaded, Timeout
from beamgap.search.rows import Row
from beamgap.search.yields import Aside, Interrupted, Need, Phase, Reason
from beamgap.wire.operations import Task

_SLICE = 0.002  # Seconds that a search runs on before others get their turn.
_MEMORY_STEP = 2**18
# Seconds past the deadline. The sum of what a request may overrun stays under one second.
_GRACE = {Phase.BEAM: 0, Phase.PROOF: 0, Phase.EXPLANATION: 0.4, Phase.REPLY: 0.9}


class Job:
    def __init__(self, task: Task, deadline: float, take_memory: Callable[[int, bool], bool]) -> None:
        """`take_memory(size, is_optional)` asks for more than the task has reserved."""
        self.task = task
        self.deadline = deadline
        self.phase = Phase.BEAM
        self.is_cancelled = False
        self.is_hurried = False  # The server is shutting down.
        self.is_done = False
        self.outcome: Any = None  # The reply, or the exception that ended the search.

        # What the search is waiting for.
        self.rows: list[Row] = []
        self.asked = 0  # How many rows it asked for, some of which may have come since.
        self.aside: Aside[Any] | None = None
        self.aside_done: Future[Any] | None = None

        self._take_memory = take_memory
        self._granted = task.memory
        self._lookup = task.rows if isinstance(task.rows, Lookup) else None

    @property
    def needs_pass(self) -> bool:
        return self._lookup is None and bool(self.rows)

    @property
    def can_go_on(self) -> bool:
        """Whether `resume` has anything to do."""
        if self.aside:
            return bool(self.aside_done and self.aside_done.done())
        return not self.needs_pass

    def is_due_to_stop(self, now: float) -> bool:
        return self.is_done or self.is_cancelled or self._reason_to_stop(now) is not None

    def resume(self) -> None:
        """Run the search until it ends, must wait, or has had its slice."""
        self._run(_SLICE)

    def step(self) -> None:
        """Run the search to its next yield, or look up the rows that it has asked for."""
        self._run(0)

    def end(self, outcome: bytes | Exception) -> None:
        if isinstance(outcome, BeamgapError):
            outcome.__traceback__ = outcome.__context__ = None  # Their frames would keep the whole tree.
        self.outcome, self.is_done, self.rows, self.aside = outcome, True, [], None
        self.task.search.close()
        self.task.rows.close()

    def _run(self, seconds: float) -> None:
        if self.is_done:
            return
        search, now = self.task.search, time.monotonic()
        until = now + seconds
        try:
            if self.is_cancelled:
                raise HungUp("The caller hung up.")
            while True:
                if reason := self._reason_to_stop(now):
                    self._wait_for(search.throw(Interrupted(reason)))
                elif self.rows and self._lookup:
                    self._look_up(self._lookup, now + _SLICE)
                elif not (self.rows or self.aside):
                    self._wait_for(next(search))
                elif self.aside and self.aside_done and self.aside_done.done():
                    self.aside.result = self.aside_done.result()
                    self._wait_for(next(search))
                else:
                    break
                if (now := time.monotonic()) >= until:
                    break
        except StopIteration as stop:
            self.end(stop.value)
        except Interrupted as interruption:
            self.end(problem_for(interruption.reason))
        except Exception as error:
            self.end(error)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                raise
            self.end(RuntimeError(f"a native library raised {type(error).__name__}"))

    def _look_up(self, lookup: Lookup, until: float) -> None:
        rows = self.rows
        while rows and time.monotonic() <= until:
            row = rows[-1]
            row.extend(lookup.read(row.query()))
            if not row.is_waiting:
                rows.pop()

    def _wait_for(self, need: Need) -> None:
        while isinstance(need, Phase):  # It is never interrupted between two phases, where neither would catch that.
            self.phase, need = need, next(self.task.search)
        self.aside = None
        if isinstance(need, list):
            # A lookup takes them from the end, and a parent's row must come before its child's.
            self.rows = need and [row for row in (reversed(need) if self._lookup else need) if row.is_waiting]
            self.asked = len(self.rows)
        else:
            self.rows, self.aside, self.aside_done = [], need, None

    def _reason_to_stop(self, now: float) -> Reason | None:
        phase = self.phase
        is_only_writing = phase is Phase.REPLY and not self.aside  # That is sure to end soon.
        if now > self.deadline and now > self.deadline + _GRACE[phase] and not is_only_writing:
            return "timeout"
        if self.is_hurried and phase is Phase.PROOF:
            return "shutdown"
        if (lacking := self.task.ledger.bytes - self._granted) > 0 and phase is not Phase.REPLY:
            if not self._take_memory(lacking + _MEMORY_STEP, phase is Phase.PROOF):
                return "memory"
            self._granted += lacking + _MEMORY_STEP
        return None


def problem_for(reason: Reason) -> BeamgapError:
    if reason == "timeout":
        return Timeout("The time ran out. Ask for fewer tokens or a narrower beam, or raise `timeout`.")
    return Overloaded("The search outgrew the memory that is free. Try again shortly, or ask for less.")
