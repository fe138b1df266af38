"""A table's values: read exactly, and turned into fractions only when a search gets to them.

A JSON number stands for its shortest decimal spelling. Doubles are in the same order as those spellings, so
a row of numbers is checked and sorted as it is, and a million of them cost no exact arithmetic.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from math import fsum, gcd, inf, isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beamgap.errors import InvalidRequest, LimitExceeded, Place, check_limit, quote
from beamgap.limits import Limits
from beamgap.search.exact import Ratio, log_ratio
from beamgap.search.node import Entry

Logs = NDArray[np.float64]
Value = float | Fraction
Total = int | Fraction
"""What a row's values are divided by."""

_DECIMAL = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE]([-+]?\d+))?)\s*(%?)", re.ASCII)
_FRACTION = re.compile(r"([-+]?\d+)\s*/\s*(\d+)", re.ASCII)
_NUMBERS = {float, int}
_WHOLE = 2**53  # Doubles hold every integer up to here.
_HUGE = 1e200  # Any number of these has a finite sum.
_LEAST_LOG = -1e200  # Sums and length penalties must stay finite.
_RANGES = {
    "probabilities": (0, 1),
    "weights": (0, 1),
    "counts": (0, inf),
    "logprobs": (-inf, 0),
    "logits": (-inf, inf),
}
_ADVICE = {
    "probabilities": 'A probability lies between 0 and 1. For counts or logs, set `values` to "counts", '
    '"logprobs" or "logits"; for a percentage, write "45%".',
    "weights": 'A weight lies between 0 and 1. For larger numbers, set `values` to "counts".',
    "counts": 'A count cannot be negative. For logs, set `values` to "logprobs" or "logits".',
    "logprobs": 'A log-probability cannot be above 0. For scores before a softmax, set `values` to "logits".',
}


def exact(value: Value) -> Fraction:
    return Fraction(*as_ratio(value))


def as_ratio(value: Value) -> Ratio:
    return (Decimal(repr(value)) if type(value) is float else value).as_integer_ratio()


@lru_cache(maxsize=8192, typed=True)
def weigh(value: Value, total: Total) -> tuple[float, Ratio]:
    """The log and the ratio of a value's probability."""
    ratio = as_ratio(value if total == 1 else exact(value) / total)
    return log_ratio(ratio), ratio


@lru_cache(maxsize=8192, typed=True)
def exact_entry(token: int, value: Value, total: Total) -> Entry:
    log, ratio = weigh(value, total)
    return Entry(token, log, log, ratio)


def logs_of(values: Sequence[Value] | NDArray[Any]) -> Logs:
    # Doubles cannot hold the very large or the very small, so those few go the exact way.
    try:
        doubles = np.array(values, float)
    except OverflowError:
        doubles = np.array([value if value < 1e300 else 0 for value in values], float)
    logs = np.log(doubles, out=np.full_like(doubles, -inf), where=doubles > 1e-300)
    read = values.item if isinstance(values, np.ndarray) else values.__getitem__  # Both give Python's own numbers.
    for index in np.flatnonzero(doubles <= 1e-300).tolist():
        if value := read(index):
            logs[index] = -weigh(1, exact(value))[0] if value > 1 else weigh(value, 1)[0]
    return logs


def log_softmax(logits: Logs) -> Logs:
    """Of each row."""
    shifted = 2 * np.maximum(logits / 2 - logits.max(-1, keepdims=True) / 2, _LEAST_LOG / 2)  # Halves cannot overflow.
    logprobs: Logs = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    return logprobs


class RowTooLarge(InvalidRequest):
    """A row of probabilities sums to more than 1."""


