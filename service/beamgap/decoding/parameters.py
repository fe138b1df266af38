"""The values that a search runs with: the caller's, else the checkpoint's, else the defaults."""

from typing import Any, NamedTuple

import numpy as np

from beamgap.backends.base import EncodedPrompt, Prompt, Traits
from beamgap.decoding.options import DecodeOptions, Scoring, SearchOptions, SweepOptions
from beamgap.errors import InvalidRequest, LimitExceeded, check_limit
from beamgap.limits import Limits
from beamgap.search.beam import EarlyStopping
from beamgap.search.rows import Repetition
from beamgap.search.scoring import LengthForm


class Parameters(NamedTuple):
    max_tokens: int
    min_tokens: int
    length_penalty: float
    length_form: LengthForm
    early_stopping: EarlyStopping
    no_repeat_ngram_size: int | None
    max_nodes: int
    table_depth: int | None
    repetition_penalty: float
    source_language: str | None
    target_language: str | None


class Beams(NamedTuple):
    widths: list[int]
    n_best: int = 1
    pruned_per_step: int | None = None
    """None where no frontiers are listed."""

    @property
    def listed(self) -> int:
        """About the most candidates in a frontier."""
        return 0 if self.pruned_per_step is None else self.widths[0] + self.pruned_per_step


def widest_beam(traits: Traits, limits: Limits) -> int:
    return limits.max_table_width if traits.is_table else limits.max_model_width


def most_nodes(traits: Traits, limits: Limits) -> int:
    return limits.max_table_nodes if traits.is_table else limits.max_model_nodes


def decode_beams(options: DecodeOptions, traits: Traits, limits: Limits) -> Beams:
    """The beam's width, and then greedy's if that is wanted and differs."""
    n_best, widest = options.n_best or 1, widest_beam(traits, limits)
    width = options.beam_width or max(min(traits.defaults.get("beam_width", 4), widest), n_best)
    field = "beam_width" if options.beam_width else "n_best"
    check_limit([field], f"`{field}`", width, widest)
    if n_best > width:
        raise InvalidRequest(["n_best"], f"`n_best` is above `beam_width`, which is {width:,}. Widen the beam.")
    n_best = options.n_best or min(traits.defaults.get("n_best", 1), width)
    pruned = _given(options.pruned_per_step, min(10, limits.max_pruned_per_step))
    check_limit(["pruned_per_step"], "`pruned_per_step`", pruned, limits.max_pruned_per_step)
    return Beams([width, 1] if options.greedy and width > 1 else [width], n_best, pruned if options.frontiers else None)


def sweep_beams(options: SweepOptions, traits: Traits, limits: Limits) -> Beams:
    widest = widest_beam(traits, limits)
    widths = list(options.beam_widths or (width for width in (1, 2, 3, 5, 10) if width <= widest))
    check_limit(["beam_widths"], "The count of `beam_widths`", len(widths), limits.max_beam_widths)
    for index, width in enumerate(widths):
        check_limit(["beam_widths", index], "This width", width, widest)
    return Beams(widths)


def is_answer(traits: Traits, prompt: Prompt) -> bool:
    """Whether the output answers the prompt, as a translation does, rather than just going on from it."""
    return traits.has_encoder or bool(prompt.messages) or "beam_width" in traits.defaults


def length_penalty(scoring: Scoring, traits: Traits, prompt: Prompt, shaped: bool = False) -> tuple[float, LengthForm]:
    """An answer gets transformers' default of 1: at 0, the likeliest translation of three sentences is often one."""
    default = 0 if shaped else traits.defaults.get("length_penalty", is_answer(traits, prompt))
    return float(_given(scoring.length_penalty, default)), scoring.length_form or "power"


def repetition_penalty(scoring: Scoring, traits: Traits) -> float:
    if traits.is_table and scoring.repetition_penalty is not None:
        detail = "`repetition_penalty` is for models. On a table, use `no_repeat_ngram_size`."
        raise InvalidRequest(["repetition_penalty"], detail)
    return float(scoring.repetition_penalty or traits.defaults.get("repetition_penalty", 1))


def repetition(factor: float, prompt: EncodedPrompt) -> Repetition | None:
    return None if factor == 1 else Repetition(factor, np.unique(np.array(prompt.history, np.intp)))


