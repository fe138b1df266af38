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
    """[NAME=]SOURCE: a Hugging Face id or id@revision, a model folder, a .json table or package.module:factory."""
    device: str = "cpu"
    """The torch device of models, such as cuda."""
    precision: Precision = "float32"
    """float16 and int8 round a model's weights: faster, but scores drift past 1e-3. int8 needs an x86 CPU."""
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

    @field_validator("model", "cors_origin", mode="before")
    @classmethod
    def _split_at_commas(cls, value: Any) -> Any:
        return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_variables(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Compose passes an unset variable as an empty one. But an empty key must not mean that there is no key."""
        return {name: value for name, value in values.items() if value != "" or name == "api_key"}
