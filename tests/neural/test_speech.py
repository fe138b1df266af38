"""Whisper, against transformers, on clips of synthetic speech."""

import json
from itertools import product

import numpy as np
import pytest
import torch
from transformers import (
    AutoProcessor,
    GenerationConfig,
    GenerationMixin,
    WhisperConfig,
    WhisperFeatureExtractor,
    WhisperForConditionalGeneration,
    WhisperTokenizer,
)

from beamgap import Decoder
from beamgap.backends.neural.load import load
from beamgap.client import Client, ProblemError
from beamgap.errors import InvalidRequest, LimitExceeded
from tests.clients import helpers
from tests.neural.tiny_models import amend, distinct
from tests.support.local import decode, in_company, score, sweep
from tests.support.server import serving
from tests.support.speech import CODECS, as_field, as_file, spoken

TINY = "openai/whisper-tiny"
SENTENCE, FRENCH = "The museum will open again in March.", "Bonjour madame, comment allez-vous aujourd'hui ?"


@pytest.fixture(scope="module")
def whisper(device):
    return load(TINY, device)


@pytest.fixture(scope="module")
def theirs():
    model, processor = WhisperForConditionalGeneration.from_pretrained(TINY), AutoProcessor.from_pretrained(TINY)

    def transcribe(samples, before=None, **options):
        features = processor(samples, sampling_rate=16_000, return_tensors="pt").input_features
        options |= {"prompt_ids": processor.get_prompt_ids(before, return_tensors="pt")} if before else {}
        return processor.decode(model.generate(features, num_beams=4, **options)[0], skip_special_tokens=True).strip()

    transcribe.model, transcribe.processor = model, processor
    return transcribe


def clip(text=SENTENCE, voice="en-us"):
    return as_field(as_file(spoken(text, voice)))


@pytest.mark.parametrize("container", CODECS)
def test_each_format_gives_transformers_transcript(whisper, theirs, container):
    reply = decode(whisper, audio=as_field(as_file(spoken(SENTENCE), container, 48_000, "stereo")), include=[])
    assert reply["best"]["text"] == theirs(spoken(SENTENCE))
    assert "museum" in reply["best"]["text"]
    assert (reply["parameters"]["source_language"], reply["parameters"]["target_language"]) == ("en", None)


def test_languages_tasks_and_prompts_in_company(whisper, theirs):
    french, english = spoken(FRENCH, "fr"), spoken(SENTENCE)
    cases = [
        (french, {}, {}),
        (french, {"source_language": "fr", "target_language": "en"}, {"language": "fr", "task": "translate"}),
        (english, {"prompt": "the Museum of Maritime History"}, {"before": "the Museum of Maritime History"}),
        (english, {"source_language": "de"}, {"language": "de"}),
    ]
    requests = [
        {"audio": as_field(as_file(samples)), "include": [], "max_tokens": 40, **own} for samples, own, _ in cases
    ]
    replies = in_company(whisper, requests)
    assert [reply["best"]["text"] for reply in replies] == [
        theirs(samples, max_new_tokens=40, **options) for samples, _, options in cases
    ]
    assert [reply["parameters"]["source_language"] for reply in replies] == ["fr", "fr", "en", "de"]


def test_the_n_best_are_transformers(whisper, theirs):
    features = theirs.processor(spoken(SENTENCE), sampling_rate=16_000, return_tensors="pt").input_features
    prefix = torch.tensor([[50258, 50259, 50359, 50363]])
    expected = GenerationMixin.generate(
        theirs.model, features, decoder_input_ids=prefix, num_beams=5, num_return_sequences=5
    )
    reply = decode(whisper, audio=clip(), beam_width=5, n_best=5, include=["frontiers"])
    assert [each["token_ids"] for each in reply["sequences"]] == [
        row[4 : row.index(50257) + 1] for row in expected.tolist()
    ]
    assert max(each["token_id"] for frontier in reply["frontiers"] for each in frontier["candidates"]) == 50257


def test_a_closed_list_of_commands_is_proven_and_scored_alike(whisper):
    commands = ["Turn on the light.", "Turn off the light.", "Open the door.", "打开门"]
    fields = {"audio": clip("Open the door."), "source_language": "en"}
    reply = decode(whisper, choices=commands, n_best=4, **fields)
    optimum = reply["optimum"]
    assert (optimum["proven"], optimum["sequence"]["tokens"][0]) == (True, " Open")
    assert {each["text"] for each in reply["sequences"]} == set(commands)
    [scored] = score(whisper, sequences=["Open the door."], add_eos=True, **fields)["sequences"]
    assert (scored["text"], scored["logprob"]) == ("Open the door.", pytest.approx(reply["best"]["logprob"], abs=1e-3))
    assert sweep(whisper, choices=commands, beam_widths=[1, 2], **fields)["widths"][1]["matches_optimum"]


