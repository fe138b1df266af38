"""Replies, and problem documents for whatever went wrong."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing, suppress

import orjson
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from beamgap.errors import BeamgapError, MethodNotAllowed, NotFound, as_problem
from beamgap.wire.rendering import Json

JSON, PROBLEM = "application/json", "application/problem+json"
CHUNK_BYTES = 2**18
_ELSEWHERE = {  # Other servers' routes, without their /v1, and what to send here instead.
    "/chat/completions": "Send `model` and `messages` to POST /v1/decode",
    "/completions": "Send `model` and `prompt` to POST /v1/decode",
    "/generate": "Send `model` and `prompt` to POST /v1/decode",
    "/responses": "Send `model`, and `prompt` or `messages`, to POST /v1/decode",
    "/audio/transcriptions": "Send `model`, and `audio` in base64, as JSON to POST /v1/decode",
    "/audio/translations": 'Send `model`, `audio` in base64 and `target_language` "en" as JSON to POST /v1/decode',
}


def json_response(content: Json) -> Response:
    return Response(orjson.dumps(content), media_type=JSON)


def add_headers(scope: Scope, *headers: tuple[bytes, bytes]) -> None:
    """To whatever answers this request, even a failure."""
    scope["state"]["headers"] += headers


def note_problem(scope: Scope, error: Exception) -> BeamgapError:
    """The problem to send for an error. Its code goes into the request's line in the log."""
    problem = _from_router(error, scope["path"]) if isinstance(error, HTTPException) else as_problem(error)
    scope["state"]["code"] = problem.code
    return problem


def problem_response(scope: Scope, error: Exception) -> Response:
    problem = note_problem(scope, error)
    return Response(orjson.dumps(problem.document()), problem.status, problem.headers, PROBLEM)


async def handle_error(request: Request, error: Exception) -> Response:
    return problem_response(request.scope, error)


def _from_router(error: HTTPException, path: str) -> BeamgapError:
    if instead := _ELSEWHERE.get(path.removeprefix("/v1").rstrip("/")):
        return NotFound(f"beamgap has an API of its own. {instead}, and read `best.text`. /docs has examples.")
    if error.status_code != 405:
        return NotFound("There is no such route. They are listed at /docs.")
    problem = MethodNotAllowed("This route does not take that method. The `Allow` header says what it takes.")
    problem.headers = error.headers or {"Allow": "GET"}
    return problem


class PacedResponse(Response):
    """A long body, sent as fast as it is read. A reader that takes too long in all is dropped.

    Starlette's `StreamingResponse` would wait for ever, and a plain one would leave the body in a buffer that no
    budget counts.
    """

    def __init__(
        self,
        parts: AsyncGenerator[bytes],
        status: int,
        headers: Mapping[str, str],
        patience: float,
        on_end: Callable[[], None],
    ) -> None:
        self.status_code = status
        self.background = None
        self.init_headers(headers)
        self._parts, self._patience, self._on_end = parts, patience, on_end

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
            with suppress(TimeoutError):
                async with aclosing(self._parts) as parts:
                    async for part in parts:
                        for start in range(0, len(part), CHUNK_BYTES):
                            await self._send(send, part[start : start + CHUNK_BYTES], more=True)
                await self._send(send, b"", more=False)
        finally:
            self._on_end()

    async def _send(self, send: Send, body: bytes, more: bool) -> None:
        began = time.monotonic()
        async with asyncio.timeout(self._patience):
            await send({"type": "http.response.body", "body": body, "more_body": more})
        self._patience -= time.monotonic() - began
