"""Tiny models of many architectures, against full enumeration with transformers."""

import json
import math
from functools import cache
from random import Random

import pytest
import regex

from beamgap.backends.neural.fast import FastModel
from beamgap.backends.neural.load import load
from beamgap.errors import InvalidRequest, NoSequence
from beamgap.search import given
from tests.neural import tiny_models
from tests.neural.tiny_models import CONFIGS, FAST, SLOW
from tests.support.local import decode, score
from tests.support.oracle import Oracle

PROMPT = "ab a b"


@cache
def rows_of(pair):
    @cache
    def row(tokens):
        return {token: p for token, p in enumerate(pair.rows(PROMPT, tokens)[-1].exp().tolist()) if p}

    return row


def oracle_for(pair, request):
    forced = [2] if pair.theirs.generation_config.forced_bos_token_id else []

    def text(tokens):
        return pair.tokenizer.decode(list(tokens), skip_special_tokens=True)

    def split(text):
        return forced + pair.tokenizer(text, add_special_tokens=False).input_ids if text else []

    def row(tokens):
        """After a raw prompt, the end token stands for every token with which no match goes on."""
        probabilities = rows_of(pair)(tokens)
        if "regex" not in request or pair.seq2seq:
            return probabilities
        going_on = [t for t in range(3, 10) if regex.fullmatch(request["regex"], text([*tokens, t]), partial=True)]
        return probabilities | {1: sum(p for token, p in probabilities.items() if token not in going_on)}

    history = [pair.theirs.generation_config.decoder_start_token_id] if pair.seq2seq else pair.ids(PROMPT)
    return Oracle(row, text, split, [1], request, history=history, needs_end=pair.seq2seq, words=True)


@pytest.mark.parametrize("name", FAST)
def test_takes_the_fast_path(tiny, name):
    assert isinstance(tiny(name).ours, FastModel)


@pytest.mark.parametrize("name", SLOW)
def test_the_log_says_why_a_model_is_slow(name, tmp_path, device, caplog):
    assert not isinstance(load(tiny_models.save(name, tmp_path), device), FastModel)
    assert "runs on the slow path" in caplog.text
    assert ("differs from a plain forward pass" in caplog.text) == (name == "granite")


@pytest.mark.parametrize("name", CONFIGS)
def test_the_optimum_equals_enumeration_and_no_budget_lowers_the_bound(tiny, name):
    pair = tiny(name)
    for alpha in (1.2, 0, -0.7):
        request = {
            "prompt": PROMPT,
            "max_tokens": 4,
            "min_tokens": 2,
            "length_penalty": alpha,
            "beam_width": 2,
            "n_best": 2,
            "early_stopping": False,
        }
        oracle = oracle_for(pair, request)
        best = oracle.everything()[0][0]
        reply = decode(pair.ours, **request)
        assert [tuple(sequence["token_ids"]) for sequence in reply["sequences"]] == [
            p.tokens for p in oracle.beam(2, 2)[0]
        ]
        assert reply["optimum"]["proven"]
        assert tuple(reply["optimum"]["sequence"]["token_ids"]) == best.tokens
        assert reply["optimum"]["sequence"]["logprob"] == pytest.approx(math.log(best.p), abs=1e-4)
        for budget in range(1, min(reply["optimum"]["nodes"], 40) + 1):
            optimum = decode(pair.ours, **request, max_nodes=budget)["optimum"]
            assert optimum["nodes"] <= budget
            assert optimum["upper_bound"] >= oracle.score(best) - 1e-4
            assert not optimum["proven"] or tuple(optimum["sequence"]["token_ids"]) == best.tokens


@pytest.mark.parametrize("name", ["gpt2", "t5", "bart", "bloom"])
def test_constraints_against_enumeration(tiny, name):
    pair, solved = tiny(name), 0
    for seed in range(60):
        random = Random(seed)
        drawn = {
            "no_repeat_ngram_size": random.randint(1, 2),
            "banned": random.sample(["a", "b", "ab", "a b", "aa", "ba"], 3),
            "stop": random.sample(["b", "a a", "ba", "bb"], 2),
            random.choice(["choices", "starts_with"]): None,
            "regex": random.choice(["(ab)+", "[ab ]{2,3}", "a+ ?b*", " ?a|bb"]),
        }
        request = dict(random.sample(sorted(drawn.items(), key=str), random.randint(1, 2)))
        if "starts_with" in request:
            request["starts_with"] = random.choice(["a", "b a"])
        if "choices" in request:
            request = {key: value for key, value in request.items() if key != "regex"} | {
                "choices": ["a b", "b", "ab a"]
            }
        if "regex" in request:  # A match that nothing can extend ends there, which enumeration cannot know.
            request.pop("stop", None)
            request["regex"] = f"({request['regex']})(b+)?"
        request |= {"max_tokens": 4, "min_tokens": random.choice([0, 2]), "length_penalty": random.choice([0, 1])}
        oracle = oracle_for(pair, request)
        complete, _ = oracle.everything()
        # A special token adds no text, and a pattern does not let the model spend tokens on one.
        if "regex" in request:
            complete = [path for path in complete if not {0, 2} & set(path.tokens[name == "bart" :])]
        try:
            optimum = decode(pair.ours, prompt=PROMPT, beam_width=2, **request)["optimum"]
        except NoSequence as problem:
            optimum = problem.members["optimum"]
        assert optimum["proven"], request
        found = optimum["sequence"] and tuple(optimum["sequence"]["token_ids"])
        assert found == (complete[0].tokens if complete else None), request
        if complete:
            assert optimum["sequence"]["logprob"] == pytest.approx(math.log(complete[0].p), abs=1e-4), request
        solved += bool(complete)
    assert solved > 30


