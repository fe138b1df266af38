"""Prompts and texts for a model with a tokenizer, whatever computes its rows."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Protocol

from beamgap.backends.base import Model, Session
from beamgap.errors import InvalidRequest, LimitExceeded, Place, check_limit, quote
from beamgap.search.constraints.rules import Constraint
from beamgap.search.constraints.words import BannedWords
from beamgap_schemas import Message


class Tokenizer(Protocol):
    def encode_prompt(self, text: str) -> tuple[list[int], bool]:
        """The tokens, with any that the model expects around them, and whether all of it was spelt."""

    def encode_chat(self, messages: list[Message]) -> tuple[str, list[int]]:
        """The chat through the model's template, as text and as tokens."""

    def encode_outputs(self, texts: Sequence[str]) -> list[list[int]]: ...


class TextModel(Model):
    context: int
    tokenizer: Tokenizer
    decoder_start: int | None = None
    """An encoder-decoder's first input."""

    @cached_property
    def most_characters(self) -> int:
        """No longer prompt can fit, so none needs tokenizing."""
        return self.context * max(map(len, self.spelling.pieces))

    @abstractmethod
    def open(self, prompt: str | list[int] | None, messages: list[Message] | None) -> "TextSession": ...


class TextSession(Session):
    model: TextModel

    def __init__(self, model: TextModel, prompt: str | list[int] | None, messages: list[Message] | None) -> None:
        self.model, self.spelling, self.warnings = model, model.spelling, {}
        field = "messages" if messages else "prompt"
        tokens = self._read(prompt, messages)
        seq2seq = model.decoder_start is not None
        if len(tokens) > model.context - (not seq2seq):
            raise LimitExceeded(
                [field],
                f"The prompt has {len(tokens):,} tokens, and the model's context of {model.context:,} must "
                f"hold it{'' if seq2seq else ' and the output'}. Shorten the prompt.",
            )
        self.source = tokens if seq2seq else []
        self.history = tokens if model.decoder_start is None else [model.decoder_start]
        self.prompt_tokens = len(tokens)
        self.room = model.context - (0 if seq2seq else len(tokens))
        self.expects_end = bool((seq2seq or messages) and self.spelling.ends)
        # Where a text has no leading space of its own, the join with the prompt cannot go wrong.
        self._continues = not (seq2seq or messages or self.spelling.lead)
        if self._continues and isinstance(prompt, str) and prompt.endswith(" "):
            self.warnings["word_boundary"] = (
                "The prompt ends in a space, but this model's words bring their own, so the scores are not "
                "those of ordinary text. Remove the space."
            )

    def _read(self, prompt: str | list[int] | None, messages: list[Message] | None) -> list[int]:
        model = self.model
        if isinstance(prompt, list) and prompt:
            tokens = self.look_up(prompt, ["prompt"])
            self.prompt = self.spelling.text(tokens)
            return tokens
        self.prompt = prompt if isinstance(prompt, str) else ""
        length = sum(len(message.content) for message in messages) if messages else len(self.prompt)
        fix = f"No longer one fits the model's context of {model.context:,} tokens."
        check_limit(["messages" if messages else "prompt"], "The prompt's length", length, model.most_characters, fix)
        if messages:
            self.prompt, tokens = model.tokenizer.encode_chat(messages)
            return tokens
        tokens, whole = model.tokenizer.encode_prompt(self.prompt)
        if not whole:
            self.warnings["unknown_characters"] = (
                "The tokenizer cannot spell part of the prompt, so the model sees its unknown token there."
            )
        return tokens

    def spell(self, texts: Sequence[str], place: Callable[[int], Place]) -> list[list[int]]:
        spelt = self.model.tokenizer.encode_outputs(texts)
        for index, (text, tokens) in enumerate(zip(texts, spelt, strict=True)):
            if (back := self.spelling.text(tokens)) != text:
                detail = f"The tokenizer cannot spell {quote(text)}: its tokens read {quote(back)}."
                raise InvalidRequest(place(index), detail)
            if self._continues and self.prompt[-1:].strip() and text[:1].isalnum():
                self.warnings.setdefault(
                    "word_boundary",
                    f"The prompt runs into {quote(text)} with no space between, so the scores are not those "
                    "of ordinary text. Start the text with a space.",
                )
        return spelt

    def look_up(self, tokens: Sequence[str] | Sequence[int], place: Place) -> list[int]:
        size, ids = len(self.spelling.names), []
        for index, token in enumerate(tokens):
            if not isinstance(token, int) or token >= size:
                raise InvalidRequest([*place, index], f"Send a text, or a list of token ids from 0 to {size - 1:,}.")
            ids.append(token)
        return ids

    def ban(self, phrases: Sequence[str]) -> Constraint:
        words = [phrase.strip(" ") or phrase for phrase in phrases]
        return BannedWords(words, self.spelling)
