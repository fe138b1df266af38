"""What constraints, streaming and sweeps cost."""

import json

from benchmarks.common import GPT2, T5, fixed_length, header, ms, race, row, sender
from benchmarks.glossary import CASES
from benchmarks.peers import prompt_of, tokenizer
from tests.support.server import serving


def common_words(count):
    """GPT-2 numbers its tokens roughly by frequency."""
    names = tokenizer(GPT2).convert_ids_to_tokens(range(50_000))
    return [name[1:] for name in names if name[0] == "Ġ" and name[1:].isascii() and name[1:].isalpha()][:count]


def constraints():
    """Time per step on GPT-2 at width 4 (ms)"""
    words = common_words(1000)
    plain = fixed_length(GPT2, prompt_of(GPT2, 16))
    notes = {
        "type": "array",
        "items": {"type": "string", "minLength": 8, "maxLength": 12},
        "minItems": 6,
        "maxItems": 6,
    }
    free = {"min_tokens": 0, "max_tokens": 128}
    variants = {
        "Streaming": ("/v1/decode/stream", {}),
        "`no_repeat_ngram_size`": ("/v1/decode", {"no_repeat_ngram_size": 2}),
        "`banned`, 5 words": ("/v1/decode", {"banned": words[:5]}),
        "`banned`, the 1,000 commonest": ("/v1/decode", {"banned": words}),
        "`required`, 1 word": ("/v1/decode", {"required": ["lighthouse"]}),
        "`required`, 8 words": ("/v1/decode", {"required": words[600:608]}),
        "`stop`": ("/v1/decode", {"stop": ["\n\n", "The end"]}),
        "`starts_with`": ("/v1/decode", {"starts_with": " the storm came"}),
        "`choices`": ("/v1/decode", free | {"choices": [" " + " ".join(words[at::30][:32]) for at in range(30)]}),
        "`regex`": ("/v1/decode", {"regex": r"[A-Za-z ,.]+"}),
        "`json_schema`": ("/v1/decode", free | {"json_schema": notes}),
    }
    header("With", "Time", "Without", "Added")
    with serving("--model", GPT2) as server:
        for name, (path, fields) in variants.items():
            steps = len(json.loads(sender(server, **plain | fields)())["frontiers"])
            same_length = plain | {"min_tokens": steps, "max_tokens": steps}
            _, (extra, base) = race(sender(server, path, **plain | fields), sender(server, **same_length), rounds=5)
            row(name, f"{1000 * extra / steps:.1f}", f"{1000 * base / steps:.1f}", f"{extra / base - 1:+.0%}")


def glossary():
    """T5-small with one `required` term in each of 24 sentences, `include: []`"""
    header("Width", "Hold the term", "Have it just after a full stop", "Equal what width 32 finds")
    with serving("--model", T5) as server:

        def translate(width):
            bodies = ({"prompt": prompt, "required": [term], "beam_width": width} for prompt, term in CASES)
            return [server.ok(model=T5, include=[], **body)["best"]["text"] for body in bodies]

        widest, terms = translate(32), [term for _, term in CASES]
        for width in (1, 4, 8):
            texts = translate(width)
            holding = sum(map(str.__contains__, texts, terms, strict=True))
            tacked_on = sum(f". {term}" in text for text, term in zip(texts, terms, strict=True))
            row(width, holding, tacked_on, sum(map(str.__eq__, texts, widest, strict=True)))


def sweep():
    """A sweep of the default widths on GPT-2, 16 new tokens (ms)"""
    header("", "Sweep", "One by one", "Share")
    with serving("--model", GPT2) as server:
        for name, include, budget in (("With the optimum", ["optimum"], None), ("Beams alone", [], 1)):
            body = {"model": GPT2, "prompt": prompt_of(GPT2, 16), "max_nodes": budget}
            calls = [sender(server, **body, beam_width=width, include=include) for width in (1, 2, 3, 5, 10)]
            (swept, singles), (together, apart) = race(
                sender(server, "/v1/sweep", **body),
                lambda: [call() for call in calls],  # noqa: B023
            )
            winners = [width["best"]["tokens"] for width in json.loads(swept)["widths"]]
            assert winners == [json.loads(reply)["best"]["tokens"] for reply in singles], "the winners differ"
            row(name, ms(together), ms(apart), f"{together / apart:.2f}")
