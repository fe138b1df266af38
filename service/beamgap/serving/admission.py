"""Bounds the requests that run, those that wait, and the memory that they hold."""

import asyncio
import threading

from beamgap.errors import LimitExceeded, Overloaded

_SPARE = 0.75  # Optimums stop here, so that they never crowd out a beam.


class Gate:
    def __init__(self, max_running: int, max_waiting: int, memory: int) -> None:
        self.memory = memory
        self.reserved = 0
        self.admitted = 0
        self.running = 0
        self.places = max_running + max_waiting
        self.turns = asyncio.Semaphore(max_running)
        self.lock = threading.Lock()  # Optimums ask for memory from the engine's thread.


class Ticket:
    """What one request holds. It takes a place only when it first reserves memory."""

    __slots__ = ("_admitted", "_closed", "_gate", "_reserved", "_running")

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._reserved = 0
        self._admitted = self._running = self._closed = False

    def reserve(self, size: int) -> None:
        gate = self._gate
        if self._reserved + size > gate.memory:
            raise LimitExceeded(
                (),
                f"This request needs {(self._reserved + size) >> 20:,} MiB, and the limit for all requests together is "
                f"{gate.memory >> 20:,} MiB. Send less, or lower `beam_width` or `max_tokens`.",
            )
        if not self._admitted:
            if gate.admitted >= gate.places:
                raise Overloaded("Too many requests are running and waiting. Try again shortly.")
            gate.admitted += 1
            self._admitted = True
        if not self._take(size, gate.memory):
            raise Overloaded("Other requests hold the memory that this one needs. Try again shortly.")

    def afford(self, size: int) -> bool:
        """Take spare memory, if there is any. Any thread may ask."""
        return not size or self._take(size, self._gate.memory * _SPARE)

    async def turn(self) -> None:
        await self._gate.turns.acquire()
        self._gate.running += 1
        self._running = True

    def close(self) -> None:
        gate = self._gate
        with gate.lock:
            gate.reserved -= self._reserved
            self._reserved, self._closed = 0, True
        gate.admitted -= self._admitted
        if self._running:
            gate.running -= 1
            gate.turns.release()
        self._admitted = self._running = False

    def _take(self, size: int, ceiling: float) -> bool:
        gate = self._gate
        with gate.lock:
            if self._closed or gate.reserved + size > ceiling:
                return False
            gate.reserved += size
            self._reserved += size
            return True
