"""Reply bodies."""

from typing import Any, Literal

from pydantic import Field

from beamgap_schemas.base import Output
from beamgap_schemas.requests import EarlyStopping, LengthForm
lazy from beamgap_schemas import report  # Importing it takes time that most programs can save.


class Sequence(Output):
    """A complete sequence of generated tokens."""

    text: str
    """The output as text, without its end token or stop string."""
    tokens: list[str]
    """Each token as readable text, the end token too. `\\xNN` is one byte of a character that spans several tokens."""
    token_ids: list[int] | None
    """The tokens' ids; `null` for a table."""
    token_logprobs: list[float | None]
    """The natural log of each token's probability; `null` where that is 0."""
    ranks: list[int] | None
    """Its `rank` at each step of the beam. Only the beam's own `best` and `sequences` have this."""
    logprob: float | None
    """The natural log of its probability; `null` if that is 0."""
    penalty: float = 0
    """What `repetition_penalty` cost it in all. This is added to `logprob` for ranks and for `score`."""
    probability: float
    """Its probability. For a very long sequence this rounds to 0, so use `logprob`."""
    fraction: str | None
    """Its exact probability, such as `3/10`. It is `null` for a model, CTC, `logprobs` and `logits`, and if it is
    longer than 1,000 characters."""
    score: float | None
    """What sequences are compared by: `logprob` + `penalty`, with the length penalty applied. It is `null` if the
    probability is 0."""
    finish_reason: Literal["eos", "stop", "length"]
    """What ended it. `eos`: an end token. `stop`: a stop string, or a choice or pattern that is complete. `length`:
    `max_tokens`."""


class Candidate(Output):
    """A prefix that the beam had kept, with one more token."""

    rank: int
    """Its place among all candidates of the step, from 1."""
    parent: int | None
    """The `rank` of its prefix one step earlier; `null` at step 1."""
    token: str
    """The new token, as readable text."""
    token_id: int | None
    """The new token's id; `null` for a table."""
    preview: str
    """The last 80 characters of its tokens so far, an end token included."""
    token_logprob: float | None
    """The natural log of the new token's probability; `null` if that is 0."""
    token_fraction: str | None
    """The new token's exact probability, such as `3/5`, where the table has one."""
    logprob: float | None
    """The natural log of the probability of all its tokens so far; `null` if that is 0."""
    penalty: float = 0
    """What `repetition_penalty` has cost it so far. This is added to `logprob` for ranks."""
    fraction: str | None
    """The exact probability of all its tokens so far, where the table has one of at most 1,000 characters."""
    progress: int | None
    """With `required`: how many tokens of the required words it has written. The beam's places are shared among the
    levels of progress. Without `required` it is `null`."""
    status: Literal["kept", "finished", "pruned"]
    """`kept`: it goes on to the next step. `finished`: it ends here, as a complete sequence. `pruned`: the beam dropped
    it."""


class Frontier(Output):
    """One step of the beam: its best candidates, and what became of each."""

    step: int
    """The step, from 1."""
    candidate_count: int
    """How many candidates the step had. On a model, some constraints test only the likeliest tokens, so this can
    include unlikely ones that they would have ruled out."""
    candidates: list[Candidate]
    """In rank order: all that are kept or finished, and the first `pruned_per_step` that are pruned."""


class LostAt(Output):
    """Where the beam pruned the optimum's prefix."""

    step: int
    """The step."""
    rank: int
    """The prefix's rank at that step."""


class Progress(Output):
    """How far the search for the optimum has got."""

    nodes: int
    """The work done: how many prefixes were extended. Dynamic programming on a table adds one for each state at each
    step."""
    upper_bound: float | None
    """No sequence scores more than this. It is `null` where every sequence has probability 0."""
    proven_up_to: int
    """No sequence of this many tokens or fewer beats the best one found. With a proof, it is `max_tokens`."""


class Proof(Progress):
    """The best sequence of all, and how sure that is."""

    sequence: Sequence | None
    """The best sequence found; `null` where none was."""
    proven: bool
    """True if it is certain that no sequence beats `sequence`."""
    stopped: str
    """`proven` if `sequence` is proven. Otherwise, what ended the search: `max_nodes`, `timeout`, `memory` or
    `shutdown`. Later releases may add values."""


