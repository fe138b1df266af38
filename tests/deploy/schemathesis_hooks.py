"""Loaded by the Schemathesis process."""

import json

import schemathesis


@schemathesis.deserializer("text/event-stream")
def read_events(context, response):
    """The schema describes an event's data as the JSON that it holds. The stock reader leaves it a string."""
    blocks = [block for block in response.content.decode().split("\n\n") if block and not block.startswith(":")]
    events = [dict(line.split(": ", 1) for line in block.split("\n")) for block in blocks]
    return [{**event, "data": json.loads(event["data"])} for event in events]


@schemathesis.check
def no_fault_in_stream(context, response, case):
    """Once a stream has begun, a 500 is an event."""
    if response.headers["content-type"][0].startswith("text/event-stream"):
        last = read_events(context, response)[-1]
        assert last["event"] == "result" or last["data"]["status"] in (422, 504), last
