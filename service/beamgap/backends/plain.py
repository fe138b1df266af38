"""A model that is a function from whole prefixes to rows, with no state kept between passes."""

from abc import abstractmethod
from collections.abc import Sequence

from beamgap.backends import dense
from beamgap.backends.text import TextModel, TextSession
from beamgap.search.rows import Share
from beamgap_schemas import Message


class PlainModel(TextModel):
    batch_size = 128
    blocking = True

    @abstractmethod
    def logprobs(self, prefixes: list[list[int]], sources: list[list[int]]) -> dense.Floats:
        """A new array, with a row for each prefix. A source is empty, except in an encoder-decoder."""

    def open(self, prompt: str | list[int] | None, messages: list[Message] | None) -> "PlainSession":
        return PlainSession(self, prompt, messages)

    def evaluate(self, shares: Sequence[Share]) -> None:
        work = [(session, row) for session, rows, quota in shares for row in rows[:quota] if row.short]
        prefixes = [[*session.history, *row.node.tokens()] for session, row in work]
        logprobs = self.logprobs(prefixes, [session.source for session, _ in work]) if work else ()
        for (_, row), scores in zip(work, logprobs, strict=True):
            dense.check(scores.max(keepdims=True))
            if self.first_token is not None and not row.node.depth:
                dense.force(scores, self.first_token)
            dense.fill(row, scores)


class PlainSession(TextSession):
    model: PlainModel

    @property
    def evaluator(self) -> PlainModel:
        return self.model
