"""Prompts and texts for a model with a tokenizer, whatever computes its rows."""

import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Protocol

from beamgap.backends.base import Model, Session
from beamgap.errors import InvalidRequest, LimitExceeded, Place, check_limit, quote
from beamgap.search.constraints.rules import Constraint
from beamgap.search.constraints.start import StartsWith, healed, without_last_word
from beamgap.search.constraints.stop import Stop
from beamgap.search.constraints.words import BannedWords
from beamgap_schemas import Message

_LAST_WORD = re.compile(r"\S*\s*")  # Read backward.
_LONGEST_WORD = 256


class Tokenizer(Protocol):
    turn_end: int | None
    """The end token with which the chat template closes the assistant's turn."""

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

    joins = True
    """Whether a text is its tokens' pieces, joined."""

    @property
    def most_characters(self) -> int:
        """No longer prompt can fit, so none needs tokenizing."""
        return self.context * self.spelling.longest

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
        self._is_chat = bool(messages)
        new_turn = messages is not None and messages[-1].role != "assistant"
        self._continues = not (seq2seq or new_turn or self.spelling.lead or self.spelling.trail)
        if self._continues and not isinstance(prompt, list) and self.prompt.endswith(" "):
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
            if messages[-1].role == "assistant" and model.decoder_start is not None:
                detail = "An encoder-decoder cannot continue a message. Send its text as `starts_with` instead."
                raise InvalidRequest(["messages", len(messages) - 1], detail)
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
                raise InvalidRequest(place(index), _cannot_spell(text, back))
            self.check_boundary(text)
        return spelt

    def look_up(self, tokens: Sequence[str] | Sequence[int], place: Place) -> list[int]:
        size, ids = len(self.spelling.names), []
        for index, token in enumerate(tokens):
            if not isinstance(token, int) or token >= size:
                raise InvalidRequest([*place, index], f"Send a text, or a list of token ids from 0 to {size - 1:,}.")
            ids.append(token)
        return ids

    def ban(self, phrases: Sequence[str], stop: Stop | None) -> Constraint:
        words = [phrase.strip(" ") or phrase for phrase in phrases]
        return BannedWords(words, self.spelling, stop)

    def force(self, start: str) -> tuple[Constraint, int]:
        spelling, first = self.spelling, [] if self.model.first_token is None else [self.model.first_token]
        stem = start.removesuffix(_LAST_WORD.match(start[::-1])[0][::-1])  # type: ignore[index]
        whole, shorter = self.model.tokenizer.encode_outputs([start, stem])
        steps = None
        if spelling.text(whole) == start:
            steps = healed([*first, *without_last_word(whole, spelling)], start, spelling)
        elif spelling.text(shorter) == stem and not any(name in start for name in spelling.special):
            # Such as a tokenizer that drops a space from the end of a text.
            steps = healed([*first, *shorter], start, spelling) if len(start) - len(stem) <= _LONGEST_WORD else None
        if steps is None:
            raise InvalidRequest(["starts_with"], _cannot_spell(start, spelling.text(whole)))
        self.check_boundary(start)
        return StartsWith(steps, start), len(first) + max(len(whole), len(shorter) + 1)

    def check_spelling(self, fields: Sequence[str], output: Sequence[int] = ()) -> None:
        if fields and not (self.model.joins and self.spelling.data(output) == self.spelling.join(output)):
            raise InvalidRequest(
                fields[:1],
                f"This backend's `decode` spells a token differently by its neighbours, so `{fields[0]}` cannot "
                "follow the text. `choices` and the constraints on tokens work.",
            )

    def check_boundary(self, text: str) -> None:
        if self._continues and self.prompt[-1:].strip() and text[:1].isalnum():
            self.warnings.setdefault(
                "word_boundary",
                f"The prompt runs into {quote(text)} with no space between, so the scores are not those "
                "of ordinary text. Start the text with a space, or end the prompt with a line break.",
            )

    @property
    def end_token(self) -> int:
        turn_end = self.model.tokenizer.turn_end if self._is_chat else None
        return self.spelling.ends[0] if turn_end is None else turn_end


def _cannot_spell(text: str, back: str) -> str:
    return f"The tokenizer cannot spell {quote(text)}: its tokens read {quote(back)}."
