"""Reply bodies."""

from typing import Any, Literal

from pydantic import Field

from beamgap_schemas.base import Output
from beamgap_schemas.requests import EarlyStopping, LengthForm
lazy from beamgap_schemas import report  # Importing it takes time that most programs can save.


class Sequence(Output):
    """A complete sequence of generated tokens."""

    text: str
    """The generated text, without the end token and cut before a stop string."""
    tokens: list[str]
    """Each token as readable text, the end token included. `\\xNN` is part of a character."""
    token_ids: list[int] | None
    """The tokens' ids; `null` for a table."""
    token_logprobs: list[float | None]
    """ln p of each token; `null` where p is 0."""
    ranks: list[int] | None
    """The sequence's `rank` in each frontier; `null` outside a beam's own sequences."""
    logprob: float | None
    """ln p of the sequence; `null` where p is 0."""
    penalty: float = 0
    """What `repetition_penalty` added in all. Ranks and `score` go by `logprob` + `penalty`."""
    probability: float
    """p as a double, which underflows to 0 for a long sequence."""
    fraction: str | None
    """p in lowest terms; `null` for a model, for `logprobs`, and past 1,000 characters."""
    score: float | None
    """`logprob` + `penalty`, under the length penalty; `null` where p is 0."""
    finish_reason: Literal["eos", "stop", "length"]
    """What ended it: an end token, a stop string or complete match, or `max_tokens`."""


class Candidate(Output):
    """One live prefix, extended by one token."""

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
    """ln p of the new token; `null` where p is 0."""
    token_fraction: str | None
    """p of the new token in lowest terms, where it is exact."""
    logprob: float | None
    """Cumulative ln p; `null` where p is 0."""
    penalty: float = 0
    """What `repetition_penalty` has added so far. Ranks go by `logprob` + `penalty`."""
    fraction: str | None
    """Cumulative p in lowest terms, where it is exact and within 1,000 characters."""
    progress: int | None
    """With `required`: how many tokens of the required words it has written. It competes only with candidates that
    have written as many. Otherwise `null`."""
    status: Literal["kept", "finished", "pruned"]
    """Whether it goes on to the next step, ends here as a sequence, or is cut."""


class Frontier(Output):
    """One step of the beam."""

    step: int
    """The step, from 1."""
    candidate_count: int
    """How many candidates the step had. On a model, some constraints test tokens in rank order, and the
    unlikely ones that were never tested are counted."""
    candidates: list[Candidate]
    """In rank order: all that are kept or finished, and the first `pruned_per_step` that are pruned."""


class LostAt(Output):
    """Where the beam pruned the optimum's prefix."""

    step: int
    """The step."""
    rank: int
    """The prefix's rank in that step."""


class Progress(Output):
    """How far the search for the optimum has got."""

    nodes: int
    """The work done: the prefixes that were expanded, and any (step, state) pairs of dynamic programming."""
    upper_bound: float | None
    """No sequence scores more than this. It is `null` where every sequence has probability 0."""
    proven_up_to: int
    """No sequence of this many tokens or fewer beats the best one found. With a proof, it is `max_tokens`."""


class Proof(Progress):
    """The best sequence of all, and how sure that is."""

    sequence: Sequence | None
    """The best sequence found; `null` where none was."""
    proven: bool
    """True only if nothing can beat `sequence`."""
    stopped: str
    """Why the search ended: `proven`, `max_nodes`, `timeout`, `memory` or `shutdown`. Expect new values."""


class Optimum(Proof):
    """The best sequences of all, and how the beam's winner compares with the first."""

    sequences: list[Sequence]
    """The `n_best` best sequences found, best first. The first is `sequence`. On a model, no text comes twice."""
    proven_count: int
    """How many of `sequences`, counted from the first, are proven to be in their places."""
    matches_beam: bool | None
    """False once a better score than the beam's is found, and true once none can exist. `null` until then,
    and where there is no sequence at all."""
    gap: float | None
    """The score of `sequence` less the beam's. Without a proof it is a lower bound."""
    lost_at: LostAt | None
    """Where the beam pruned `sequence`; `null` unless `matches_beam` is false and it was pruned."""
    ranks: list[int] = Field(default_factory=list)
    """The `rank` of its prefix in each frontier, up to the step that pruned it. The last may be too far down to be
    listed there."""


class SearchParameters(Output):
    """The values used, with defaults filled in."""

    max_tokens: int
    """Most tokens generated."""
    min_tokens: int
    """Tokens before an end token or a stop string."""
    length_penalty: float
    """The exponent α."""
    length_form: LengthForm
    """How length divides ln p."""
    early_stopping: EarlyStopping
    """The rule by which the beam ended."""
    no_repeat_ngram_size: int | None
    """The n of n-grams that may not repeat."""
    max_nodes: int
    """The optimum's budget."""
    table_depth: int | None = None
    """The longest sequence that a `prefixes` or `steps` table has after the prompt; `null` for any other."""
    repetition_penalty: float = 1
    """What multiplies ln p of a repeated token."""
    source_language: str | None = None
    """The language of the prompt, or the one given or detected in speech; `null` where the model has none."""
    target_language: str | None = None
    """The language translated into; `null` where the model has no choice, or transcribes."""


class Parameters(SearchParameters):
    """The values that a decode used, with defaults filled in."""

    beam_width: int
    """Prefixes kept at each step."""
    n_best: int
    """Most sequences returned."""


class SweepParameters(SearchParameters):
    """The values that a sweep used, with defaults filled in."""

    beam_widths: list[int]
    """The widths run."""


class Notice(Output):
    """Something that the caller should know about a reply."""

    code: str
    """The kind of warning, such as `missing_row` or `truncated`. The manual lists them. Expect new codes."""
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
    """The served id; `null` for an inline table."""
    warnings: list[Notice]
    """At most one for each code."""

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
    """Up to `n_best` finished sequences, best first."""


class DecodeReply(Reply, BeamResult):
    """The beam's answer, every frontier, and the optimum."""

    prompt: str
    """The text that the output follows."""
    parameters: Parameters
    """The values used."""
    greedy: Sequence | None
    """What width 1 gives; `null` if not included, or where it meets a dead end."""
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
    """Its winner; `null` where it completed nothing."""
    matches_optimum: bool | None
    """False once a better score is found, and true once none can exist. `null` until then, and where there
    is no sequence at all."""
    gap: float | None
    """The optimum's score less this winner's. Without a proof, the true gap may be larger."""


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
    """Its probability divided by that of all the sequences sent. It is `null` if that is 0."""


class ScoreReply(Reply):
    """The caller's sequences, scored."""

    sequences: list[ScoredSequence]
    """In the order given."""
    total_logprob: float | None
    """ln of their summed probability. A very low one means that the model expected none of them."""
