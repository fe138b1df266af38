"""A checkpoint's generation settings, and `repetition_penalty`."""

from itertools import product

import pytest

from beamgap.backends.neural.load import load
from beamgap.errors import InvalidRequest
from tests.neural import tiny_models
from tests.support.hub import stand_in
from tests.support.local import decode, score
from tests.support.server import serving

PROMPT = "ab a b"
SEARCH = {"prompt": PROMPT, "beam_width": 3, "n_best": 3, "max_tokens": 8, "length_penalty": 1, "early_stopping": True}
THEIRS = {"num_beams": 3, "num_return_sequences": 3, "max_new_tokens": 8, "length_penalty": 1.0, "early_stopping": True}


def token_ids(reply):
    return [sequence["token_ids"] for sequence in reply["sequences"]]


@pytest.mark.parametrize("name", ["gpt2", "t5", "bart", "bloom"])
@pytest.mark.parametrize("setting", ["repetition_penalty", "bad_words_ids", "encoder_no_repeat_ngram_size"])
def test_a_setting_gives_transformers_n_best(pair, tiny, tmp_path, name, setting):
    plain = token_ids(decode(tiny(name).ours, **SEARCH))
    longest = max(plain, key=len)
    value = {
        "repetition_penalty": 1.8,
        "bad_words_ids": [longest[1:3], [tiny(name).ids(PROMPT)[-1], plain[0][0]], [4, 4, 4]],
        "encoder_no_repeat_ngram_size": 1 if name in ("t5", "bart") else 2,
    }[setting]
    both = pair(tiny_models.save(name, tmp_path, **{setting: value}))
    assert token_ids(decode(both.ours, **SEARCH)) == both.generate(PROMPT, **THEIRS)


@pytest.mark.parametrize("factor", [0.6, 1.5])
def test_the_penalty_as_a_field_on_a_real_model(gpt2, factor):
    prompt, fields = "The cat and the cat and the", SEARCH | {"max_tokens": 12, "repetition_penalty": factor}
    reply = decode(gpt2.ours, **fields | {"prompt": prompt, "max_nodes": 8})
    options = THEIRS | {"max_new_tokens": 12, "repetition_penalty": factor, "pad_token_id": 50256}
    assert token_ids(reply) == gpt2.generate(prompt, **options)
    best = reply["best"]
    assert best["logprob"] == pytest.approx(gpt2.logprob(prompt, best["token_ids"]), abs=1e-3)
    assert best["score"] == pytest.approx((best["logprob"] + best["penalty"]) / len(best["tokens"]))
    for frontier in reply["frontiers"]:
        totals = [candidate["logprob"] + candidate["penalty"] for candidate in frontier["candidates"]]
        assert totals == pytest.approx(sorted(totals, reverse=True))
    [scored] = score(gpt2.ours, prompt=prompt, repetition_penalty=factor, sequences=[best["token_ids"]])["sequences"]
    assert scored["penalty"] == pytest.approx(best["penalty"], abs=1e-3) != 0


@pytest.mark.parametrize(("name", "factor"), list(product(["gpt2", "t5", "bloom"], [0.3, 2.5])))
def test_the_optimum_and_greedy_under_the_penalty_equal_enumeration(tiny, name, factor):
    pair = tiny(name)
    read, totals, live, greedy = [0] if pair.seq2seq else pair.ids(PROMPT), {}, {(): 0.0}, ()
    for _ in range(3):
        totals |= {
            (*prefix, token): total + logprob * (factor if token in (*read, *prefix) else 1)
            for prefix, total in live.items()
            for token, logprob in enumerate(pair.rows(PROMPT, prefix)[-1].tolist())
            if token != 1
        }
        live = {tokens: total for tokens, total in totals.items() if len(tokens) == len(greedy) + 1}
        greedy = max((tokens for tokens in live if tokens[:-1] == greedy), key=live.get)
    reply = decode(pair.ours, prompt=PROMPT, min_tokens=3, max_tokens=3, length_penalty=0, repetition_penalty=factor)
    optimum, best = reply["optimum"]["sequence"], max(live, key=live.get)
    assert (reply["optimum"]["proven"], optimum["token_ids"], reply["greedy"]["token_ids"]) == (
        True,
        [*best],
        [*greedy],
    )
    assert optimum["score"] == pytest.approx(live[best], abs=1e-4)


