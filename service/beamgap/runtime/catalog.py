"""What is served, by id. A request can name only what is here, so it never opens a path or starts another download."""

import asyncio
import logging
import marshal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from beamgap.backends.base import EncodedPrompt, Model, Prompt, Traits
from beamgap.backends.tables.compile import compile_table
from beamgap.errors import InvalidRequest, ModelUnavailable, UnknownModel, quote
from beamgap.runtime import threads
from beamgap.runtime.sources import INSTALL_TORCH, Source, has_torch, read_sources
from beamgap.settings import Settings

log = logging.getLogger(__name__)

_HOW_TO_ADD = "To add another, give it to `beamgap serve --model`, or to `Decoder(…)`."
RETRY_SECONDS = 5
_LONGEST_RETRY = 300
_LOADING_PATIENCE = 5  # Seconds. Loads take turns, as a factory may use torch too. But one that hangs stops no other.
_RECENT_TABLES = 32
_REMEMBERED_BYTES = 4 * 1024


@dataclass
class Served:
    source: Source
    traits: Traits
    description: str
    model: Model | None = None
    empty_prompt: EncodedPrompt = field(default=EncodedPrompt("", 0, ()))
    """What its defaults are shown for."""
    loading: Future[None] | None = None
    failure: BaseException | None = None
    failed_at: float = -float("inf")

    @property
    def may_hang(self) -> bool:
        return getattr(self.model, "may_hang", False)

    def set_model(self, model: Model) -> None:
        with suppress(InvalidRequest):  # Some need a prompt.
            self.empty_prompt = model.open(Prompt()).prompt
        self.traits, self.description, self.model = model.traits, self.description or model.description, model


class Catalog:
    def __init__(self, settings: Settings, on_load: Callable[[], None]) -> None:
        self._settings = settings
        self._on_load = on_load
        self._recent: dict[bytes, Model | None] = {}
        self._turn_to_load = threading.Lock()
        self.served: dict[str, Served] = {}
        for name, source in read_sources(settings).items():
            self.served[name] = Served(source, Traits(source.kind), source.description)
            if source.kind == "table":
                self.served[name].set_model(source.load())

    def find(self, name: str) -> Served:
        if name not in self.served:
            fix = _HOW_TO_ADD if has_torch() else INSTALL_TORCH
            meant = next((each for each in self.served if each.lower().split("/")[-1] == name.lower()), None)
            hint = f" Did you mean {quote(meant)}?" if meant else ""
            detail = f"{quote(name)} is not served.{hint} The ids are {', '.join(self.served)}. {fix}"
            raise UnknownModel(detail, [(["model"], detail)])
        return self.served[name]

    def compile(self, table: Any, body_bytes: int) -> Model:
        """An inline table. Callers send the same one with each prompt, so the latest small ones are kept."""
        if body_bytes > _REMEMBERED_BYTES:
            return compile_table(table, self._settings)
        key = marshal.dumps(vars(table), 2)  # Unlike JSON, it tells every two values apart.
        if (model := self._recent.get(key)) is None:
            model = compile_table(table, self._settings)
            self._recent[key] = model if key in self._recent else None  # Keeping each that comes once would cost more.
            if len(self._recent) > _RECENT_TABLES:
                del self._recent[next(iter(self._recent))]
        return model

    def missing(self) -> list[str]:
        return [name for name, served in self.served.items() if served.source.is_required and served.model is None]

    async def load(self, name: str, waits_for_ever: bool = False) -> None:
        """Callers share one attempt. After a failure, a later call tries again."""
        served = self.served[name]
        if served.model is None and time.monotonic() > served.failed_at + RETRY_SECONDS:
            if served.loading is None or served.loading.done():
                # A thread of its own, because its OpenMP workers must end with it: idle ones slow the engine's.
                served.loading = threads.start(lambda: self._attempt(name))
            # A download may take any time, but it does end. A user's factory may not.
            is_factory = served.source.kind == "custom" and not waits_for_ever
            try:
                await asyncio.wait_for(
                    asyncio.wrap_future(served.loading), self._settings.timeout if is_factory else None
                )
            except TimeoutError:
                raise ModelUnavailable(f"{quote(name)} is still loading. Other models and tables work.") from None
        if served.model is None:
            raise ModelUnavailable(
                f"{quote(name)} could not be loaded ({type(served.failure).__name__}). The server's log has the cause; "
                "for a download, check its network and the model's id. It will be tried again, and tables still work."
            )

    async def load_required(self) -> None:
        async def persist(name: str) -> None:
            pause = RETRY_SECONDS
            while self.served[name].model is None:
                try:
                    await self.load(name, waits_for_ever=True)
                except ModelUnavailable:
                    await asyncio.sleep(pause)
                    pause = min(2 * pause, _LONGEST_RETRY)

        await asyncio.gather(*map(persist, self.missing()))

    def _attempt(self, name: str) -> None:
        served, has_turn = self.served[name], self._turn_to_load.acquire(timeout=_LOADING_PATIENCE)
        try:
            log.info("loading %s", name)
            served.set_model(served.source.load())
        except BaseException as error:  # A factory may even call `sys.exit`.
            log.error("%s could not be loaded: %s: %s", name, type(error).__name__, error)
            served.failure, served.failed_at = error.with_traceback(None), time.monotonic()
        else:
            self._on_load()
            log.info("loaded %s", name)
        finally:
            if has_turn:
                self._turn_to_load.release()
