"""A model that is a function from whole prefixes to rows, with no cache between passes."""

from abc import abstractmethod
from collections.abc import Sequence
from math import inf

from beamgap.backends import dense
from beamgap.backends.base import Batched, Share
from beamgap.backends.text import Inputs, TextModel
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
        prefixes = [[*inputs.history, *query.node.tokens()] for inputs, query in asked]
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
