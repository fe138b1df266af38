"""Exact products of probabilities, so that 0.1 × 0.9 ties with 0.3 × 0.3.

A product's digits grow with every token. Once they pass a limit, only the residues of its numerator and denominator
modulo a large prime are kept. Those still tell whether two products are equal. When they are not, and doubles cannot
say which is larger, the factors are multiplied out.
"""

import secrets
from collections import Counter
from collections.abc import Iterable
from math import gcd, inf, log
from typing import Any

Ratio = tuple[int, int]
"""A numerator and a denominator, in lowest terms."""

ONE: Ratio = 1, 1
ABSOLUTE_ERROR, RELATIVE_ERROR = 1e-9, 1e-11

_SMALL = 2**60
_MOST_BITS = 4096
# Drawn at start-up, so nobody can build a table against it. Two different products pass for equal with a chance
# below 2^-100.
_PRIME = next(n for n in iter(lambda: secrets.randbits(128) | 1 << 127 | 1, 0) if pow(2, n - 1, n) == 1)


def multiply(so_far: Ratio, factor: Ratio) -> tuple[Ratio, float] | None:
    """The result and its log, or None if the product has grown too long to keep."""
    (a, b), (c, d) = so_far, factor  # a/b × c/d
    if b < _SMALL and d < _SMALL and a and c:
        common = gcd(numerator := a * c, denominator := b * d)
        return (numerator // common, denominator // common), log(numerator / denominator)
    if c and a.bit_length() + b.bit_length() > _MOST_BITS:
        return None
    return product(so_far, factor)


def product(first: Ratio, second: Ratio) -> tuple[Ratio, float]:
    """In lowest terms, and its log."""
    (a, b), (c, d) = first, second
    in_a_and_d, in_c_and_b = gcd(a, d), gcd(c, b)  # For long numbers, cancelling first is far cheaper.
    result = (a // in_a_and_d) * (c // in_c_and_b), (b // in_c_and_b) * (d // in_a_and_d)
    return result, log_ratio(result)


def multiply_residues(so_far: Ratio, factor: Ratio) -> Ratio:
    return so_far[0] * factor[0] % _PRIME, so_far[1] * factor[1] % _PRIME


def compare(a: Ratio, b: Ratio) -> int:
    """Negative if `a` is the larger, and 0 if they are equal."""
    excess = 0 if a == b else a[0] * b[1] - b[0] * a[1]
    return (excess < 0) - (excess > 0)


def have_equal_residues(a: Ratio, b: Ratio) -> bool:
    return (a[0] * b[1] - b[0] * a[1]) % _PRIME == 0


def compare_factors(of_a: Iterable[Ratio], of_b: Iterable[Ratio]) -> int:
    """Negative if the first product is the larger, and 0 if they are equal."""
    powers = Counter(of_a)
    powers.subtract(of_b)
    left = right = 1
    for ratio, power in powers.items():
        numerator, denominator = ratio if power > 0 else ratio[::-1]
        left, right = left * numerator ** abs(power), right * denominator ** abs(power)
    return (left < right) - (left > right)


def log_ratio(ratio: Ratio) -> float:
    numerator, denominator = ratio
    quotient = numerator / denominator
    if quotient > 1e-300:
        return log(quotient)
    return log(numerator) - log(denominator) if numerator else -inf


def tolerance(logprob: Any) -> Any:
    """More than the error that a sum of logs can gather on its way to `logprob` (a float or an array)."""
    return ABSOLUTE_ERROR + RELATIVE_ERROR * abs(logprob)


def ceiling(logprob: float) -> float:
    """`logprob` + its `tolerance`, in a form that leaves −inf as it is."""
    return logprob * (1 - RELATIVE_ERROR) + ABSOLUTE_ERROR
