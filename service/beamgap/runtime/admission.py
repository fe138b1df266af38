"""Bounds the requests that run, those that wait, and the memory that they hold."""

import asyncio
import threading
import time

from beamgap.errors import LimitExceeded, Overloaded

_OPTIONAL_SHARE = 0.75  # Proofs stop growing here, so that they never crowd out a beam.
_LOOP_SHARE, _BURST_SECONDS = 0.05, 0.2


class Places:
    """Room for some requests to run, and for some more to wait. Only the event loop uses it."""

    def __init__(self, max_running: int, max_waiting: int) -> None:
        self.taken = 0
        self.running = 0
        self._count = max_running + max_waiting
        self._turns = asyncio.Semaphore(max_running)

    @property
    def has_turn_free(self) -> bool:
        return not self._turns.locked()

    def enter(self) -> None:
        if self.taken >= self._count:
            raise Overloaded("Too many requests are running and waiting. Try again shortly.")
        self.taken += 1

    def leave(self) -> None:
        self.taken -= 1

    async def start_turn(self) -> None:
        await self._turns.acquire()
        self.running += 1

    def end_turn(self) -> None:
        self.running -= 1
        self._turns.release()


class Budget:
    """The memory of all requests together."""

    def __init__(self) -> None:
        self.limit = 0
        self.reserved = 0
        self.lock = threading.Lock()


class Reservation:
    """One request's part of the budget. Any thread may use it."""

    __slots__ = ("_budget", "_is_released", "_size")

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._size = 0
        self._is_released = False

    def require(self, size: int) -> None:
        limit = self._budget.limit
        if self._size + size > limit:
            raise LimitExceeded(
                (),
                f"This request needs {(self._size + size) >> 20:,} MiB, and the limit for all requests together is "
                f"{limit >> 20:,} MiB. Send less, or lower `beam_width` or `max_tokens`.",
            )
        if not self.take(size):
            raise Overloaded("Other requests hold the memory that this one needs. Try again shortly.")

    def take(self, size: int, is_optional: bool = False) -> bool:
        return self._add(size, self._budget.limit * (_OPTIONAL_SHARE if is_optional else 1))

    def record(self, size: int) -> None:
        """Count memory that is in use already, even past the limit."""
        self._add(size, float("inf"))

    def release(self) -> None:
        with self._budget.lock:
            self._budget.reserved -= self._size
            self._size, self._is_released = 0, True

    def _add(self, size: int, ceiling: float) -> bool:
        budget = self._budget
        with budget.lock:
            if self._is_released or budget.reserved + size > ceiling:
                return False
            budget.reserved += size
            self._size += size
            return True


class LoopShare:
    """Bounds the time that searches get on the event loop while a model is running.

    A busy loop holds the interpreter lock, and each of a pass's hundreds of torch calls then has to wait for it.
    """

    def __init__(self) -> None:
        self._paid_until = 0.0

    @property
    def is_spent(self) -> bool:
        return self._paid_until > time.monotonic()

    def spend(self, seconds: float) -> None:
        self._paid_until = max(self._paid_until, time.monotonic() - _BURST_SECONDS) + seconds / _LOOP_SHARE
