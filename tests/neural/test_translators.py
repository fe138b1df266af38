"""The translation families and their languages, against transformers."""

import copy
from functools import partial

import pytest

from beamgap import Decoder
from beamgap.backends.neural.load import load
from beamgap.errors import InvalidRequest
from tests.neural import tiny_models
from tests.support import translators
from tests.support.local import decode, in_company, score

PROMPTS = ["the old ferry leaves at noon.", "a boy", "but the bus was about to go with a bag after the harbour " * 3]
LANGUAGES = {  # A source and a target for each prompt.
    "m2m100": [("en", "fr"), ("fr", "de"), (None, "zu")],
    "nllb": [("eng_Latn", "fra_Latn"), ("fra_Latn", "deu_Latn"), (None, "zho_Hans")],
    "mbart50": [("en_XX", "fr_XX"), ("fr_XX", "de_DE"), (None, "ja_XX")],
    "mbart25": [("en_XX", "fr_XX"), ("fr_XX", "de_DE"), (None, None)],
    "marian-many": [(None, "fra"), (None, "spa"), (None, "fra")],
}
SEARCH = {"beam_width": 4, "n_best": 4, "max_tokens": 12, "length_penalty": 1, "early_stopping": True, "include": []}


def generate(pair, name, prompt, source, target):
    """As each family's own documentation says to."""
    tokenizer, options = copy.deepcopy(pair.tokenizer), {}
    if source:
        tokenizer.src_lang = source
    if name == "marian-many":
        prompt = f">>{target}<< {prompt}"
    elif target:
        token = tokenizer.get_lang_id(target) if name == "m2m100" else tokenizer.convert_tokens_to_ids(target)
        options["decoder_start_token_id" if name == "mbart25" else "forced_bos_token_id"] = token
    options |= {"num_beams": 4, "num_return_sequences": 4, "length_penalty": 1.0, "early_stopping": True}
    return pair.generate(tokenizer(prompt).input_ids, max_length=13, forced_eos_token_id=None, **options)


@pytest.mark.parametrize("name", translators.FAMILIES)
def test_each_family_gives_transformers_n_best_alone_and_in_company(translator, name):
    pair, cases = translator(name), list(zip(PROMPTS, LANGUAGES.get(name, [(None, None)] * 3), strict=True))
    requests = [SEARCH | {"prompt": text, "source_language": s, "target_language": t} for text, (s, t) in cases]
    assert pair.ours.path == "fast"
    for (text, languages), request, together in zip(cases, requests, in_company(pair.ours, requests), strict=True):
        expected = generate(pair, name, text, *languages)
        for reply in (decode(pair.ours, **request), together):
            assert [sequence["token_ids"] for sequence in reply["sequences"]] == expected
        if name != "byt5":  # Its random bytes are no characters.
            text = pair.tokenizer.decode(expected[0], skip_special_tokens=True, clean_up_tokenization_spaces=False)
            assert together["best"]["text"].split() == text.split()


def test_requests_in_different_languages_share_a_pass(translator, passes):
    model = translator("nllb").ours
    passes.clear()
    fields = {"prompt": "a boy", "beam_width": 1, "min_tokens": 3, "max_tokens": 3, "include": []}
    replies = in_company(model, [fields | {"target_language": code} for code in ("fra_Latn", "deu_Latn")])
    assert [new for new, _ in passes] == [2, 2, 2]
    assert [(each["best"]["tokens"][0], each["best"]["token_logprobs"][0]) for each in replies] == [
        ("fra_Latn", 0),
        ("deu_Latn", 0),
    ]
    assert [replies[1]["parameters"][f"{side}_language"] for side in ("source", "target")] == ["eng_Latn", "deu_Latn"]


