"""What a GPU does in its own way. `pytest tests/neural --device cuda` runs these and the others on one."""

import gc
from typing import get_args

import pytest
import torch

from beamgap.backends.neural.load import load
from beamgap.errors import InvalidRequest, ModelFailure
from beamgap.settings import Precision
from tests.neural import tiny_models
from tests.support.local import decode, in_company

SEARCH = {"max_tokens": 8, "length_penalty": 1, "early_stopping": True, "include": []}
THEIRS = {"max_new_tokens": 8, "length_penalty": 1.0, "early_stopping": True}
LARGE_SLOTS = ("gpt2", {"n_embd": 512, "n_layer": 4, "n_head": 8})
LARGE_SEARCH = {"prompt": "ab", "beam_width": 128, "min_tokens": 100, "max_tokens": 100, "include": []}


@pytest.fixture
def gpu(device):
    if torch.device(device).type != "cuda":
        pytest.skip("needs --device cuda")
    gc.collect()
    torch.cuda.empty_cache()
    return device


@pytest.mark.parametrize("name", tiny_models.CONFIGS)
def test_unlike_requests_get_transformers_n_best_alone_and_in_company(tiny, load_as_on_a_gpu, tmp_path, name):
    pair, model = tiny(name), load_as_on_a_gpu(tiny_models.save(name, tmp_path))
    assert model.path == pair.ours.path
    cases = [  # A prompt, a width, our fields and theirs.
        ("ab a b", 3, {}, {}),
        ("b a ab " * 24, 2, {"min_tokens": 6}, {"min_new_tokens": 6}),
        ("a", 5, {"no_repeat_ngram_size": 2}, {"no_repeat_ngram_size": 2}),
        ("b b", 4, {"repetition_penalty": 1.8}, {"repetition_penalty": 1.8}),
    ]
    requests = [SEARCH | {"prompt": text, "beam_width": width, "n_best": width} | own for text, width, own, _ in cases]
    replies = in_company(model, requests)
    for (prompt, width, _, options), request, together in zip(cases, requests, replies, strict=True):
        expected = pair.generate(prompt, num_beams=width, num_return_sequences=width, **THEIRS, **options)
        for reply in (decode(model, **request), together):
            assert [sequence["token_ids"] for sequence in reply["sequences"]] == expected
            assert reply["best"]["logprob"] == pytest.approx(pair.logprob(prompt, expected[0]), abs=1e-4)


@pytest.mark.parametrize("name", ["gpt2", "llama", "gated-t5", "mbart", "qwen3"])
@pytest.mark.parametrize("precision", get_args(Precision))
def test_a_precision_works_or_is_refused_by_name(tiny, tmp_path, device, name, precision):
    folder = tiny_models.save(name, tmp_path)
    if precision == "int8" and torch.device(device).type != "cpu":
        with pytest.raises(ValueError, match=r"--precision int8.*--device cpu"):
            load(folder, device, precision)
        return
    model = load(folder, device, precision)
    best = decode(model, prompt="ab a b", min_tokens=8, **SEARCH)["best"]
    tolerance = {"float32": 1e-4, "float16": 0.02, "int8": 0.5}[precision]
    assert model.path == "fast"
    assert best["logprob"] == pytest.approx(tiny(name).logprob("ab a b", best["token_ids"]), abs=tolerance)


@pytest.mark.parametrize("name", ["gpt2", "t5", "bloom"])
def test_a_token_with_no_embedding_never_reaches_the_device(tmp_path, device, name):
    folder, tokenizer = tiny_models.save(name, tmp_path), tiny_models.ten_tokens(pieces=name == "t5")
    tokenizer.add_tokens(["<new>"])
    tokenizer.save_pretrained(folder)
    model = load(folder, device)
    with pytest.raises(InvalidRequest, match=r"/prompt: .*'<new>'.*no embedding"):
        decode(model, prompt="a<new>", **SEARCH)
    for field, value in {"choices": ["a<new>"], "starts_with": "a<new>", "required": ["a<new>"]}.items():
        with pytest.raises(InvalidRequest, match=f"/{field}.*cannot spell 'a<new>'"):
            decode(model, prompt="a", **SEARCH, **{field: value})
    assert decode(model, prompt="a", **SEARCH)["best"]["token_ids"]


def test_a_gpu_gets_back_the_memory_of_a_large_search(gpu, tmp_path):
    model = load(tiny_models.save(LARGE_SLOTS, tmp_path), gpu)
    decode(model, prompt="ab", **SEARCH)
    allocated, reserved = torch.cuda.memory_allocated(gpu), torch.cuda.memory_reserved(gpu)
    torch.cuda.reset_peak_memory_stats(gpu)
    decode(model, **LARGE_SEARCH)
    assert torch.cuda.max_memory_allocated(gpu) > allocated + 2**27
    assert torch.cuda.memory_allocated(gpu) < allocated + 2**24
    assert torch.cuda.memory_reserved(gpu) < reserved + 2**26


def test_a_full_gpu_fails_the_request_and_not_the_model(gpu, tmp_path):
    model = load(tiny_models.save(LARGE_SLOTS, tmp_path), gpu)
    before, number = decode(model, prompt="ab", **SEARCH)["best"], model.cache.device.index
    room = torch.cuda.memory_reserved(gpu) + 2**26
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info(gpu)[1], number)
    try:
        with pytest.raises(ModelFailure, match="OutOfMemoryError"):
            decode(model, **LARGE_SEARCH)
        after = decode(model, prompt="ab", **SEARCH)["best"]
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, number)
    assert (after["token_ids"], after["logprob"]) == (before["token_ids"], pytest.approx(before["logprob"], abs=1e-4))
