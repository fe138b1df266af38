"""The most that a request may ask for. Each is a setting of the server."""

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    timeout: PositiveFloat = 60
    """Seconds that a request may take."""
    max_body_bytes: PositiveInt = 16 * 2**20
    """A request's body."""
    max_prompt_characters: PositiveInt = 1_000_000
    """A prompt; and likewise all messages, all choices or all scored texts together."""
    max_messages: PositiveInt = 10_000
    """Messages in a chat."""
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
    max_required: PositiveInt = 8
    """Entries in `required`."""
    max_choices: PositiveInt = 10_000
    """Texts in `choices`."""
    max_pattern_bytes: PositiveInt = 65_536
    """`regex` or `json_schema`; and likewise all of `stop`, of `banned` or of `required`."""
    max_scored_tokens: PositiveInt = 65_536
    """Tokens in all the sequences of one score request."""
