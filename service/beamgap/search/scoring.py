"""A sequence's score, which is its objective under the length penalty, and bounds on what a prefix can still score."""

from dataclasses import dataclass
from functools import cmp_to_key
from math import inf
from typing import Literal

from beamgap.search.exact import tolerance
from beamgap.search.node import Node, compare_objectives, compare_tokens

LengthForm = Literal["power", "gnmt"]


@dataclass(frozen=True, slots=True)
class Scorer:
    alpha: float
    form: LengthForm
    max_tokens: int

    def divisor(self, length: int) -> float:
        return float(((5 + length) / 6 if self.form == "gnmt" else length or 1) ** self.alpha)

    def score(self, node: Node) -> float:
        return node.objective / self.divisor(node.depth)

    def largest_divisor(self, length: int) -> float:
        """Of any sequence with at least `length` tokens."""
        return self.divisor(self.max_tokens if self.alpha > 0 else length) if self.alpha else 1.0

    def bound(self, objective: float, length: int) -> float:
        """The best score of any sequence with at most this objective and at least `length` tokens.

        No token raises the objective, which is at most 0. So the best case adds nothing to it, and has the length
        with the largest divisor.
        """
        return objective / self.largest_divisor(length) if self.alpha else objective

    def floor(self, rival: Node, length: int) -> float:
        """The objective under which a prefix of `length` tokens cannot reach `rival`'s score."""
        objective = self.score(rival) * self.largest_divisor(length)
        return float(objective - tolerance(objective))

    def compare_scores(self, a: Node, b: Node) -> int:
        """Negative if `a` scores higher. For a table this is exact, except across lengths under a penalty."""
        if not self.alpha or a.depth == b.depth:
            return compare_objectives(a, b)
        lead = self.score(a) - self.score(b)
        return (lead < 0) - (lead > 0)

    def compare(self, a: Node, b: Node) -> int:
        """Negative if the complete sequence `a` wins: by score, and on a tie by tokens."""
        return self.compare_scores(a, b) or compare_tokens(a, b)

    def best_of(self, some: list[Node], others: list[Node], count: int) -> list[Node]:
        """The best `count` of two lists of complete sequences, each of which is in order already."""
        return (sorted(some + others, key=cmp_to_key(self.compare)) if some else others)[:count]

    def can_reach(self, prefix: Node, rival: Node) -> bool:
        """Whether a sequence that extends `prefix` might score as much as `rival`."""
        if not self.alpha:
            return compare_objectives(prefix, rival) <= 0
        return self.bound(prefix.objective, prefix.depth + 1) >= self.score(rival)

    def can_win(self, node: Node, rival: Node | None) -> bool:
        """Whether `node`, a later entry of its row, or anything that extends them might be the winner over `rival`.

        Unlike `can_reach`, this applies the tie rule. It is true of `rival` itself, whose row may hold better.
        """
        if rival is None or node is rival:
            return True
        if self.alpha and rival.objective > -inf:
            return node.objective >= self.floor(rival, node.depth)
        return (compare_objectives(node, rival) or compare_tokens(node, rival)) <= 0
