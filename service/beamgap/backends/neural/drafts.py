"""Speculative decoding by prompt lookup, for a beam that has the model to itself.

A pass of a few tokens takes as long as reading the weights, so a few more are nearly free. Where the last tokens of
every live prefix have come before, as when a summary quotes its source, the pass also takes drafts: the tokens that
followed them then. If the next step keeps only prefixes that were drafted, it needs no pass of the decoder.

The search never sees a draft, so a wrong one cannot change its result.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import count

from beamgap.backends.neural.cache import RequestCache
from beamgap.search.node import Entry, Node
from beamgap.search.rows import Page

FULL_PASS = 12  # Tokens. More than these take noticeably longer than four.
_SIZES = (3, 2)  # Of the n-grams that are looked up. Single tokens mislead more often than they help.


class Drafts:
    def __init__(self, cache: RequestCache, source: Sequence[int], vocabulary_size: int, context: int) -> None:
        """The decoder can read the tokens under `vocabulary_size`, and `context` of them in all."""
        self._cache, self._source, self._vocabulary_size = cache, source, vocabulary_size
        self._deepest = context - len(cache.prompt)
        self._chains: dict[Node, list[Node]] = {}  # What has been drafted after each of the last step's prefixes.

    def settle(self, nodes: Sequence[Node]) -> None:
        """Give each new node the slot of the draft that guessed it, if one did. The other drafts were wrong."""
        cache = self._cache
        if not self._chains or not (new := [node for node in nodes if not cache.holds(node)]):
            return
        # A pass that failed has left its drafts with no slots.
        wrong = {parent: [*filter(cache.holds, chain)] for parent, chain in self._chains.items()}
        self._chains = {}
        for node in new:
            if (chain := wrong.get(node.parent)) and chain[0].token == node.token:
                cache.replace(chain[0], node)
                self._chains[node] = wrong.pop(node.parent)[1:]
        cache.drop([*chain for chain in wrong.values()])

    def extend(self, nodes: Sequence[Node]) -> list[Node]:
        """New drafts to fill the pass that these nodes need, parents first."""
        if not (needed := sum(not self._cache.holds(node) for node in nodes)):
            return []
        drafts: list[Node] = []
        chains = {node: self._chains.setdefault(node, []) for node in nodes}
        for length in count():
            # One prefix without a draft would need the next pass all the same.
            tips = {node: chain[-1] if chain else node for node, chain in chains.items() if len(chain) == length}
            guessed = {node: draft for node, tip in tips.items() if (draft := self._guess(tip))}
            if len(guessed) < len(tips) or needed + len(drafts) + len(guessed) > FULL_PASS:
                break
            for node, draft in guessed.items():
                chains[node].append(draft)
                drafts.append(draft)
        return drafts

    def learn(self, nodes: Sequence[Node], pages: Sequence[Page]) -> None:
        """The likeliest token after one prefix is often that after another that ends alike."""
        for node, page in zip(nodes, pages, strict=True):
            if page.entries:
                self._next |= dict.fromkeys(self._ngrams(node), page.entries[0].token)

    def _guess(self, node: Node) -> Node | None:
        token = next((self._next[ngram] for ngram in self._ngrams(node) if ngram in self._next), None)
        if token is None or token >= self._vocabulary_size or node.depth >= self._deepest:
            return None
        return Node(node, Entry(token, 0.0, 0.0))

    def _ngrams(self, node: Node) -> list[tuple[int, ...]]:
        last = (*self._cache.prompt[-_SIZES[0] :], *node.tokens(_SIZES[0]))
        return [last[-size:] for size in _SIZES]

    @cached_property
    def _next(self) -> dict[tuple[int, ...], int]:
        """The token that last followed each n-gram."""
        text = (*self._source, *self._cache.prompt)
        return {text[at - size : at]: text[at] for size in _SIZES for at in range(size, len(text))}


def is_small_step(nodes: Sequence[Node]) -> bool:
    """Whether these look like the live prefixes of a beam that is narrow enough to draft for."""
    return 2 * len(nodes) <= FULL_PASS and len({node.depth for node in nodes}) == 1
