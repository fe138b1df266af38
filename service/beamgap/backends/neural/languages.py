"""How each family of multilingual translators is told its two languages.

| Family | The source's code | The target's code |
|---|---|---|
| M2M100, NLLB, mBART-50 | Starts the source | Is the output's forced first token |
| mBART-25 | Ends the source | Starts the decoder |
| Marian with several targets | None | Starts the source, as `>>fra<<` |
"""

import re
from typing import Any

from beamgap.backends.base import Prompt
from beamgap.backends.text import Inputs
from beamgap.errors import InvalidRequest, quote

_NLLB_CODE = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")


class Languages:
    def __init__(self, tokenizer: Any) -> None:
        self._is_marian = hasattr(tokenizer, "supported_language_codes")
        self._tokens = _codes(tokenizer)
        self._codes = {token: code for code, token in self._tokens.items()}
        self.targets = sorted(self._tokens)
        self.sources = [] if self._is_marian else self.targets
        self.needs_target = len(self.targets) > 1
        self._default_target = getattr(tokenizer, "tgt_lang", None)
        self._place = -1 if tokenizer("a")["input_ids"][-1] in self._codes else 0  # Of the code in a source.
        self._starts_decoder = type(tokenizer).__name__ == "MBartTokenizer"

    def add_to(self, inputs: Inputs, prompt: Prompt) -> Inputs:
        """`inputs` are what the checkpoint reads by default. The prompt's languages are known to be among the codes."""
        if not self._tokens:
            return inputs
        if self._is_marian:
            return self._add_to_marian(inputs, prompt.target_language)
        source = list(inputs.source)
        if prompt.source_language:
            if source[self._place] not in self._codes:
                detail = "These token ids have no language code to replace. Put one among them, or send a text."
                raise InvalidRequest(["source_language"], detail)
            source[self._place] = self._tokens[prompt.source_language]
        inputs = inputs._replace(source=source, source_language=self._codes.get(source[self._place]))

        # A checkpoint's own default shows which of the two places it was trained with.
        is_forced = inputs.first_token in self._codes
        starts_decoder = inputs.history[0] in self._codes or (self._starts_decoder and not is_forced)
        own = self._codes.get(inputs.history[0] if starts_decoder else inputs.first_token)
        if (target := prompt.target_language or own or self._default_target) not in self._tokens:
            return inputs
        if starts_decoder:
            return inputs._replace(history=[self._tokens[target]], target_language=target)
        return inputs._replace(first_token=self._tokens[target], target_language=target)

    def _add_to_marian(self, inputs: Inputs, target: str | None) -> Inputs:
        written = self._codes.get(inputs.source[0])
        if written and target and written != target:
            detail = f"The prompt starts with the code of {quote(written)}. Remove that, or leave this field out."
            raise InvalidRequest(["target_language"], detail)
        source = [self._tokens[target], *inputs.source] if target and not written else inputs.source
        return inputs._replace(source=source, target_language=target or written)


def _codes(tokenizer: Any) -> dict[str, Any]:
    """Each language's token."""
    if marks := getattr(tokenizer, "supported_language_codes", None):
        return {mark.strip("<>"): tokenizer.convert_tokens_to_ids(mark) for mark in marks}
    if type(tokenizer).__name__ == "NllbTokenizer":
        return {name: token for name, token in tokenizer.get_added_vocab().items() if _NLLB_CODE.fullmatch(name)}
    tokens = getattr(tokenizer, "lang_code_to_id", {})
    return {code: token for code, token in tokens.items() if token != tokenizer.unk_token_id}
