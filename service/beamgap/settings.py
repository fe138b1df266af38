"""The server's settings. Each is a flag of `beamgap serve`, a BEAMGAP_ variable and a keyword of `Decoder`."""

from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from beamgap.limits import Limits

Precision = Literal["float32", "float16", "int8"]


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="BEAMGAP_", enable_decoding=False, str_strip_whitespace=True)

    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    """The address to listen on."""
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    """The port to listen on."""
    model: list[str] = []
    """[NAME=]SOURCE: a Hugging Face id or id@revision, a model folder, a table in a .json, .csv or .tsv file, or
    package.module:factory."""
    device: str = "cpu"
    """The torch device that models run on, such as cuda."""
    precision: Precision = "float32"
    """float16 and int8 round a model's weights: it runs faster, and its scores change a little. int8 needs an x86 CPU
    with AVX2."""
    threads: PositiveInt | None = None
    """How many threads a model computes with. Default: one for each core that this process may use."""
    api_key: str | None = Field(default=None, min_length=1, repr=False)
    """If set, each call to /v1 must send it, as `Authorization: Bearer KEY`."""
    cors_origin: list[str] = []
    """A site whose pages may call this server, such as https://app.example.com, or * for all."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """How much to log. At info, each request writes one line."""

    max_running: PositiveInt = 32
    """The most requests that are searched at once."""
    max_waiting: NonNegativeInt = 64
    """The most requests that wait for their turn. Any more get a 503."""
    memory_mb: PositiveInt | None = None
    """The MiB that all requests together may use. Default: half of what is left once the models have loaded."""
    drain: NonNegativeFloat = 1
    """After SIGTERM, keep taking requests for this many seconds, while /ready already fails."""
    grace: PositiveFloat = 20
    """After SIGTERM, exit within this many seconds."""

    @field_validator("model", "cors_origin", mode="before")
    @classmethod
    def _split_at_commas(cls, value: Any) -> Any:
        return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_variables(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Compose passes an unset variable as an empty one. But an empty key must not mean that there is no key."""
        return {name: value for name, value in values.items() if value != "" or name == "api_key"}
