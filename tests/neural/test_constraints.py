"""Faults that users of other decoders have met, each on a real model."""

import json
import re

import jsonschema
import pytest

from beamgap.errors import InvalidRequest, LimitExceeded, NoSequence
from tests.support.local import decode, score

CATS = "cat cat cat cat cat cat"


def found(reply):
    """The beam's sequences, greedy and the optimum: a constraint binds them all."""
    return [*reply["sequences"], *filter(None, [reply["greedy"], reply["optimum"]["sequence"]])]


def test_a_banned_word_comes_out_in_no_spelling(gpt2):
    assert " cat" in decode(gpt2.ours, prompt=CATS, max_tokens=3, include=[])["best"]["text"]
    for sequence in found(decode(gpt2.ours, prompt=CATS, max_tokens=3, n_best=4, banned=["cat"], max_nodes=200)):
        assert not re.search(r"\bcat\b", sequence["text"])
    with pytest.raises(NoSequence, match="banned") as refusal:  # Not as " c" + "at", nor any other split.
        decode(gpt2.ours, prompt=CATS, regex=r" cat\.", banned=["cat"])
    assert (refusal.value.members["optimum"]["proven"], refusal.value.members["optimum"]["sequence"]) == (True, None)


def test_a_banned_word_does_not_ban_longer_ones(gpt2):
    fields = {"prompt": "Pick a", "regex": " category", "banned": ["cat"]}
    assert decode(gpt2.ours, **fields)["best"]["tokens"] == [" category"]
    assert decode(gpt2.ours, **fields, starts_with=" cat")["best"]["text"] == " category"


def test_a_banned_word_inside_a_stop_string_is_cut_off_with_it(gpt2):
    fields = {"banned": ["User"], "stop": "User:", "beam_width": 1, "include": []}
    best = decode(gpt2.ours, prompt="User: hi\nBot: hi\nUser: hi\nBot:", **fields)["best"]
    assert (best["text"], best["finish_reason"]) == (" hi\n", "stop")


def test_the_escape_of_half_a_character_is_not_text(gpt2):
    best = decode(gpt2.ours, prompt="Say", regex="猫 x", stop="e", banned=["xe7"])["best"]
    assert best["text"] == "猫 x"


@pytest.mark.parametrize(
    ("banned", "text"), [("café", " café!"), ("!", " hi!"), ("猫", " 黒猫が"), ("New York", " New York.")]
)
def test_banned_text_of_every_kind(gpt2, banned, text):
    assert decode(gpt2.ours, prompt="Say", choices=[text], banned=["caf", "York!", "\0"])["best"]["text"] == text
    with pytest.raises(NoSequence):
        decode(gpt2.ours, prompt="Say", choices=[text], banned=[banned])


@pytest.mark.parametrize(("stop", "text", "count"), [("r, an", " floo", 3), ("loo", " f", 1)])
def test_a_stop_string_is_found_across_and_inside_tokens(gpt2, stop, text, count):
    best = decode(gpt2.ours, prompt="The cat sat on the", beam_width=1, stop=stop, include=[])["best"]
    assert (best["text"], best["tokens"], best["finish_reason"]) == (text, [" floor", ",", " and"][:count], "stop")


def test_a_stop_string_ends_only_the_beam_that_meets_it(gpt2):
    reply = decode(gpt2.ours, prompt="The cat sat on the", stop="floor", max_tokens=4, n_best=4, include=[])
    assert [(len(s["tokens"]), s["finish_reason"]) for s in reply["sequences"]] == [(1, "stop")] + [(4, "length")] * 3


def test_a_forced_start_is_scored_and_leaves_the_n_best_distinct(gpt2):
    reply = decode(
        gpt2.ours, prompt="The cat", starts_with=" flew. To Mars", stop="!", max_tokens=7, n_best=4, max_nodes=64
    )
    assert len({sequence["text"] for sequence in reply["sequences"]}) == 4
    assert all(sequence["text"].startswith(" flew. To Mars") for sequence in found(reply))
    assert reply["best"]["logprob"] == pytest.approx(gpt2.logprob("The cat", reply["best"]["token_ids"]), abs=1e-3)


