"""What every request passes through. Plain ASGI, because Starlette's own kind hides hang-ups."""

import random
import re
import time
from collections.abc import Collection

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from beamgap.api.guard import Guard
from beamgap.api.metrics import Metrics
from beamgap.api.responses import as_problem, problem_response
from beamgap.logs import log_request
from beamgap.settings import Settings

_REQUEST_ID = re.compile(rb"[\w.:-]{1,128}")


class Envelope:
    """Guards the request, turns any failure into a problem, adds the headers, and records the outcome."""

    def __init__(self, app: ASGIApp, paths: Collection[str], settings: Settings, metrics: Metrics) -> None:
        self._app = app
        self._paths = paths
        self._guard = Guard(settings)
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), 0
        method, headers, state = scope["method"], dict(scope["headers"]), scope.setdefault("state", {})
        request_id = headers.get(b"x-request-id", b"")
        if not _REQUEST_ID.fullmatch(request_id):
            request_id = b"%016x" % random.getrandbits(64)

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                phases = {**(state["call"].timings if "call" in state else {}), "total": time.perf_counter() - began}
                message["headers"] += [
                    (b"x-request-id", request_id),
                    (
                        b"server-timing",
                        ", ".join([f"{name};dur={1000 * s:.2f}" for name, s in phases.items()]).encode(),
                    ),
                    (b"cache-control", b"no-cache"),  # Or a browser could mix two releases' scripts.
                    (b"x-content-type-options", b"nosniff"),
                    *self._guard.cors_headers(method, headers),
                ]
            await send(message)

        try:
            await (self._guard.check(method, scope["path"], headers) or self._app)(scope, receive, send_with_headers)
        except Exception as error:
            problem = as_problem(error)
            state["code"] = problem.code
            if not status:
                await problem_response(problem)(scope, receive, send_with_headers)
            error.__traceback__ = None  # A cycle through its frames would keep the request's memory.

        # Only the route's pattern and a served model's id: never anything that the caller wrote.
        task = getattr(state.pop("call", None), "task", None)
        record = {
            "request_id": request_id.decode(),
            "method": method,
            "route": self._route(scope["path"]),
            "status": status,
            "code": state.get("code"),
            "seconds": round(time.perf_counter() - began, 6),
            **({"model": task.name or "inline", **task.tally} if task else {}),
        }
        self._metrics.record(record)
        log_request(record)
        return None

    def _route(self, path: str) -> str:
        return path if path in self._paths else "/v1/models/{id}" if path.startswith("/v1/models/") else "other"