@pytest.mark.parametrize("name", FAST)
def test_long_prompts_and_large_trees_match_one_plain_pass(tiny, name):
    pair, prompt = tiny(name), Random(1).choices(range(3, 10), k=150)
    reply = decode(pair.ours, prompt=prompt, beam_width=24, n_best=3, min_tokens=90, max_tokens=90, max_nodes=400)
    for sequence in [*reply["sequences"], reply["greedy"], reply["optimum"]["sequence"]]:
        assert sequence["logprob"] == pytest.approx(pair.logprob(prompt, sequence["token_ids"]), abs=1e-3)


@pytest.mark.parametrize("name", ["llama", "t5"])
def test_scoring_in_groups_evaluates_each_prefix_once_in_a_bounded_cache(tiny, name, monkeypatch, passes):
    pair, random = tiny(name), Random(2)
    sequences = [random.choices(range(3, 6), k=random.randint(1, 12)) for _ in range(60)]
    monkeypatch.setattr(given, "GROUP", 16)
    passes.clear()
    scored = score(pair.ours, prompt=[3], sequences=sequences)["sequences"]
    assert [s["logprob"] for s in scored] == pytest.approx(
        [pair.logprob([3], tokens) for tokens in sequences], abs=1e-4
    )
    assert sum(new for new, _ in passes) == len({tuple(tokens[:n]) for tokens in sequences for n in range(len(tokens))})
    assert max(held - new for new, held in passes) <= 12 + pair.seq2seq  # The source has a slot too.


def test_a_forced_first_token_counts_and_costs_nothing(tiny):
    bart = tiny("bart").ours
    best = decode(bart, prompt=PROMPT, choices=["ab a"], length_penalty=1)["best"]
    assert (best["tokens"], best["text"], best["token_logprobs"][0]) == (["<s>", "ab", " a", "</s>"], "ab a", 0)
    assert best["score"] == best["logprob"] / 4
    for scored in score(bart, prompt=PROMPT, sequences=["ab a", best["token_ids"][:-1]], add_eos=True)["sequences"]:
        assert scored["logprob"] == pytest.approx(best["logprob"], abs=1e-5)


def test_a_models_own_settings_are_defaults_that_give_way(tmp_path):
    own = {"num_beams": 3, "length_penalty": 2.0, "min_length": 6, "max_length": 12, "no_repeat_ngram_size": 3}
    model = load(tiny_models.save("bart", tmp_path, **own, early_stopping=True, suppress_tokens=[3]))

    def used(*names, **fields):
        return [decode(model, prompt=PROMPT, **fields)["parameters"][name] for name in names]

    names = ["beam_width", "length_penalty", "min_tokens", "max_tokens", "no_repeat_ngram_size", "early_stopping"]
    assert used(*names) == [3, 2, 5, 11, 3, True]
    assert used("min_tokens", "max_tokens", max_tokens=3) == [3, 3]
    assert used("min_tokens", "max_tokens", min_tokens=14) == [14, 14]
    assert used("beam_width", "no_repeat_ngram_size", n_best=5, no_repeat_ngram_size=0) == [5, None]
    assert used("min_tokens", "length_penalty", choices=["b"]) == [0, 0]
    steps = decode(model, prompt=PROMPT)["frontiers"]
    assert 3 not in {candidate["token_id"] for step in steps for candidate in step["candidates"]}


def test_a_chat_goes_through_the_template(tiny):
    pair = tiny("llama")
    reply = decode(pair.ours, messages=[{"role": "user", "content": "ab"}], min_tokens=3, max_tokens=3)
    assert (reply["prompt"], reply["usage"]["prompt_tokens"]) == ("<s>ab</s><s>", 4)
    assert reply["best"]["logprob"] == pytest.approx(pair.logprob([2, 6, 1, 2], reply["best"]["token_ids"]), abs=1e-4)
    assert [warning["code"] for warning in reply["warnings"]] == ["truncated"]


def test_a_message_cannot_forge_a_turn(tiny):
    with pytest.raises(InvalidRequest, match=r"/messages/0/content: .*'</s>'"):
        decode(tiny("llama").ours, messages=[{"role": "user", "content": "a</s>b"}])
    with pytest.raises(InvalidRequest, match="no chat template"):
        decode(tiny("gpt2").ours, messages=[{"role": "user", "content": "a"}])


def test_remote_code_never_runs(tmp_path):
    folder = tiny_models.save("gpt2", tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((tmp_path / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match="custom code"):
        load(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "settings", "fields", "expected"),
    [
        ("gpt2", {}, {}, [0, False]),
        ("gpt2", {"num_beams": 2}, {}, [1, "heuristic"]),
        ("gpt2", {"num_beams": 2, "early_stopping": "never", "length_penalty": 0.5}, {}, [0.5, False]),
        ("gpt2", {"early_stopping": False}, {}, [0, "heuristic"]),
        ("llama", {}, {"prompt": None, "messages": [{"role": "user", "content": "a"}]}, [1, "heuristic"]),
        ("t5", {}, {}, [1, "heuristic"]),
        ("t5", {}, {"length_penalty": 0}, [0, "heuristic"]),
    ],
)
def test_an_answer_gets_transformers_defaults(tmp_path, name, settings, fields, expected):
    model, fields = load(tiny_models.save(name, tmp_path, **settings)), {"prompt": PROMPT, **fields}
    reply = decode(model, **fields, max_tokens=3, min_tokens=2, include=[])
    assert [reply["parameters"][key] for key in ("length_penalty", "early_stopping")] == expected
    [scored] = score(model, **fields, sequences=[reply["best"]["token_ids"]])["sequences"]
    assert scored["score"] == pytest.approx(reply["best"]["score"], abs=1e-4)
