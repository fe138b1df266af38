"""A request's `observations`, each as the states that could have made it, with their likelihoods."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from beamgap.backends.base import Observation
from beamgap.backends.tables.automaton import Distribution
from beamgap.backends.tables.hmm.emissions import Emissions
from beamgap.backends.tables.reader import CompiledTable
from beamgap.backends.tables.values import Value, ValueReader, logs_of
from beamgap.backends.tables.weights import Weighted, weigh_rows
from beamgap.errors import InvalidRequest, Place, check_limit, quote, quote_all
from beamgap.limits import Limits
from beamgap.spelling import split

_PLACE = ("observations",)
_ADVICE = {
    "weights": "A likelihood lies between 0 and 1. Divide each row by its largest value, which changes no path's rank.",
    "logprobs": "A log-likelihood cannot be above 0. Divide each row by its largest value, which for logs means to "
    "subtract it. That changes no path's rank.",
}
_MOST_SYMBOLS_COMPARED = 1000


def read_observations(
    given: str | Sequence[Observation], table: CompiledTable, emissions: Emissions | None, limits: Limits
) -> list[Weighted]:
    """One for each token of a sequence. Where the table has end tokens, a last one allows only those."""
    is_text = isinstance(given, str)
    observations = _split(given, table.words.separator) if isinstance(given, str) else given
    if not observations:
        raise InvalidRequest(_PLACE, "There is no observation here. Send at least one.")
    most = limits.max_tokens - bool(table.ends)
    check_limit(_PLACE, "The count of observations", len(observations), most, "The server's `--max-tokens` sets it.")

    read: dict[int, Weighted] = {}
    rows, likelihoods = {}, _Likelihoods(table, limits)
    for at, observation in enumerate(observations):
        if isinstance(observation, str | int):
            read[at] = _look_up(str(observation), emissions, _PLACE if is_text else (*_PLACE, at))
        else:
            rows[at] = likelihoods.read(observation, (*_PLACE, at))
    if table.ends:
        certain: list[Value] = [1 if table.exact else 0.0]
        rows[len(observations)] = Distribution(dict.fromkeys(sorted(table.ends), 0), certain, True, 1, table.exact)
    if rows:
        read |= zip(rows, weigh_rows([*rows.values()]), strict=True)
    return [read[at] for at in range(len(read))]


def _split(text: str, separator: str) -> list[str]:
    """A text that was read from a file has line breaks, if only at its end."""
    return [*split(line, separator) for line in text.removeprefix("\ufeff").splitlines()]


def _look_up(symbol: str, emissions: Emissions | None, place: Place) -> Weighted:
    if emissions is None:
        detail = "Symbols need `emissions` in the table. Add them, or send each observation as a row of likelihoods."
        raise InvalidRequest(place, detail)
    if (found := emissions.of(symbol) or emissions.of(symbol.strip())) is None:
        names, separator = emissions.symbols.names, quote(emissions.symbols.separator)
        close = get_close_matches(symbol[:64], [name[:64] for name in names[:_MOST_SYMBOLS_COMPARED]], 1, 0.75)
        fix = f"Did you mean {quote(close[0])}?" if close else f"The symbols are {quote_all(names)}."
        how = f" The text is split at each {separator}." if place == _PLACE and not close else ""
        raise InvalidRequest(place, f"No state emits {quote(symbol)}. {fix}{how}")
    return found


class _Likelihoods:
    def __init__(self, table: CompiledTable, limits: Limits) -> None:
        self._table = table
        kind = "logprobs" if table.values == "logprobs" else "weights"
        self._reader = ValueReader(kind, limits, _ADVICE[kind])
        self._layouts: dict[tuple[int, ...], dict[int, int]] = {}

    def read(self, row: Mapping[str, Any] | Sequence[Any], place: Place) -> Distribution:
        keys: Sequence[str | int]
        if isinstance(row, Mapping):
            keys, raw, states = [*row], [*row.values()], tuple([self._state(name, place) for name in row])
        else:
            keys, raw, states = range(len(row)), list(row), self._listed_states(len(row), place)
        if states not in self._layouts:
            self._layouts[states] = dict(sorted((s, at) for at, s in enumerate(states) if s not in self._table.ends))
        if not self._layouts[states]:
            raise InvalidRequest(place, "This observation gives no state a likelihood.")
        values, plain = self._reader.row(raw, place, keys)
        if self._table.values == "logits":  # Its rows are log-probabilities by now.
            values, plain = logs_of(values).tolist(), True
        return Distribution(self._layouts[states], values, plain, 1, self._table.exact)

    def _state(self, name: str, place: Place) -> int:
        if (state := self._table.words.find(name)) is None:
            states = quote_all(self._table.words.names)
            raise InvalidRequest((*place, name), f"{quote(name)} is no state. The states are {states}.")
        if state in self._table.ends:
            raise InvalidRequest((*place, name), "An end token emits nothing. Leave it out.")
        return state

    def _listed_states(self, count: int, place: Place) -> tuple[int, ...]:
        """The end tokens may have their places in a list, or be left out."""
        if not (states := self._table.vocabulary):
            raise InvalidRequest(place, "This table has no `vocabulary` to give a list its order. Name each state.")
        if count != len(states):
            states = tuple([state for state in states if state not in self._table.ends])
        if count != len(states):
            detail = f"This row has {count:,} likelihoods, and needs one for each of the {len(states):,} states."
            raise InvalidRequest(place, detail + (" Send a symbol as it is, not in a list." if count == 1 else ""))
        return states
