"""Requests near the limits, each built to make one loop or one allocation as large as it can be."""

import string
from random import Random

GPT2, CHAT = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
DECODE, SWEEP, SCORE = "/v1/decode", "/v1/sweep", "/v1/score"


def _characters(count):
    return [chr(0x4E00 + number) for number in range(count)]


def _matrix(tokens, value, **options):
    random = Random(len(tokens))
    start, *rows = ([value(random) for _ in tokens] for _ in range(len(tokens) + 1))
    return {"vocabulary": list(tokens), "start": start, "matrix": rows, "values": "counts", **options}


def _digits(tokens, **options):
    return _matrix(tokens, lambda random: random.randint(1, 9), **options)


def _wide_steps(width=50_000, rows=10, value=lambda random: random.randint(1, 999)):
    random = Random(1)
    steps = [[value(random) for _ in range(width)] for _ in range(rows)]
    return {"vocabulary": [f"w{number}" for number in range(width)], "steps": steps, "values": "counts"}


def _phrases(count, words=50_000, length=10):
    random = Random(2)
    return [" ".join(f"w{random.randrange(words)}" for _ in range(length)) for _ in range(count)]


def long_key(length=600):
    row = dict.fromkeys([*_characters(299), "a"], 1)
    table = {"transitions": {"": {"a": 1}, "a": row, "a" * length: {"a": 1}}, "separator": "", "values": "counts"}
    return DECODE, {"table": table, "max_tokens": 40, "beam_width": 1}


def long_prompt_with_no_repeats(length=29_000, size=1):
    letters = string.ascii_letters[:32]
    prompt = "".join(Random(3).choices(letters[:16], k=length))
    fields = {"prompt": prompt, "no_repeat_ngram_size": size, "beam_width": 660, "max_tokens": 2}
    return DECODE, {"table": _digits(letters, separator=""), **fields}


def bigram_counts(words=5000, steps=1000):
    random, names = Random(4), [f"w{number}" for number in range(words)]
    rows = {key: {word: random.randint(1, 3) for word in random.sample(names, 8)} for key in ["", *names]}
    return DECODE, {"table": {"transitions": rows, "values": "counts"}, "max_tokens": steps}


def twenty_fields():
    fields = {f"field{number}": {"type": "string", "maxLength": 40} for number in range(20)}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    return DECODE, {"model": "letters", "json_schema": schema, "beam_width": 32, "max_tokens": 128, "max_nodes": 1}


def _huge_fractions():
    return _matrix("abcdefgh", lambda random: f"1/{random.randrange(10**59, 10**60)}")


def _near_ties():
    return _matrix(_characters(200), lambda random: random.choice(["0.3", "0.30000000000000000001"]), values="weights")


def _hmm(table, observations, **fields):
    random = Random(5)
    emissions = {state: {symbol: random.randint(1, 2) for symbol in "xyz"} for state in table["vocabulary"]}
    return DECODE, {
        "table": table | {"emissions": emissions},
        "observations": random.choices("xyz", k=observations),
        **fields,
    }


def _ctc(labels, frames, value=lambda random: random.randint(1, 9)):
    return _wide_steps(labels + 1, frames, value) | {
        "blank": "end",
        "separator": " ",
        "vocabulary": [*(f"w{n}" for n in range(labels)), "end"],
    }


def _gpt2(**fields):
    return DECODE, {"model": GPT2, "prompt": "The cat sat on the", **fields}