def resolve(
    options: SearchOptions, traits: Traits, prompt: EncodedPrompt, limits: Limits, beams: Beams, forced: int = 0
) -> Parameters:
    """`forced` is the tokens that the constraints need."""
    shaped = options.constraints.shapes_output
    own = _checkpoints_own(traits, prompt, shaped)
    if prompt.observed is not None:
        options = _fitted(options, prompt.observed, prompt.needs_end_token)
    max_tokens = options.max_tokens or _default_max_tokens(options, own, traits, prompt, limits, beams, forced)
    min_tokens = _given(options.min_tokens, min(own.get("min_tokens", 0), max_tokens))
    if min_tokens > max_tokens:
        raise InvalidRequest(["min_tokens"], f"`min_tokens` is above `max_tokens`, which is {max_tokens:,}.")

    max_nodes = options.max_nodes or min(
        own.get("max_nodes", 200_000 if traits.is_table else 1024), most_nodes(traits, limits)
    )
    check_limit(["max_nodes"], "`max_nodes`", max_nodes, most_nodes(traits, limits))
    stopping = own.get("early_stopping", "heuristic" if is_answer(traits, options.prompt) else False)
    return Parameters(
        max_tokens,
        min_tokens,
        *length_penalty(options.scoring, traits, options.prompt, shaped),
        _given(options.early_stopping, stopping),
        _given(options.no_repeat_ngram_size, own.get("no_repeat_ngram_size")) or None,
        max_nodes,
        prompt.depth,
        repetition_penalty(options.scoring, traits),
        prompt.source_language,
        prompt.target_language,
    )


def _given[T](value: T | None, default: T) -> T:
    return default if value is None else value


def _fitted(options: SearchOptions, observed: int, has_end_token: bool) -> SearchOptions:
    """Observations fix the length."""
    length = observed + has_end_token
    fixed = f"The {observed:,} observations{' and the end token' * has_end_token} fix the length at {length:,}"
    if options.max_tokens not in (None, length):
        raise InvalidRequest(["max_tokens"], f"{fixed}. Leave `max_tokens` out.")
    if (options.min_tokens or 0) > observed:
        raise InvalidRequest(["min_tokens"], f"{fixed}. Leave `min_tokens` out.")
    if options.constraints.stop:
        raise InvalidRequest(["stop"], f"{fixed}, so nothing can stop sooner. To rule a state out, use `banned`.")
    return options._replace(max_tokens=length)


def _checkpoints_own(traits: Traits, prompt: EncodedPrompt, shaped: bool) -> dict[str, Any]:
    if not traits.defaults:
        return {}
    own = dict(traits.defaults)
    for with_prompt, without in (("min_length", "min_tokens"), ("max_length", "max_tokens")):
        if (length := own.get(with_prompt, 0) - len(prompt.history)) > 0:
            own.setdefault(without, length)
    if shaped:  # The caller has said what the output looks like, and a model's habits must not rule that out.
        own.update(min_tokens=0, no_repeat_ngram_size=None)
    return own


def _default_max_tokens(
    options: SearchOptions,
    own: dict[str, Any],
    traits: Traits,
    prompt: EncodedPrompt,
    limits: Limits,
    beams: Beams,
    forced: int,
) -> int:
    constraints = options.constraints
    if "max_tokens" in own:
        length: int = own["max_tokens"]
    elif constraints.choices:
        length = forced + 1
    elif prompt.depth is not None:
        length = prompt.depth
    elif options.prompt.messages or constraints.has_pattern or traits.kind == "speech":
        length = 256
    else:
        length = max(64, 2 * prompt.token_count + 16) if traits.kind == "seq2seq" else 16

    if prompt.depth is None:  # A table's depth is never cut short in silence. Past a limit, it is refused.
        if forced >= length:
            length = forced + (1 if constraints.choices else length)
        most = min(limits.max_beam_nodes // max(beams.widths), limits.max_listed_candidates // (beams.listed or 1))
        length = max(1, min(length, most, limits.max_tokens, prompt.room or length))
    return max(length, options.min_tokens or 0)


def check_max_tokens(
    max_tokens: int, options: SearchOptions, traits: Traits, prompt: EncodedPrompt, limits: Limits, beams: Beams
) -> None:
    field = "min_tokens" if options.max_tokens is None and options.min_tokens == max_tokens else "max_tokens"
    place = [field if prompt.observed is None else "observations"]
    check_limit(place, f"`{field}`", max_tokens, limits.max_tokens)
    if prompt.room is not None and max_tokens > prompt.room:
        raise LimitExceeded(
            place,
            f"`{field}` is {max_tokens:,}, but the model's context of {traits.context:,} tokens has room "
            f"for {prompt.room:,} with this prompt. Lower it, or shorten the prompt.",
        )
    check_limit(place, "`beam_width` × `max_tokens`", max(beams.widths) * max_tokens, limits.max_beam_nodes)
    what, fix = "(`beam_width` + `pruned_per_step`) × `max_tokens`", "Leave `frontiers` out of `include`."
    check_limit(place, what, beams.listed * max_tokens, limits.max_listed_candidates, fix)
    if prompt.observed is None:  # The caller could lower nothing, and the timeout bounds the work.
        check_limit(place, "The table's entries × `max_tokens`", traits.entries * max_tokens, limits.max_table_work)
