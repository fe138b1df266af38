"""What all requests share. The HTTP API and the library both go through here."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Protocol

from beamgap.backends.tables.presets import OBSERVATIONS, PRESETS
from beamgap.errors import BeamgapError, ModelUnavailable, Overloaded
from beamgap.runtime.admission import Budget, LoopShare, Places
from beamgap.runtime.catalog import Catalog, Served
from beamgap.runtime.cohorts import Cohorts
from beamgap.runtime.engine import Engine
from beamgap.runtime.machine import free_memory
from beamgap.settings import Settings
from beamgap.wire.describe import describe
from beamgap.wire.rendering import Json


class Waiting(Protocol):
    """A call that is waiting for something."""

    def hurry(self) -> None: ...

    def abandon(self, reason: BeamgapError) -> None: ...


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.budget = Budget()
        self.catalog = Catalog(settings, self._loaded)
        self.places: defaultdict[str | None, Places] = defaultdict(
            lambda: Places(settings.max_running, settings.max_waiting)
        )
        """The common ones are under None. A model that can hang, or is loading, has its own, so it fills no others."""
        self.cohorts = Cohorts()
        self.loop_share = LoopShare()
        self.calls: set[Waiting] = set()
        self.is_draining = False
        self.on_pass: Callable[[int], None] = lambda size: None
        self.on_load: Callable[[], None] = lambda: None
        self._loaded()

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.on_pass)

    @property
    def is_running_a_model(self) -> bool:
        return bool(self.calls) and self.engine.scheduler.has_model_jobs

    def is_stuck(self, served: Served) -> bool:
        return served.may_hang and self.engine.scheduler.is_stuck(served.model)

    def check_ready(self) -> None:
        if self.is_draining:
            raise Overloaded("The server is shutting down.")
        if missing := self.catalog.missing():
            raise ModelUnavailable(f"{len(missing)} of the named models have not loaded yet. The log says more.")
        if stuck := sum(map(self.is_stuck, self.catalog.served.values())):
            raise ModelUnavailable(f"{stuck} of the named models have stopped answering.")

    def list_models(self) -> Json:
        return {"object": "list", "data": [self._describe(name) for name in self.catalog.served]}

    def get_model(self, name: str) -> Json:
        built_in = {"table": PRESETS[name][1], "observations": OBSERVATIONS.get(name)} if name in PRESETS else {}
        return self._describe(name) | built_in

    def drain(self) -> None:
        """From now on, an optimum returns its best so far."""
        self.is_draining = True
        for call in self.calls:
            call.hurry()

    def close(self) -> None:
        for call in self.calls:
            call.abandon(Overloaded("The server is shutting down. Try again, and another replica will answer."))
        self.end_engine()

    def end_engine(self, waits: bool = False) -> None:
        """Any thread may call this."""
        if "engine" in vars(self):  # Asking for it would start one.
            self.engine.close()
            if waits:
                self.engine.wait_for_pass()

    def _describe(self, name: str) -> Json:
        served = self.catalog.find(name)
        entry = {"id": name, "object": "model", "description": served.description, "loaded": served.model is not None}
        return entry | describe(served.traits, served.empty_prompt, self.settings)

    def _loaded(self) -> None:
        megabytes = self.settings.memory_mb
        self.budget.limit = megabytes << 20 if megabytes else (free_memory() + self.budget.reserved) // 2
        self.on_load()
