"""Decoding in this process, by the same path as a request over HTTP."""

import argparse
import asyncio
import gc
import logging
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from beamgap.backends.tables.presets import PRESETS
from beamgap.cli.outcome import Exit, Json, Stop
from beamgap.cli.serve import read_settings
from beamgap.cli.terminal import complain
from beamgap.errors import BeamgapError, ModelUnavailable, quote
from beamgap.jobs.decode import Decode
from beamgap.serving.catalog import BadSource
from beamgap.serving.service import Call, Service
from beamgap.settings import Settings
from beamgap_schemas import DecodeRequest

T = TypeVar("T")


class Local:
    """Serves `models` as `beamgap serve --model` would, under the same BEAMGAP_ variables."""

    model: str | None
    """The id under which the first of `models` is served."""

    def __init__(self, models: list[str], device: str | None) -> None:
        sources = [source for source in models if source not in PRESETS]
        flags = dict.fromkeys(Settings.model_fields) | {"model": sources or None, "device": device}
        logging.getLogger("beamgap").addHandler(_Log())
        logging.getLogger("beamgap").setLevel(logging.INFO)
        try:
            self._service = Service(read_settings(argparse.Namespace(**flags)))
        except BadSource as error:
            raise Stop(f"--model {error}") from None
        gc.set_threshold(50_000)  # A search makes many nodes and no cycles.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="service", daemon=True).start()

        ids = [name for name in self._service.catalog.served if name not in PRESETS] if sources else []
        self.model = None if not models else models[0] if models[0] in PRESETS else ids[0]
        for name in ids:
            try:
                self._wait(self._service.catalog.load(name))
            except ModelUnavailable:
                raise Stop(f"{quote(name)} is no built-in table, and did not load.", Exit.UNAVAILABLE) from None

    def decode(self, body: bytes) -> Json:
        return self._wait(self._decode(body))

    async def _decode(self, body: bytes) -> Json:
        call = Call[Decode](self._service)
        try:
            await call.admit(body, DecodeRequest, Decode)
            return await call.run()
        except BeamgapError as error:
            return error.document()
        except Exception as error:  # A bug that one line meets must not cost the others.
            return BeamgapError(f"beamgap failed, through no fault of this request: {error!r}").document()
        finally:
            call.close()

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


class _Log(logging.Handler):
    """The service's log, in plain words: a load, and the cause of a failure."""

    def emit(self, record: logging.LogRecord) -> None:
        cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
        complain(" ".join(record.getMessage().split()) + cause)
