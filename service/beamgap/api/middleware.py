"""Gives every request an id and its timings, and records it in the metrics and the log."""

import random
import re
import time
from collections.abc import Collection

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from beamgap.api.metrics import Metrics
from beamgap.api.responses import problem_response
from beamgap.logs import log_request

_REQUEST_ID = re.compile(rb"[\w.:-]{1,128}")
_ALWAYS = (
    (b"cache-control", b"no-cache"),  # Or a browser could mix two releases' scripts.
    (b"x-content-type-options", b"nosniff"),
)


class Recorder:
    """Plain ASGI, because Starlette's `BaseHTTPMiddleware` hides a caller's hanging up."""

    def __init__(self, app: ASGIApp, paths: Collection[str], metrics: Metrics) -> None:
        self._app = app
        self._paths = paths
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status, state = time.perf_counter(), 0, scope.setdefault("state", {})
        request_id = dict(scope["headers"]).get(b"x-request-id")
        if not (request_id and _REQUEST_ID.fullmatch(request_id)):
            request_id = b"%016x" % random.getrandbits(64)
        state["headers"] = [(b"x-request-id", request_id), *_ALWAYS]

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                phases = {**(state["call"].timings if "call" in state else {}), "total": time.perf_counter() - began}
                timings = ", ".join([f"{name};dur={1000 * seconds:.2f}" for name, seconds in phases.items()])
                message["headers"] = [*message["headers"], *state["headers"], (b"server-timing", timings.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        except Exception as error:  # Starlette would answer this outside all middleware, with none of their headers.
            response = problem_response(scope, error)
            if not status:
                await response(scope, receive, send_with_headers)

        # Only the route's pattern and a served model's id: never anything that the caller wrote.
        record = {
            "request_id": request_id.decode(),
            "method": scope["method"],
            "route": self._route(scope["path"]),
            "status": status,
            "code": state.get("code"),
            "seconds": round(time.perf_counter() - began, 6),
            **(state.pop("call").facts if "call" in state else {}),
        }
        self._metrics.record(record)
        log_request(record)
        return None

    def _route(self, path: str) -> str:
        return "/v1/models/{id}" if path.startswith("/v1/models/") else path if path in self._paths else "other"
