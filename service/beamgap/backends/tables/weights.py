"""Rows of a table as NumPy arrays. Doubles stand for their values, and numbers lead back to the exact ones."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamgap.backends.tables.automaton import Automaton, Distribution, Ints
from beamgap.backends.tables.fingerprints import Fingerprints
from beamgap.backends.tables.values import Logs, Value, exact, logs_of


class Weighted(NamedTuple):
    """Tokens and their probabilities."""

    tokens: Ints
    logs: Logs
    weights: Ints
    """The place of the value among all values × the count of totals + the number of its row's total. So within a row,
    a larger weight is a larger probability."""
    exact: Fingerprints | None
    """What the weights stand for, unless the values are logs."""

    def take(self, places: NDArray[np.integer] | NDArray[np.bool_] | slice) -> Weighted:
        return Weighted(self.tokens[places], self.logs[places], self.weights[places], self.exact)

    def look_up(self, tokens: Ints) -> Weighted:
        """One place for each of `tokens`, with −inf where it is not among these, which are in ascending order."""
        if self.tokens[-1] == len(self.tokens) - 1 >= tokens.max():  # Each token is in its own place.
            return Weighted(tokens, self.logs.take(tokens), self.weights.take(tokens), self.exact)
        found = self.take(self.tokens.searchsorted(tokens).clip(max=len(self.tokens) - 1))
        return found._replace(tokens=tokens, logs=np.where(found.tokens == tokens, found.logs, -np.inf))


def joined(rows: Sequence[Weighted]) -> Weighted:
    """Rows that share their numbering of weights, end to end."""
    tokens, logs, weights, exact = zip(*rows, strict=True)
    return Weighted(np.concatenate(tokens), np.concatenate(logs), np.concatenate(weights), exact[0])


def weigh_rows(rows: Sequence[Distribution]) -> list[Weighted]:
    """Each in the order of its tokens. They share one numbering of weights."""
    is_exact = rows[0].exact
    values, ranks = _rank(rows)
    totals = {total: number for number, total in enumerate(dict.fromkeys(row.total for row in rows))}
    value_logs, total_logs = logs_of(values) if is_exact else values, logs_of([*totals])
    fingerprints = Fingerprints(values, [*totals]) if is_exact else None

    layouts: dict[int, Ints] = {}  # The rows of a matrix share their columns.
    weighted, has_totals = [], [*totals] != [1]  # Only counts have any to divide by.
    for row, rank in zip(rows, ranks, strict=True):
        if id(row.columns) not in layouts:
            layouts[id(row.columns)] = np.array([[*row.columns], [*row.columns.values()]], np.int64)
        (tokens, columns), total = layouts[id(row.columns)], totals[row.total]
        weights = rank.take(columns)
        logs = value_logs.take(weights)
        if has_totals:
            logs, weights = logs - total_logs[total], weights * len(totals) + total
        weighted.append(Weighted(tokens, logs, weights, fingerprints))
    return weighted


def weigh_states(automaton: Automaton) -> list[Weighted | None]:
    """The row of each state. Many states can have one and the same, as in `transitions`."""
    distinct = [*dict.fromkeys(filter(None, automaton.rows))]
    weighted = dict(zip(distinct, weigh_rows(distinct), strict=True))
    return [weighted[row] if row else None for row in automaton.rows]


def _rank(rows: Sequence[Distribution]) -> tuple[NDArray[Any], list[Ints]]:
    """The distinct doubles or fractions in ascending order, and for each row its values' places among them."""
    if all(row.plain for row in rows):
        parts = [np.fromiter(row.values, float, len(row.values)) for row in rows]
        doubles, rank = np.unique(np.concatenate(parts), return_inverse=True)
        return doubles, np.split(rank, np.cumsum([len(part) for part in parts[:-1]], dtype=int))
    fractions = [list(map(exact, row.values)) for row in rows]
    distinct: list[Value] = sorted({*row for row in fractions})
    places = {value: place for place, value in enumerate(distinct)}
    return np.array(distinct, object), [np.array([places[value] for value in row], np.int64) for row in fractions]
