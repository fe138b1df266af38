"""The life of one request: parse it, find its model, prepare its search, wait for a turn, run it."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from beamgap import heap
from beamgap.backends.base import Model
from beamgap.backends.tables.reader import compiled_bytes
from beamgap.errors import BeamgapError, HungUp, ModelUnavailable, Timeout, quote
from beamgap.runtime import threads
from beamgap.runtime.admission import Places, Reservation
from beamgap.runtime.job import Job
from beamgap.runtime.service import Service
from beamgap.search.yields import Phase
from beamgap.wire.operations import Listener, Operation, Task
from beamgap.wire.options import check_request
from beamgap.wire.parsing import parse, parsed_bytes
from beamgap.wire.rendering import Json
from beamgap_schemas import PromptRequest, SearchRequest

SMALL_BYTES = 32 * 1024
"""Parsing and preparing take time in proportion to a request's size and its table's. Up to here, that is milliseconds,
so they are done on the event loop. Nothing is assumed about the search, which gets only a moment there."""
_SECONDS_ON_THE_LOOP = 0.008
_LONGEST_STEP = 0.002  # One that seems longer has lost its core, which must not cost a light search its place here.

_TEXT_BYTES = 200  # What a character takes while it is tokenized, or indexed for `no_repeat_ngram_size`.
_AUDIO_BYTES = 2**25  # Its samples, and what an encoder needs for them while it runs.
_ONE_PASS = 0.9  # Seconds past its deadline after which a beam is given up on, even in the middle of a pass.


class Call:
    """`start` it, then await its `reply` or read its `events`. `close` it once they have been sent on, or it failed."""

    def __init__(self, service: Service, hang_up: Callable[[], Awaitable[object]] | None = None) -> None:
        """`hang_up()` returns once the caller has gone."""
        self.timings: dict[str, float] = {}
        self.facts: Json = {}
        """For the log: the model's id and the search's counts."""
        self._service, self._hang_up = service, hang_up
        self._memory = Reservation(service.budget)  # For the request and its search.
        self._unsent = Reservation(service.budget)  # For the reply.
        self._places: Places | None = None
        self._has_turn = self._has_let_go = False
        self._job: Job | None = None
        self._elsewhere: Future[Any] | None = None  # What another thread is doing for this call.
        self._events: asyncio.Queue[tuple[str, bytes] | None] | None = None
        self._abandoned: asyncio.Future[BeamgapError] | None = None
        self._watcher: asyncio.Future[object] | None = None
        self._mark = time.perf_counter()

    def expect(self, data: bytes) -> None:
        """Make room for a part of a large body, before more is read."""
        self._enter(None)
        self._memory.require(parsed_bytes(data))

    async def start(self, operation: Operation, body: bytes, streams: bool = False) -> None:
        """Everything that can refuse a request before its answer has begun."""
        service, settings = self._service, self._service.settings
        read = partial(parse, body, operation.schema, settings)
        request = read() if len(body) <= SMALL_BYTES else await self._on_a_thread(read)
        check_request(request, settings)
        model = None if request.model is None else await self._find(request.model)
        deadline = time.monotonic() + (request.timeout or settings.timeout)
        listener = self._listen() if streams else None

        def open_model() -> Model:
            return model or service.catalog.compile(request.table, len(body))

        def prepare(opened: Model) -> Task:
            return operation.prepare(request, opened, settings, listener)

        def on_the_loop() -> Iterator[None]:
            opened = open_model()
            yield
            yield from self._search_on_the_loop(self._begin(prepare(opened), request, deadline))

        # Most small tables end here, with no place taken and no wait behind a model's pass.
        if len(body) + (model.size if model else 0) <= SMALL_BYTES and not _has_pattern(request):
            await service.cohorts.run(on_the_loop())
        else:
            self._enter(request.model if model and service.catalog.served[request.model or ""].may_hang else None)
            self._memory.require(_prepared_bytes(request))
            self._begin(await self._on_a_thread(lambda: prepare(open_model()), deadline), request, deadline)
        if self._job and not self._job.is_done:
            self._enter(None)
            self._memory.require(self._job.task.memory)

    async def reply(self) -> bytes:
        job = self._job
        assert job
        if not job.is_done:
            self._time("search")
            await self._run(job)
            # Freeing its tree can take a tenth of the search's time, so that waits until the reply has gone out.
            asyncio.get_running_loop().call_soon(lambda kept: None, job)
        self._time("search")
        outcome: bytes | Exception = job.outcome
        job.outcome = None  # An exception's frames would hold the job that holds it.
        self._let_go()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def events(self, patience: float | None = None) -> AsyncGenerator[tuple[str, bytes] | None]:
        """Each event's name and JSON, with the `result` last; or None after `patience` seconds without one.

        The search never waits for its events to be read.
        """
        events = self._events
        assert events
        replying = asyncio.ensure_future(self.reply())
        replying.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while True:
                try:
                    async with asyncio.timeout(patience):
                        event = await events.get()
                except TimeoutError:
                    yield None
                    continue
                if event is None:
                    break
                yield event
            self.hold(len(replying.result()))
            yield "result", replying.result()
        finally:
            if not replying.cancel() and not replying.cancelled():
                replying.exception()  # Or asyncio logs that it was never read.

    def hold(self, size: int) -> None:
        """Count a reply that is waiting to be read against the budget, until the call is closed."""
        self._unsent.record(size)

    def hurry(self) -> None:
        if self._job:
            self._job.is_hurried = True

    def abandon(self, reason: BeamgapError) -> None:
        if self._abandoned and not self._abandoned.done():
            self._abandoned.set_result(reason)

    def close(self) -> None:
        self._let_go()
        self._unsent.release()

    async def _find(self, name: str) -> Model:
        served = self._service.catalog.find(name)
        if served.model is None:
            self._enter(name)
            self._time("read")
            await self._wait(self._service.catalog.load(name))
            self._time("load")
            self._leave()
        if served.model is None or self._service.is_stuck(served):
            raise ModelUnavailable(f"{quote(name)} has stopped answering. Other models and tables still work.")
        return served.model

    def _begin(self, task: Task, request: PromptRequest, deadline: float) -> Job:
        self.facts = task.counts
        self.facts["model"] = request.model or "inline"
        self._job = Job(task, deadline, self._memory.take)
        self._time("read")
        return self._job

    def _search_on_the_loop(self, job: Job) -> Iterator[None]:
        service, seconds = self._service, 0.0
        while job.can_go_on and not job.is_done and seconds < _SECONDS_ON_THE_LOOP:
            yield
            slows_a_model = service.is_running_a_model
            if slows_a_model and service.loop_share.is_spent and service.places[None].has_turn_free:
                return
            began = time.monotonic()
            job.step()
            spent = time.monotonic() - began
            seconds += min(spent, _LONGEST_STEP)
            if slows_a_model:
                service.loop_share.spend(spent)

    async def _run(self, job: Job) -> None:
        assert self._places
        # A job whose time runs out in the queue goes to the engine all the same, where it ends at once: with its best
        # so far if its beam has ended, and else with a timeout.
        with suppress(Timeout):
            await self._wait(self._take_turn(self._places), job.deadline)
        self._time("queue")
        job.is_hurried = self._service.is_draining
        self._elsewhere = self._service.engine.submit(job)
        try:
            await self._wait(asyncio.wrap_future(self._elsewhere), job.deadline + _ONE_PASS)
        except Timeout:
            if job.phase is Phase.BEAM:
                raise
            await self._wait(asyncio.wrap_future(self._elsewhere))

    async def _take_turn(self, places: Places) -> None:
        await places.start_turn()
        self._has_turn = True

    async def _on_a_thread[T](self, work: Callable[[], T], deadline: float | None = None) -> T:
        self._elsewhere = future = threads.start(work)
        return await self._wait(asyncio.wrap_future(future), deadline)

    async def _wait[T](self, work: Awaitable[T], deadline: float | None = None) -> T:
        """Wait for `work`, unless the caller goes, the time runs out or the server stops."""
        if self._abandoned is None:
            self._abandoned = asyncio.Future()
            self._service.calls.add(self)
            if self._hang_up:
                self._watcher = asyncio.ensure_future(self._hang_up())
                self._watcher.add_done_callback(lambda _: self.abandon(HungUp("The caller hung up.")))
        future = asyncio.ensure_future(work)
        seconds = None if deadline is None else deadline - time.monotonic()
        try:
            either: list[asyncio.Future[Any]] = [future, self._abandoned]
            await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            if future.done():
                return future.result()
        finally:
            future.cancel()
        if self._abandoned.done():
            raise self._abandoned.result()
        raise Timeout("The time ran out before the beam had ended. Try again, or raise `timeout`.")

    def _listen(self) -> Listener:
        events: asyncio.Queue[tuple[str, bytes] | None] = asyncio.Queue()
        self._events = events
        loop, unsent = asyncio.get_running_loop(), self._unsent

        def listener(name: str, data: bytes) -> None:
            unsent.record(len(data))
            loop.call_soon_threadsafe(events.put_nowait, (name, data))

        return listener

    def _enter(self, name: str | None) -> None:
        """Take a place, unless it has one. A model's own replaces a common one."""
        if self._places is None or name is not None:
            self._leave()
            self._service.places[name].enter()
            self._places = self._service.places[name]

    def _leave(self) -> None:
        if self._places:
            if self._has_turn:
                self._places.end_turn()
            self._places.leave()
        self._places, self._has_turn = None, False

    def _let_go(self) -> None:
        """Of all but the reply. The memory counts as taken until no thread is using it."""
        if self._has_let_go:
            return
        self._has_let_go = True
        self._leave()
        self._service.calls.discard(self)
        if self._watcher:
            self._watcher.cancel()
        if self._job:
            self._job.is_cancelled = True
        if self._elsewhere:
            self._elsewhere.add_done_callback(partial(_free, self._job, self._memory))
        else:
            self._memory.release()
        self._job = self._elsewhere = None

    def _time(self, phase: str) -> None:
        now = time.perf_counter()
        self.timings[phase] = self.timings.get(phase, 0.0) + now - self._mark
        self._mark = now


def _has_pattern(request: PromptRequest) -> bool:
    """A short pattern can take long to compile."""
    return isinstance(request, SearchRequest) and (request.regex is not None or request.json_schema is not None)


def _prepared_bytes(request: PromptRequest) -> int:
    """About the most that compiling its table, tokenizing its texts and decoding its audio take."""
    texts = [request.prompt or "", request.observations or "", *(message.content for message in request.messages or ())]
    texts += getattr(request, "choices", None) or getattr(request, "sequences", ())
    size = _TEXT_BYTES * sum(len(text) + 1 for text in texts) + (compiled_bytes(request.table) if request.table else 0)
    return size + (_AUDIO_BYTES if request.audio else 0)


def _free(job: Job | None, memory: Reservation, _: object) -> None:
    containers = job.task.ledger.containers if job else []
    if heap.is_large(containers):
        threads.start(partial(heap.empty, containers)).add_done_callback(lambda _: memory.release())
    else:
        memory.release()
