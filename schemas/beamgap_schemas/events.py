"""The server-sent events of `POST /v1/decode/stream`: each one's name, and its data as JSON."""

from typing import Annotated, Literal

from pydantic import Field

from beamgap_schemas.base import Output
from beamgap_schemas.problems import Problem
from beamgap_schemas.replies import BeamResult, DecodeReply, Frontier, Optimum, Progress, Sequence


class FrontierEvent(Output):
    """One step of the beam, sent as soon as it is computed."""

    event: Literal["frontier"]
    """The event's name."""
    data: Frontier
    """The step."""


class BeamEvent(Output):
    """The beam has ended."""

    event: Literal["beam"]
    """The event's name."""
    data: BeamResult
    """Its winner, and its n best."""


class GreedyEvent(Output):
    """Greedy has ended. That may be before the beam does."""

    event: Literal["greedy"]
    """The event's name."""
    data: Sequence | None
    """Its sequence, or `null` if it met a dead end."""


class ProgressEvent(Output):
    """Sent a few times a second while the optimum is searched for."""

    event: Literal["progress"]
    """The event's name."""
    data: Progress
    """What is known so far."""


class OptimumEvent(Output):
    """The optimum's search has found a better sequence."""

    event: Literal["optimum"]
    """The event's name."""
    data: Optimum
    """The best so far. Its `stopped` is `running`, and its `lost_at` is filled in only in the `result`."""


class ResultEvent(Output):
    """The last event of a request that succeeded."""

    event: Literal["result"]
    """The event's name."""
    data: DecodeReply
    """What `POST /v1/decode` would have returned."""


class ErrorEvent(Output):
    """The last event of a request that failed after its stream began."""

    event: Literal["error"]
    """The event's name."""
    data: Problem
    """Why it failed."""


Event = Annotated[
    FrontierEvent | BeamEvent | GreedyEvent | OptimumEvent | ProgressEvent | ResultEvent | ErrorEvent,
    Field(discriminator="event"),
]
