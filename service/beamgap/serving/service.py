"""The life of a request: read, check, admit, search. The HTTP API and the terminal both go through here."""

import asyncio
import gc
import time
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

from beamgap.backends.base import Model
from beamgap.backends.tables.reader import key_bytes
from beamgap.errors import BeamgapError, HungUp, Overloaded, Timeout
from beamgap.jobs.parsing import parse
from beamgap.jobs.task import Json, Task, check_source
from beamgap.search.driver import Job, advance
from beamgap.search.rows import Evaluator
from beamgap.serving.admission import Gate, Ticket
from beamgap.serving.catalog import Catalog
from beamgap.serving.engine import Engine
from beamgap.serving.machine import free_memory
from beamgap.settings import Settings
from beamgap_schemas import PromptRequest

T = TypeVar("T")
K = TypeVar("K", bound=Task)

# A small table is answered where it arrives, so it never waits for a place or behind a model's pass.
SMALL_BODY = 32 * 1024
_REMEMBERED_BODY = 4 * 1024
_SMALL_TABLE = 10_000
_SMALL_WORK = 2000
_SMALL_SECONDS = 0.016

_PARSED_BYTES = 16  # What a byte of JSON takes once it is parsed and compiled.
_LAST_STEP = 5  # Seconds past its deadline that a job gets to end in, before its backend is given up on.


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.gate = Gate(settings.max_running, settings.max_waiting, 0)
        self.catalog = Catalog(settings, self._settle)
        self.on_pass: Callable[[Evaluator, int], None] = lambda evaluator, size: None
        self.draining = False
        self.calls: set[Call[Any]] = set()  # Those that are waiting for something.
        self._engines: dict[Model | None, Engine] = {}
        self._settle()

    def engine(self, model: Model) -> Engine:
        key = model if model.blocking else None
        if key not in self._engines:
            self._engines[key] = Engine(self.on_pass)
        return self._engines[key]

    def drain(self) -> None:
        """From now on, an optimum returns its best so far."""
        self.draining = True
        for call in self.calls:
            if call.job:
                call.job.hurried = True

    def close(self) -> None:
        for call in self.calls:
            call.interrupt(Overloaded("The server is shutting down. Try again, and another replica will answer."))
        while self._engines:
            self._engines.popitem()[1].close()

    def _settle(self) -> None:
        """After start-up and after each load."""
        megabytes = self.settings.memory_mb
        self.gate.memory = megabytes << 20 if megabytes else (free_memory() + self.gate.reserved) // 2
        gc.freeze()  # torch alone has a million objects, which every full collection would visit.


class Call(Generic[K]):
    """One request. `close` it, however it ends."""

    task: K

    def __init__(self, service: Service, hang_up: Callable[[], Awaitable[object]] | None = None) -> None:
        """`hang_up()` returns once the caller has gone."""
        self.job: Job | None = None
        self.timings: dict[str, float] = {}
        self._service = service
        self._ticket = Ticket(service.gate)
        self._hang_up = hang_up
        self._watcher: asyncio.Future[object] | None = None
        self._interruption: asyncio.Future[BeamgapError] | None = None
        self._mark = time.perf_counter()

    def expect(self, size: int) -> None:
        """Make room for more of a large body, before it is read."""
        self._ticket.reserve(size * _PARSED_BYTES)

    async def admit(
        self, body: bytes, schema: type[PromptRequest], kind: Callable[[Any, Model | None, Settings], K]
    ) -> None:
        """Everything that can refuse a request, short of its search."""
        service, settings = self._service, self._service.settings
        small = len(body) <= SMALL_BODY
        request = parse(body, schema) if small else await self._wait(asyncio.to_thread(parse, body, schema))
        check_source(request, settings)
        model: Model | None = None
        if request.table is not None and len(body) <= _REMEMBERED_BODY:
            model = service.catalog.compile(request.table)
        elif request.model is not None and (model := service.catalog.find(request.model).model) is None:
            self._ticket.reserve(0)
            self._time("read")
            model = await self._wait(service.catalog.load(request.model))
            self._time("load")
        began = time.monotonic()
        small = small and (model is None or (model.kind == "table" and model.entries <= _SMALL_TABLE))
        if small:
            task = kind(request, model, settings)
        else:
            self._ticket.reserve(key_bytes(request.table) if request.table else 0)
            task = await self._wait(asyncio.to_thread(kind, request, model, settings))
        self.task, task.afford = task, self._ticket.afford
        self.job = Job(task.session, began + task.timeout, task.run)
        self._small = small and task.work <= _SMALL_WORK
        if not self._small:
            self._ticket.reserve(task.memory)
        self._time("read")

    async def run(self) -> Json:
        job, service = self.job, self._service
        assert job
        deadline = job.deadline
        if self._small:
            left = _SMALL_SECONDS
            while not job.done and left > 0:
                began = time.perf_counter()
                advance([job])
                left -= min(time.perf_counter() - began, _SMALL_SECONDS / 4)  # Any more was another thread's time.
        if not job.done:
            if self._small:
                self._ticket.reserve(self.task.memory)
            self._time("search")
            await self._wait(self._ticket.turn(), deadline)
            self._time("queue")
            job.hurried = service.draining
            await self._wait(asyncio.wrap_future(service.engine(self.task.model).submit(job)), deadline + _LAST_STEP)
        self._time("search")
        outcome: Json | Exception = job.outcome
        job.outcome = None  # An exception's frames would hold the job that holds it.
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def interrupt(self, reason: BeamgapError) -> None:
        if self._interruption and not self._interruption.done():
            self._interruption.set_result(reason)

    def close(self) -> None:
        if self.job:
            self.job.cancelled = True
        if self._watcher:
            self._watcher.cancel()
        self._ticket.close()
        self._service.calls.discard(self)

    async def _wait(self, work: Awaitable[T], deadline: float | None = None) -> T:
        """Wait for `work`, unless the caller goes, the time runs out or the server stops."""
        if self._interruption is None:
            self._interruption = asyncio.Future()
            self._service.calls.add(self)
            if self._hang_up:
                self._watcher = asyncio.ensure_future(self._hang_up())
                self._watcher.add_done_callback(lambda _: self.interrupt(HungUp("The caller hung up.")))
        future = asyncio.ensure_future(work)
        seconds = None if deadline is None else deadline - time.monotonic()
        try:
            either: list[asyncio.Future[Any]] = [future, self._interruption]
            await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            if future.done():
                return future.result()
        finally:
            future.cancel()
        if self._interruption.done():
            raise self._interruption.result()
        raise Timeout("The time ran out while the server was busy. Try again, or raise `timeout`.")

    def _time(self, phase: str) -> None:
        now = time.perf_counter()
        self.timings[phase] = self.timings.get(phase, 0.0) + now - self._mark
        self._mark = now
