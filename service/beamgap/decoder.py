"""beamgap as a library: the client's methods, with the service in this process."""

import os
import weakref
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, closing, contextmanager
from typing import Any

import orjson

from beamgap.backends.tables.presets import PRESETS
from beamgap.client.api import Api
from beamgap.client.blocking import BlockingApi, wait
from beamgap.client.errors import ProblemError
from beamgap.errors import BodyTooLarge, ModelUnavailable, NotFound, as_problem, quote
from beamgap.runtime.call import Call
from beamgap.runtime.service import Service
from beamgap.settings import Settings
from beamgap.wire.operations import DECODE, SCORE, SWEEP, Operation

_OPERATIONS = {"/v1/decode": DECODE, "/v1/sweep": SWEEP, "/v1/score": SCORE}


class Decoder(BlockingApi):
    """Searches in this process, with no server.

    decoder = Decoder("google-t5/t5-small", threads=2)
    print(decoder.decode(prompt="translate English to German: Good morning.", include=[]).best.text)
    """

    model: str | None
    """The id that answers requests which name neither a model nor a table: that of the first source."""

    def __init__(self, *sources: str | os.PathLike[str], **settings: Any) -> None:
        """Each source is what `beamgap serve --model` takes, or a built-in table's id. Keywords are the other flags.

        The sources have loaded when this returns. One that cannot raises `ValueError` or `ProblemError`.
        """
        given = settings.pop("model", ())
        names = [os.fspath(source) for source in (*sources, *([given] if isinstance(given, str) else given))]
        others = [name for name in names if name not in PRESETS]
        chosen = Settings(**settings, model=others) if others else Settings(**settings)

        def connect() -> Api:
            service = Service(chosen)
            transport = _InProcess(service)
            weakref.finalize(transport, service.end_engine, waits=True)  # Or its thread would keep the models for good.
            named = [name for name in service.catalog.served if name not in PRESETS] if others else []
            wait(transport.load(named))
            return Api(transport, None if not names else names[0] if names[0] in PRESETS else named[0])

        super().__init__(connect)
        self.model = self.api.model


class _InProcess:
    name = "beamgap"

    def __init__(self, service: Service) -> None:
        self._service = service
        self._is_closed = False

    async def load(self, names: list[str]) -> None:
        for name in names:
            try:
                await self._service.catalog.load(name, waits_for_ever=True)
            except ModelUnavailable:
                cause = self._service.catalog.served[name].failure
                detail = f"{quote(name)} is no built-in table, and did not load: {cause}"
                raise ProblemError.of(ModelUnavailable(detail)) from cause

    async def request(self, path: str, body: bytes | None) -> bytes:
        with self._problems(), closing(Call(self._service)) as call:
            if path == "/v1/models":
                return orjson.dumps(self._service.list_models())
            if path not in _OPERATIONS:
                raise NotFound(f"The paths are {', '.join(_OPERATIONS)}.")
            await self._start(call, _OPERATIONS[path], body or b"")
            return await call.reply()

    async def stream(self, body: bytes) -> AsyncGenerator[tuple[str, str]]:
        with self._problems(), closing(Call(self._service)) as call:
            await self._start(call, DECODE, body, streams=True)
            async with aclosing(call.events()) as events:
                async for event in events:
                    if event:
                        yield event[0], event[1].decode()

    async def close(self) -> None:
        self._is_closed = True
        self._service.close()

    async def _start(self, call: Call, operation: Operation, body: bytes, streams: bool = False) -> None:
        if len(body) > (limit := self._service.settings.max_body_bytes):
            raise BodyTooLarge(f"The request's JSON is larger than `max_body_bytes`, which is {limit:,}.")
        await call.start(operation, body, streams)

    @contextmanager
    def _problems(self) -> Iterator[None]:
        if self._is_closed:
            raise RuntimeError("This Decoder has been closed.")
        try:
            yield
        except Exception as error:
            raise ProblemError.of(as_problem(error)) from None
