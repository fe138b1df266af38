"""What every constraint implements."""

from typing import Any

from beamgap.search.rows import Mask
from beamgap.search.yields import Search


class Constraint:
    """A state machine over tokens. A state is never changed in place, and is never None."""

    name: str
    """The request's field."""
    start: Any

    inspects = False
    """Whether `advance` may refuse a token that `mask` lets through."""
    guards_the_end = True
    """Whether `may_end` can be false."""
    is_pattern = False
    """Whether a match that could go on is ended by any token that `mask` leaves out."""
    narrows = False
    """Whether it has a `narrow` of its own."""
    has_few_states = False
    """Whether different prefixes often reach equal states, from which they go on alike."""
    shared_bytes = 0
    state_bytes = 0
    """The memory that it can take in all, and for each state beyond a number or two."""

    def mask(self, state: Any) -> Mask:
        """What may follow. End tokens need not be in `only`: `may_end` decides on them."""
        return Mask()

    def narrow(self, state: Any, mask: Mask) -> Search[Mask]:
        """The part of `mask` after which the text may end, or as near to that as is worth working out."""
        yield from ()
        return mask

    def advance(self, state: Any, token: int) -> Any:
        """The state after a token that is no end token, or None to refuse it."""
        raise NotImplementedError

    def may_end(self, state: Any) -> bool:
        return True

    def may_end_with(self, state: Any, end_token: int) -> bool:
        return self.may_end(state)

    def must_end(self, state: Any) -> bool:
        """Whether the text matches, and nothing can extend the match."""
        return False

    def accepts(self, text: str) -> bool:
        """Whether the output may be `text`, which a stop string has cut short."""
        return True
