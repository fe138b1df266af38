"""From an input and the flags to a request, and from that to its reply."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

import orjson
from pydantic_core import PydanticSerializationError, to_json

from beamgap.cli.inputs import Input
from beamgap.cli.outcome import Json
from beamgap.client.encoding import encode_audio
from beamgap.client.errors import ProblemError
from beamgap.errors import InvalidRequest

Post = Callable[[str, bytes], Awaitable[bytes]]
"""From a path and a body to the reply."""


class Flags(NamedTuple):
    """What the command line says about every request."""

    fields: Json
    table_options: Json
    template: str | None
    model: str | None = None
    """For the inputs that name neither a model nor a table."""

    @property
    def options_need_a_table(self) -> str:
        return f"--{next(iter(self.table_options))} is for a table that you send, not for a model or a served table."

    def apply(self, given: Input) -> Json:
        if given.fault:
            raise ProblemError.of(given.fault)
        request = given.request | self.fields
        if self.model and request.get("table") is None and request.get("model") is None:
            request["model"] = self.model
        if self.table_options:
            if not isinstance(request.get("table"), dict):
                raise ProblemError.of(InvalidRequest([], self.options_need_a_table))
            request["table"] = request["table"] | self.table_options
        if self.template:
            if not isinstance(request.get("prompt"), str):
                raise ProblemError.of(InvalidRequest(["prompt"], "--template needs a prompt that is text."))
            request["prompt"] = self.template.replace("{}", request["prompt"])
        if isinstance(request.get("audio"), Path):
            request["audio"] = encode_audio(request["audio"])
        return request


async def send(post: Post, path: str, request: Json) -> Json:
    try:
        body = to_json(request)  # Not orjson, which would write NaN as null, and so turn a wrong value into a default.
    except PydanticSerializationError:
        raise ProblemError.of(InvalidRequest([], "A flag holds a byte that is not UTF-8.")) from None
    reply: Json = orjson.loads(await post(path, body))
    return reply
