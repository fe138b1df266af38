"""Whisper: an encoder-decoder whose source is speech, and whose decoder's prompt says what to do with it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

from beamgap.backends.audio import read_audio
from beamgap.backends.base import Prompt
from beamgap.backends.neural import generation
from beamgap.backends.neural.cache import RequestCache
from beamgap.backends.neural.fast import FastModel, FastRows
from beamgap.backends.neural.linear import Packer
from beamgap.backends.neural.tokenizer import HubTokenizer
from beamgap.backends.text import Inputs
from beamgap.errors import InvalidRequest, quote
from beamgap.search.node import Node


class WhisperTokenizer(HubTokenizer):
    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__(model, tokenizer)
        spelling, settings = self.spelling, model.generation_config
        self.controls = range(spelling.ends[0] + 1, len(spelling.names))
        """The tokens for languages, tasks and timestamps, which follow the end token."""
        spelling.pieces[self.controls.start :] = [b""] * len(self.controls)
        spelling.lead = b" "
        spelling.suppressed = frozenset(settings.suppress_tokens or ())

    def encode_prompt(self, text: str) -> tuple[list[int], bool]:
        return self._encode([f" {text.strip()}"])[0] if text.strip() else [], True

    def encode_outputs(self, texts: Sequence[str]) -> list[list[int]]:
        """With a space before each. But Whisper never starts with a token that is only a space, as Chinese would."""
        spelt = self._encode([f" {text}" for text in texts])
        return [tokens[self.spelling.pieces[tokens[0]] == b" " :] for tokens in spelt]


class WhisperModel(FastModel):
    tokenizer: WhisperTokenizer
    is_peaked = False  # Unclear speech leaves thousands of tokens likely.

    def __init__(self, model: Any, tokenizer: WhisperTokenizer, packer: Packer, extractor: Any) -> None:
        self._extractor, self._frames, settings = extractor, model.config.max_source_positions, model.generation_config
        names = tokenizer.for_prompts.convert_tokens_to_ids
        self._previous, self._no_timestamps = names(["<|startofprev|>", "<|notimestamps|>"])
        self._transcribe, self._translate = names(["<|transcribe|>", "<|translate|>"])
        marks = getattr(settings, "lang_to_id", None) if getattr(settings, "is_multilingual", True) else {}
        if marks is None:
            raise ValueError("its generation_config.json has no lang_to_id. Copy that file from its base model")
        self._language_tokens: dict[str, int] = {mark.strip("<|>"): token for mark, token in marks.items()}
        self._default_language, self._translates = self._own_choice(settings)

        super().__init__(model, tokenizer, packer)
        self.description = "A speech model (whisper)."
        self.suppressed = generation.suppressed(settings, tokenizer.spelling, tokenizer.controls)
        self.traits = self.traits._replace(
            kind="speech", source_languages=sorted(self._language_tokens), target_languages=["en"] if marks else []
        )

    def arrange(self, prompt: Prompt, tokens: list[int]) -> Inputs:
        if marks := [token for token in tokens if token >= self.tokenizer.controls.start - 1]:
            name = quote(self.tokenizer.spelling.names[marks[0]])
            raise InvalidRequest(["prompt"], f"The prompt is the text that came before, and cannot hold {name}.")
        history = [*([self._previous, *tokens] if tokens else []), self.decoder_start]
        language = prompt.source_language or self._default_language
        translates = bool(prompt.target_language) or self._translates
        if self._language_tokens:  # The start token holds the place of a language that is still to be detected.
            history.append(self._language_tokens[language] if language else self.decoder_start)
            history.append(self._translate if translates else self._transcribe)
        rate, seconds = self._extractor.sampling_rate, self._extractor.chunk_length
        samples = None if prompt.audio is None else read_audio(prompt.audio, rate, seconds)
        return Inputs((), [*history, self._no_timestamps], None, language, "en" if translates else None, samples)

    def source_length(self, inputs: Inputs) -> int:
        return int(self._frames)

    def encoder_inputs(self, inputs: list[Inputs]) -> Tensor:
        return spectrograms(self._extractor, inputs)

    def sample_inputs(self, tokens: list[int]) -> Inputs:
        return sample_inputs(self.decoder_start)

    def begin(self, rows: FastRows) -> None:
        history = list(rows.cache.prompt)
        if history[-4:-2] == [self.decoder_start] * 2:
            rows.detected_language = self._detect_language(rows)
            history[-3] = self._language_tokens[rows.detected_language]
            rows.cache.prompt = history

    def _detect_language(self, rows: FastRows) -> str:
        """The likeliest language token after the start token alone."""
        own, root = rows.cache, Node.root()
        rows.cache = probe = RequestCache(self.cache, [self.decoder_start])
        probe.source = own.source
        try:
            self.decode([(rows, 0, [root])])
            logits = self.head.logits(self.hidden(probe.slot(root)))[0, [*self._language_tokens.values()]]
        finally:
            rows.cache = own
            probe.keep_only([])
        return [*self._language_tokens][int(logits.argmax())]

    def _own_choice(self, settings: Any) -> tuple[str | None, bool]:
        """The checkpoint's default language, and whether it translates by default."""
        language, task = getattr(settings, "language", None), getattr(settings, "task", None)
        if not self._language_tokens:
            return None, False
        if language is None and task is None:
            forced = [token for _, token in getattr(settings, "forced_decoder_ids", None) or ()]
            codes = (code for code, token in self._language_tokens.items() if token in forced)
            return next(codes, None), self._translate in forced
        code = language and TO_LANGUAGE_CODE.get(language.lower(), language.lower().strip("<|>"))
        if code and code not in self._language_tokens:
            raise ValueError(f"its language is {quote(code)}, which it has no token for")
        return code, task == "translate"


def spectrograms(extractor: Any, inputs: list[Inputs]) -> Tensor:
    features: Tensor = extractor(
        [each.samples for each in inputs], sampling_rate=extractor.sampling_rate, return_tensors="pt"
    ).input_features
    return features


def sample_inputs(start: int) -> Inputs:
    """A rising tone, to try a model out."""
    return Inputs((), [start], samples=np.sin(np.arange(32_000, dtype=np.float32) ** 2 / 1e5) / 4)
