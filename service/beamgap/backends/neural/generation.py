"""A checkpoint's generation settings. Each one that would change transformers' beam is honoured, or else refused."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from beamgap.backends.dense import Suppressed
from beamgap.spelling import Spelling

_EARLY_STOPPING = {True: True, False: "heuristic", "never": False}  # From transformers' names to ours.
_UNSUPPORTED = {  # Each with its value that changes nothing.
    "constraints": None,
    "diversity_penalty": 0,
    "dola_layers": None,
    "encoder_repetition_penalty": 1,
    "exponential_decay_length_penalty": None,
    "force_words_ids": None,
    "guidance_scale": 1,
    "max_time": None,
    "num_beam_groups": 1,
    "penalty_alpha": 0,
    "return_timestamps": False,
    "sequence_bias": None,
    "stop_strings": None,
    "token_healing": False,
    "watermarking_config": None,
}


def check_supported(settings: Any) -> None:
    values = {name: getattr(settings, name, None) for name in _UNSUPPORTED}
    if names := [name for name, value in values.items() if value not in (None, [], {}, _UNSUPPORTED[name])]:
        raise ValueError(
            f"its generation settings hold {', '.join(names)}, which beamgap cannot honour. "
            "To serve it without, remove that from generation_config.json in a copy of its folder"
        )
    if not (settings.repetition_penalty is None or settings.repetition_penalty > 0):
        raise ValueError("its repetition_penalty is not above 0")


def defaults(settings: Any) -> dict[str, Any]:
    """Under the names of a request's fields, where there are such."""
    values = {
        "beam_width": settings.num_beams if (settings.num_beams or 1) > 1 else None,
        "n_best": settings.num_return_sequences,
        "length_penalty": settings.length_penalty,
        "early_stopping": _EARLY_STOPPING.get(settings.early_stopping),
        "repetition_penalty": settings.repetition_penalty,
        "no_repeat_ngram_size": settings.no_repeat_ngram_size or None,
        "encoder_no_repeat_ngram_size": settings.encoder_no_repeat_ngram_size or None,
        "min_tokens": settings.min_new_tokens,
        "max_tokens": settings.max_new_tokens,
        "min_length": settings.min_length,  # These two count the prompt, or the decoder's start token.
        "max_length": settings.max_length,
    }
    return {name: value for name, value in values.items() if value is not None}


def suppressed(settings: Any, spelling: Spelling, others: Iterable[int] = ()) -> Suppressed:
    """A token that the model does not have is left out, since it is never generated anyway."""
    known = range(len(spelling.names))
    bad = [word[0] for word in settings.bad_words_ids or () if len(word) == 1 and word[0] not in spelling.ends]
    always = {*(settings.suppress_tokens or ()), *bad, *others}
    at_start = always.union(settings.begin_suppress_tokens or ())
    always_array, at_start_array = (
        np.array(sorted(filter(known.__contains__, each)), np.intp) for each in (always, at_start)
    )
    return Suppressed(always_array, at_start_array, bool(settings.renormalize_logits))


def bad_runs(settings: Any, spelling: Spelling) -> list[list[int]]:
    known = range(len(spelling.names))
    return [run for run in settings.bad_words_ids or () if len(run) > 1 and all(token in known for token in run)]