@pytest.mark.parametrize("fields", [{"max_tokens": 2}, {"stop": "."}])
def test_no_output_is_shorter_than_its_forced_start(gpt2, fields):
    with pytest.raises(NoSequence, match="starts_with"):
        decode(gpt2.ours, prompt="The cat", starts_with=" flew. To Mars", **fields)


def test_the_default_length_gives_way_to_a_long_start(gpt2):
    assert decode(gpt2.ours, prompt="Count:", starts_with=" one" * 20, include=[])["best"]["text"].startswith(
        " one" * 20
    )


def test_a_character_of_several_bytes_is_never_lost(server):
    body = {
        "model": "openai-community/gpt2",
        "prompt": "Say",
        "starts_with": "猫",
        "max_tokens": 3,
        "pruned_per_step": 100,
    }
    reply, events = server.ok(**body), server.post("/v1/decode/stream", **body).text
    assert (reply["best"]["text"], reply["best"]["tokens"]) == ("猫", ["\\xe7", "\\x8c", "\\xab"])
    assert [step["candidates"][0]["preview"] for step in reply["frontiers"]] == ["\\xe7", "\\xe7\\x8c", "猫"]
    assert '"preview":"猫"' in events
    assert "\ufffd" not in events


def test_token_scores_add_up_and_the_penalty_skips_the_prompt(t5, gpt2):
    early = decode(t5.ours, prompt="translate English to German: Thank you.", n_best=4, length_penalty=0.7)
    assert len({len(sequence["tokens"]) for sequence in early["sequences"]}) > 1
    for sequence in found(early) + found(
        decode(gpt2.ours, prompt=CATS, max_tokens=3, length_penalty=0.7, max_nodes=50)
    ):
        assert sum(sequence["token_logprobs"]) == pytest.approx(sequence["logprob"], abs=1e-9)
        assert sequence["score"] == pytest.approx(sequence["logprob"] / len(sequence["tokens"]) ** 0.7)


@pytest.mark.parametrize("alpha", [0, 1.5])
def test_the_winner_does_not_change_with_n_best(t5, alpha):
    fields = {
        "prompt": "translate English to French: It may rain.",
        "beam_width": 5,
        "length_penalty": alpha,
        "include": [],
    }
    assert len({tuple(decode(t5.ours, **fields, n_best=n)["best"]["token_ids"]) for n in (1, 2, 5)}) == 1


def test_fewer_choices_than_beams_gives_each_once(gpt2):
    reply = decode(gpt2.ours, prompt="The sky is", choices=[" plaid.", " blue.", " blue."], beam_width=8, n_best=8)
    assert [sequence["text"] for sequence in reply["sequences"]] == [" blue.", " plaid."]
    assert {sequence["text"] for sequence in found(reply)} == {" blue.", " plaid."}
    assert reply["optimum"]["proven"]


def test_either_of_two_nested_choices_can_win_in_a_chat(pair):
    both = pair("HuggingFaceTB/SmolLM2-135M-Instruct")
    winners = set()
    for word in ("New", "New York"):
        examples = [("cat", "cat"), ("Red", "Red"), ("Old Town", "Old Town"), ("Big", "Big")]
        chat = [
            {"role": role, "content": text}
            for turn in examples
            for role, text in zip(("user", "assistant"), turn, strict=True)
        ]
        reply = decode(
            both.ours, messages=[*chat, {"role": "user", "content": word}], choices=["New", "New York"], n_best=2
        )
        assert [sequence["finish_reason"] for sequence in reply["sequences"]] == ["eos", "eos"]
        assert reply["best"]["logprob"] == pytest.approx(
            both.logprob(reply["prompt"], reply["best"]["token_ids"]), abs=1e-3
        )
        winners.add(reply["best"]["text"])
    assert winners == {"New", "New York"}


def test_nested_choices_with_no_end_token_are_refused(gpt2):
    with pytest.raises(InvalidRequest, match="Close each choice"):
        decode(gpt2.ours, prompt="I live in", choices=[" New", " New York"])


