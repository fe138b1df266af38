"""Request bodies. In every field, `null` means left out."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from beamgap_schemas.base import Input
from beamgap_schemas.table import Strings, Table, Value

# Data frames and spreadsheets write 4 as 4.0, which JSON Schema counts as an integer too.
_WHOLE = BeforeValidator(lambda value: int(value) if isinstance(value, float) and value.is_integer() else value)

Positive = Annotated[int, Field(ge=1), _WHOLE]
Count = Annotated[int, Field(ge=0), _WHOLE]
TokenIds = Annotated[list[Annotated[int, Field(ge=0)]], Field(fail_fast=True)]
Phrase = Annotated[str, Field(min_length=1)]
Phrases = Annotated[list[Phrase], Field(fail_fast=True)]
Alternatives = Annotated[Phrases, Field(min_length=1)]
Observations = Annotated[list[str | int | dict[str, Value] | list[Value]], Field(fail_fast=True)]
LengthForm = Literal["power", "gnmt"]
if TYPE_CHECKING:  # The Python clients send a class as its schema, and a file as base64.
    from os import PathLike

    JsonSchema = dict[str, Any] | type
    Audio = str | bytes | PathLike[str]
else:
    JsonSchema = dict[str, Any]
    Audio = str
EarlyStopping = bool | Literal["heuristic"]
Part = Literal["frontiers", "greedy", "optimum"]


class Message(Input):
    """One turn of a chat."""

    role: Literal["system", "user", "assistant"]
    """Who speaks."""
    content: str
    """What they say. It may not spell one of the model's special tokens."""


class PromptRequest(Input):
    """What every call shares: a table or a model, a prompt, and how sequences are scored."""

    table: Table | None = None
    """An inline table. Send exactly one of `table` and `model`."""
    model: str | None = None
    """The id of a served model or table, as listed by `GET /v1/models`."""
    prompt: str | TokenIds | None = None
    """Text to continue, or an encoder-decoder's source. For speech, the text that came before. Models also take
    token ids. Never scored."""
    messages: Annotated[list[Message], Field(min_length=1, fail_fast=True)] | None = None
    """Instead of `prompt`: a chat, put through the model's chat template. If the last message is the
    assistant's, the output continues it."""
    audio: Audio | None = None
    """For a speech model: a file in base64, as WAV, FLAC, MP3, Ogg, M4A or WebM, of at most 30 s."""
    observations: str | Observations | None = None
    """For a hidden Markov model: what was observed, as a list of symbols or as a text that the table's separator
    splits. In place of a symbol may stand each state's likelihood, by name or in the order of `vocabulary`."""
    source_language: str | None = None
    """The language of the prompt or the audio, as one of the model's own codes, such as `fra_Latn` or `fr`.
    Default: the tokenizer's own; for speech, it is detected."""
    target_language: str | None = None
    """The language to translate into, as one of the model's own codes. Speech translates only into `en`."""
    repetition_penalty: Annotated[float, Field(ge=1e-6, le=1e6)] | None = None
    """Models only. Multiplies ln p of each token that the decoder has already read, so above 1 discourages
    repeats. Default: the model's own, or 1."""
    length_penalty: Annotated[float, Field(ge=-10, le=10)] | None = None
    """The exponent α. Above 0 favours longer sequences. Default: the model's own; else 1 for an
    encoder-decoder, a chat or a model with `num_beams`; else 0. Under `choices`, `regex` or `json_schema`, 0."""
    length_form: LengthForm | None = None
    """`power` (the default): score = ln p / n^α. `gnmt`: score = ln p / ((5 + n) / 6)^α."""
    timeout: Annotated[float, Field(gt=0)] | None = None
    """Seconds, counted from when the model is loaded. Default: the server's limit. A beam that runs past
    it is a 504; the optimum returns its best so far."""


class SearchRequest(PromptRequest):
    """What decode and sweep share: lengths, the optimum's budget and the constraints."""

    max_tokens: Positive | None = None
    """Most tokens generated, an end token included. The default depends on the table or model."""
    min_tokens: Count | None = None
    """Tokens that must come before an end token or a stop string. Default 0, or the model's own."""
    early_stopping: EarlyStopping | None = None
    """When the beam ends. `false`: once no live prefix can win. `true`: once `beam_width` sequences have
    finished. `"heuristic"`: once that many have, and the best live prefix scores no higher than the worst of
    them. Default: the model's own; else `"heuristic"` for an encoder-decoder, a chat or a model with
    `num_beams`; else `false`."""
    max_nodes: Positive | None = None
    """Prefixes that the optimum's search may expand. Default 1,024 for a model, 200,000 for a table."""
    no_repeat_ngram_size: Count | None = None
    """No n-gram of tokens occurs twice. The prompt counts, except an encoder-decoder's source. 0 switches
    off a model's own setting."""
    banned: Phrases | None = None
    """Tables: runs of tokens that never occur. Models: words or phrases that `text` never holds whole."""
    required: Annotated[list[Phrase | Alternatives], Field(fail_fast=True)] | None = None
    """Words or phrases that the output must hold, in any order. An entry may be a list, of which one must appear.
    For a table they are runs of tokens, and one that closes with an end token says where the output must end."""
    stop: Phrase | Phrases | None = None
    """A sequence ends with the token that completes one of these strings. `text` is cut before it."""
    starts_with: str | None = None
    """Text that every output starts with. It is forced, scored and returned. On a model it may end inside a
    word."""
    choices: Annotated[Strings, Field(min_length=1)] | None = None
    """The output is exactly one of these texts. Excludes `regex` and `json_schema`."""
    regex: str | None = None
    """Models only. The whole `text` matches this pattern."""
    json_schema: JsonSchema | None = None
    """Models only. `text` is JSON, on one line, that this schema accepts."""


class DecodeRequest(SearchRequest):
    """One beam search, with greedy and the optimum beside it."""

    beam_width: Positive | None = None
    """Prefixes kept at each step; 1 is greedy. Default 4, or the model's own."""
    n_best: Positive | None = None
    """Sequences returned, at most `beam_width`. Default 1."""
    include: Annotated[list[Part], Field(fail_fast=True)] | None = None
    """The parts to compute; the others are `null` in the reply. Default: all three."""
    pruned_per_step: Count | None = None
    """Pruned candidates listed in each frontier, best first. Default 10."""


class SweepRequest(SearchRequest):
    """One input at several beam widths, against one optimum."""

    beam_widths: Annotated[list[Positive], Field(min_length=1, fail_fast=True)] | None = None
    """The widths to run. Default `[1, 2, 3, 5, 10]`."""


class ScoreRequest(PromptRequest):
    """The probability of the caller's own sequences."""

    sequences: Annotated[list[str | Strings | TokenIds], Field(min_length=1, fail_fast=True)]
    """Each a text, or a list of tokens (tables) or of token ids (models)."""
    add_eos: bool | None = None
    """Append an end token to each sequence: in a chat the one that closes a turn, and else the first.
    Default false."""
