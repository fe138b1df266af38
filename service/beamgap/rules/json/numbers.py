"""The JSON numbers within a range, as a terminal in Lark, where `&` is intersection and `~` complement."""

from decimal import Decimal
from fractions import Fraction
from math import ceil, floor, gcd, inf, lcm
from typing import Any, NamedTuple

from beamgap.errors import check_limit
from beamgap.rules.json.schema import FIELD, Shape

_INTEGER = "(0|[1-9][0-9]*)"
_PLAIN = rf"{_INTEGER}(\.[0-9]+)?"
_ZEROS = r"(\.0+)?"
_MANTISSA = r"[1-9](\.[0-9]+)?[eE]"
_ROUNDED = r"/[0-9]{16,}\..*/"  # Read as a double, this would no longer be the multiple that it spells.
_EXPONENTS = range(-99, 100)
_MOST_DIGITS = 64
_MOST_LISTED = 1000


class Bound(NamedTuple):
    value: Decimal
    open: bool


def numbers(shape: Shape) -> str | None:
    """What `shape` allows, or None if nothing. It may be wider than `multipleOf`, but never narrower."""
    whole = "number" not in shape.types
    low, high = _bound(shape, "minimum", 1), _bound(shape, "maximum", -1)
    if steps := [Fraction(_decimal(step)) for step in shape.all("multipleOf")]:
        step = Fraction(lcm(*(s.numerator for s in steps)), gcd(*(s.denominator for s in steps), int(whole)))
        return _multiples(step, low, high, whole)
    if whole:
        first, last = _count(low, high, Fraction(1))
        return _between(low, high, f"/{_INTEGER}/") if first <= last else None
    if not low and not high:
        return rf"/-?{_PLAIN}([eE][+-]?[0-9]+)?/"
    if low and high and (low.value, low.open or high.open) >= (high.value, True):
        return None
    return _between(low, high, f"/{_PLAIN}|{_MANTISSA}[+-]?0?[0-9]{{1,2}}/")


def equal_to(value: float, whole: bool = False) -> str:
    """Any plain spelling of one number."""
    return f"/{_spellings(_decimal(value), whole)}/"


def _decimal(value: Any) -> Decimal:
    number = Decimal(repr(value))
    check_limit(FIELD, "A number's count of digits", len(_digits(number)), _MOST_DIGITS)
    return number


def _digits(number: Decimal) -> str:
    return "".join(map(str, number.as_tuple().digits)).strip("0")


def _bound(shape: Shape, keyword: str, sign: int) -> Bound | None:
    """The tightest. In draft 4, `exclusiveMinimum` is a flag beside `minimum`."""
    exclusive = f"exclusive{keyword.title()}"
    bounds = [Bound(_decimal(part[keyword]), part.get(exclusive) is True) for part in shape.parts if keyword in part]
    bounds += [Bound(_decimal(value), True) for value in shape.all(exclusive) if not isinstance(value, bool)]
    return max(bounds, key=lambda bound: (sign * Fraction(bound.value), bound.open), default=None)


def _count(low: Bound | None, high: Bound | None, step: Fraction) -> tuple[Any, Any]:
    """The least and the greatest n for which n × `step` is in the range."""
    first = low and (floor(Fraction(low.value) / step) + 1 if low.open else ceil(Fraction(low.value) / step))
    last = high and (ceil(Fraction(high.value) / step) - 1 if high.open else floor(Fraction(high.value) / step))
    return -inf if first is None else first, inf if last is None else last


def _multiples(step: Fraction, low: Bound | None, high: Bound | None, whole: bool) -> str | None:
    places = next(places for places in range(400) if 10**places % step.denominator == 0)
    units = int(step * 10**places)
    first, last = _count(low, high, step)
    if low and high and last - first < _MOST_LISTED:
        listed = "|".join(_spellings(Decimal(f"{n * units}e-{places}"), whole) for n in range(first, last + 1))
        return f"/{listed}/" if listed else None
    # The last digits tell a multiple of 5 or of 0.25, though not one of 3.
    if places:
        unit = gcd(units, 10**places)
        count = 10**places // unit
        listed_fractions = (f"{n * unit:0{places}}".rstrip("0") for n in range(1, count))
        fraction = "|".join(["0", *listed_fractions]) if count <= _MOST_LISTED and unit > 1 else f"[0-9]{{1,{places}}}"
        return _between(low, high, rf"/{_INTEGER}(\.({fraction})0*)?/ & ~{_ROUNDED}")
    multiples = range(0, 1000, gcd(units, 1000))
    short, endings = "|".join(map(str, multiples)), "|".join(f"{n:03}" for n in multiples)
    return _between(low, high, f"/({short}|[1-9][0-9]*({endings})){'' if whole else _ZEROS}/ & ~{_ROUNDED}")


def _spellings(number: Decimal, whole: bool) -> str:
    integer, _, fraction = f"{number.copy_abs():f}".partition(".")
    sign = "-" if number < 0 else "" if number else "-?"
    fraction = fraction.rstrip("0")
    return sign + integer + (rf"\.{fraction}0*" if fraction else "" if whole else _ZEROS)


def _between(low: Bound | None, high: Bound | None, unsigned: str) -> str:
    """Those of the `unsigned` numbers, with or without a minus, that lie in a range which is not empty."""
    mirrored = [bound and Bound(bound.value.copy_negate(), bound.open) for bound in (high, low)]
    sides = []
    for sign, (least, most) in (("", (low, high)), ('"-" ', mirrored)):
        if most and (most.value < 0 or (most.value == 0 and most.open)):
            continue
        tests = [unsigned]
        if least and (least.value > 0 or (least.value == 0 and least.open)):
            tests.append(_above(least.value, or_equal=not least.open))
        if most:
            tests.append("~" + _above(most.value, or_equal=most.open))
        sides.append(f"{sign}({' & '.join(tests)})")
    return " | ".join(sides)


def _above(bound: Decimal, or_equal: bool) -> str:
    """Among unsigned numbers, those above `bound`: by their order of magnitude, and then digit by digit."""
    if not bound:
        return "/.*/" if or_equal else "/[0.]*[1-9].*/"
    digits, power = _digits(bound), bound.adjusted()
    if power >= 0:
        same, larger = rf"[1-9][0-9]{{{power}}}(\.[0-9]+)?", rf"[1-9][0-9]{{{power + 1},}}(\.[0-9]+)?"
    else:
        same, larger = rf"0\.0{{{-power - 1}}}[1-9][0-9]*", r"[1-9][0-9.]*"
        larger += rf"|0\.0{{0,{-power - 2}}}[1-9][0-9]*" if power < -1 else ""
    same += _scientific([power])
    larger += _scientific([exponent for exponent in _EXPONENTS if exponent > power])
    dotted = [rf"{digit}\.?" for digit in digits]
    ahead = ["".join(dotted[:at]) + f"[{int(digit) + 1}-9]" for at, digit in enumerate(digits) if digit != "9"]
    ahead.append("".join(dotted) + ("" if or_equal else "[0.]*[1-9]"))
    return f"(/{larger}/ | (/{same}/ & /[0.]*({'|'.join(ahead)}).*/))"


def _scientific(exponents: list[int]) -> str:
    """More alternatives for a regex: the numbers like 2.5e-3 that have one of these exponents."""
    up = "|".join(str(exponent) for exponent in exponents if exponent >= 0)
    down = "|".join(str(-exponent) for exponent in exponents if exponent <= 0)
    return "".join(f"|{_MANTISSA}{sign}0*({listed})" for sign, listed in ((r"\+?", up), ("-", down)) if listed)