class ValueReader:
    def __init__(self, kind: str, limits: Limits, advice: str = "") -> None:
        """`advice` is for a value that is out of range."""
        self.kind = kind
        self.is_exact = kind not in ("logprobs", "logits")
        """If not, `row` gives log-probabilities."""
        self._advice = advice or _ADVICE.get(kind, "")
        self._limits = limits
        self._low, self._high = _RANGES[kind]
        self._strings: dict[str, Value] = {}

    def row(self, raw: list[Any], place: Place, keys: Sequence[str | int]) -> tuple[list[Value], bool]:
        """The values, and whether all are plain numbers, which sort correctly as they are."""
        values, plain = self._read(raw, place, keys)
        return log_softmax(np.array(values, float)).tolist() if self.kind == "logits" and values else values, plain

    def _read(self, raw: list[Any], place: Place, keys: Sequence[str | int]) -> tuple[list[Value], bool]:
        if not raw or (
            _NUMBERS.issuperset(map(type, raw))
            and max(self._low, -_WHOLE) <= min(raw)
            and max(raw) <= min(self._high, _WHOLE)
        ):
            return raw, True
        known = self._strings
        values = [
            known[value] if type(value) is str and value in known else self._value(value, (*place, key))
            for key, value in zip(keys, raw, strict=True)
        ]
        return values, Fraction not in map(type, values)

    def total(self, values: list[Value], plain: bool, place: Place) -> tuple[Total, bool]:
        """What divides the row, and whether it falls short of a whole distribution."""
        if self.kind == "counts":
            return _exact_sum(values, place) or 1, False
        if self.kind != "probabilities":
            return 1, False
        total = float(sum(values)) if plain else fsum(values)  # `sum` is quicker on doubles, and slower on fractions.
        over, under = total > 1.02, total < 0.98
        if abs(abs(total - 1) - 0.02) < 1e-9:
            excess = _exact_sum(values, place) - 1
            over, under = 50 * excess > 1, 50 * excess < -1
        if over:
            raise RowTooLarge(
                place,
                f"This row sums to {total:.12g}, and probabilities may sum to 1.02 at most. Set `values` to "
                '"counts" to normalise each row, or to "weights" to take them as they are.',
            )
        return 1, under

    def column_sums(self, rows: Iterable[Iterable[tuple[str | int, Any]]]) -> list[float]:
        """Of rows given as (column, value)."""
        sums: defaultdict[str | int, float] = defaultdict(float)
        for column, raw in (*row for row in rows):
            sums[column] += self.roughly(raw)
        return list(sums.values())

    def roughly(self, raw: Any) -> float:
        """For sums that only guide a decision. What is not a value counts as 0, and is refused elsewhere."""
        try:
            return float(min(self._value(raw, ()), _HUGE))
        except InvalidRequest:
            return 0.0

    def _value(self, raw: Any, place: Place) -> Value:
        if raw is None and self.kind == "logprobs":
            return -inf
        value: Value
        if type(raw) is str:
            value = self._parse(raw, place)
        elif type(raw) is int:
            value = self._parse(str(raw), place)
        elif type(raw) is float and isfinite(raw):
            value = raw
        elif type(raw) is float:
            raise InvalidRequest(place, "This number is too large for a double.")
        else:
            raise InvalidRequest(place, 'A value is a number or a string, such as 0.45, "9/20" or "45%".')
        if not self._low <= value <= self._high:
            raise InvalidRequest(place, self._advice)
        if self.kind == "logprobs" and value < _LEAST_LOG:
            raise InvalidRequest(place, "This log-probability is too small to add. Use null for impossible.")
        if not self.is_exact:
            if not -sys.float_info.max <= value <= sys.float_info.max:
                raise InvalidRequest(place, "This number is too large for a double.")
            value = float(value)
        elif value > _WHOLE:
            value = exact(value)
        if type(raw) is str:
            self._strings[raw] = value
        return value

    def _parse(self, raw: str, place: Place) -> Value:
        limits = self._limits
        check_limit(place, "This value's length", len(raw), limits.max_value_characters)
        text = raw.strip().replace("−", "-")
        if decimal := _DECIMAL.fullmatch(text):
            digits, exponent, percent = decimal.groups()
            if len(digits) <= 15 and not exponent and not percent:  # Doubles tell all of these apart.
                return float(digits)
            check_limit(place, "The size of this exponent", abs(int(exponent or 0)), limits.max_value_exponent)
            value = Fraction(Decimal(digits)) / (100 if percent else 1)
        elif fraction := _FRACTION.fullmatch(text):
            if not int(fraction[2]):
                raise InvalidRequest(place, f"{quote(raw)} divides by zero.")
            value = Fraction(int(fraction[1]), int(fraction[2]))
        elif "," in text:
            raise InvalidRequest(
                place, f"{quote(raw)} holds a comma. Write decimals with a point, and no thousands separator."
            )
        else:
            other = " Use null for impossible." if self.kind == "logprobs" else ""
            raise InvalidRequest(place, f'{quote(raw)} is not a number like "0.45", "9/20" or "45%".{other}')
        # Each value has one form, so that equal values compare equal.
        return float(value) if abs(value) <= _WHOLE and exact(float(value)) == value else value


def _exact_sum(values: list[Value], place: Place) -> Total:
    if {int}.issuperset(map(type, values)):
        return int(sum(values))
    top, bottom = 0, 1
    for value in values:
        part, unit = as_ratio(value)
        if bottom % unit:
            scale = unit // gcd(bottom, unit)
            top, bottom = top * scale, bottom * scale
            if bottom.bit_length() > 6640:
                raise LimitExceeded(place, "This row's common denominator has more than the limit of 2,000 digits.")
        top += part * (bottom // unit)
    return Fraction(top, bottom)
