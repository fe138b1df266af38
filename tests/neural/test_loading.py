"""A checkpoint works, or fails to load by name."""

import platform

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForSeq2SeqLM

from beamgap.backends.neural.fast import FastModel
from beamgap.backends.neural.load import load
from tests.neural import tiny_models
from tests.support.hub import stand_in
from tests.support.local import decode
from tests.support.server import serving, wait_until

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
XLNET = {"d_model": 32, "n_layer": 2, "n_head": 4, "d_inner": 48}
SWITCH = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_heads": 4, "num_experts": 2, "decoder_start_token_id": 0} | {
    f"num_{kind}layers": 2 for kind in ("", "decoder_", "sparse_encoder_", "sparse_decoder_")
}


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        (("bert", SMALL), {}, "bert is a masked language model"),
        (("xlnet", XLNET), {}, "xlnet model reads ahead"),
        ("bart", {"forced_bos_token_id": 10}, "forced_bos_token_id is 10"),
        ("t5", {"decoder_start_token_id": -1}, "decoder_start_token_id is -1"),
    ],
)
def test_what_cannot_generate_is_refused(tmp_path, name, settings, words):
    with pytest.raises(ValueError, match=words):
        load(tiny_models.save(name, tmp_path, **settings))


@pytest.mark.parametrize("name", ["gpt2", "t5"])
def test_a_folder_with_no_tokenizer(tmp_path, name):
    folder = tiny_models.save(name, tmp_path)
    for file in tmp_path.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(ValueError, match="no tokenizer files"):
        load(folder)


def test_generation_settings_may_be_missing_but_not_damaged(tmp_path):
    folder, file = tiny_models.save("gpt2", tmp_path), tmp_path / "generation_config.json"
    file.write_text('{"num_beams": ')
    with pytest.raises(OSError, match=r"generation_config\.json"):
        load(folder)
    file.unlink()
    tiny_models.amend(tmp_path / "config.json", num_beams=3)
    assert decode(load(folder), prompt="a", max_tokens=1)["parameters"]["beam_width"] == 3


def test_a_mixture_of_experts_works_on_the_slow_path(tmp_path, device):
    folder = tiny_models.save(("switch_transformers", SWITCH), tmp_path)
    best = decode(load(folder, device), prompt=[3, 4, 5], max_tokens=3, min_tokens=3, include=[])["best"]
    with torch.no_grad():
        loss = AutoModelForSeq2SeqLM.from_pretrained(folder)(
            torch.tensor([[3, 4, 5]]), labels=torch.tensor([best["token_ids"]])
        ).loss
    assert best["logprob"] == pytest.approx(-3 * float(loss), abs=1e-3)


def test_a_first_pass_that_raises_fails_the_load(tmp_path, monkeypatch):
    folder = tiny_models.save("bloom", tmp_path)
    monkeypatch.setattr("transformers.BloomModel.forward", lambda *arguments, **options: 1 / 0)
    with pytest.raises(ValueError, match="first forward pass raised ZeroDivisionError"):
        load(folder)


def test_suppressed_ids_that_the_model_lacks_change_nothing(tmp_path):
    settings = {"suppress_tokens": [3, 99, -1], "begin_suppress_tokens": [10], "bad_words_ids": [[77]]}
    [frontier] = decode(load(tiny_models.save("gpt2", tmp_path, **settings)), prompt="a", max_tokens=1)["frontiers"]
    assert {candidate["token_id"] for candidate in frontier["candidates"]} == set(range(10)) - {3}


@pytest.mark.parametrize("library", ["mkldnn", "quantized"])
def test_without_torchs_private_operators_the_fast_path_is_plain_float32(tiny, tmp_path, monkeypatch, library):
    expected = decode(tiny("llama").ours, prompt="ab", max_tokens=4)["best"]
    monkeypatch.setattr(torch.ops, library, object())
    model = load(tiny_models.save("llama", tmp_path))
    assert isinstance(model, FastModel)
    assert decode(model, prompt="ab", max_tokens=4)["best"]["logprob"] == pytest.approx(expected["logprob"], abs=1e-5)


def test_float16_off_x86_does_not_overflow(pair, monkeypatch):
    both, prompt = pair("google/flan-t5-small"), "Answer the question: why is the sky blue?"
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    model = load("google/flan-t5-small", both.device, "float16")
    best = decode(model, prompt=prompt, max_tokens=8, include=[])["best"]
    assert isinstance(model, FastModel)
    assert best["logprob"] == pytest.approx(both.logprob(prompt, best["token_ids"]), abs=0.1)


def test_a_download_is_whole_and_fetches_nothing_but_the_checkpoint(tmp_path):
    folder = tmp_path / "model"
    tiny_models.save("llama", folder, num_beams=3)
    tiny_models.amend(folder / "config.json", attn_implementation="someone/kernel", experts_implementation="someone/x")
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with stand_in(main=folder) as hub:
        hub.failing.add("generation_config.json")
        with serving("--model", "own/model", env=hub.environment(tmp_path / "cache"), wait_for="/health") as server:
            assert server.post(model="own/model").status_code == 503
            assert "failed to deliver generation_config.json" in server.log.read_text()
            hub.failing.clear()
            wait_until(lambda: server.http.get("/ready").is_success, 120)
            assert server.ok(model="own/model", prompt="a", max_tokens=1)["parameters"]["beam_width"] == 3
    # A conversion starts by looking for the pull requests of earlier ones.
    assert [path for path, _ in hub.requests if "someone" in path or "discussions" in path or "commits" in path] == []
