"""A request's constraints and its completion, as the one set of rules that a search asks."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from beamgap.rules.completion import FINISH_REASONS, Completion, Ending
from beamgap.rules.constraint import Constraint
from beamgap.rules.required import Required, Steering
from beamgap.rules.stop import Stop, StopState
from beamgap.search.node import Finish, Node
from beamgap.search.rows import NO_TOKENS, Mask, Repetition, Tokens
from beamgap.search.yields import Search


class State(NamedTuple):
    constraints: tuple[Any, ...] = ()
    stop: StopState | None = None


_FREE: tuple[State, Finish | None] = State(), None
_FREE_AT_LIMIT: tuple[State, Finish | None] = State(), "length"


class Rules:
    def __init__(
        self,
        completion: Completion,
        constraints: Sequence[Constraint] = (),
        stop: Stop | None = None,
        repetition: Repetition | None = None,
    ) -> None:
        self.completion = completion
        self.constraints = constraints
        self.stop = stop
        self.start = State(tuple([constraint.start for constraint in constraints]), stop.start if stop else None)
        self._repetition = repetition
        # With no constraints, `advance` is most of a table's work, so it reads plain attributes.
        self._is_free = not constraints and not stop
        self._end_tokens, self._max_tokens = frozenset(completion.end_tokens), completion.max_tokens
        self.guide: Steering | None = None
        self._inspects = self._guards_the_end = False
        for constraint in constraints:
            self._inspects |= constraint.inspects
            self._guards_the_end |= constraint.guards_the_end
            if isinstance(constraint, Required):
                self.guide = Steering(constraint, constraints.index(constraint))

    @property
    def can_recombine(self) -> bool:
        """Whether prefixes of one length that have equal states go on alike."""
        # At a stop string, a constraint that guards the end reads the whole text, which no state holds.
        return all(each.has_few_states for each in self.constraints) and not (self.stop and self._guards_the_end)

    def mask(self, node: Node) -> Mask | None:
        first_token = self.completion.first_token
        if first_token is not None and not node.depth:
            return Mask(np.array([first_token]))
        must_end = self.completion.needs_end_token and node.depth + 1 == self._max_tokens
        must_go_on = self._end_tokens and not self.completion.allows("end token", node.depth + 1)
        if not (self.constraints or must_end or must_go_on):
            return self._repetition and Mask(repetition=self._repetition)
        return self._combine(node, self._masks(node))

    def narrow(self, node: Node) -> Search[Mask | None]:
        """In the last step, most tokens would leave a match unfinished, or a required word out."""
        if node.depth + 1 < self.completion.max_tokens or self.stop or not any(c.narrows for c in self.constraints):
            return None
        masks, narrowed = self._masks(node), []
        for constraint, state, mask in zip(self.constraints, node.state.constraints, masks, strict=True):
            narrowed.append((yield from constraint.narrow(state, mask)))
        return self._combine(node, masks, narrowed)

    def advance(self, node: Node, token: int) -> tuple[State, Finish | None] | None:
        if self._is_free and token not in self._end_tokens:
            return _FREE_AT_LIMIT if node.depth + 1 == self._max_tokens else _FREE
        completion, length, state = self.completion, node.depth + 1, node.state
        if completion.is_end_token(token, length):
            return state, "eos"  # The mask has allowed it.

        stop_state = None
        if self.stop and (stop_state := self.stop.advance(state.stop, token)) is None:
            may_stop = completion.allows("stop string", length) and self._accepts_cut(self.stop, node, token)
            return (state, "stop") if may_stop else None

        ending: Ending | None = "max tokens" if length == completion.max_tokens else None
        states = []
        for constraint, before in zip(self.constraints, state.constraints, strict=True):
            if (after := constraint.advance(before, token)) is None:
                return None
            states.append(after)
            if constraint.must_end(after) and not completion.needs_end_token:
                ending = "match"

        state = State(tuple(states), stop_state)
        if ending is None:
            return state, None
        return (state, FINISH_REASONS[ending]) if completion.allows(ending, length) and self._may_end(state) else None

    def may_refuse(self, length: int) -> bool:
        if self.stop:
            return bool(self.constraints) or not self.completion.allows("stop string", length)
        if self._inspects or not self._guards_the_end:
            return self._inspects
        return length == self.completion.max_tokens or length < self.completion.min_tokens

    def _masks(self, node: Node) -> list[Mask]:
        return [each.mask(state) for each, state in zip(self.constraints, node.state.constraints, strict=True)]

    def _combine(self, node: Node, masks: list[Mask], narrowed: list[Mask] | None = None) -> Mask:
        completion, length = self.completion, node.depth + 1
        never: set[int] = set()
        for mask in masks:
            never.update(mask.never)

        allowed = [mask.only for mask in narrowed or masks if mask.only is not None]
        if length == completion.max_tokens and not completion.allows("max tokens", length):
            allowed = [NO_TOKENS]
        only = reduce(_intersect, allowed) if allowed else None
        ends = self._allowed_ends(node.state) if completion.allows("end token", length) else []
        never.update(self._end_tokens.difference(ends))

        # After a raw prompt, a number ends at a comma or a space, and hardly ever at the end of the document.
        catch_all = None
        for constraint, mask in zip(self.constraints, masks, strict=True):
            if constraint.is_pattern and ends and not completion.needs_end_token and mask.only is not None:
                catch_all, ends = (ends[0], mask.only), ends[:1]
        return Mask(only if only is None else reduce(_insert, ends, only), never, catch_all, self._repetition)

    def _allowed_ends(self, state: State) -> Sequence[int]:
        guards = list(zip(self.constraints, state.constraints, strict=True)) if self._guards_the_end else []
        return [end for end in self.completion.end_tokens if all(each.may_end_with(own, end) for each, own in guards)]

    def _may_end(self, state: State) -> bool:
        return not self._guards_the_end or all(
            each.may_end(own) for each, own in zip(self.constraints, state.constraints, strict=True)
        )

    def _accepts_cut(self, stop: Stop, node: Node, token: int) -> bool:
        if not self._guards_the_end:
            return True
        text = stop.cut([*node.tokens(), token]).decode(errors="replace")
        return all(constraint.accepts(text) for constraint in self.constraints)


def _intersect(a: Tokens, b: Tokens) -> Tokens:
    return np.intersect1d(a, b, assume_unique=True)


def _insert(tokens: Tokens, token: int) -> Tokens:
    place = tokens.searchsorted(token)
    return tokens if place < len(tokens) and tokens[place] == token else np.insert(tokens, place, token)
