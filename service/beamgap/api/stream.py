"""A decode as server-sent events."""

import asyncio
from contextlib import suppress

import orjson
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from beamgap.api.responses import as_problem
from beamgap.jobs.decode import Decode
from beamgap.jobs.task import Json
from beamgap.serving.service import Call

_HEARTBEAT = 15  # Seconds. Proxies close a stream that is silent through a long proof.


class EventStream(Response):
    """The search never waits for the reader: events queue up, and no more of them than a reply holds."""

    media_type = "text/event-stream"

    def __init__(self, call: Call[Decode]) -> None:
        self.status_code = 200
        self.background = None
        self.init_headers({"X-Accel-Buffering": "no"})
        self._call = call
        self._loop = asyncio.get_running_loop()
        self._events: asyncio.Queue[bytes] = asyncio.Queue()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        search = asyncio.create_task(self._search(scope))
        try:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            with suppress(TimeoutError):  # A reader that has stalled for so long is dropped.
                more = True
                while more:
                    events = await self._next_events()
                    more = bool(events[-1])
                    async with asyncio.timeout(self._call.task.limits.timeout):
                        await send({"type": "http.response.body", "body": b"".join(events), "more_body": more})
        finally:
            search.cancel()
            self._call.close()

    async def _next_events(self) -> list[bytes]:
        try:
            first = await asyncio.wait_for(self._events.get(), _HEARTBEAT)
        except TimeoutError:
            first = b": waiting\n\n"
        return [first, *(self._events.get_nowait() for _ in range(self._events.qsize()))]

    async def _search(self, scope: Scope) -> None:
        self._call.task.emit = self._emit
        try:
            self._emit("result", await self._call.run())
        except Exception as error:
            problem = as_problem(error)
            scope["state"]["code"] = problem.code
            self._emit("error", problem.document())
            error.__traceback__ = None  # A cycle through its frames would keep the request's memory.
        finally:
            self._call.task.emit = None
            self._call.close()
            self._loop.call_soon_threadsafe(self._events.put_nowait, b"")

    def _emit(self, name: str, data: Json) -> None:
        # JSON may hold these three raw, and some readers take them for the end of a line.
        line = orjson.dumps(data)
        for character in "\x85\u2028\u2029":
            line = line.replace(character.encode(), b"\\u%04x" % ord(character))
        self._loop.call_soon_threadsafe(self._events.put_nowait, b"event: %b\ndata: %b\n\n" % (name.encode(), line))