def test_scoring_a_decoded_sequence_gives_the_same_value(gpt2, t5):
    for both, prompt in ((gpt2, "The cat sat on the"), (t5, "translate English to German: The house is small.")):
        decoded = decode(both.ours, prompt=prompt, max_tokens=12, n_best=4, length_penalty=1, include=[])["sequences"]
        by_ids = score(both.ours, prompt=prompt, length_penalty=1, sequences=[s["token_ids"] for s in decoded])
        [by_text] = score(both.ours, prompt=prompt, sequences=[decoded[0]["text"]], add_eos=both.seq2seq)["sequences"]
        assert [s["score"] for s in by_ids["sequences"]] == pytest.approx([s["score"] for s in decoded], abs=1e-4)
        assert by_text["logprob"] == pytest.approx(decoded[0]["logprob"], abs=1e-3)


def test_json_matches_its_schema_on_one_line(gpt2):
    properties = {"city": {"type": "string", "maxLength": 8}, "age": {"type": "integer", "minimum": 18, "maximum": 99}}
    schema = {"type": "object", "properties": properties, "required": ["city", "age"], "additionalProperties": False}
    for sequence in found(
        decode(gpt2.ours, prompt="Ann, 31, of Leeds. JSON:", json_schema=schema, n_best=3, max_nodes=64)
    ):
        jsonschema.validate(json.loads(sequence["text"]), schema)
        assert not re.search("\n|  ", sequence["text"])
        assert sequence["finish_reason"] == "stop"


def test_a_pattern_on_an_encoder_decoder_takes_its_end_token(t5):
    best = decode(t5.ours, prompt="translate English to German: The house is small.", regex=r"Das \w+ ist groß\.")[
        "best"
    ]
    assert (best["text"], best["finish_reason"]) == ("Das Haus ist groß.", "eos")


def test_the_last_token_is_found_however_far_down_it_ranks(gpt2):
    best = decode(gpt2.ours, prompt="The cat sat on the", regex=" [a-z ]*qq", max_tokens=2, beam_width=1, include=[])[
        "best"
    ]
    assert (best["tokens"], best["finish_reason"]) == ([" floor", "qq"], "length")


def test_text_cut_at_a_stop_string_still_matches(gpt2):
    reply = decode(
        gpt2.ours, prompt="one two three", regex="( [a-z]+){2,}", stop=" s", max_tokens=6, n_best=4, max_nodes=64
    )
    assert reply["best"]["text"] == " four five"
    assert all(re.fullmatch("( [a-z]+){2,}", sequence["text"]) for sequence in found(reply))


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({"regex": "a("}, InvalidRequest, "/regex: .*unclosed group"),
        ({"regex": r"(?<=a)b"}, InvalidRequest, "/regex: .*look-around"),
        ({"json_schema": {"type": "array", "contains": {}}}, InvalidRequest, "contains"),
        (
            {"json_schema": {"properties": {"a": {"maxlength": 3}}}},
            InvalidRequest,
            "/json_schema/properties/a/maxlength",
        ),
        ({"json_schema": {"type": "string", "format": "colour"}}, InvalidRequest, "format 'colour'"),
        ({"json_schema": {"x-guidance": {"lenient": True}}}, InvalidRequest, "x-guidance"),
        ({"json_schema": {"type": "integer", "minimum": 3, "maximum": 1}}, NoSequence, "json_schema"),
        ({"regex": "[0-9]{40}", "max_tokens": 2, "include": []}, NoSequence, "`regex` within `max_tokens`"),
        ({"regex": "a" * 65537}, LimitExceeded, "65,536"),
        ({"regex": "a", "choices": ["a"]}, InvalidRequest, "exclude one another"),
        ({"starts_with": "<|endoftext|>"}, InvalidRequest, "cannot spell"),
        ({"max_tokens": 1024}, LimitExceeded, "room for 1,023"),
    ],
)
def test_what_cannot_be_honoured_is_refused(gpt2, fields, error, words):
    with pytest.raises(error, match=words):
        decode(gpt2.ours, prompt="Say", **fields)


def test_text_that_the_tokenizer_cannot_spell_is_refused(t5):
    with pytest.raises(InvalidRequest, match=r"/sequences/1: .*cannot spell"):
        score(t5.ours, prompt="Say", sequences=["Katze", "猫"])


@pytest.mark.parametrize(
    ("prompt", "text", "warned"), [("It is", "red", True), ("It is", " red", False), ("It is\n", "red", False)]
)
def test_a_prompt_that_runs_into_a_text_is_warned_of(gpt2, prompt, text, warned):
    for reply in (decode(gpt2.ours, prompt=prompt, choices=[text]), score(gpt2.ours, prompt=prompt, sequences=[text])):
        assert [warning["code"] for warning in reply["warnings"]] == ["word_boundary"] * warned