class Optimum(Proof):
    """The best sequences of all, and how the beam's winner compares with the first."""

    sequences: list[Sequence]
    """The `n_best` best sequences found, best first. The first is `sequence`. On a model, no text comes twice."""
    proven_count: int
    """How many of `sequences`, counted from the first, are proven to be in their places."""
    matches_beam: bool | None
    """Whether the beam found a sequence as good as the optimum. It is false as soon as a better one is found, and true
    only with a proof. Otherwise it is `null`, as it is if no sequence exists."""
    gap: float | None
    """The score of `sequence` minus that of the beam's winner. Without a proof, the true gap may be larger."""
    lost_at: LostAt | None
    """Where the beam dropped `sequence`. It is `null` unless `matches_beam` is false, and also if `early_stopping`
    ended the beam first."""
    ranks: list[int] = Field(default_factory=list)
    """The `rank` of its prefix at each step, up to the step that dropped it. The last may be too far down to be listed
    in `frontiers`."""


class SearchParameters(Output):
    """The values used, with defaults filled in."""

    max_tokens: int
    """The most tokens in an output."""
    min_tokens: int
    """The fewest tokens before an end token or a stop string."""
    length_penalty: float
    """How much longer outputs were favoured."""
    length_form: LengthForm
    """The formula for the length penalty."""
    early_stopping: EarlyStopping
    """The rule by which the beam ended."""
    no_repeat_ngram_size: int | None
    """The length of the runs of tokens that could not occur twice."""
    max_nodes: int
    """How many prefixes the search for the optimum could extend."""
    table_depth: int | None = None
    """The longest sequence that a `prefixes` or `steps` table has after the prompt; `null` for any other."""
    repetition_penalty: float = 1
    """The factor on the log-probability of a repeated token."""
    source_language: str | None = None
    """The language of the prompt, or the one given or detected in speech; `null` where the model has none."""
    target_language: str | None = None
    """The language translated into; `null` where the model has no choice, or transcribes."""


class Parameters(SearchParameters):
    """The values that a decode used, with defaults filled in."""

    beam_width: int
    """Prefixes kept at each step."""
    n_best: int
    """The most sequences returned."""


class SweepParameters(SearchParameters):
    """The values that a sweep used, with defaults filled in."""

    beam_widths: list[int]
    """The widths run."""


class Notice(Output):
    """Something that the caller should know about a reply."""

    code: str
    """The kind of warning, such as `missing_row` or `truncated`. The manual lists them, and later releases may add
    more."""
    detail: str
    """The cause, and up to 20 places."""


class Usage(Output):
    """Token counts."""

    prompt_tokens: int
    """Tokens in the prompt."""
    completion_tokens: int
    """Tokens in `best`."""


class Reply(Output):
    """What every successful call returns."""

    model: str | None
    """The id that was sent; `null` if the request held its own table."""
    warnings: list[Notice]
    """Anything that may make the result misleading. Each code comes at most once."""

    def _repr_html_(self) -> str:
        """How a notebook shows it."""
        return report.as_html(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """How IPython does."""
        printer.text(report.as_text(self))


class BeamResult(Output):
    """The beam's answer."""

    best: Sequence
    """The finished sequence with the best score."""
    sequences: list[Sequence]
    """Up to `n_best` finished sequences, best first. On a model, no text comes twice."""


class DecodeReply(Reply, BeamResult):
    """The beam's answer, every frontier, and the optimum."""

    prompt: str
    """The text that the output follows."""
    parameters: Parameters
    """The values used."""
    greedy: Sequence | None
    """What a beam of width 1 finds. It is `null` if it was not included, or if it could complete no sequence."""
    frontiers: list[Frontier] | None
    """One for each step of the beam; `null` if not included."""
    optimum: Optimum | None
    """The best sequence of all; `null` if not included."""
    usage: Usage
    """How many tokens went in and came out."""


class Width(Output):
    """One beam of a sweep."""

    beam_width: int
    """Its width."""
    best: Sequence | None
    """Its winner; `null` if it could complete no sequence."""
    matches_optimum: bool | None
    """Whether this winner is as good as the optimum. It is false as soon as a better sequence is found, and true only
    with a proof. Otherwise it is `null`, as it is if no sequence exists."""
    gap: float | None
    """The optimum's score minus this winner's. Without a proof, the true gap may be larger."""


class SweepReply(Reply):
    """Each width's winner, and the optimum."""

    parameters: SweepParameters
    """The values used."""
    widths: list[Width]
    """In the order asked for."""
    optimum: Proof
    """The best sequence of all."""


class ScoredSequence(Sequence):
    """One of the caller's own sequences."""

    share: float | None
    """Its probability divided by the sum over all the sequences sent, so the shares add up to 1. It is `null` if that
    sum is 0."""


class ScoreReply(Reply):
    """The caller's sequences, scored."""

    sequences: list[ScoredSequence]
    """In the order given."""
    total_logprob: float | None
    """The natural log of the sum of their probabilities; `null` if it is 0. A very low value means that the model
    expected none of them."""
