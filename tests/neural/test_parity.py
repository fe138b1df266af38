"""Real models against transformers in float32."""

from itertools import cycle
from pathlib import Path

import pytest
import torch

from beamgap.backends.neural import int8
from beamgap.backends.neural.fast import FastModel
from beamgap.backends.neural.linear import Packer
from beamgap.backends.neural.load import load
from beamgap.wire.operations import DECODE
from benchmarks.common import STORY
from tests.support.local import Runner, decode, in_company, outcome, start
from tests.support.server import ROOT

PROMPTS = {
    "openai-community/gpt2": ["The cat sat on the", "Q: Where is the Eiffel Tower?\nA:"],
    "google-t5/t5-small": [
        "translate English to German: The old bridge was closed for repairs.",
        "translate English to French: Thank you.",
    ],
    "google/flan-t5-small": ["Answer the question: why is the sky blue?", "Write a sentence about a dog."],
    "HuggingFaceTB/SmolLM2-135M-Instruct": ["The three primary colours are"],
}


@pytest.mark.parametrize(
    ("width", "alpha", "early"),
    [(1, 0, False), (3, 0, False), (4, 1, False), (6, -0.5, False), (4, 2, True), (3, 1, "heuristic")],
)
@pytest.mark.parametrize("source", PROMPTS)
def test_the_n_best_are_transformers(pair, source, width, alpha, early):
    both = pair(source)
    assert isinstance(both.ours, FastModel)
    beam = (
        {"length_penalty": alpha, "early_stopping": {False: "never", "heuristic": False}.get(early, True)}
        if width > 1
        else {}
    )
    for prompt in PROMPTS[source]:
        fields = {"beam_width": width, "n_best": width, "length_penalty": alpha, "early_stopping": early}
        ours = decode(both.ours, prompt=prompt, max_tokens=14, include=[], **fields)["sequences"]
        theirs = both.generate(
            prompt, num_beams=width, num_return_sequences=width, max_new_tokens=14, forced_eos_token_id=None, **beam
        )
        assert [sequence["token_ids"] for sequence in ours] == theirs
        for sequence in ours:
            assert sequence["logprob"] == pytest.approx(both.logprob(prompt, sequence["token_ids"]), abs=1e-3)
            assert sequence["text"] == both.tokenizer.decode(
                sequence["token_ids"], skip_special_tokens=True, clean_up_tokenization_spaces=False
            )


def test_min_tokens_and_no_repeats_are_transformers(gpt2):
    prompt = "I like it. I like it. I like"
    ours = decode(gpt2.ours, prompt=prompt, min_tokens=20, max_tokens=20, no_repeat_ngram_size=2, include=[])
    options = {"min_new_tokens": 20, "max_new_tokens": 20, "no_repeat_ngram_size": 2, "length_penalty": 0}
    assert [ours["best"]["token_ids"]] == gpt2.generate(prompt, num_beams=4, **options)


def test_every_listed_candidate_is_exact_and_in_order(gpt2):
    [frontier] = decode(gpt2.ours, prompt="Once", max_tokens=1, beam_width=128, pruned_per_step=100)["frontiers"]
    expected = gpt2.rows("Once", [])[0].topk(228).values.tolist()
    assert [candidate["logprob"] for candidate in frontier["candidates"]] == pytest.approx(expected, abs=2e-4)
    assert frontier["candidate_count"] == 50257


def test_the_beam_misses_the_optimum_and_the_reply_says_where(gpt2):
    reply = decode(gpt2.ours, prompt="The cat sat on the", max_tokens=5)
    optimum = reply["optimum"]
    assert (reply["best"]["text"], optimum["sequence"]["text"]) == (" bed, her head resting", " edge of the bed,")
    assert (optimum["proven"], optimum["matches_beam"]) == (True, False)
    assert optimum["gap"] == pytest.approx(4.585, abs=0.01)
    row = gpt2.rows("The cat sat on the", [])[0]
    assert optimum["lost_at"] == {"step": 1, "rank": int((row >= row[optimum["sequence"]["token_ids"][0]]).sum())}


@pytest.mark.parametrize("source", ["openai-community/gpt2", "google/flan-t5-small"])
def test_the_rescored_output_layer_does_not_drift_over_a_long_text(pair, source):
    both = pair(source)
    fields = {"starts_with": STORY, "max_tokens": 400, "beam_width": 1, "include": []}
    best = decode(both.ours, prompt="Tell a story.", **fields)["best"]
    assert best["logprob"] == pytest.approx(both.logprob("Tell a story.", best["token_ids"]), abs=1e-3)


def test_distilgpt2_takes_the_fast_path(device):
    assert isinstance(load("distilbert/distilgpt2", device), FastModel)


def test_float16_drifts_a_little(gpt2):
    best = decode(load("openai-community/gpt2", gpt2.device, "float16"), prompt="The cat sat on the", include=[])[
        "best"
    ]
    assert 1e-5 < abs(best["logprob"] - gpt2.logprob("The cat sat on the", best["token_ids"])) < 0.3


