"""Which tokens may follow a prefix, and where a sequence is complete."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from beamgap.search.constraints.stop import Stop
from beamgap.search.node import Finish, Node
from beamgap.search.rows import Mask, Row
from beamgap.search.spelling import Spelling


class Constraint:
    """A state machine over tokens. A state is never changed in place, and is never None."""

    name: ClassVar[str]
    """The request's field."""
    inspects = False
    """Whether `advance` may refuse a token that `mask` lets through."""
    is_pattern: ClassVar[bool] = False
    """Whether a match that could go on is ended by any token that `mask` leaves out."""
    start: Any

    def mask(self, state: Any) -> Mask:
        """What may follow. End tokens need not be in `only`: `may_end` decides on them."""
        return Mask()

    def narrow(self, state: Any, mask: Mask) -> Mask:
        """The part of `mask` that may follow as the last token, where working that out is worth its cost."""
        return mask

    def advance(self, state: Any, token: int) -> Any:
        """The state after a token that is no end token, or None to refuse it."""
        raise NotImplementedError

    def may_end(self, state: Any) -> bool:
        return True

    def must_end(self, state: Any) -> bool:
        """Whether the text matches, and nothing can extend the match."""
        return False

    def accepts(self, text: str) -> bool:
        """Whether the output may be `text`, which a stop string has cut short."""
        return True


@dataclass(slots=True)
class Rules:
    spelling: Spelling
    max_tokens: int
    min_tokens: int = 0
    constraints: Sequence[Constraint] = ()
    stop: Stop | None = None
    needs_end: bool = False
    """Only an end token completes a sequence."""
    first_token: int | None = None
    """Forced by the model, before any constraint has a say."""
    suppressed: Collection[int] = ()
    suppressed_at_start: Collection[int] = ()
    largest_tested_row: float = 256
    """Up to this size, every token of a row is tested, so that the count of candidates is exact."""

    @property
    def start(self) -> tuple[Any, ...]:
        return (*(constraint.start for constraint in self.constraints), self.stop and self.stop.start)

    def mask(self, row: Row) -> Mask | None:
        node = row.node
        early, forced = node.depth < self.min_tokens, self.first_token is not None
        if not (self.constraints or early or forced or self.suppressed or self.suppressed_at_start):
            return None
        if forced and not node.depth:
            return Mask(np.array([self.first_token]))
        ends = self.spelling.ends
        never = {*self.suppressed, *(self.suppressed_at_start if node.depth == forced else ())}
        only = catch_all = None
        # A second look at the last step means that the likeliest tokens could not end the text.
        closing = row.entries and node.depth + 1 == self.max_tokens and not self.stop
        for constraint, state in zip(self.constraints, node.state, strict=False):
            mask = constraint.mask(state)
            if constraint.is_pattern and ends and not self.needs_end and mask.only is not None:
                # After a raw prompt a number ends at a comma or a space, and hardly ever at the end of the document.
                catch_all, ends = (ends[0], mask.only), ends[:1]
            if closing:
                mask = constraint.narrow(state, mask)
            never.update(mask.never)
            if mask.only is not None:
                only = mask.only if only is None else np.intersect1d(only, mask.only, assume_unique=True)
        if self.needs_end and node.depth + 1 == self.max_tokens:
            only = np.empty(0, np.intp)
        if early or not self._may_end(node.state):
            return Mask(only, never.union(ends))
        if only is not None:
            for end in ends:
                if (place := only.searchsorted(end)) == len(only) or only[place] != end:
                    only = np.insert(only, place, end)
        return Mask(only, never, catch_all)

    def advance(self, node: Node, token: int) -> tuple[tuple[Any, ...], Finish | None] | None:
        """The state after a token that the mask allows, and whether it completes the sequence.

        None means that the token is no candidate after all.
        """
        if token in self.spelling.ends and (node.depth or token != self.first_token):
            return (), "eos"
        last = node.depth + 1 == self.max_tokens
        if not self.constraints and not self.stop:
            return (), "length" if last else None
        tail = self.stop and self.stop.advance(node.state[-1], token)
        if self.stop and tail is None:
            return ((), "stop") if self._may_stop(self.stop, node, token) else None
        states = []
        for constraint, state in zip(self.constraints, node.state, strict=False):
            if (state := constraint.advance(state, token)) is None:
                return None
            states.append(state)
        if self.needs_end:
            return None if last else ((*states, tail), None)
        if any(c.must_end(state) for c, state in zip(self.constraints, states, strict=True)):
            return ((), "stop") if node.depth + 1 >= self.min_tokens and self._may_end(states) else None
        if last:
            return ((), "length") if self._may_end(states) else None
        return (*states, tail), None

    def may_refuse(self, step: int) -> bool:
        """Whether `advance` can return None at this step."""
        if self.stop:
            return step <= self.min_tokens or bool(self.constraints)
        at_edge = step == self.max_tokens or step < self.min_tokens
        return any(c.inspects or (at_edge and type(c).may_end is not Constraint.may_end) for c in self.constraints)

    def _may_end(self, states: Sequence[Any]) -> bool:
        return all(c.may_end(state) for c, state in zip(self.constraints, states, strict=False))

    def _may_stop(self, stop: Stop, node: Node, token: int) -> bool:
        if self.needs_end or node.depth < self.min_tokens:
            return False
        if not self.constraints:
            return True
        text = stop.cut([*node.tokens(), token]).decode(errors="replace")
        return all(constraint.accepts(text) for constraint in self.constraints)
