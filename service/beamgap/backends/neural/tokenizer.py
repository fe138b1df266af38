"""A Hugging Face tokenizer, and the bytes that each of its tokens adds to a text."""

import re
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError
from transformers.convert_slow_tokenizer import bytes_to_unicode

from beamgap.errors import InvalidRequest, quote
from beamgap.search.spelling import Spelling, readable
from beamgap_schemas import Message

_ONE_BYTE = re.compile(r"<0x([0-9A-F]{2})>")


class HubTokenizer:
    def __init__(self, tokenizer: Any, size: int, ends: list[int], start: int | None, seq2seq: bool) -> None:
        """`size` is the output layer's, which may exceed the vocabulary. `start` begins an empty prompt."""
        self._tokenizer, self._start = tokenizer, start
        added = tokenizer.added_tokens_decoder
        special = {*tokenizer.all_special_ids, *(token for token in added if added[token].special)}
        self._special = tokenizer.convert_ids_to_tokens(sorted(special))
        known = min(size, len(tokenizer))
        spelt = tokenizer.convert_ids_to_tokens(list(range(known))) + [None] * (size - known)
        pieces = self._pieces([name or "" for name in spelt], added)
        pieces = [b"" if token in special else piece for token, piece in enumerate(pieces)]
        names = [readable(piece) or spelt[token] or f"<{token}>" for token, piece in enumerate(pieces)]
        # SentencePiece puts a space before every text. An encoder-decoder's output drops it again.
        self._adds_space = b"".join(pieces[token] for token in self._encode(["a"])[0] if token < size) == b" a"
        self.spelling = Spelling(names, pieces, ends, b" " if seq2seq and self._adds_space else b"")

    def encode_prompt(self, text: str) -> tuple[list[int], bool]:
        tokenizer = self._tokenizer
        tokens: list[int] = tokenizer(text, verbose=False)["input_ids"]
        if not tokens:
            if self._start is None:
                raise InvalidRequest(["prompt"], "This model has no start token, so it needs a prompt.")
            return [self._start], True
        unknown = tokens.count(tokenizer.unk_token_id)
        spelt_out = text.count(tokenizer.unk_token) if unknown else 0
        return tokens, unknown <= spelt_out or tokenizer.unk_token in (tokenizer.bos_token, tokenizer.eos_token)

    def encode_chat(self, messages: list[Message]) -> tuple[str, list[int]]:
        if not self._tokenizer.chat_template:
            raise InvalidRequest(["messages"], "This model has no chat template. Send `prompt` instead.")
        for index, message in enumerate(messages):
            if forged := next((name for name in self._special if name in message.content), None):
                detail = f"A message cannot hold the special token {quote(forged)}. Remove it, or send a raw `prompt`."
                raise InvalidRequest(["messages", index, "content"], detail)
        chat = [message.model_dump() for message in messages]
        try:
            text = self._tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        except TemplateError as error:
            raise InvalidRequest(["messages"], f"The model's chat template refuses this chat: {error}") from None
        return text, self._encode([text])[0]

    def encode_outputs(self, texts: Sequence[str]) -> list[list[int]]:
        if self.spelling.lead or not self._adds_space:
            return self._encode(list(texts))
        # The output goes on from a prompt, so it is spelt as it would be in the middle of a text.
        skip = len(self._encode(["\n"])[0])
        return [tokens[skip:] for tokens in self._encode([f"\n{text}" for text in texts])]

    def _encode(self, texts: list[str]) -> list[list[int]]:
        options = {"add_special_tokens": False, "return_attention_mask": False, "verbose": False}
        tokens: list[list[int]] = self._tokenizer(texts, **options)["input_ids"] if texts else []
        return tokens

    def _pieces(self, spelt: list[str], added: dict[int, Any]) -> list[bytes]:
        tokenizer = self._tokenizer
        if "ByteLevel" in repr(getattr(getattr(tokenizer, "backend_tokenizer", None), "decoder", None)):
            byte_of = {character: byte for byte, character in bytes_to_unicode().items()}
            return [
                name.encode() if token in added else bytes(byte_of[character] for character in name)
                for token, name in enumerate(spelt)
            ]
        # Other decoders treat a text's two ends specially, so each token is read between two others.
        read, anchor = tokenizer.convert_tokens_to_string, tokenizer.tokenize("a")
        before = read(anchor)
        after = read(anchor * 2).removeprefix(before)
        return [
            bytes.fromhex(byte[1])
            if (byte := _ONE_BYTE.fullmatch(name))
            else read([*anchor, name, *anchor]).removeprefix(before).removesuffix(after).encode()
            for name in spelt
        ]
