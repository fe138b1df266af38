"""A model with a tokenizer, whatever computes its rows: how it reads a prompt."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamgap.backends.base import EncodedPrompt, Model, Prompt, RowSource, Session
from beamgap.backends.codec import TextCodec, Tokenizer, check_ids
from beamgap.backends.dense import Suppressed
from beamgap.errors import InvalidRequest, LimitExceeded, check_limit
from beamgap.notices import Code, Notice
from beamgap.search.yields import Ledger

_ENDS_IN_SPACE = Notice(
    Code.WORD_BOUNDARY,
    "The prompt ends in a space, but this model's words bring their own, so the scores are not those of ordinary text. "
    "Remove the space.",
)
_UNKNOWN_CHARACTERS = Notice(
    Code.UNKNOWN_CHARACTERS, "The tokenizer cannot spell part of the prompt, so the model sees its unknown token there."
)


class Inputs(NamedTuple):
    """What a model reads before its output."""

    source: Sequence[int]
    """For its encoder, if it has one."""
    history: Sequence[int]
    """For its decoder."""
    first_token: int | None = None
    """The output's, where that is forced."""
    source_language: str | None = None
    target_language: str | None = None
    samples: NDArray[np.float32] | None = None
    """Speech, which an encoder reads in place of a source."""


class TextModel(Model):
    tokenizer: Tokenizer
    context: int
    suppressed = Suppressed()

    @abstractmethod
    def open_rows(self, inputs: Inputs, expected_nodes: int, ledger: Ledger) -> RowSource: ...

    def arrange(self, prompt: Prompt, tokens: list[int]) -> Inputs:
        """Share the prompt's tokens out between the encoder and the decoder, and add what each expects."""
        return Inputs((), tokens)

    def open(self, prompt: Prompt) -> Session:
        spelling, has_encoder = self.tokenizer.spelling, self.traits.has_encoder
        text, tokens, is_whole = self._encode(prompt)
        inputs = self.arrange(prompt, tokens)
        count = len(inputs.source or inputs.history)
        if count > self.context - (not inputs.source):
            raise LimitExceeded(
                ["messages" if prompt.messages else "prompt"],
                f"The prompt has {count:,} tokens, and the model's context of {self.context:,} must "
                f"hold it{'' if inputs.source else ' and the output'}. Shorten the prompt.",
            )

        # The join with the prompt can go wrong only where the output goes on from it, and brings its own space.
        is_new_turn = bool(prompt.messages) and prompt.messages[-1].role != "assistant"
        goes_on = not (has_encoder or is_new_turn or spelling.lead or spelling.trail)
        notices = [] if is_whole else [_UNKNOWN_CHARACTERS]
        if goes_on and not prompt.token_ids and text.endswith(" "):
            notices.append(_ENDS_IN_SPACE)

        encoded = EncodedPrompt(
            text,
            count,
            inputs.history,
            expects_end_token=bool((has_encoder or prompt.messages) and spelling.ends),
            first_token=inputs.first_token,
            room=self.context - (0 if inputs.source else count),
            notices=notices,
            source=inputs.source,
            source_language=inputs.source_language,
            target_language=inputs.target_language,
        )
        codec = TextCodec(self.tokenizer, inputs.first_token, bool(prompt.messages), text if goes_on else "")
        return Session(encoded, codec, partial(self.open_rows, inputs))

    def _encode(self, prompt: Prompt) -> tuple[str, list[int], bool]:
        """The prompt as text and as tokens, and whether the tokenizer could spell all of it."""
        tokenizer, messages = self.tokenizer, prompt.messages
        if prompt.token_ids:
            tokens = check_ids(prompt.token_ids, tokenizer.prompt_spelling, ["prompt"])
            return tokenizer.prompt_spelling.text(tokens), tokens, True

        # A text that cannot fit even in the longest tokens is not worth tokenizing.
        length = sum(len(message.content) for message in messages) + len(prompt.text)
        longest = self.context * tokenizer.prompt_spelling.longest
        fix = f"No longer one fits the model's context of {self.context:,} tokens."
        check_limit(["messages" if messages else "prompt"], "The prompt's length", length, longest, fix)
        if not messages:
            return prompt.text, *tokenizer.encode_prompt(prompt.text)
        if messages[-1].role == "assistant" and self.traits.has_encoder:
            detail = "An encoder-decoder cannot continue a message. Send its text as `starts_with` instead."
            raise InvalidRequest(["messages", len(messages) - 1], detail)
        return *tokenizer.encode_chat(messages), True
