"""The most that a request may ask for. Each is a setting of the server."""

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    timeout: PositiveFloat = 60
    """The most seconds that a request may take, once its model has loaded."""
    max_body_bytes: PositiveInt = 16 * 2**20
    """The largest request, in bytes."""
    max_prompt_characters: PositiveInt = 1_000_000
    """The longest prompt. It also limits all messages, all choices or all scored texts together."""
    max_messages: PositiveInt = 10_000
    """The most messages in a chat."""
    max_table_width: PositiveInt = 1024
    """The largest `beam_width` on a table."""
    max_model_width: PositiveInt = 128
    """The largest `beam_width` on a model."""
    max_tokens: PositiveInt = 4096
    """The largest `max_tokens`."""
    max_beam_nodes: PositiveInt = 131_072
    """The largest `beam_width` × `max_tokens`. In a sweep, the widest beam counts."""
    max_pruned_per_step: NonNegativeInt = 100
    """The largest `pruned_per_step`."""
    max_listed_candidates: PositiveInt = 65_536
    """The largest (`beam_width` + `pruned_per_step`) × `max_tokens`, if frontiers are included."""
    max_table_nodes: PositiveInt = 2_000_000
    """The largest `max_nodes` on a table."""
    max_model_nodes: PositiveInt = 50_000
    """The largest `max_nodes` on a model."""
    max_token_characters: PositiveInt = 256
    """The longest token in a table."""
    max_value_characters: PositiveInt = 64
    """The longest value in a table, as it is written."""
    max_value_exponent: PositiveInt = 400
    """The largest exponent in a table's value: 400 allows 1e-400 to 1e400."""
    max_table_work: PositiveInt = 10**9
    """The largest count of a table's values × `max_tokens`. It does not apply with `observations`, or to CTC."""
    max_beam_widths: PositiveInt = 16
    """The most widths in a sweep."""
    max_stop: PositiveInt = 16
    """The most strings in `stop`."""
    max_banned: PositiveInt = 1000
    """The most words or phrases in `banned`."""
    max_required: PositiveInt = 8
    """The most entries in `required`. A list of alternatives counts as one."""
    max_choices: PositiveInt = 10_000
    """The most texts in `choices`."""
    max_pattern_bytes: PositiveInt = 65_536
    """The longest `regex`, `json_schema` or `starts_with`. It also limits all of `stop`, `banned` or `required`."""
    max_scored_tokens: PositiveInt = 65_536
    """The most tokens in one score request, over all its sequences."""
