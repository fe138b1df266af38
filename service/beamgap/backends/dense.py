"""From a model's whole row of log-probabilities to the few entries that a search wants."""

import numpy as np
from numpy.typing import NDArray

from beamgap.errors import ModelFailure
from beamgap.search.rows import Mask, Row

Floats = NDArray[np.float32] | NDArray[np.float64]

_BUCKETS = 512


def best_tokens(row: Row, mask: Mask | None, scores: Floats, count: int) -> tuple[NDArray[np.intp], int]:
    """The next `count` tokens of `row`, and its total. Overwrites `scores`, in which −inf is no candidate."""
    if unwanted := [*(mask.never if mask else ()), *(token for token, _, _ in row.entries)]:
        scores[unwanted] = -np.inf
    only = mask.only if mask else None
    if only is not None:
        scores = scores[only]
    possible = scores > -np.inf
    total = len(row.entries) + int(np.count_nonzero(possible))
    if count <= _BUCKETS // 4 and len(scores) >= 4 * _BUCKETS:
        # The count-th best of the buckets' maxima lets the best through, with few others and every tie.
        peaks = scores[: len(scores) - len(scores) % _BUCKETS].reshape(-1, _BUCKETS).max(axis=0)
        cut = np.partition(peaks, -count)[-count]
    else:
        cut = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    places = np.flatnonzero(scores >= cut if cut > -np.inf else possible)
    places = places[np.argsort(-scores[places], kind="stable")[:count]]
    return places if only is None else only[places], total


def fill(row: Row, logprobs: Floats) -> None:
    mask = row.mask()
    if mask and mask.catch_all:
        end, going_on = mask.catch_all
        logprobs[end] = log_sum(without(logprobs, going_on))
    tokens, row.total = best_tokens(row, mask, logprobs, row.wanted - len(row.entries))
    append(row, tokens.tolist(), logprobs[tokens].tolist())


def without(logprobs: Floats, tokens: NDArray[np.intp]) -> Floats:
    others = logprobs.copy()
    others[tokens] = -np.inf
    return others


def log_sum(logprobs: Floats) -> float:
    top = float(logprobs.max())
    return top if top == -np.inf else top + float(np.log(np.exp(logprobs - top).sum(dtype=np.float64)))


def append(row: Row, tokens: list[int], logprobs: list[float]) -> None:
    # The bounds rest on no token raising a prefix's probability, even by a rounding error.
    row.entries += [(token, min(logprob, 0.0), None) for token, logprob in zip(tokens, logprobs, strict=True)]


def force(logprobs: Floats, token: int) -> None:
    logprobs[:] = -np.inf
    logprobs[token] = 0.0


def check(peaks: Floats) -> None:
    """Refuse rows whose largest values show that they are not log-probabilities."""
    if not (peaks <= 1e-3).all():
        raise ModelFailure("The model gave NaN, or a log-probability above 0. Other requests are not affected.")
