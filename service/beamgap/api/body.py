"""Reads a request's body within the limits on its size, on memory and on time."""

import asyncio
import time

from starlette.requests import Request

from beamgap.errors import BodyTooLarge, HungUp, Timeout
from beamgap.limits import Limits
from beamgap.runtime.call import SMALL_BYTES, Call


async def read_body(request: Request, call: Call, limits: Limits) -> bytes:
    _check_size(int(request.headers.get("content-length", 0)), limits)
    chunks, size, deadline = [], 0, time.monotonic() + limits.timeout
    message = await request.receive()
    while message["type"] == "http.request":
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        _check_size(size, limits)
        if size > SMALL_BYTES:
            call.expect(chunks[-1])
        if not message.get("more_body"):
            return b"".join(chunks)
        try:
            message = await asyncio.wait_for(request.receive(), deadline - time.monotonic())
        except TimeoutError:
            raise Timeout("The body did not arrive in time.") from None
    raise HungUp("The caller hung up.")


def _check_size(size: int, limits: Limits) -> None:
    if size > (limit := limits.max_body_bytes):
        raise BodyTooLarge(f"The body is larger than the limit of {limit:,} bytes. Serve a large table from a file.")
