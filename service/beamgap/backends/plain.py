"""A model that is a function from whole prefixes to rows, with no cache between passes."""

from abc import abstractmethod
from collections.abc import Sequence

from beamgap.backends import dense
from beamgap.backends.base import Batched, Share
from beamgap.backends.text import TextModel
from beamgap.search.rows import Page
from beamgap.search.yields import Ledger


class PlainModel(TextModel):
    batch_size = 128
    may_hang = True

    @abstractmethod
    def logprobs(self, prefixes: list[list[int]], sources: list[Sequence[int]]) -> dense.Floats:
        """A new array, with a row for each prefix. A source is empty, except in an encoder-decoder."""

    def open_rows(self, source: Sequence[int], history: Sequence[int], expected_nodes: int, ledger: Ledger) -> Batched:
        return PlainRows(self, source, history)

    def evaluate(self, shares: Sequence[Share]) -> list[list[Page]]:
        asked = [(share.source, query) for share in shares for query in share.queries]
        prefixes = [[*rows.history, *query.node.tokens()] for rows, query in asked]
        logprobs = self.logprobs(prefixes, [rows.source for rows, _ in asked])
        dense.check(logprobs.max(axis=1))
        pages = (dense.page(query, row, self.first_token) for (_, query), row in zip(asked, logprobs, strict=True))
        return [[next(pages) for _ in share.queries] for share in shares]


class PlainRows(Batched):
    footprint = dense.FOOTPRINT

    def __init__(self, model: PlainModel, source: Sequence[int], history: Sequence[int]) -> None:
        self.evaluator = model
        self.source = source
        self.history = history
