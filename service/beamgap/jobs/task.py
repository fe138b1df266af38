"""A request that has been checked and can run."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from beamgap.backends.base import Model
from beamgap.backends.tables.model import TableModel
from beamgap.errors import InvalidRequest, check_limit
from beamgap.search.driver import Job
from beamgap.search.rows import Search
from beamgap.settings import Settings
from beamgap_schemas import PromptRequest

Json = dict[str, Any]

NODE_BYTES = 3000
"""A generous measure of an expanded prefix in the search's own objects: its node, row and first children."""

_WARNINGS = (
    "missing_row",
    "row_sum",
    "unused_row",
    "truncated",
    "unknown_characters",
    "word_boundary",
    "unknown_token",
    "zero_probability",
)


def check_source(request: PromptRequest, limits: Settings) -> None:
    """What can be checked before a model is looked up or loaded."""
    if (request.table is None) == (request.model is None):
        raise InvalidRequest(["model"], "Send exactly one of `table` and `model`.")
    if request.messages and request.prompt is not None:
        raise InvalidRequest(["messages"], "Send `prompt` or `messages`, not both.")
    check_limit(["timeout"], "`timeout`", request.timeout or 0, limits.timeout)
    check_limit(["prompt"], "The prompt's length", len(request.prompt or ""), limits.max_prompt_characters)
    if request.messages:
        length = sum(len(message.content) + 1 for message in request.messages)
        check_limit(["messages"], "The messages' length", length, limits.max_prompt_characters)


class Task(ABC):
    """Creating one checks the request against its model and the limits. No search has run by then."""

    memory: int
    """Bytes that it needs, at most, apart from an optimum."""
    work: int
    """A rough count of the candidates that it will look at, apart from an optimum."""

    def __init__(self, request: PromptRequest, model: Model | None, limits: Settings) -> None:
        if model is None:
            assert request.table is not None
            model = TableModel(request.table, limits)
        self.name = request.model
        self.model = model
        self.limits = limits
        self.session = model.open(request.prompt, request.messages)
        self.timeout = request.timeout or limits.timeout
        self.warnings = self.session.warnings
        self.afford: Callable[[int], bool] = lambda size: True  # Asks for more memory, for an optimum.
        self.tally: Json = {}  # What was done, for the log and the metrics.

    @abstractmethod
    def run(self, job: Job) -> Search[Json]: ...

    def listed_warnings(self) -> list[Json]:
        return [{"code": code, "detail": self.warnings[code]} for code in _WARNINGS if code in self.warnings]
