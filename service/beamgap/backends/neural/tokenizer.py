"""A Hugging Face tokenizer: prompts, chats and outputs as tokens."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jinja2 import TemplateError
from transformers import MarianTokenizer

from beamgap.backends.base import Message
from beamgap.backends.neural.pieces import adds_space, read_spelling
from beamgap.errors import InvalidRequest, quote

_SAID = "1 2 3"  # A message that no template changes.


class HubTokenizer:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        settings, seq2seq = model.generation_config, model.config.is_encoder_decoder
        size = len(model.get_output_embeddings().weight)  # It may exceed the vocabulary.
        ends = settings.eos_token_id if settings.eos_token_id is not None else tokenizer.eos_token_id
        ends = [end for end in ([ends] if isinstance(ends, int) else ends or ()) if 0 <= end < size]
        starts = (settings.bos_token_id, tokenizer.bos_token_id, *ends)
        self._start = next((token for token in starts if token in range(size)), None)  # Of an empty prompt.

        self.for_prompts = self._for_outputs = tokenizer
        if isinstance(tokenizer, MarianTokenizer):
            self.for_prompts, self._for_outputs = _marians_sides(tokenizer)
        self.spelling = self.prompt_spelling = read_spelling(self._for_outputs, size, ends, seq2seq)
        if getattr(tokenizer, "separate_vocabs", False):
            self.prompt_spelling = read_spelling(self.for_prompts, model.config.vocab_size, [], seq2seq)
        self.shared_size = min(size, len(self.prompt_spelling.names))
        """The ids under this are valid in a prompt and in an output alike."""
        self.context: int = tokenizer.model_max_length if tokenizer.model_max_length < 10**9 else 2048
        self._adds_space = adds_space(self._for_outputs, self.spelling)
        chats = self._sample_chats() if tokenizer.chat_template else []
        self._reserved = {**self.spelling.special, **self._written_by_template(chats)}
        closing = self._encode([chats[0].rpartition(_SAID)[2]])[0] if chats else []
        self.turn_end = next((token for token in closing if token in ends), None)

    def encode_prompt(self, text: str) -> tuple[list[int], bool]:
        tokenizer = self.for_prompts
        tokens: list[int] = tokenizer(text, verbose=False)["input_ids"]
        if not tokens:
            if self._start is None:
                raise InvalidRequest(["prompt"], "This model has no start token, so it needs a prompt.")
            return [self._start], True
        unknown = tokens.count(tokenizer.unk_token_id)
        spelt_out = text.count(tokenizer.unk_token) if unknown else 0
        return tokens, unknown <= spelt_out or tokenizer.unk_token in (tokenizer.bos_token, tokenizer.eos_token)

    def encode_chat(self, messages: Sequence[Message]) -> tuple[str, list[int]]:
        if not self.for_prompts.chat_template:
            raise InvalidRequest(["messages"], "This model has no chat template. Send `prompt` instead.")
        contents = [message.content for message in messages]
        # By its id too, because a tokenizer may read another spelling, such as capitals, as the same token.
        names = {token: name for name, token in self._reserved.items() if token != self.for_prompts.unk_token_id}
        for index, (content, tokens) in enumerate(zip(contents, self._encode(contents), strict=True)):
            spelt = (name for name in self._reserved if name in content)
            if forged := next(spelt, None) or next(filter(None, map(names.get, tokens)), None):
                detail = f"A message cannot hold the special token {quote(forged)}. Remove it, or send a raw `prompt`."
                raise InvalidRequest(["messages", index, "content"], detail)
        goes_on = messages[-1].role == "assistant"
        chat = [message._asdict() for message in messages]
        try:
            text = self._render(chat, add_generation_prompt=not goes_on, continue_final_message=goes_on)
        except (TemplateError, ValueError) as error:
            cause = str(error).partition(" This can happen")[0][:300]  # The rest would echo the chat.
            raise InvalidRequest(["messages"], f"The model's chat template refuses this chat: {cause}") from None
        return text, self._encode([text])[0]

    def encode_outputs(self, texts: Sequence[str]) -> list[list[int]]:
        """An added token that the model lacks is left out, so its text counts as one that cannot be spelt."""
        size = len(self.spelling.names)
        return [[token for token in tokens if token < size] for tokens in self._encode_outputs(texts)]

    def _encode_outputs(self, texts: Sequence[str]) -> list[list[int]]:
        if self.spelling.lead or not self._adds_space:
            return self._encode(list(texts), self._for_outputs)
        # The output goes on from a prompt, so it is spelt as it would be in the middle of a text.
        skip = len(self._encode(["\n"])[0])
        return [tokens[skip:] for tokens in self._encode([f"\n{text}" for text in texts])]

    def _encode(self, texts: list[str], tokenizer: Any = None) -> list[list[int]]:
        tokenizer = self.for_prompts if tokenizer is None else tokenizer
        if native := getattr(tokenizer, "backend_tokenizer", None):  # It skips offsets, which are half of the work.
            return [encoding.ids for encoding in native.encode_batch_fast(texts, add_special_tokens=False)]
        options = {"add_special_tokens": False, "return_attention_mask": False, "verbose": False}
        tokens: list[list[int]] = tokenizer(texts, **options)["input_ids"] if texts else []
        return tokens

    def _render(self, chat: list[dict[str, str]], **options: bool) -> str:
        return str(self.for_prompts.apply_chat_template(chat, tokenize=False, **options))

    def _sample_chats(self) -> list[str]:
        """As many as the template takes. The first ends with the assistant's turn."""
        chats = []
        for roles in (["user", "assistant"], ["system", "user", "assistant", "user"], ["user"]):
            with suppress(TemplateError):
                chat = [{"role": role, "content": _SAID} for role in roles]
                chats.append(self._render(chat, add_generation_prompt=roles[-1] == "user"))
        return chats

    def _written_by_template(self, chats: list[str]) -> dict[str, int]:
        """Many a template marks its turns with added tokens that are not flagged as special."""
        source, written = str(self.for_prompts.chat_template or ""), "".join(chats).replace(_SAID, " ")
        return {
            name: token
            for name, token in self.for_prompts.get_added_vocab().items()
            # White space is anybody's to write, and a plain word in the template's source may be its code.
            if name.strip() and (name in written or (name in source and not name.strip().isalnum()))
        }


def _marians_sides(both: Any) -> tuple[Any, Any]:
    """Marian splits its two languages differently. Its tokenizer switches between them, which is unsafe in threads."""
    source, target = both.spm_files
    names = {name: str(getattr(both, name)) for name in ("unk_token", "eos_token", "pad_token")}
    with TemporaryDirectory() as folder:

        def side(pieces: str, vocabulary: dict[str, int]) -> Any:
            file = Path(folder, "vocab.json")
            file.write_text(json.dumps(vocabulary))
            return MarianTokenizer(pieces, pieces, str(file), sp_model_kwargs=both.sp_model_kwargs, **names)

        if both.separate_vocabs:
            return side(source, both.encoder), side(target, both.target_encoder)
        return both, side(target, both.encoder)