def test_constraints_on_text(whisper):
    def text(**fields):
        return decode(whisper, audio=clip(), include=[], max_tokens=20, **fields)["best"]["text"]

    assert text(starts_with="the mus").startswith("the museum")
    assert "museum" not in text(banned=["museum"]).split()
    assert text(regex="[a-z ]+").startswith("the museum")
    assert text(stop=" open") == "The museum will"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"choices": ["yes", "no (never)"]}, r"/choices/1: .*suppresses '\('"),
        ({"starts_with": "Time: "}, "/starts_with: .*suppresses ':'"),
        ({"regex": "[0-9]+:[0-9]+"}, "/regex: .*':', which this model suppresses"),
        ({"json_schema": {"type": "object"}}, r"/json_schema: .*suppresses '.*\{"),
        ({"audio": None}, "/audio: .*needs"),
        ({"target_language": "fr"}, "/target_language: .*'en'"),
        ({"source_language": "english"}, "/source_language: .*'en'"),
        ({"prompt": "<|translate|>"}, "/prompt: .*cannot hold"),
        ({"messages": [{"role": "user", "content": "a"}]}, "/messages"),
    ],
)
def test_refusals(whisper, fields, words):
    with pytest.raises(InvalidRequest, match=words):
        decode(whisper, **{"audio": as_field(as_file(np.zeros(800)))} | fields)


def test_a_prompt_must_leave_room_for_the_transcript(whisper):
    with pytest.raises(LimitExceeded, match="context of 448"):
        decode(whisper, audio=as_field(as_file(np.zeros(800))), prompt="word " * 444)


def test_the_clients_take_bytes_or_a_path_and_the_command_a_file(tmp_path, theirs):
    file, expected = tmp_path / "my clip.mp3", theirs(spoken(SENTENCE))
    file.write_bytes(as_file(spoken(SENTENCE), "mp3"))
    forms = [file, str(file), file.read_bytes(), as_field(file.read_bytes()), tmp_path / "absent.wav", np.zeros(9)]
    with serving("--model", TINY) as server, Client(server.url) as client, Decoder(TINY) as decoder:
        for api in (client, decoder):
            *heard, absent, array = api.decode_many({"model": TINY, "audio": form, "include": []} for form in forms)
            assert [reply.best.text for reply in heard] == [expected] * 4
            assert isinstance(absent, ProblemError) and "absent.wav' cannot be read" in absent.problem.detail
            assert "not ndarray" in array.problem.detail
        assert [*client.stream(model=TINY, audio=file, include=[])][-1].data.best.text == expected
        assert (client.models()[-1].kind, client.models()[-1].target_languages) == ("speech", ["en"])
        done = helpers.decode("--url", server.url, "-m", TINY, "--audio", file, "--json", "--max-nodes", 9)
        assert json.loads(done.stdout)["best"]["text"] == expected
        # Neither a server nor a line of a file can be made to open a path.
        lines = helpers.json_lines([{"model": TINY, "audio": str(file)}])
        [problem] = helpers.answers(helpers.decode("--url", server.url, "--lines", "-", stdin=lines))
        assert "not base64" in problem["detail"]


def save_tiny(folder, width=32):
    """Random weights, and five tokens that it can write."""
    controls = ["endoftext", "startoftranscript", "en", "fr", "translate", "transcribe", "startofprev", "notimestamps"]
    names = ["a", "b", "Ġ", "Ġa", *(f"<|{name}|>" for name in controls)]
    tokenizer = WhisperTokenizer({name: token for token, name in enumerate(names)}, [("Ġ", "a")])
    tokenizer.add_special_tokens({"extra_special_tokens": names[5:]})
    ids = {"eos_token_id": 4, "pad_token_id": 4, "bos_token_id": 4, "decoder_start_token_id": 5}
    sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 48}
    config = {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in sizes.items()}
    torch.manual_seed(7)
    model = WhisperForConditionalGeneration(
        WhisperConfig(vocab_size=12, d_model=width, init_std=0.2, begin_suppress_tokens=None, **config, **ids)
    )
    model.generation_config = GenerationConfig(**ids, lang_to_id={"<|en|>": 6, "<|fr|>": 7}, is_multilingual=True)
    for part in (model, tokenizer, WhisperFeatureExtractor()):
        part.save_pretrained(folder)
    return model.eval()


