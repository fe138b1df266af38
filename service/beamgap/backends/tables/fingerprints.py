"""Tells whether products of a table's probabilities are equal, for whole arrays of them at once.

A fraction's fingerprint is its value modulo a few primes, and a product's is the product of its factors'. So equal
products have equal fingerprints. The primes are drawn at start-up, and products that differ share a fingerprint with a
chance of about 2^-124 times the fourth power of their length in bits.
"""

import secrets
from functools import lru_cache
from itertools import batched, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beamgap.backends.tables.automaton import Ints
from beamgap.backends.tables.values import Total, as_ratio, weigh
from beamgap.search.exact import Ratio
from beamgap.search.yields import PAUSE, Search

_odd_numbers = iter(lambda: secrets.randbits(31) | 1 << 30 | 1, 0)  # Two of these multiply within 64 bits.
_PRIMES = list(islice((n for n in _odd_numbers if all(pow(base, n - 1, n) == 1 for base in (2, 3, 5, 7))), 4))
_MODULI = np.array(_PRIMES)
_FRACTIONS_PER_PAUSE = 64

ONE = np.ones((1, len(_PRIMES)), np.int64)


def multiply(a: Ints, b: Ints) -> Ints:
    product: Ints = a * b % _MODULI
    return product


class Fingerprints:
    """Of the weights of some rows, each worked out when it is first needed."""

    def __init__(self, values: NDArray[Any], totals: list[Total]) -> None:
        self._values, self._totals = values, totals
        # The values' fingerprints, and then those of the totals' inverses.
        self._table = np.empty((len(values) + len(totals), len(_PRIMES)), np.int64)
        self._is_known = np.zeros(len(self._table), np.bool_)

    def of(self, weights: Ints) -> Search[Ints]:
        value, total = np.divmod(weights, len(self._totals))
        total += len(self._values)
        for numbers in (value, total):
            unknown = np.unique(numbers[~self._is_known[numbers]]).tolist()
            for new in map(list, batched(unknown, _FRACTIONS_PER_PAUSE, strict=False)):
                self._table[new], self._is_known[new] = [*map(self._fingerprint, new)], True
                yield PAUSE
        return multiply(self._table.take(value, axis=0), self._table.take(total, axis=0))

    def ratio(self, weight: int) -> Ratio:
        value, total = divmod(weight, len(self._totals))
        return weigh(self._values.item(value), self._totals[total])[-1]

    def _fingerprint(self, number: int) -> list[int]:
        if number < len(self._values):
            top, bottom = as_ratio(self._values.item(number))
        else:
            bottom, top = self._totals[number - len(self._values)].as_integer_ratio()
        return [top * inverse % prime for prime, inverse in zip(_PRIMES, _inverses(bottom), strict=True)]


@lru_cache(maxsize=256)
def _inverses(number: int) -> list[int]:
    return [pow(number, prime - 2, prime) for prime in _PRIMES]
