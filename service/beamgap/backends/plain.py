"""A model that is a function from whole prefixes to rows, with no cache between passes."""

from abc import abstractmethod
from collections.abc import Sequence
from math import inf

from beamgap.backends import dense
from beamgap.backends.base import Batched, Share
from beamgap.backends.text import Inputs, TextModel
from beamgap.search.node import Node
from beamgap.search.rows import Page, Query
from beamgap.search.yields import Ledger


class PlainModel(TextModel):
    batch_size = 128
    may_hang = True

    @abstractmethod
    def logprobs(self, prefixes: list[list[int]], inputs: list[Inputs]) -> dense.Floats:
        """A new array, with a row for each prefix. Each prefix starts with the `history` of its inputs."""

    def open_rows(self, inputs: Inputs, expected_nodes: int, ledger: Ledger) -> Batched:
        return PlainRows(self, inputs)

    def evaluate(self, shares: Sequence[Share]) -> list[list[Page]]:
        asked = [(share.source.inputs, query) for share in shares for query in share.queries]
        prefixes = [*share.source.prefixes(share.queries) for share in shares]
        logprobs = self.logprobs(prefixes, [inputs for inputs, _ in asked])
        dense.check(logprobs.max(axis=1))
        pages = (self._page(query, row, each.first_token) for (each, query), row in zip(asked, logprobs, strict=True))
        return [[next(pages) for _ in share.queries] for share in shares]

    def _page(self, query: Query, logprobs: dense.Floats, first_token: int | None) -> Page:
        suppressed = self.suppressed.after(query, first_token)
        if self.suppressed.renormalises:
            logprobs[suppressed] = -inf
            logprobs -= dense.log_sum(logprobs)
        return dense.forced_page(query, first_token) or dense.page(query, logprobs, suppressed)


class PlainRows(Batched):
    footprint = dense.FOOTPRINT

    def __init__(self, model: PlainModel, inputs: Inputs) -> None:
        self.evaluator = model
        self.inputs = inputs
        self._latest: dict[Node, list[int]] = {}

    def prefixes(self, queries: Sequence[Query]) -> list[list[int]]:
        """A beam's parents were in the last pass. To copy their tokens is far quicker than to walk up the tree."""
        parents, self._latest = self._latest, {}
        for node in (query.node for query in queries):
            above = parents.get(node.parent)
            self._latest[node] = node.tokens() if above is None else [*above, node.token]
        return [[*self.inputs.history, *self._latest[query.node]] for query in queries]
