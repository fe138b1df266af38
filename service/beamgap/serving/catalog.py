"""What is served, by id. A request can name only what is here, so it never opens a path or downloads."""

import asyncio
import logging
import marshal
import os
import pkgutil
import re
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from beamgap.backends.base import Kind, Model
from beamgap.backends.custom import CustomModel
from beamgap.backends.tables.model import TableModel
from beamgap.backends.tables.presets import PRESETS
from beamgap.errors import BeamgapError, ModelUnavailable, UnknownModel, quote
from beamgap.jobs.parsing import parse
from beamgap.serving.machine import usable_cpus
from beamgap.settings import Settings
from beamgap_schemas import Table

log = logging.getLogger(__name__)

OFFERED: dict[str, tuple[Kind, str]] = {
    "openai-community/gpt2": ("causal", "GPT-2, which continues English text."),
    "google-t5/t5-small": ("seq2seq", 'T5-small, for prompts such as "translate English to German: …".'),
}
RETRY_SECONDS = 5
_RECENT_TABLES = 32
_INSTALL_TORCH = 'Models need torch and transformers: install the [torch] extra, as in `pip install ".[torch]"`.'
_FACTORY = re.compile(r"[\w.]+:[A-Za-z_][\w.]*")
_one_load = threading.Lock()  # transformers patches torch while it loads.


class BadSource(Exception):
    """A `--model` that can never be served."""


@dataclass
class Served:
    kind: Kind
    description: str
    load: Callable[[], Model]
    required: bool = True
    """It loads at start-up, and the server is not ready without it."""
    model: Model | None = None
    loading: Future[None] | None = None
    failure: str = ""
    failed_at: float = -float("inf")


class Catalog:
    def __init__(self, settings: Settings, on_load: Callable[[], None]) -> None:
        self._settings = settings
        self._on_load = on_load
        self._recent: dict[bytes, TableModel] = {}
        self._has_torch = bool(find_spec("torch") and find_spec("transformers"))
        self.served = {
            name: _loaded(TableModel(Table(**table), Settings(), description))
            for name, (description, table) in PRESETS.items()
        }
        for argument in settings.model:
            name, served = self._read(argument)
            if self.served.setdefault(name, served) is not served:
                raise BadSource(f"{quote(name)} is served already. Give it another name, as NAME=SOURCE.")
        if not settings.model and self._has_torch:
            for name, (kind, description) in OFFERED.items():
                self.served[name] = Served(kind, description, partial(self._load_hub, name), required=False)

    def find(self, name: str) -> Served:
        if name not in self.served:
            fix = "Others are added with `beamgap serve --model`." if self._has_torch else _INSTALL_TORCH
            detail = f"{quote(name)} is not served. The ids are {', '.join(self.served)}. {fix}"
            raise UnknownModel(detail, [(["model"], detail)])
        return self.served[name]

    def compile(self, table: Table) -> TableModel:
        """A small inline table. Callers send the same one with each prompt, so the latest few are kept."""
        key = marshal.dumps(vars(table), 2)  # Unlike JSON, it tells every two values apart.
        if (model := self._recent.get(key)) is None:
            model = self._recent[key] = TableModel(table, self._settings)
            if len(self._recent) > _RECENT_TABLES:
                del self._recent[next(iter(self._recent))]
        return model

    def missing(self) -> list[str]:
        return [name for name, served in self.served.items() if served.required and served.model is None]

    async def load(self, name: str) -> Model:
        """Callers share one attempt. After a failure, a later call tries again."""
        served = self.served[name]
        if served.model is None and time.monotonic() > served.failed_at + RETRY_SECONDS:
            if served.loading is None or served.loading.done():
                served.loading = Future()
                served.loading.set_running_or_notify_cancel()
                # A thread of its own, because its OpenMP workers must end with it: idle ones slow the engine's.
                threading.Thread(target=self._attempt, args=(name, served.loading), daemon=True).start()
            await asyncio.wrap_future(served.loading)
        if served.model is None:
            raise ModelUnavailable(
                f"{quote(name)} could not be loaded ({served.failure}). The server's log has the cause; for a "
                "download, check its network and the model's id. It will be tried again, and tables still work."
            )
        return served.model

    async def load_required(self) -> None:
        pause = RETRY_SECONDS
        while names := self.missing():
            await asyncio.gather(*map(self.load, names), return_exceptions=True)
            if self.missing():
                await asyncio.sleep(pause)
                pause = min(2 * pause, 300)

    def _attempt(self, name: str, done: Future[None]) -> None:
        served = self.served[name]
        try:
            with _one_load:
                log.info("loading %s", name)
                model = served.load()
        except Exception as error:
            log.error("%s could not be loaded: %s: %s", name, type(error).__name__, error)
            served.failure, served.failed_at = type(error).__name__, time.monotonic()
        else:
            self._on_load()
            served.kind, served.model = model.kind, model
            served.description = served.description or model.description
            log.info("loaded %s", name)
        done.set_result(None)

    def _read(self, argument: str) -> tuple[str, Served]:
        name, _, source = argument.partition("=")
        if not source or Path(argument).exists():
            name, source = "", argument
        path = Path(source).expanduser()
        if path.suffix.lower() == ".json" and not path.is_dir():
            try:
                model = TableModel(parse(path.read_bytes(), Table, ["table"]), self._settings)
                if model.table.automaton.rows[0]:  # Otherwise only a prompt can tell which rows are reached.
                    model.check_reachable([])
            except (OSError, BeamgapError) as error:
                raise BadSource(f"{source}: {error}") from None
            return name or path.stem, _loaded(model)
        if _FACTORY.fullmatch(source):
            return name or source, Served("custom", "", partial(_load_custom, source))
        if not self._has_torch:
            raise BadSource(f"{source}: {_INSTALL_TORCH}")
        if path.is_dir():
            name, source = name or path.resolve().name, str(path)
        elif path.is_absolute() or source.startswith(".") or path.is_file():
            raise BadSource(f"{source}: there is no such model folder, and a table's file name ends in .json.")
        return name or source, Served(*OFFERED.get(source, ("causal", "")), partial(self._load_hub, source))

    def _load_hub(self, source: str) -> Model:
        # By default an OpenMP thread spins for milliseconds at each wait, which is ruinous on a shared core.
        os.environ.setdefault("GOMP_SPINCOUNT", "30000")
        from beamgap.backends.neural.load import load  # Importing torch takes seconds, and it may be absent.

        settings = self._settings
        return load(source, settings.device, settings.precision, settings.threads or usable_cpus())


def _loaded(model: Model) -> Served:
    return Served(model.kind, model.description, lambda: model, model=model)


def _load_custom(source: str) -> Model:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # Last, so that a file here never shadows a library.
    return CustomModel(pkgutil.resolve_name(source)())