def test_greedy_and_the_optimum_evaluate_no_prefix_twice(gpt2, passes):
    decode(gpt2.ours, prompt="The cat sat on the", max_tokens=8, include=["greedy"])
    assert len(passes) == 8

    passes.clear()
    job = start(DECODE, gpt2.ours, prompt="The cat sat on the", max_tokens=4)
    Runner(job).finish()
    rows = job.task.ledger.containers[0]
    assert sum(new for new, _ in passes) == 4 + sum(bool(row.entries) for row in rows.values())


def test_requests_in_company_get_what_they_get_alone(gpt2, t5):
    requests = [
        (gpt2, {"prompt": "The cat sat on the", "max_tokens": 4}),
        (gpt2, {"prompt": "Long ago, in a far land, " * 30, "max_tokens": 6, "beam_width": 2, "max_nodes": 20}),
        (t5, {"prompt": "translate English to German: Good morning, everybody.", "n_best": 3}),
        (gpt2, {"prompt": "Prices rose", "max_tokens": 5, "beam_width": 40, "n_best": 5, "include": []}),
        (
            t5,
            {
                "prompt": "summarize: " + "The river rose overnight and flooded the town. " * 20,
                "max_tokens": 9,
                "include": [],
            },
        ),
        (gpt2, {"prompt": "It was", "regex": " [a-z]+ [0-9]{2}", "max_tokens": 5, "include": ["greedy"]}),
        (gpt2, {"prompt": "Hello", "beam_width": 1, "max_tokens": 20, "banned": ["I"], "include": []}),
    ]
    runner, jobs, shared = Runner(), [], 0
    for both, fields in requests:  # Each joins while the others are under way.
        jobs.append(start(DECODE, both.ours, **fields))
        runner.scheduler.add(jobs[-1])
        runner.turn()
    while running := runner.scheduler.jobs:
        shared = max(shared, sum(job.task.rows.evaluator is gpt2.ours for job in running))
        runner.turn()
    assert shared >= 4
    for (both, fields), job in zip(requests, jobs, strict=True):
        alone, together = decode(both.ours, **fields), outcome(job)
        if alone["optimum"] and alone["optimum"]["proven"]:
            assert together["optimum"]["sequence"]["tokens"] == alone["optimum"]["sequence"]["tokens"]
        assert [s["tokens"] for s in together["sequences"]] == [s["tokens"] for s in alone["sequences"]]
        assert [s["logprob"] for s in together["sequences"]] == pytest.approx(
            [s["logprob"] for s in alone["sequences"]], abs=1e-3
        )


def test_a_bare_prompt_gives_the_text_of_generate(t5):
    sources = (Path(__file__).parent / "sources.txt").read_text().splitlines()
    assert len(sources) == 30
    for source, language in zip(sources, cycle(["German", "French"])):
        prompt = f"translate English to {language}: {source}"
        reply = decode(t5.ours, prompt=prompt, include=[])
        [theirs] = t5.generate(prompt, num_beams=4, max_new_tokens=reply["parameters"]["max_tokens"])
        assert reply["best"]["text"] == t5.tokenizer.decode(theirs, skip_special_tokens=True), source


@pytest.mark.parametrize("is_screened", [False, True])
def test_a_file_of_sentences_at_once_gives_the_texts_of_generate(t5, monkeypatch, is_screened):
    """On a processor with VNNI, so many rows go through the 8-bit screen."""
    monkeypatch.setattr(Packer, "has_fast_8_bits", property(lambda packer: packer.packs and is_screened))
    model = load("google-t5/t5-small", t5.device)
    prompts = [
        f"translate English to German: {line}" for line in (ROOT / "benchmarks/news.txt").read_text().splitlines()
    ]
    replies = in_company(model, [{"prompt": prompt, "n_best": 4, "include": []} for prompt in prompts[:16]])
    for prompt, reply in zip(prompts, replies, strict=False):
        options = {"max_new_tokens": reply["parameters"]["max_tokens"], "num_beams": 4, "num_return_sequences": 4}
        assert [each["token_ids"] for each in reply["sequences"]] == t5.generate(prompt, **options)
        assert reply["best"]["logprob"] == pytest.approx(t5.logprob(prompt, reply["best"]["token_ids"]), abs=5e-4)


def test_int8_drifts_within_its_tolerance_and_no_row_scales_another(t5):
    model, prompt = load("google-t5/t5-small", precision="int8"), "translate English to German: The house is wonderful."
    others = [{"prompt": "summarize: " + "!" * 20 * count, "include": []} for count in range(1, 5)]
    [best, *_] = (reply["best"] for reply in in_company(model, [{"prompt": prompt, "include": []}, *others]))
    assert (model.path, best["text"]) == ("fast", "Das Haus ist wunderbar.")
    assert 1e-4 < abs(best["logprob"] - t5.logprob(prompt, best["token_ids"])) < 0.5

    layer, rows = int8.layer([torch.randn(64, 64)]), torch.randn(3, 64) * torch.tensor([[1], [1e4], [0]])
    assert torch.equal(layer(rows)[:1], layer(rows[:1])) and not layer(rows)[2].any()


def test_int8_is_refused_where_it_cannot_run(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    with pytest.raises(ValueError, match=r"int8.*x86"):
        load("google-t5/t5-small", precision="int8")
