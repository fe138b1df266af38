"""Where a sequence is complete, and whether it may be."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from beamgap.search.node import Finish

Ending = Literal["end token", "stop string", "match", "max tokens"]
"""A match is that of a choice or a pattern, once nothing can extend it."""

FINISH_REASONS: dict[Ending, Finish] = {
    "end token": "eos",
    "stop string": "stop",
    "match": "stop",
    "max tokens": "length",
}


class Completion(NamedTuple):
    end_tokens: Sequence[int]
    max_tokens: int
    min_tokens: int = 0
    needs_end_token: bool = False
    """Nothing else completes a sequence, as under `choices` in a chat."""
    first_token: int | None = None
    """Forced by the model. It ends nothing, even if it is an end token."""

    def is_end_token(self, token: int, length: int) -> bool:
        return token in self.end_tokens and (length > 1 or token != self.first_token)

    def allows(self, ending: Ending, length: int) -> bool:
        """Whether a sequence of `length` tokens may end in this way. If not, its last token is no candidate."""
        if self.needs_end_token and ending != "end token":
            return False
        last_token_counts = ending in ("match", "max tokens")
        return length - (not last_token_counts) >= self.min_tokens
