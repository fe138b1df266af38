"""The texts in a request, as the tokens of a model with a tokenizer."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from beamgap.backends.base import Codec, Message
from beamgap.errors import InvalidRequest, Place, quote
from beamgap.notices import Code, Notice
from beamgap.rules.constraint import Constraint
from beamgap.rules.edges import forms
from beamgap.rules.required import Required
from beamgap.rules.required_words import RequiredWords, Word
from beamgap.rules.start import StartsWith, healed, without_last_word
from beamgap.rules.stop import Stop
from beamgap.rules.words import BannedWords
from beamgap.spelling import Spelling

_LONGEST_WORD = 256
_LAST_WORD = re.compile(r"\s*\S*\Z")


class Speller(Protocol):
    spelling: Spelling
    turn_end: int | None
    """The end token with which the chat template closes the assistant's turn."""

    def encode_outputs(self, texts: Sequence[str]) -> list[list[int]]: ...


class Tokenizer(Speller, Protocol):
    prompt_spelling: Spelling
    """The same as `spelling`, unless an encoder has a vocabulary of its own."""

    def encode_prompt(self, text: str) -> tuple[list[int], bool]:
        """The tokens, with any that the model expects around them, and whether all of the text was spelt."""

    def encode_chat(self, messages: Sequence[Message]) -> tuple[str, list[int]]:
        """The chat through the model's template, as text and as tokens."""


class TextCodec(Codec):
    def __init__(self, tokenizer: Speller, first_token: int | None, is_chat: bool, preceding: str) -> None:
        """`preceding` is the text that an output is joined to, if any."""
        self.spelling = tokenizer.spelling
        self._tokenizer = tokenizer
        self._first = [] if first_token is None else [first_token]
        self._turn_end = tokenizer.turn_end if is_chat else None
        self._follows_a_word = bool(preceding[-1:].strip())

    @property
    def end_token(self) -> int:
        return super().end_token if self._turn_end is None else self._turn_end

    def spell(self, texts: Sequence[str], place: Callable[[int], Place], is_generated: bool) -> list[list[int]]:
        spelt = self._tokenizer.encode_outputs(texts)
        for index, (text, tokens) in enumerate(zip(texts, spelt, strict=True)):
            if self.spelling.text(tokens) != text:
                raise self._cannot_spell(text, tokens, place(index))
            if is_generated:
                self._check_not_suppressed(tokens, place(index))
        return [[*self._first, *tokens] for tokens in spelt]

    def look_up(self, tokens: Sequence[str] | Sequence[int], place: Place) -> list[int]:
        return check_ids(tokens, self.spelling, place)

    def banned(self, phrases: Sequence[str], stop: Stop | None) -> Constraint:
        return BannedWords([phrase.strip(" ") or phrase for phrase in phrases], self.spelling, stop)

    def required(self, entries: Sequence[Sequence[str]]) -> Required:
        words = [[self._word(text.strip(), ["required", at]) for text in texts] for at, texts in enumerate(entries)]
        return RequiredWords(words, self.spelling)

    def starts_with(self, text: str) -> tuple[Constraint, int]:
        spelling, steps = self.spelling, None
        stem = text[:-_LONGEST_WORD] + _LAST_WORD.sub("", text[-_LONGEST_WORD:])
        whole, shorter = self._tokenizer.encode_outputs([text, stem])
        self._check_not_suppressed(whole, ["starts_with"])
        if spelling.text(whole) == text:
            steps = healed([*self._first, *without_last_word(whole, spelling)], text, spelling)
        elif spelling.text(shorter) == stem and not any(name in text for name in spelling.special):
            # Such as a tokenizer that drops a space from the end of a text.
            steps = healed([*self._first, *shorter], text, spelling)
        if steps is None:
            raise self._cannot_spell(text, whole, ["starts_with"])
        return StartsWith(steps, text), len(self._first) + max(len(whole), len(shorter) + 1)

    def check_fields(self, fields: Sequence[str], output: Sequence[int] = ()) -> None:
        if fields and not (self.spelling.joins and self.spelling.data(output) == self.spelling.join(output)):
            raise InvalidRequest(
                fields[:1],
                f"This backend's `decode` spells a token differently by its neighbours, so `{fields[0]}` cannot "
                "follow the text. `choices` and the constraints on tokens work.",
            )

    def word_boundary(self, outputs: Iterable[str]) -> Notice | None:
        if self._follows_a_word and (text := next((text for text in outputs if text[:1].isalnum()), None)):
            return Notice(
                Code.WORD_BOUNDARY,
                f"The prompt runs into {quote(text)} with no space between, so the scores are not those "
                "of ordinary text. Start the text with a space, or end the prompt with a line break.",
            )
        return None

    def _word(self, text: str, place: Place) -> Word:
        if not text:
            raise InvalidRequest(place, "This holds no word.")
        spelling, composed = self.spelling, unicodedata.normalize("NFC", text)
        texts = [composed] if spelling.lead or spelling.trail else [f" {composed}", composed]
        encoded = self._tokenizer.encode_outputs(texts)
        spellings = [tokens for tokens in encoded if spelling.text(tokens).strip() in forms(text)]
        if not spellings:
            raise self._cannot_spell(text, encoded[-1], place)
        if len(spellings[0]) > 1 and spelling.pieces[spellings[0][0]] == spelling.lead:  # Chinese needs no space.
            spellings.append(spellings[0][1:])
        self._check_not_suppressed(spellings[0], place)
        return Word(text, spellings)

    def _check_not_suppressed(self, tokens: list[int], place: Place) -> None:
        for token in tokens:
            if token in self.spelling.suppressed:
                name = quote(self.spelling.names[token].strip())
                raise InvalidRequest(place, f"This model suppresses {name}, so no output can hold it.")

    def _cannot_spell(self, text: str, tokens: list[int], place: Place) -> InvalidRequest:
        read = quote(self.spelling.text(tokens))
        return InvalidRequest(place, f"The tokenizer cannot spell {quote(text)}: its tokens read {read}.")


def check_ids(tokens: Sequence[str] | Sequence[int], spelling: Spelling, place: Place) -> list[int]:
    size, ids = len(spelling.names), []
    for index, token in enumerate(tokens):
        if not isinstance(token, int) or token >= size:
            raise InvalidRequest([*place, index], f"Send a text, or a list of token ids from 0 to {size - 1:,}.")
        ids.append(token)
    return ids
