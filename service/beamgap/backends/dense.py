"""From a model's whole row of log-probabilities to the few entries that a search wants.

`restrict` works on NumPy arrays and torch tensors alike, so a row need not leave its device.
"""

from collections.abc import Callable, Sequence
from math import inf, log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamgap.errors import ModelFailure
from beamgap.search.node import Entry
from beamgap.search.rows import NO_TOKENS, Page, Query, Survey, Tokens
from beamgap.search.tree import Footprint

Floats = NDArray[np.float32] | NDArray[np.float64]

_SHORT_ROW = 256  # Sorting so many tokens is quicker than picking out the best first.

FOOTPRINT = Footprint(entry=140)  # A table's entries are shared. These are not.


class Suppressed(NamedTuple):
    """Tokens that a checkpoint's own settings rule out."""

    always: Tokens = NO_TOKENS
    at_start: Tokens = NO_TOKENS
    """For the first token that is not forced. It holds those of `always` too."""
    renormalises: bool = False
    """Whether the other tokens' probabilities are scaled up to sum to 1."""

    def after(self, query: Query, first_token: int | None) -> Tokens:
        return self.at_start if query.node.depth == (first_token is not None) else self.always


def forced_page(query: Query, first_token: int | None) -> Page | None:
    """A forced first token is certain."""
    return None if first_token is None or query.node.depth else Page([Entry(first_token, 0.0, 0.0)], 1)


def page(query: Query, logprobs: Floats, suppressed: Tokens) -> Page:
    """Overwrites `logprobs`, in which −inf is no candidate."""
    restrict(query, logprobs, suppressed)
    left = int(np.count_nonzero(logprobs > -inf))
    count = min(query.count, left)
    if len(logprobs) <= _SHORT_ROW or not count:
        tokens = (-logprobs).argsort(kind="stable")[:count]
    else:
        tokens = np.flatnonzero(logprobs >= np.partition(logprobs, -count)[-count])
        tokens = tokens[(-logprobs[tokens]).argsort(kind="stable")[:count]]
    found = entries(query, tokens.tolist(), logprobs[tokens].tolist())
    return Page(found, len(query.loaded) + left, survey(query, logprobs))


def survey(query: Query, objectives: Floats) -> Survey | None:
    if query.groups is None:
        return None
    tokens = [token for token in best_of_each(query.groups, objectives) if objectives[token] > -inf]
    return Survey(entries(query, tokens, objectives[tokens].tolist()), objectives.copy())


def best_of_each(groups: Sequence[Tokens], objectives: Floats) -> list[int]:
    return [int(group[objectives[group].argmax()]) for group in groups if len(group)]


def restrict(query: Query, row: Any, suppressed: Tokens, exp: Callable[[Any], Any] = np.exp) -> None:
    """Turn a row of log-probabilities into objectives, with −inf for each token that is not wanted."""
    mask = query.mask
    if mask and mask.catch_all:
        end, going_on = mask.catch_all
        kept, row[going_on] = row[going_on], -inf
        row[end], row[going_on] = log_sum(row, exp), kept
    if mask and mask.repetition:
        row[mask.repetition.read_by(query.node)] *= mask.repetition.factor
    if mask and mask.only is not None:
        kept = row[mask.only]
        row[:] = -inf
        row[mask.only] = kept
    if unwanted := [*(mask.never if mask else ()), *(entry.token for entry in query.loaded)]:
        row[unwanted] = -inf
    if len(suppressed) and not (mask and mask.allows_suppressed):
        row[suppressed] = -inf


def log_sum(logprobs: Any, exp: Callable[[Any], Any] = np.exp) -> float:
    top = float(logprobs.max())
    return top if top == -inf else top + log(float(exp(logprobs - top).sum()))


def entries(query: Query, tokens: list[int], objectives: list[float]) -> list[Entry]:
    # The bounds rest on no token raising a prefix's objective, even by a rounding error.
    logprobs = objectives = [value if value < 0 else 0.0 for value in objectives]
    if query.mask and query.mask.repetition:
        logprobs = (objectives / factors(query, np.array(tokens, np.intp))).tolist()
    return list(map(Entry, tokens, logprobs, objectives, strict=True))


def factors(query: Query, tokens: Tokens) -> Floats:
    """What the repetition penalty multiplies each one's log-probability by."""
    assert query.mask and query.mask.repetition
    return np.where(np.isin(tokens, query.mask.repetition.read_by(query.node)), query.mask.repetition.factor, 1.0)


def check(peaks: Any) -> None:
    """Refuse rows whose largest values show that they are not log-probabilities."""
    if not (peaks <= 1e-3).all():
        raise ModelFailure("The model gave NaN, or a log-probability above 0. Other requests are not affected.")
