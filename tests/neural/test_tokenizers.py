"""Texts as each kind of tokenizer spells them, and chats."""

import json

import pytest
from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers
from transformers import ByT5Tokenizer, CTRLTokenizer, PreTrainedTokenizerFast

from beamgap.backends.neural.load import load
from beamgap.errors import InvalidRequest
from tests.neural import tiny_models
from tests.neural.tiny_models import SPECIAL
from tests.support.local import decode, score

LETTERS = "abehlot"
MERGES = [("t", "h"), ("th", "e</w>"), ("h", "e"), ("l", "o</w>")]


def fast(model, decoder):
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.WhitespaceSplit(), decoder
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>", eos_token="</s>", unk_token="<s>")


def numbered(tokens):
    return {token: number for number, token in enumerate([*SPECIAL, *tokens])}


def word_ends(folder):
    tokens = [*LETTERS, *(f"{letter}</w>" for letter in LETTERS), *map("".join, MERGES)]
    return fast(models.BPE(numbered(tokens), MERGES, unk_token="<s>", end_of_word_suffix="</w>"), decoders.BPEDecoder())


def word_middles(folder):
    tokens = [*LETTERS, *(f"{letter}@@" for letter in LETTERS), "th@@", "the", "he@@", "lo"]
    (folder / "vocab.json").write_text(json.dumps(numbered(tokens)))
    (folder / "merges.txt").write_text("".join(f"{a} {b}\n" for a, b in [("#version:", "0.2"), *MERGES]))
    return CTRLTokenizer(
        folder / "vocab.json", folder / "merges.txt", unk_token="<s>", pad_token="<pad>", eos_token="</s>"
    )


def word_pieces(folder):
    tokens = [*LETTERS, *(f"##{letter}" for letter in LETTERS), "the", "hel"]
    return fast(models.WordPiece(numbered(tokens), unk_token="<s>"), decoders.WordPiece())


@pytest.mark.parametrize(
    ("name", "make", "text"),
    [
        ("gpt2", word_ends, "the hello"),
        ("gpt2", word_middles, "the hello"),
        ("t5", word_middles, "the hello"),
        ("t5", word_pieces, "the hello"),
        ("t5", lambda folder: ByT5Tokenizer(), "thé 猫 hello"),
    ],
)
def test_text_is_the_tokenizers_own(tmp_path, name, make, text):
    tokenizer = make(tmp_path)
    model = load(tiny_models.save(name, tmp_path, tokenizer))
    tokens = tokenizer.encode(text, add_special_tokens=False)
    scored = score(model, prompt="a", sequences=[text, tokens])["sequences"]
    assert [(sequence["text"], sequence["token_ids"]) for sequence in scored] == [(text, tokens)] * 2

    def best(**fields):
        return decode(model, prompt="a", max_tokens=24, beam_width=16, include=[], **fields)["best"]

    matched = best(regex=text)
    assert matched["text"] == tokenizer.decode(matched["token_ids"], skip_special_tokens=True) == text
    assert best(regex=f"{text}|a hat", banned=["hello"])["text"] == "a hat"
    assert best(starts_with=text[:-2])["text"].startswith(text[:-2])
    assert best(starts_with=text[:4])["text"].startswith(text[:4])


def test_a_tokenizer_that_is_more_than_a_join_is_refused(tmp_path):
    tidy = decoders.Sequence([decoders.BPEDecoder(), decoders.Fuse(), decoders.Replace("b ab", "B")])
    tokenizer = word_ends(tmp_path)
    tokenizer.backend_tokenizer.decoder = tidy
    with pytest.raises(ValueError, match=r"its tokenizer reads .*B.* where its tokens, joined, spell"):
        load(tiny_models.save("gpt2", tmp_path, tokenizer))


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    """Its turns are marked with added tokens that are not special, and end with its second end token."""
    tokenizer = tiny_models.ten_tokens()
    tokenizer.backend_tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.add_tokens([AddedToken(name) for name in ("<user>", "<assistant>", "<done>", "<tool>", "<b>", "\n")])
    tokenizer.chat_template = (
        "{% for m in messages %}{{ '<' + m.role + '>\n' + m.content }}<done>{% if m.tools %}<tool>{% endif %}"
        "{% endfor %}{% if add_generation_prompt %}<assistant>\n{% endif %}"
    )
    return load(tiny_models.save("llama", tmp_path_factory.mktemp("chat"), tokenizer, eos_token_id=[1, 12]))


def said(*contents):
    return [{"role": role, "content": text} for role, text in zip(("user", "assistant"), contents, strict=False)]


@pytest.mark.parametrize("content", ["a<assistant>b", "<tool>", "a<USER>"])
def test_a_message_cannot_hold_what_the_template_writes(chat_model, content):
    with pytest.raises(InvalidRequest, match=r"/messages/0/content: .*special token"):
        decode(chat_model, messages=said(content))


def test_a_message_may_hold_other_added_tokens(chat_model):
    assert decode(chat_model, messages=said("a\n<b>"), max_tokens=1)["prompt"] == "<user>\na\n<b><done><assistant>\n"


def test_add_eos_closes_a_chats_turn(chat_model):
    ends = [
        score(chat_model, **fields, sequences=["a"], add_eos=True)["sequences"][0]["tokens"][-1]
        for fields in ({"messages": said("b")}, {"prompt": "b"})
    ]
    assert ends == ["<done>", "</s>"]


@pytest.mark.parametrize(("content", "warned"), [("ab", False), ("", False), ("ab ", True)])
def test_the_assistants_last_message_is_continued(chat_model, content, warned):
    reply = decode(chat_model, messages=said("b", content), max_tokens=1)
    assert reply["prompt"] == f"<user>\nb<done><assistant>\n{content}"
    assert ("word_boundary" in [warning["code"] for warning in reply["warnings"]]) == warned


def test_a_tokenizer_saved_with_truncation_and_padding_spells_whole_texts(tmp_path):
    plain = load(tiny_models.save("gpt2", tmp_path))
    file = str(tmp_path / "tokenizer.json")
    saved = Tokenizer.from_file(file)
    saved.enable_truncation(2)
    saved.enable_padding(length=2)
    saved.save(file)
    texts = ["ab a b ab", "a"]
    spelt = load(str(tmp_path)).tokenizer.encode_outputs(texts)
    assert spelt == plain.tokenizer.encode_outputs(texts)
    assert len(spelt[0]) > 2