TABLES = {
    "a wide row and a long key": long_key,
    "a key of 200,000 tokens": lambda: long_key(200_000),
    "a long prompt with no repeats": long_prompt_with_no_repeats,
    "a longer prompt with no repeats": lambda: long_prompt_with_no_repeats(999_000, 6),
    "wide steps": lambda: (DECODE, {"table": _wide_steps()}),
    "wide steps, banned": lambda: (DECODE, {"table": _wide_steps(), "banned": _phrases(1000, length=1)}),
    "wide steps, all equal": lambda: (DECODE, {"table": _wide_steps(value=lambda _: 1), "banned": ["w0 w0"]}),
    "wide steps, choices": lambda: (DECODE, {"table": _wide_steps(), "choices": _phrases(10_000)}),
    "wide steps, scored": lambda: (SCORE, {"table": _wide_steps(), "sequences": _phrases(6500)}),
    "one row of 700,000": lambda: (DECODE, {"table": _wide_steps(700_000, 1), "beam_width": 1024, "stop": "w"}),
    "bigram counts": bigram_counts,
    "huge fractions": lambda: (DECODE, {"table": _huge_fractions(), "beam_width": 1000, "max_tokens": 60}),
    "near ties": lambda: (DECODE, {"table": _near_ties(), "max_tokens": 2000}),
    "1,024 sequences": lambda: (
        DECODE,
        {"table": _digits("abcdef"), "beam_width": 1024, "n_best": 1024, "max_tokens": 128, "include": []},
    ),
    "16 wide beams": lambda: (
        SWEEP,
        {"table": _digits("abcdef"), "beam_widths": [*range(1009, 1025)], "max_tokens": 128},
    ),
    "two million nodes": lambda: (
        DECODE,
        {"table": _digits("abcdef"), "no_repeat_ngram_size": 3, "max_tokens": 60, "max_nodes": 2_000_000},
    ),
    "4,096 steps with an end": lambda: (
        DECODE,
        {"table": _wide_steps(4, 4096) | {"eos": "w0"}, "length_penalty": 1, "min_tokens": 2000},
    ),
    "a long stop string": lambda: (
        DECODE,
        {"table": _digits("ab"), "stop": "a " * 30_000, "starts_with": "a " * 4000, "max_tokens": 4096},
    ),
    "the 1,024 best, full of ties": lambda: (
        DECODE,
        {"table": _digits(_characters(300)), "n_best": 1024, "max_tokens": 120, "include": ["optimum"]},
    ),
    "wide steps, required": lambda: (
        DECODE,
        {"table": _wide_steps(), "required": _phrases(8, length=1), "beam_width": 256},
    ),
    "512 required phrases": lambda: (
        DECODE,
        {
            "table": _digits([f"w{n}" for n in range(300)]),
            "required": [_phrases(64 * 8, 300, 6)[at::8] for at in range(8)],
            "max_tokens": 100,
            "beam_width": 500,
        },
    ),
    "4,096 observations, full of ties": lambda: _hmm(_digits(_characters(1000)), 4096, n_best=2),
    "observations of 50,000 states": lambda: _hmm(_wide_steps(value=lambda _: 1), 10, beam_width=64),
    "a flat CTC matrix": lambda: (DECODE, {"table": _ctc(500, 4000), "beam_width": 8, "include": ["optimum"]}),
    "a CTC matrix of zeros": lambda: (
        SCORE,
        {
            "table": _ctc(1000, 3000, lambda random: int(random.random() < 0.03)),
            "sequences": _phrases(20, 1000, 1500),
            "add_eos": True,
        },
    ),
    "a CSV of 1,500 states": lambda: (
        DECODE,
        {"table": {"csv": "\n".join(",".join(map(str, row)) for row in _digits(range(1500))["matrix"])}, "prompt": "0"},
    ),
}
"""Each is answered, unless its time runs out."""

REFUSED = {
    "30,000 optional letters": lambda: _gpt2(regex="a?" * 30_000),
    "2,500 patterns at once": lambda: _gpt2(json_schema={"allOf": [{"pattern": f"a{n}"} for n in range(2500)]}),
    "500,000 messages": lambda: (DECODE, {"model": GPT2, "messages": [{"role": "user", "content": ""}] * 500_000}),
    "four million empty rows": lambda: (DECODE, {"table": {"vocabulary": ["a"], "steps": [[]] * 4_000_000}}),
}

MODELS = {
    "a schema of 20 fields": lambda: (DECODE, twenty_fields()[1] | {"model": GPT2}),
    "1,000 optional letters": lambda: _gpt2(regex="a?" * 1000, max_tokens=32),
    "nested counts": lambda: _gpt2(regex="(.{0,50}a){0,50}", beam_width=32, max_tokens=32),
    "a last token that is hard to find": lambda: _gpt2(regex="[a-z ]*qzqzq", beam_width=128, max_tokens=3),
    "1,000 optional properties": lambda: _gpt2(json_schema={"properties": {f"k{n}": {} for n in range(1000)}}),
    "everything banned": lambda: _gpt2(
        banned=[*string.ascii_letters, "."], stop="\n", regex="( [a-z])+", beam_width=32
    ),
    "a long banned phrase": lambda: _gpt2(banned=["a " * 30_000], starts_with=" a" * 900, beam_width=1),
    "512 required words": lambda: _gpt2(required=[_phrases(512, length=2)[at::8] for at in range(8)], beam_width=128),
    "10,000 long choices": lambda: _gpt2(choices=[f" {phrase}." for phrase in _phrases(10_000)]),
}
