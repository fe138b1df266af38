"""Numbers and texts as a report shows them. A token or a prompt is another's text, and must not act as a command."""

import math
import re
from collections.abc import Callable

_BEYOND_ASCII = re.compile(r"[^ -~]")
_LONGEST_FRACTION = 11


def inert(text: str, quote: Callable[[str], str] = repr) -> str:
    """`text` with control characters, direction overrides and whatever else is invisible spelt as `quote` does."""
    if text.isprintable():
        return text
    return _BEYOND_ASCII.sub(lambda found: found[0] if found[0].isprintable() else quote(found[0])[1:-1], text)


def quoted(text: str) -> str:
    return f'"{inert(text)}"'


def decimal(number: float | None) -> str:
    return "-inf" if number is None else f"{number:.3f}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def flag(name: str) -> str:
    """A field or a setting, as the command spells it."""
    return "--" + name.replace("_", "-")


def budget(stopped: str) -> str:
    """What a search stopped at: the flag that sets it, where there is one."""
    return (
        flag(stopped) if stopped in ("max_nodes", "timeout") else {"memory": "the memory limit"}.get(stopped, stopped)
    )


def probability(fraction: str | None, logprob: float | None) -> str:
    if fraction and len(fraction) <= _LONGEST_FRACTION:
        return inert(fraction)
    if logprob is None:
        return "0"
    return f"{math.exp(logprob):.3g}" if logprob > math.log(1e-4) else _scientific(logprob)


def times_as_likely(gap: float) -> str:
    """e to the `gap`, with enough digits to tell it from 1."""
    if gap > math.log(1000):
        return f"{math.exp(gap):,.0f}" if gap < math.log(1e9) else _scientific(gap)
    return f"{math.exp(gap):.{3 if gap > 0.01 else 12}g}"


def _scientific(log: float) -> str:
    """e to the `log`, which may lie beyond a double's range."""
    exponent, rest = divmod(log / math.log(10), 1)
    digits, _, carry = f"{10**rest:.2e}".partition("e")
    return f"{digits}e{int(exponent) + int(carry)}"
