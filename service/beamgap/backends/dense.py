"""From a model's whole row of log-probabilities to the few entries that a search wants."""

import numpy as np
from numpy.typing import NDArray

from beamgap.errors import ModelFailure
from beamgap.search.node import Entry
from beamgap.search.rows import Page, Query
from beamgap.search.tree import Footprint

Floats = NDArray[np.float32] | NDArray[np.float64]

FOOTPRINT = Footprint(entry=140)  # A table's entries are shared. These are not.

_BUCKETS = 512


def page(query: Query, logprobs: Floats, first_token: int | None = None) -> Page:
    """Overwrites `logprobs`, in which −inf is no candidate. A forced `first_token` is certain."""
    if first_token is not None and not query.node.depth:
        return Page(entries([first_token], [0.0]), 1)
    if query.mask and query.mask.catch_all:
        end, going_on = query.mask.catch_all
        logprobs[end] = log_sum(without(logprobs, going_on))
    tokens, total = best_tokens(query, logprobs, query.count)
    return Page(entries(tokens.tolist(), logprobs[tokens].tolist()), total)


def best_tokens(query: Query, scores: Floats, count: int) -> tuple[NDArray[np.intp], int]:
    """The next `count` tokens of a row, and its total. Overwrites `scores`."""
    mask = query.mask
    if unwanted := [*(mask.never if mask else ()), *(entry.token for entry in query.loaded)]:
        scores[unwanted] = -np.inf
    only = mask.only if mask else None
    if only is not None:
        scores = scores[only]
    possible = scores > -np.inf
    total = len(query.loaded) + int(np.count_nonzero(possible))
    if count <= _BUCKETS // 4 and len(scores) >= 4 * _BUCKETS:
        # The count-th best of the buckets' maxima lets the best through, with few others and every tie.
        peaks = scores[: len(scores) - len(scores) % _BUCKETS].reshape(-1, _BUCKETS).max(axis=0)
        cut = np.partition(peaks, -count)[-count]
    else:
        cut = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    places = np.flatnonzero(scores >= cut if cut > -np.inf else possible)
    places = places[np.argsort(-scores[places], kind="stable")[:count]]
    return places if only is None else only[places], total


def without(logprobs: Floats, tokens: NDArray[np.intp]) -> Floats:
    others = logprobs.copy()
    others[tokens] = -np.inf
    return others


def log_sum(logprobs: Floats) -> float:
    top = float(logprobs.max())
    return top if top == -np.inf else top + float(np.log(np.exp(logprobs - top).sum(dtype=np.float64)))


def entries(tokens: list[int], logprobs: list[float]) -> list[Entry]:
    # The bounds rest on no token raising a prefix's probability, even by a rounding error.
    capped = [logprob if logprob < 0 else 0.0 for logprob in logprobs]
    return list(map(Entry, tokens, capped, capped))


def check(peaks: Floats) -> None:
    """Refuse rows whose largest values show that they are not log-probabilities."""
    if not (peaks <= 1e-3).all():
        raise ModelFailure("The model gave NaN, or a log-probability above 0. Other requests are not affected.")
