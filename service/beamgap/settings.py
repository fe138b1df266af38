"""The server's settings. Each field is a flag of `beamgap serve` and a BEAMGAP_ variable."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    """The address to listen on."""
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    """The port to listen on."""
    model: list[str] = []
    """[NAME=]SOURCE to serve: a Hugging Face id, a model folder, a .json table or package.module:factory."""
    device: str = "cpu"
    """The torch device of models, such as cuda."""
    precision: Literal["float32", "float16"] = "float32"
    """float16 stores all weights in 16 bits: faster, but scores drift past 1e-3."""
    threads: PositiveInt | None = None
    """Threads for a model's arithmetic. Default: the CPUs that this process may use."""
    api_key: str | None = Field(default=None, min_length=1, repr=False)
    """Require `Authorization: Bearer KEY` on /v1."""
    cors_origin: list[str] = []
    """A site whose pages may call, such as https://app.example.com, or * for all."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """At info, one line is written for each request."""

    max_running: PositiveInt = 32
    """Requests searched at once."""
    max_waiting: NonNegativeInt = 64
    """Requests that may wait for their turn."""
    memory_mb: PositiveInt | None = None
    """MiB that all requests together may use. Default: half of the memory that the models leave."""
    drain: NonNegativeFloat = 1
    """Seconds for which requests are still taken after SIGTERM, while /ready fails."""
    grace: PositiveFloat = 20
    """Seconds from SIGTERM to exit, at most."""

    timeout: PositiveFloat = 60
    """Seconds that a request may take."""
    max_body_bytes: PositiveInt = 16 * 2**20
    """A request's body."""
    max_prompt_characters: PositiveInt = 1_000_000
    """A prompt; and likewise all messages, all choices or all scored texts together."""
    max_table_width: PositiveInt = 1024
    """`beam_width` for a table."""
    max_model_width: PositiveInt = 128
    """`beam_width` for a model."""
    max_tokens: PositiveInt = 4096
    """`max_tokens`."""
    max_beam_nodes: PositiveInt = 131_072
    """`beam_width` × `max_tokens`. For a sweep, the widest beam counts."""
    max_pruned_per_step: NonNegativeInt = 100
    """`pruned_per_step`."""
    max_listed_candidates: PositiveInt = 65_536
    """(`beam_width` + `pruned_per_step`) × `max_tokens`, with frontiers."""
    max_table_nodes: PositiveInt = 2_000_000
    """`max_nodes` for a table."""
    max_model_nodes: PositiveInt = 50_000
    """`max_nodes` for a model."""
    max_token_characters: PositiveInt = 256
    """A table's token."""
    max_value_characters: PositiveInt = 64
    """A table's value."""
    max_value_exponent: PositiveInt = 400
    """The exponent of a table's value, up or down."""
    max_table_work: PositiveInt = 10**9
    """A table's entries × `max_tokens`."""
    max_beam_widths: PositiveInt = 16
    """Widths in a sweep."""
    max_stop: PositiveInt = 16
    """Strings in `stop`."""
    max_banned: PositiveInt = 1000
    """Phrases in `banned`."""
    max_choices: PositiveInt = 10_000
    """Texts in `choices`."""
    max_pattern_bytes: PositiveInt = 65_536
    """`regex` or `json_schema`; and likewise all of `stop`, or all of `banned`."""
    max_scored_tokens: PositiveInt = 65_536
    """Tokens in all the sequences of one score request."""
