"""A forced start: whole tokens for a table, and for a model a text that may end inside a word."""

from collections.abc import Sequence

import numpy as np

from beamgap.rules.constraint import Constraint
from beamgap.search.rows import Mask
from beamgap.spelling import Spelling

Steps = list[dict[int, int]]
"""For each state, the state after each token that may follow. The start is complete in state `len(steps)`."""

_LONGEST_WORD = 24  # Bytes. Some scripts have no spaces to tell where a word starts.


class StartsWith(Constraint):
    name = "starts_with"
    start = 0
    has_few_states = True

    def __init__(self, steps: Steps, text: str) -> None:
        self._steps = steps
        self._text = text

    def mask(self, state: int) -> Mask:
        return Mask() if self.may_end(state) else Mask(np.array(sorted(self._steps[state]), np.intp))

    def advance(self, state: int, token: int) -> int | None:
        return state if self.may_end(state) else self._steps[state].get(token)

    def may_end(self, state: int) -> bool:
        return state == len(self._steps)

    def accepts(self, text: str) -> bool:
        return text.startswith(self._text)


def exactly(tokens: Sequence[int]) -> Steps:
    return [{token: count} for count, token in enumerate(tokens, 1)]


def healed(tokens: Sequence[int], text: str, spelling: Spelling) -> Steps | None:
    """`tokens`, which spell a start of `text`, and then any spelling of the rest. None if there is none.

    A model has never seen "wunder" + "b" where "wunderbar" is one token. So the last word is left to the model,
    and its last token may run past the text. This is known as token healing.
    """
    written = b"".join(spelling.pieces[token] for token in tokens)
    rest = (spelling.lead + text.encode())[len(written) :]
    first, end = len(tokens), len(tokens) + len(rest)
    # A text drops its trailing space, so that space is there only once something follows it.
    needs_more = bool(spelling.trail) and text.encode().endswith(spelling.trail)
    steps = [*exactly(tokens), *({} for _ in rest), *([dict.fromkeys(spelling.matching(b""), end + 1)] * needs_more)]
    for state in reversed(range(first, end)):
        for token in spelling.matching(rest[state - first :]):
            after = min(state + len(spelling.pieces[token]), len(steps))
            if after == len(steps) or steps[after]:
                steps[state][token] = after
    if spelling.lead and not written:  # The first token may come without the space that a text drops.
        bare = steps[first + len(spelling.lead)].items()
        steps[first] |= {token: after for token, after in bare if not spelling.pieces[token].startswith(spelling.lead)}
    return steps if first == len(steps) or steps[first] else None


def without_last_word(tokens: list[int], spelling: Spelling) -> list[int]:
    size = 0
    for at in reversed(range(1, len(tokens))):
        before, piece = spelling.pieces[tokens[at - 1]], spelling.pieces[tokens[at]]
        size += len(piece)
        starts_word = piece[:1].isspace() or piece[:1] == spelling.lead[:1]
        if starts_word or before.endswith(spelling.trail or b"\n") or size >= _LONGEST_WORD:
            return tokens[:at]
    return []
