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
    """What they say. Text that holds one of the model's special tokens is refused, so that it cannot pose as another
    turn."""


class PromptRequest(Input):
    """What every call shares: a table or a model, a prompt, and how sequences are scored."""

    table: Table | None = None
    """A table of your own, sent with the request. Send either `table` or `model`."""
    model: str | None = None
    """The id of a model or table on the server, such as `cat-sat`. `GET /v1/models` lists them."""
    prompt: str | TokenIds | None = None
    """The text to continue, or the text to translate or summarise. For speech, the text that came before the audio. A
    model also takes a list of token ids. The prompt is not part of the output or of its score."""
    messages: Annotated[list[Message], Field(min_length=1, fail_fast=True)] | None = None
    """A chat, sent instead of `prompt` to a model that has a chat template. If the last message is the assistant's, the
    output continues it."""
    audio: Audio | None = None
    """For a speech model: a sound file of at most 30 s, in base64. It may be WAV, FLAC, MP3, Ogg, M4A or WebM."""
    observations: str | Observations | None = None
    """For a hidden Markov model: what was observed, such as `["none", "umbrella"]` or `"none umbrella"`. For continuous
    data, send a row of likelihoods in place of each symbol: an object keyed by state, or a list in the order of
    `vocabulary`."""
    source_language: str | None = None
    """The language of the prompt or the audio, such as `fra_Latn` or `fr`. `GET /v1/models/{id}` lists the model's
    codes. Default: the tokenizer's language. In speech, it is detected."""
    target_language: str | None = None
    """The language to translate into, as one of the model's codes. Speech can be translated only into `en`."""
    repetition_penalty: Annotated[float, Field(ge=1e-6, le=1e6)] | None = None
    """Models only. A value above 1, such as 1.2, discourages repeats: the log-probability of a token that has occurred
    before is multiplied by it. Default: the model's own setting, or else 1."""
    length_penalty: Annotated[float, Field(ge=-10, le=10)] | None = None
    """How much to favour longer outputs. 0 compares plain probabilities, and 1 the mean log-probability of a token. It
    is α in `length_form`. Default: the model's own setting, or else 1 for an encoder-decoder, a chat or a model that
    sets `num_beams`, and 0 for the rest. With `choices`, `regex` or `json_schema` the default is always 0."""
    length_form: LengthForm | None = None
    """The formula for the score of n tokens with probability p, where α is `length_penalty`. `power`, the default, is
    ln p / n^α. `gnmt` is ln p / ((5 + n) / 6)^α."""
    timeout: Annotated[float, Field(gt=0)] | None = None
    """The seconds that the request may take, not counting the time to load a model. If they run out during the beam
    search, the reply is a 504. If they run out later, the reply has the best sequence found so far. Default: the
    server's limit."""


class SearchRequest(PromptRequest):
    """What decode and sweep share: lengths, the optimum's budget and the constraints."""

    max_tokens: Positive | None = None
    """The most tokens to generate, counting an end token. The default depends on the table or model, and the reply's
    `parameters` shows it."""
    min_tokens: Count | None = None
    """The output cannot end, by an end token or a stop string, until it has this many tokens. Default: the model's own
    setting, or else 0."""
    early_stopping: EarlyStopping | None = None
    """When the beam ends. `false`: once no unfinished prefix can win. `true`: as soon as `beam_width` sequences have
    finished. `"heuristic"`: once that many have finished, and the best unfinished prefix scores no higher than the
    worst of them; with `required`, `n_best` finished sequences are enough. Default: the model's own setting, or else
    `"heuristic"` for an encoder-decoder, a chat or a model that sets `num_beams`, and `false` for the rest."""
    max_nodes: Positive | None = None
    """How many prefixes the search for the optimum may try to extend. More takes longer, and proves more. Default:
    1,024 for a model, 8,192 for CTC and 200,000 for any other table."""
    no_repeat_ngram_size: Count | None = None
    """With 2, no pair of tokens occurs twice; with 3, no run of three; and so on. Runs in the prompt count too, except
    on an encoder-decoder. 0 switches off a model's own setting."""
    banned: Phrases | None = None
    """Words or phrases that the output must not hold. On a model they are whole words, so "cat" leaves "category"
    alone. On a table they are runs of tokens."""
    required: Annotated[list[Phrase | Alternatives], Field(fail_fast=True)] | None = None
    """Words or phrases that the output must hold, in any order. An entry may be a list of alternatives: `["cat",
    ["sat", "sits"]]` needs "cat" and one of the other two. On a table they are runs of tokens, and a run may close with
    an end token to say that the output ends there."""
    stop: Phrase | Phrases | None = None
    """The output ends as soon as it holds one of these strings. `text` leaves the string out, and `tokens` keeps it."""
    starts_with: str | None = None
    """Text that the output must start with. Unlike a prompt, it is part of the output and of its score. On a model it
    may end inside a word."""
    choices: Annotated[Strings, Field(min_length=1)] | None = None
    """The output must be exactly one of these texts. Send only one of `choices`, `regex` and `json_schema`."""
    regex: str | None = None
    """A regular expression that the whole of `text` must match. For models and CTC only."""
    json_schema: JsonSchema | None = None
    """A JSON Schema. `text` will be one line of JSON that fits it. For models and CTC only."""


class DecodeRequest(SearchRequest):
    """One beam search, with greedy and the optimum beside it."""

    beam_width: Positive | None = None
    """How many prefixes the beam keeps at each step. 1 is greedy decoding. Default: the model's own setting, or else
    4."""
    n_best: Positive | None = None
    """How many sequences to return, from the beam and from the optimum. It cannot be above `beam_width`. Default: the
    model's own setting, or else 1."""
    include: Annotated[list[Part], Field(fail_fast=True)] | None = None
    """What to compute besides the beam's result. A part that is left out is `null` in the reply. `[]` is fastest: on a
    model, the optimum takes most of the time. Default: all three."""
    pruned_per_step: Count | None = None
    """How many of the candidates that the beam dropped to list at each step, best first. Default: 10."""


class SweepRequest(SearchRequest):
    """One input at several beam widths, against one optimum."""

    beam_widths: Annotated[list[Positive], Field(min_length=1, fail_fast=True)] | None = None
    """The widths to try. Default: `[1, 2, 3, 5, 10]`."""


class ScoreRequest(PromptRequest):
    """The probability of the caller's own sequences."""

    sequences: Annotated[list[str | Strings | TokenIds], Field(min_length=1, fail_fast=True)]
    """The outputs to score. Each is a text, a list of tokens for a table, or a list of token ids for a model."""
    add_eos: bool | None = None
    """Add an end token to each sequence, to score it as a whole output and not as the start of one. In a chat that is
    the token that closes a turn, and otherwise the first end token. Default: false."""