def test_a_match_that_could_go_on_ends_at_any_other_token(gpt2):
    prompt = "1,2,3,4,5,6,"
    for constraint in ({"regex": "[0-9]+"}, {"json_schema": {"type": "integer"}}):
        optimum = decode(gpt2.ours, prompt=prompt, max_tokens=8, **constraint)["optimum"]
        assert (optimum["sequence"]["tokens"], optimum["proven"]) == (["7", "<|endoftext|>"], True)
        row = gpt2.rows(prompt, optimum["sequence"]["token_ids"][:1])[1]
        others = [at for at, text in enumerate(gpt2.ours.tokenizer.spelling.names) if not re.fullmatch("[0-9]+", text)]
        assert optimum["sequence"]["token_logprobs"][1] == pytest.approx(float(row[others].logsumexp(0)), abs=1e-4)


@pytest.mark.parametrize(("regex", "warned"), [("[0-9]{4}", True), (" [0-9]{4}", False), (" ?[0-9]{4}", False)])
def test_a_pattern_that_runs_into_the_prompt_is_warned_of(gpt2, regex, warned):
    reply = decode(gpt2.ours, prompt="World War II ended in", regex=regex)
    assert [warning["code"] for warning in reply["warnings"]] == ["word_boundary"] * warned


@pytest.mark.parametrize("fields", [{"regex": r"[a-z]+\{"}, {"regex": "猫"}, {"json_schema": {"type": "object"}}])
def test_a_pattern_that_the_tokenizer_cannot_spell_is_refused(t5, fields):
    with pytest.raises(InvalidRequest, match="tokenizer cannot spell"):
        decode(t5.ours, prompt="Say", **fields)


def test_a_banned_word_that_starts_a_stop_string_is_cut_off_with_it(gpt2):
    prompt = "".join(f"{name} said hi. Final answer: 1\n" for name in ("Bob", "Ann", "Tim")) + "Sue said hi"
    fields = {"prompt": prompt, "stop": "Final answer:", "banned": ["Final"], "max_tokens": 5, "include": []}
    best = decode(gpt2.ours, **fields)["best"]
    assert (best["text"], best["finish_reason"]) == (". ", "stop")


def test_a_start_may_end_anywhere_in_the_models_own_text(t5):
    fields = {"prompt": "translate English to German: The house is wonderful.", "include": []}
    whole = decode(t5.ours, **fields)["best"]
    assert whole["text"] == "Das Haus ist wunderbar."
    for size in range(1, len(whole["text"]) + 1):
        assert decode(t5.ours, **fields, starts_with=whole["text"][:size])["best"]["tokens"] == whole["tokens"], size


def test_a_start_may_end_in_a_space(gpt2):
    best = decode(gpt2.ours, prompt="The cat", starts_with=" sat on ", max_tokens=3, include=[])["best"]
    assert best["tokens"] == [" sat", " on", " the"]


@pytest.mark.parametrize("stop", ["<extra_id_1>", "<extra_id_1> the"])
def test_a_special_token_in_a_stop_string_fires(t5, stop):
    fields = {"prompt": "The <extra_id_0> walks in <extra_id_1> park", "max_tokens": 8, "beam_width": 1, "include": []}
    whole, cut = decode(t5.ours, **fields)["best"], decode(t5.ours, **fields, stop=[stop, "extra"])["best"]
    at = whole["tokens"].index("<extra_id_1>")
    assert (cut["finish_reason"], cut["tokens"]) == ("stop", whole["tokens"][: at + len(stop.split())])
    assert cut["text"] == t5.tokenizer.decode(whole["token_ids"][:at], skip_special_tokens=True)


def test_an_optimum_that_runs_on_is_warned_of(t5):
    reply = decode(t5.ours, prompt="translate English to German: He kicked the bucket last winter.")
    assert (reply["best"]["finish_reason"], len(reply["optimum"]["sequence"]["tokens"])) == ("eos", 64)
    [warning] = reply["warnings"]
    assert (warning["code"], "rewards running on" in warning["detail"]) == ("truncated", True)