@pytest.mark.parametrize("name", ["marian", "marian-separate"])
def test_marians_outputs_are_spelt_with_its_target_tokenizer(translator, name):
    pair, text = translator(name), "le vieux bac quitte le port"
    labels = pair.tokenizer(text_target=text).input_ids
    assert labels != pair.tokenizer(text).input_ids
    [scored] = score(pair.ours, prompt="a boy", sequences=[text], add_eos=True)["sequences"]
    chosen = decode(pair.ours, prompt="a boy", choices=[text], include=[])["best"]
    assert (scored["token_ids"], scored["text"]) == (chosen["token_ids"], chosen["text"]) == (labels, text)
    started = decode(pair.ours, prompt="a boy", starts_with=text, max_tokens=30, include=[])["best"]
    assert started["text"].startswith(text) and started["token_ids"][:4] == labels[:4]
    assert decode(pair.ours, prompt=pair.ids("a boy"), max_tokens=1)["prompt"] == "a boy"


def test_marian_takes_its_code_in_the_prompt_too(translator):
    ask = partial(decode, translator("marian-many").ours, **SEARCH)
    written = ask(prompt=">>spa<< a boy")
    assert written["best"] == ask(prompt="a boy", target_language="spa")["best"]
    assert written["parameters"]["target_language"] == "spa"
    with pytest.raises(InvalidRequest, match="starts with the code of 'spa'"):
        ask(prompt=">>spa<< a boy", target_language="fra")


@pytest.mark.parametrize(
    ("name", "fields", "words"),
    [
        ("nllb", {}, "/target_language: .*no default"),
        ("marian-many", {}, "/target_language: .*no default"),
        ("nllb", {"target_language": "fr"}, "/target_language: .*'fra_Latn'"),
        ("m2m100", {"source_language": "fr-CA", "target_language": "en"}, "/source_language: .*'fr'"),
        ("nllb", {"prompt": [5, 2], "source_language": "fra_Latn", "target_language": "eng_Latn"}, "no language code"),
        ("marian", {"target_language": "fr"}, "/target_language: .*no choice"),
        ("marian-many", {"source_language": "eng", "target_language": "fra"}, "/source_language: .*no choice"),
        ("mt5", {"source_language": ""}, "/source_language: .*no choice"),
        ("mt5", {"audio": "AAAA"}, "/audio: Only a speech model"),
    ],
)
def test_refusals(translator, name, fields, words):
    with pytest.raises(InvalidRequest, match=words):
        decode(translator(name).ours, **{"prompt": "a boy"} | fields)


def test_a_checkpoints_forced_language_is_its_default_and_the_codes_are_listed(translator, tmp_path):
    folder = translators.save(translators.mbart50, tmp_path)
    german = translator("mbart50").tokenizer.convert_tokens_to_ids("de_DE")
    tiny_models.amend(tmp_path / "generation_config.json", forced_bos_token_id=german)
    with Decoder(folder) as decoder:
        entry = decoder.models()[-1]
        assert (entry.path, entry.defaults.target_language, len(entry.target_languages)) == ("fast", "de_DE", 52)
        assert decoder.decode(prompt="a boy", max_tokens=2).best.tokens[0] == "de_DE"


@pytest.mark.parametrize("spread", [0, 0.2])
def test_a_large_vocabulary_through_the_screen_matches_a_plain_pass(pair, tmp_path, spread):
    """Rows that are nearly flat, and rows that are not: pages are in order, and their values exact."""
    family = partial(translators.marian, size=6000, sizes=translators.bart_sizes(width=128))
    both = pair(translators.save(family, tmp_path, spread))
    tiny_models.amend(tmp_path / "generation_config.json", renormalize_logits=False, bad_words_ids=None)
    model = load(str(tmp_path), both.device)
    [frontier] = decode(model, prompt="a boy", max_tokens=1, beam_width=128, pruned_per_step=100)["frontiers"]
    expected = both.rows("a boy", [])[0].topk(228).values.tolist()
    assert [candidate["logprob"] for candidate in frontier["candidates"]] == pytest.approx(expected, abs=2e-4)
    best = decode(model, prompt="a boy", min_tokens=100, max_tokens=100, no_repeat_ngram_size=1, include=[])["best"]
    assert best["logprob"] == pytest.approx(both.logprob("a boy", best["token_ids"]), abs=1e-3)
