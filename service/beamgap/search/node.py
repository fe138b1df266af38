"""A prefix as a node of a tree, and the order of prefixes: by exact probability, then by tokens."""

from __future__ import annotations

import secrets
from collections import Counter
from collections.abc import Iterator
from math import gcd, inf, log
from typing import Any, Literal

Ratio = tuple[int, int]
Finish = Literal["eos", "stop", "length"]

# Exact products grow with length, so past this size a node keeps only their remainders modulo a prime.
# The prime is drawn at start-up: two products that differ pass for equal with a chance below 2^-100.
_EXACT_BITS = 4096
_PRIME = next(n for n in iter(lambda: secrets.randbits(128) | 1 << 127 | 1, 0) if pow(2, n - 1, n) == 1)


class Node:
    """A prefix: its parent and one more token. `a < b` means that a ranks before b."""

    __slots__ = (
        "depth", "finish", "fraction", "index", "jump", "logprob",
        "parent", "ratio", "residue", "state", "token", "token_logprob",
    )  # fmt: skip

    def __init__(self, parent: Node, token: int, token_logprob: float, ratio: Ratio | None) -> None:
        self.parent = parent
        self.token = token
        self.token_logprob = token_logprob
        self.ratio = ratio  # The token's exact probability, where the backend has one.
        self.depth: int = parent.depth + 1
        self.logprob: float = parent.logprob + token_logprob
        self.fraction: Ratio | None = None
        self.residue: Ratio | None = None
        self.index = 0  # The token's place in the parent's row.
        self.state: tuple[Any, ...] = ()  # One entry for each constraint.
        self.finish: Finish | None = None
        # Skew-binary jump pointers reach any ancestor in O(log depth) moves.
        hop = parent.jump
        self.jump: Node = hop.jump if parent.depth - hop.depth == hop.depth - hop.jump.depth else parent
        if ratio is None:
            return
        (top, bottom), (part, whole) = parent.fraction or parent.residue or (1, 1), ratio
        if not part or (parent.residue is None and top.bit_length() + bottom.bit_length() <= _EXACT_BITS):
            up, down = gcd(top, whole), gcd(part, bottom)  # Far cheaper than reducing the product.
            self.fraction = top // up * (part // down), bottom // down * (whole // up)
            self.logprob = log_ratio(self.fraction)  # So equal products show equal logs.
        else:
            self.residue = top * part % _PRIME, bottom * whole % _PRIME

    @classmethod
    def root(cls) -> Node:
        return cls(_ABOVE_ROOT, -1, 0.0, None)

    def __lt__(self, other: Node) -> bool:
        lead = self.logprob - other.logprob
        if abs(lead) > 1e-9 - 1e-11 * self.logprob:  # `rounding`, inlined for the heap's sake.
            return lead > 0
        return (compare_probability(self, other) or compare_tokens(self, other)) < 0

    def ancestor(self, depth: int) -> Node:
        node = self
        while node.depth > depth:
            node = node.jump if node.jump.depth >= depth else node.parent
        return node

    def path(self, most: float = inf) -> list[Node]:
        """The nodes from the first token to this one, or the last `most` of them."""
        path, node, above = [], self, max(0, self.depth - most)
        while node.depth > above:
            path.append(node)
            node = node.parent
        return path[::-1]

    def tokens(self, most: float = inf) -> list[int]:
        return [node.token for node in self.path(most)]


# Shared by all roots, so that no tree holds a reference cycle and each is freed at once.
_ABOVE_ROOT = object.__new__(Node)
_ABOVE_ROOT.depth, _ABOVE_ROOT.logprob, _ABOVE_ROOT.jump = -1, 0.0, _ABOVE_ROOT


def log_ratio(ratio: Ratio) -> float:
    top, bottom = ratio
    quotient = top / bottom
    if quotient > 1e-300:
        return log(quotient)
    return log(top) - log(bottom) if top else -inf


def rounding(logprob: Any) -> Any:
    """More than the error that a sum of logs can gather on its way to `logprob` (a float or an array)."""
    return 1e-9 + 1e-11 * abs(logprob)


def compare_probability(a: Node, b: Node) -> int:
    """Negative if `a` is the likelier and 0 on a tie. Doubles decide, unless they are too close to tell."""
    lead = a.logprob - b.logprob
    if a.ratio is None or not abs(lead) <= rounding(a.logprob) < inf:
        return (lead < 0) - (lead > 0)
    if a.fraction and a.fraction == b.fraction:
        return 0
    top_a, bottom_a = a.fraction or a.residue or (1, 1)
    top_b, bottom_b = b.fraction or b.residue or (1, 1)
    excess = top_a * bottom_b - top_b * bottom_a
    if a.residue or b.residue:
        excess = excess % _PRIME and _exact_excess(a, b)
    return (excess < 0) - (excess > 0)


def compare_tokens(a: Node, b: Node) -> int:
    """Negative if `a` is the smaller token sequence. A prefix comes before whatever extends it."""
    longer = a.depth - b.depth
    if longer:
        a, b = a.ancestor(b.depth), b.ancestor(a.depth)
    if a is b:
        return longer
    while a.parent is not b.parent:
        a, b = (a.parent, b.parent) if a.jump is b.jump else (a.jump, b.jump)
    return a.token - b.token


def _exact_excess(a: Node, b: Node) -> int:
    """A number with the sign of p(a) − p(b), from the factors that the two do not share."""
    powers: Counter[Ratio] = Counter()
    for ratio, sign in _unshared(a, b):
        powers[ratio] += sign
    left = right = 1
    for ratio, power in powers.items():
        top, bottom = ratio if power > 0 else ratio[::-1]
        left, right = left * top ** abs(power), right * bottom ** abs(power)
    return left - right


def _unshared(a: Node, b: Node) -> Iterator[tuple[Ratio, int]]:
    while a is not b:
        if a.depth >= b.depth:
            yield a.ratio or (1, 1), 1
            a = a.parent
        else:
            yield b.ratio or (1, 1), -1
            b = b.parent
