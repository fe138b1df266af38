"""A decode's events as server-sent events."""

from collections.abc import AsyncGenerator

import orjson
from starlette.types import Scope

from beamgap.api.responses import note_problem
from beamgap.runtime.call import Call

HEADERS = {"Content-Type": "text/event-stream; charset=utf-8", "X-Accel-Buffering": "no"}
_HEARTBEAT_SECONDS = 15  # Proxies close a stream that is silent through a long proof.


async def server_sent_events(call: Call, scope: Scope) -> AsyncGenerator[bytes]:
    events = call.events(_HEARTBEAT_SECONDS)
    try:
        async for event in events:
            yield _format(*event) if event else b": waiting\n\n"
    except Exception as error:
        yield _format("error", orjson.dumps(note_problem(scope, error).document()))
    finally:
        await events.aclose()


def _format(name: str, data: bytes) -> bytes:
    # JSON may hold these three raw, and some readers take them for the end of a line.
    for character in "\x85\u2028\u2029":
        data = data.replace(character.encode(), b"\\u%04x" % ord(character))
    return b"event: %b\ndata: %b\n\n" % (name.encode(), data)