def test_a_table_refuses_the_penalty():
    with pytest.raises(InvalidRequest, match=r"/repetition_penalty: .*for models"):
        decode(table={"prefixes": {"": {"a": 1}}}, repetition_penalty=1.2)


@pytest.mark.parametrize("name", ["t5", "bloom"])
@pytest.mark.parametrize("renormalises", [True, False])
def test_renormalising_is_over_the_tokens_that_are_not_suppressed(tiny, tmp_path, device, name, renormalises):
    settings = {"suppress_tokens": [3], "bad_words_ids": [[4]], "begin_suppress_tokens": [5]}
    model = load(tiny_models.save(name, tmp_path, renormalize_logits=renormalises, **settings), device)
    rows = tiny(name).rows(PROMPT, [6, 7])[:2]
    if renormalises:
        rows[:, [3, 4]] = rows[0, 5] = -float("inf")
        rows = rows.log_softmax(1)
    scored, suppressed = score(model, prompt=PROMPT, sequences=[[6, 7], [3]])["sequences"]
    assert scored["token_logprobs"] == pytest.approx(rows[[0, 1], [6, 7]].tolist(), abs=1e-5)
    assert (suppressed["logprob"] is None) == renormalises
    first, second = decode(model, prompt=PROMPT, max_tokens=2, beam_width=1, banned=["ab"], min_tokens=2)["frontiers"]
    assert not {3, 4, 5} & {candidate["token_id"] for candidate in first["candidates"]}
    assert 5 in {candidate["token_id"] for candidate in second["candidates"]}
    assert first["candidates"][0]["logprob"] == pytest.approx(
        float(rows[0, first["candidates"][0]["token_id"]]), abs=1e-5
    )


@pytest.mark.parametrize(
    "setting",
    [
        {"sequence_bias": [[[3], 1.0]]},
        {"encoder_repetition_penalty": 1.2},
        {"exponential_decay_length_penalty": [2, 2]},
    ],
)
def test_any_other_setting_that_changes_the_beam_fails_the_load_by_name(tmp_path, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        load(tiny_models.save("t5", tmp_path, **setting))


def test_settings_that_change_nothing_pass(tiny, tmp_path, device):
    idle = {"do_sample": True, "top_k": 2, "temperature": 9.0, "num_beam_groups": 1, "diversity_penalty": 0.0}
    model = load(tiny_models.save("t5", tmp_path, encoder_repetition_penalty=1.0, **idle), device)
    assert token_ids(decode(model, **SEARCH)) == token_ids(decode(tiny("t5").ours, **SEARCH))


def test_a_revision_is_pinned_and_then_served_offline(tmp_path):
    for width in (2, 3):
        tiny_models.save("gpt2", tmp_path / str(width), num_beams=width)
    flags = ("--model", "own/model@v1", "--model", "latest=own/model")

    def widths(server):
        return [server.ok(model=name, prompt="a")["parameters"]["beam_width"] for name in ("own/model", "latest")]

    with stand_in(main=tmp_path / "3", v1=tmp_path / "2") as hub:
        env = hub.environment(tmp_path / "cache") | {"HF_TOKEN": "hf_secret"}
        with serving(*flags, "--model", "gone=own/model@v9", env=env, wait_for="/health") as server:
            assert widths(server) == [2, 3]
            assert server.post(model="gone").json()["code"] == "model_unavailable"
            assert "v9" in server.log.read_text() and "hf_secret" not in server.log.read_text()
        assert {key for path, key in hub.requests if "/resolve/" in path} == {"Bearer hf_secret"}
        hub.requests.clear()
        with serving(*flags, env=env | {"HF_HUB_OFFLINE": "1"}) as server:
            assert widths(server) == [2, 3]
        assert hub.requests == []
