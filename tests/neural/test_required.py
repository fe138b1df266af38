"""The true n best and `required` on models: against enumeration on tiny ones, and on real translations."""

from functools import cache
from random import Random

import pytest

from benchmarks.glossary import CASES
from tests.neural.test_tiny import PROMPT, oracle_for
from tests.support.local import decode, decode_or_problem, in_company
from tests.support.oracle import check_claims


def random_request(random):
    drawn = {
        "required": [
            random.sample(["a", "b", "ab", "a b", "ba"], random.randint(1, 2)) for _ in range(random.randint(1, 2))
        ],
        "no_repeat_ngram_size": 2,
        "banned": random.sample(["a", "ab", "aa", "ba"], 2),
        "stop": random.sample(["a a", "ba", "bb"], 2),
        "starts_with": "a",
    }
    request = {
        field: value for field, value in drawn.items() if random.random() < (0.6 if field == "required" else 0.2)
    }
    n_best = random.choice([1, 3, 6])
    return request | {
        "prompt": PROMPT,
        "max_tokens": 4,
        "length_penalty": random.choice([0, 1, -0.5]),
        "n_best": n_best,
    }


@pytest.mark.parametrize("name", ["gpt2", "t5", "bart", "bloom"])
def test_the_n_best_equal_enumeration_less_texts_that_come_twice(tiny, name):
    pair, merged = tiny(name), 0
    for seed in range(12):
        random = Random(seed)
        request = random_request(random)
        oracle, n_best = oracle_for(pair, request), request["n_best"]
        oracle.text, oracle.split = cache(oracle.text), cache(oracle.split)
        complete, _ = oracle.everything()
        best = oracle.distinct(complete[:200])[:n_best]
        reply = decode_or_problem(request | {"max_nodes": 5000}, pair.ours)
        assert [tuple(s["token_ids"]) for s in reply["optimum"]["sequences"]] == [path.tokens for path in best], request
        assert reply["optimum"]["proven_count"] == len(best), request
        assert {tuple(s["token_ids"]) for s in reply["sequences"]} <= {path.tokens for path in complete}, request
        assert len({s["text"] for s in reply["sequences"]}) == len(reply["sequences"]), request
        merged += best != complete[:n_best]

        for budget in (1, 3, 8, 21):
            optimum = decode_or_problem(request | {"max_nodes": budget}, pair.ours)["optimum"]
            first = [
                path for path in complete if [list(path.tokens)] == [s["token_ids"] for s in optimum["sequences"][:1]]
            ]
            ahead = complete[: complete.index(first[0])] if first else complete
            check_claims(optimum, oracle, best if optimum["proven"] else ahead + first, n_best, "token_ids")
    assert merged > 1


@pytest.mark.parametrize("width", [1, 2, 5])
def test_words_that_just_fit_are_written_at_any_width(gpt2, t5, width):
    words = ["Kennwort", "giraffe", "New York", "naïve"]
    for pair, spellings in ((gpt2, [f" {word}" for word in words]), (t5, words[:3])):
        needed = sum(len(pair.tokenizer(text, add_special_tokens=False).input_ids) for text in spellings)
        required = [text.strip() for text in spellings]
        request = {"prompt": "translate English to German: Good morning.", "required": required, "include": ["greedy"]}
        reply = decode(pair.ours, **request, beam_width=width, max_tokens=needed + 1)
        assert all(word in reply[part]["text"] for word in required for part in ("best", "greedy"))


def test_a_glossary_term_lands_inside_its_sentence(t5):
    requests = [{"prompt": prompt, "required": [term], "include": []} for prompt, term in CASES]
    for request, reply in zip(requests, in_company(t5.ours, requests), strict=True):
        _, term, after = reply["best"]["text"].partition(request["required"][0])
        assert term and after.endswith(".") and reply["best"]["text"].count(".") == 1, reply["best"]["text"]
