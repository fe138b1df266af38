"""What a server serves."""

from typing import Literal

from pydantic import Field

from beamgap_schemas.base import Output
from beamgap_schemas.replies import Parameters
from beamgap_schemas.table import Table


class ModelLimits(Output):
    """The most that a request to this model may ask for."""

    beam_width: int
    """The widest beam."""
    max_tokens: int
    """The longest output: the least of the server's limit, the model's context and a table's depth."""
    max_nodes: int
    """The most prefixes that the search for the optimum may extend."""
    context: int | None
    """The model's context in tokens; `null` for a table, and until a model is loaded."""


class ModelInfo(Output):
    """A served model or table."""

    id: str
    """What to send as `model`."""
    object: Literal["model"]
    """Always `model`."""
    kind: Literal["table", "causal", "seq2seq", "speech", "custom"]
    """A table, a decoder-only model, an encoder-decoder, a speech model, or a backend of the operator's own."""
    path: Literal["fast", "slow"] | None = None
    """How a Hugging Face model runs. `slow` means that each step reads every prefix again from its start. It is `null`
    for anything else, and until the model has loaded."""
    chat: bool = False
    """Whether it takes `messages`. False until it is loaded."""
    source_languages: list[str] = Field(default_factory=list)
    """The codes that `source_language` takes, once the model is loaded."""
    target_languages: list[str] = Field(default_factory=list)
    """The codes that `target_language` takes, once the model is loaded."""
    description: str
    """What it is, or what it shows."""
    loaded: bool
    """Whether it is in memory. If not, the first request for it has to wait."""
    defaults: Parameters
    """What a request with no other field gets. A model's own settings appear once it is loaded."""
    limits: ModelLimits
    """The most that a request may ask for."""
    table: Table | None = None
    """A built-in table's definition, in `GET /v1/models/{id}` alone."""
    observations: list[str] | None = None
    """An example to send to a built-in hidden Markov model, in `GET /v1/models/{id}` alone."""


class ModelList(Output):
    """Everything that is served."""

    object: Literal["list"]
    """Always `list`."""
    data: list[ModelInfo]
    """The built-in tables, then the other models."""


class Status(Output):
    """The answer to a probe."""

    status: Literal["ok"]
    """Always `ok`: any other state is a problem document."""
