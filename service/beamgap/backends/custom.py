"""The public protocol for a backend of your own, and what serves one."""

from collections.abc import Sequence
from itertools import product
from random import Random
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from beamgap.backends.base import Message, Traits
from beamgap.backends.dense import Floats
from beamgap.backends.plain import PlainModel
from beamgap.backends.text import Inputs
from beamgap.errors import InvalidRequest, ModelFailure, quote
from beamgap.spelling import Spelling, split


class Backend(Protocol):
    """These prefixes → their rows of log-probabilities.

    A backend may also have:

    - `encode(text) -> list[int]` and `decode(ids) -> str`. Without them, text is tokens joined by `separator`.
    - `separator`: `" "` by default. With `""` each token is one character.
    - `context`: the most tokens in a prompt and its output together, 2,048 by default.
    - `needs_prompt`: true if it cannot start from an empty prefix.
    - `description`, for `GET /v1/models`.
    """

    @property
    def vocabulary(self) -> Sequence[str]:
        """Each token's text. A token's id is its index."""

    @property
    def end_tokens(self) -> Sequence[int]:
        """The ids that complete a sequence. There may be none."""

    def logprobs(self, prefixes: list[list[int]]) -> ArrayLike:
        """Natural logs, shaped (prefixes, vocabulary), with −inf for a token that cannot follow.

        A prefix is the prompt's ids and then the generated ones. Prefixes differ in length and may come from
        different requests. Calls never overlap.
        """


class CustomModel(PlainModel):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.tokenizer = _Tokenizer(backend)
        self.context = getattr(backend, "context", 2048)
        self.traits = Traits("custom", self.context)
        self.description = getattr(backend, "description", "A custom backend.")

    def logprobs(self, prefixes: list[list[int]], inputs: list[Inputs]) -> Floats:
        rows = np.array(self._backend.logprobs(prefixes), np.float64)
        if rows.shape != (shape := (len(prefixes), len(self.tokenizer.spelling.names))):
            raise ModelFailure(f"The backend gave an array of shape {rows.shape}, where {shape} was due.")
        return rows


class _Tokenizer:
    turn_end: int | None = None

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._separator: str = getattr(backend, "separator", " ")
        names, ends = list(backend.vocabulary), [int(token) for token in backend.end_tokens]
        if not names or not all(0 <= token < len(names) for token in ends):
            raise ValueError("`vocabulary` must hold tokens, and `end_tokens` must be indexes into it")
        self._ids = {name: token for token, name in enumerate(names)}
        if decode := getattr(backend, "decode", None):
            # A token said twice shows what it adds to a text that has begun, and so what a first token goes without.
            alone = [decode([token]) for token in range(len(names))]
            pieces = [decode([token, token])[len(text) :] for token, text in enumerate(alone)]
            leads = (piece.removesuffix(text) for piece, text in zip(pieces, alone, strict=True) if text)
            lead = next(filter(None, leads), "")
        else:
            pieces, lead = [self._separator + name for name in names], self._separator
        self.spelling = self.prompt_spelling = spelling = Spelling(
            names, [piece.encode() for piece in pieces], ends, lead.encode(), decode=decode
        )
        spelling.joins = not decode or all(spelling.data(run) == spelling.join(run) for run in _samples(names, ends))

    def encode_prompt(self, text: str) -> tuple[list[int], bool]:
        tokens = self._encode(text)
        if tokens is None:
            raise InvalidRequest(["prompt"], f"This backend's vocabulary cannot spell {quote(text)}.")
        if not tokens and getattr(self._backend, "needs_prompt", False):
            raise InvalidRequest(["prompt"], "This backend has no start token, so it needs a prompt.")
        return tokens, True

    def encode_chat(self, messages: Sequence[Message]) -> tuple[str, list[int]]:
        raise InvalidRequest(["messages"], "A custom backend has no chat template. Send `prompt` instead.")

    def encode_outputs(self, texts: Sequence[str]) -> list[list[int]]:
        return [self._encode(text) or [] for text in texts]

    def _encode(self, text: str) -> list[int] | None:
        try:
            if encode := getattr(self._backend, "encode", None):
                return [int(token) for token in encode(text)]
            return [self._ids[word] for word in split(text, self._separator)]
        except LookupError, ValueError:
            return None


def _samples(names: Sequence[str], ends: Sequence[int]) -> list[Sequence[int]]:
    """Runs of tokens on which to try `decode`. Each reply under a constraint on text is checked as well."""
    tokens, random = [token for token in range(len(names)) if token not in ends], Random(0)
    pairs = list(product(tokens, repeat=2)) if len(tokens) <= 64 else []
    return [*pairs, *(random.choices(tokens, k=8) for _ in range(500 if tokens else 0))]
