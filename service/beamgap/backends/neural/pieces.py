"""The bytes that each of a Hugging Face tokenizer's tokens adds to a text."""

import re
from typing import Any

from transformers.convert_slow_tokenizer import bytes_to_unicode

from beamgap.errors import quote
from beamgap.spelling import Spelling, readable

_ONE_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
_SAMPLES = (
    "The hello, world! It's unbelievably hot: 31.5 degrees (don't you think?), isn't it ?",
    "Größere Übungen für Schüler. Où est le café ? ¿Mañana, señor?",
    "Привет, мир. Γειά σου. 你好，世界。 こんにちは 안녕하세요 नमस्ते สวัสดี مرحبا 🙂",  # noqa: RUF001
    'f(x) = {"a": [1, 2]} # 100% a/b-c a b ab a.\nb',
)


def read_spelling(tokenizer: Any, size: int, ends: list[int], seq2seq: bool) -> Spelling:
    """`size` is the output layer's, which may exceed the vocabulary."""
    added = tokenizer.added_tokens_decoder
    special = sorted({*tokenizer.all_special_ids, *(token for token in added if added[token].special)})
    known = min(size, len(tokenizer))
    names = [name or "" for name in tokenizer.convert_ids_to_tokens(list(range(known)))] + [""] * (size - known)
    languages = getattr(tokenizer, "id_to_lang_token", {})  # M2M100 keeps these apart from its vocabulary.
    names = [languages.get(token, name) for token, name in enumerate(names)]
    silent = {*special, *languages}
    ordinary = {token: name for token, name in enumerate(names) if name and token not in silent}
    by_token, trail = _pieces(tokenizer, ordinary)
    pieces = [by_token.get(token, b"") for token in range(size)]
    spelling = Spelling(
        [readable(piece) or names[token] or f"<{token}>" for token, piece in enumerate(pieces)],
        pieces,
        ends,
        trail=trail,
        special=dict(zip(tokenizer.convert_ids_to_tokens(special), special, strict=True)),
    )
    if seq2seq and adds_space(tokenizer, spelling):  # An encoder-decoder's output drops it again.
        spelling.lead = b" "
    _check(tokenizer, spelling)
    return spelling


def adds_space(tokenizer: Any, spelling: Spelling) -> bool:
    """SentencePiece puts a space before every text."""
    tokens = tokenizer.encode("a", add_special_tokens=False)
    return b"".join(spelling.pieces[token] for token in tokens if token < len(spelling.pieces)).startswith(b" ")


def _pieces(tokenizer: Any, names: dict[int, str]) -> tuple[dict[int, bytes], bytes]:
    """Each token's piece, and what a text drops from its end."""
    byte_of = None
    if "ByteLevel" in repr(getattr(getattr(tokenizer, "backend_tokenizer", None), "decoder", None)):
        byte_of = {character: byte for byte, character in bytes_to_unicode().items()}
    elif tokenizer.tokenize(" é") == [" ", "Ã", "©"]:  # ByT5 names each byte by the character with its number.
        byte_of = {chr(byte): byte for byte in range(256)}
    if byte_of:
        added = tokenizer.added_tokens_decoder
        return {
            token: bytes(map(byte_of.__getitem__, name))
            if token not in added and byte_of.keys() >= {*name}
            else name.encode()
            for token, name in names.items()
        }, b""

    # Other decoders treat a text's two ends specially, so each token is read between two words.
    read, anchor = tokenizer.convert_tokens_to_string, tokenizer.tokenize("a")
    word = read(anchor)
    gap = read(anchor * 2).removeprefix(word).removesuffix(word.lstrip())
    middles = {
        token: read([*anchor, name, *anchor]).removeprefix(word).removesuffix(word.lstrip())
        for token, name in names.items()
    }
    # Most vocabularies mark the tokens that start a word. Those with </w> or @@ mark the ones that end it.
    trails = sum(middle.startswith(gap) - middle.endswith(gap) for middle in middles.values()) > 0
    pieces = {
        token: bytes.fromhex(byte[1])
        if (byte := _ONE_BYTE.fullmatch(names[token]))
        else (middle.removeprefix(gap) if trails else middle.removesuffix(gap)).encode()
        for token, middle in middles.items()
    }
    return pieces, gap.encode() if trails else b""


def _check(tokenizer: Any, spelling: Spelling) -> None:
    """Texts and constraints rest on the pieces, so a tokenizer that is more than their join cannot be served."""

    def encode(text: str) -> list[int]:
        return list(tokenizer.encode(text, add_special_tokens=False))

    def is_known(word: str) -> bool:
        return all(token < len(spelling.pieces) and spelling.pieces[token] for token in encode(word))

    for sample in _SAMPLES:
        tokens = encode(" ".join(filter(is_known, sample.split(" "))))
        tokens = [token for token in tokens if token < len(spelling.pieces)]
        ours = spelling.join(tokens).decode(errors="replace").strip()
        theirs = tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False).strip()
        if ours != theirs:
            raise ValueError(f"its tokenizer reads {quote(theirs)} where its tokens, joined, spell {quote(ours)}")
