"""What all wire models share."""

from pydantic import BaseModel, ConfigDict


class Input(BaseModel):
    """Sent by a caller: an unknown field or a wrong type is refused, never coerced or dropped."""

    model_config = ConfigDict(
        extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class Output(BaseModel):
    """Sent by the service. Unknown fields pass, so that an older client reads a newer server."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)