@torch.no_grad()
def test_the_optimum_equals_enumeration_on_a_tiny_random_model(tmp_path, device):
    model, samples = save_tiny(tmp_path), np.round(np.random.default_rng(0).normal(0, 3000, 8000)) / 32768
    features = WhisperFeatureExtractor()(samples, sampling_rate=16_000, return_tensors="pt").input_features
    states = model.get_encoder()(features)[0]

    def logits(ids):
        return model(encoder_outputs=(states,), decoder_input_ids=torch.tensor([ids])).logits[0]

    language = 6 + int(logits([5])[0, 6:8].argmax())
    bodies = [body for length in range(5) for body in product(range(4), repeat=length)]
    sequences = [[*body, 4][:4] for body in bodies]
    totals = [
        logits([5, language, 9, 11, *each]).log_softmax(1)[range(3, 3 + len(each)), each].sum() for each in sequences
    ]
    ours = load(str(tmp_path), device)
    for alpha in (0, 1.5):
        scores = [float(total) / len(each) ** alpha for total, each in zip(totals, sequences, strict=True)]
        reply = decode(ours, audio=as_field(as_file(samples)), max_tokens=4, length_penalty=alpha)
        optimum = reply["optimum"]["sequence"]
        assert (reply["optimum"]["proven"], optimum["token_ids"]) == (True, sequences[np.argmax(scores)])
        assert optimum["score"] == pytest.approx(max(scores), abs=1e-4)
        assert reply["parameters"]["source_language"] == ["en", "fr"][language - 6]


@torch.no_grad()
def test_a_random_model_of_real_width_gives_transformers_n_best_alone_and_in_company(tmp_path, load_as_on_a_gpu):
    """So wide, a GPU's convolutions would round to 10 bits if they were let. The oracle stays on the CPU."""
    model, random = save_tiny(tmp_path, width=384), np.random.default_rng(0)
    clips = [np.round(random.normal(0, loudness, 160_000)) / 32768 for loudness in (30, 3000)]
    fields = {"source_language": "fr", "beam_width": 3, "n_best": 3, "min_tokens": 12, "max_tokens": 12, "include": []}
    options = {"num_beams": 3, "num_return_sequences": 3, "max_new_tokens": 12, "suppress_tokens": [*range(4, 12)]}
    ours, requests = load_as_on_a_gpu(str(tmp_path)), [fields | {"audio": as_field(as_file(each))} for each in clips]
    for samples, request, together in zip(clips, requests, in_company(ours, requests), strict=True):
        features = WhisperFeatureExtractor()(samples, sampling_rate=16_000, return_tensors="pt").input_features
        ids = GenerationMixin.generate(model, features, decoder_input_ids=torch.tensor([[5, 7, 9, 11]]), **options)
        rows = model(features, decoder_input_ids=ids[:1]).logits[0, 3:-1].log_softmax(1)
        expected = distinct(ids[:, 4:].tolist(), WhisperTokenizer.from_pretrained(tmp_path).decode)
        for reply in (decode(ours, **request), together):
            assert [each["token_ids"] for each in reply["sequences"]] == expected
            assert reply["best"]["logprob"] == pytest.approx(float(rows[range(12), expected[0]].sum()), abs=1e-3)


@pytest.mark.parametrize(
    ("settings", "languages", "prompt_tokens"),
    [
        ({"forced_decoder_ids": [[1, 7], [2, 8], [3, 11]]}, ["fr", "en"], 4),
        ({"language": "french", "task": "transcribe"}, ["fr", None], 4),
        ({"is_multilingual": False}, [None, None], 2),
    ],
)
def test_a_checkpoints_own_language_and_task_are_defaults(tmp_path, device, settings, languages, prompt_tokens):
    save_tiny(tmp_path)
    amend(tmp_path / "generation_config.json", **settings)
    reply = decode(load(str(tmp_path), device), audio=as_field(as_file(np.zeros(800))), max_tokens=1)
    assert [reply["parameters"][f"{side}_language"] for side in ("source", "target")] == languages
    assert reply["usage"]["prompt_tokens"] == prompt_tokens
