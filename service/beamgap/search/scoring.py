"""Scores under a length penalty, and bounds on what a prefix can still score."""

from dataclasses import dataclass
from math import inf

from beamgap.search.node import Node, compare_probability, compare_tokens, rounding


@dataclass(slots=True)
class Scorer:
    alpha: float
    form: str
    max_tokens: int

    def norm(self, length: int) -> float:
        return float(((5 + length) / 6 if self.form == "gnmt" else length or 1) ** self.alpha)

    def score(self, node: Node) -> float:
        return node.logprob / self.norm(node.depth)

    def reach(self, logprob: float, length: int) -> float:
        """The best score of a sequence with at least `length` tokens and at most this probability."""
        return logprob / self.norm(self.max_tokens if self.alpha > 0 else length)

    def floor(self, rival: Node, length: int) -> float:
        """The log-probability under which a prefix of `length` tokens cannot reach `rival`."""
        logprob = self.score(rival) / self.reach(1.0, length)
        return float(logprob - rounding(logprob))

    def compare_scores(self, a: Node, b: Node) -> int:
        """Negative if `a` scores higher. Exact, except across lengths under a penalty."""
        if not self.alpha or a.depth == b.depth:
            return compare_probability(a, b)
        lead = self.score(a) - self.score(b)
        return (lead < 0) - (lead > 0)

    def compare(self, a: Node, b: Node) -> int:
        """The order of complete sequences: negative if `a` wins."""
        return self.compare_scores(a, b) or compare_tokens(a, b)

    def compare_bound(self, prefix: Node, rival: Node) -> int:
        """Positive if whatever extends `prefix` scores strictly less than `rival`."""
        if not self.alpha:
            return compare_probability(prefix, rival)
        lead = self.reach(prefix.logprob, prefix.depth + 1) - self.score(rival)
        return (lead < 0) - (lead > 0)

    def may_beat(self, node: Node, rival: Node | None) -> bool:
        """False only if neither `node`, nor a later sibling, nor what extends them can displace `rival`."""
        if rival is None:
            return True
        if self.alpha and rival.logprob > -inf:
            return node.logprob >= self.floor(rival, node.depth)
        return (compare_probability(node, rival) or compare_tokens(node, rival)) <= 0
