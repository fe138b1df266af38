"""Constraints on text, with no model to download."""

import math
import re
import unicodedata
from random import Random

import pytest

from beamgap.backends.custom import CustomModel
from beamgap.errors import InvalidRequest
from tests.rules.letters import Letters, can_write
from tests.support.local import decode
from tests.support.oracle import Oracle


@pytest.mark.parametrize(
    ("word", "holding", "free"),
    [
        ("cat", ["cat", "a cat's", "我的cat很好", "รักcatมาก", "❤️cat", "ที่cat"], ["cats", "écat", "cat\u0301", "cat2"]),
        ("แมว", ["ฉันรักแมวมาก"], []),
        ("แม", ["แมว"], ["แม่"]),
        ("मान", ["मेरा मान है"], ["सामान", "माना"]),
        ("사과", ["빨간 사과 하나"], ["사과나무"]),
        ("猫", ["黒猫が", "a猫b"], []),
        ("❤", ["I ❤️ it"], []),
        ("café", [unicodedata.normalize("NFD", "un café noir")], ["cafés", "cafe"]),
    ],
)
def test_word_edges(word, holding, free):
    assert [text for text in holding + free if can_write(text, banned=[word])] == free


@pytest.mark.slow
def test_banned_words_and_stop_strings_against_enumeration():
    for seed in range(150):
        random, backend = Random(seed), Letters("ab ", seed)
        request = {
            "banned": random.sample(["a", "b", "ab", "a b"], 2),
            "stop": random.sample(["a b", "b a ", "ab a", " b", "bb", "a  "], 2),
            "max_tokens": 5,
            "min_tokens": random.randint(2, 4),
        }

        def row(tokens, backend=backend):
            return dict(enumerate(map(math.exp, backend.logprobs([list(tokens)])[0])))

        def text(tokens, backend=backend):
            return "".join(backend.vocabulary[token] for token in tokens)

        [best, *_], _ = Oracle(row, text, list, [0], request, words=True).everything()
        optimum = decode(CustomModel(backend), beam_width=64, include=["optimum"], **request)["optimum"]
        assert (optimum["proven"], tuple(optimum["sequence"]["token_ids"])) == (True, best.tokens), request


@pytest.mark.parametrize(
    "regex",
    [
        "(?x)\n  [0-9]{2}  # hours\n\t: [0-9]{2}  # a / b\r\n",
        "[0-9]{2}(?x: # hours\n : )[0-9]{2}|\n",
    ],
)
def test_a_verbose_regex_keeps_its_meaning(regex):
    texts = ["12:30", "12", "12 : 30", "\n", "\n12:30"]
    assert [can_write(text, regex=regex) for text in texts] == [bool(re.fullmatch(regex, text)) for text in texts]


def test_slashes_and_line_breaks_in_a_regex():
    assert can_write("a/b\n\\/\n", regex="a/b\n\\\\\\/\\\n")


class Tidy(Letters):
    """Its `decode` changes a token by its neighbours."""

    def __init__(self, messy):
        super().__init__("ab")
        self._messy = messy

    def decode(self, ids):
        return "".join(self.vocabulary[token] for token in ids).replace(self._messy, self._messy.upper())


@pytest.mark.parametrize("field", [{"banned": ["AB"]}, {"stop": "AB"}, {"regex": "ab"}, {"starts_with": "a"}])
def test_constraints_on_text_are_refused_where_decode_is_no_join(field):
    model = CustomModel(Tidy("ab"))
    assert decode(model, choices=["ba"], no_repeat_ngram_size=2)["best"]["text"] == "ba"
    with pytest.raises(InvalidRequest, match=f"/{next(iter(field))}: .*`decode`"):
        decode(model, **field)


def test_a_difference_that_no_sample_shows_is_caught_in_the_reply():
    model = CustomModel(Tidy("ab" * 5))
    assert decode(model, regex="(ab){4}")["best"]["text"] == "ab" * 4
    with pytest.raises(InvalidRequest, match="`decode`"):
        decode(model, regex="(ab){5}")
