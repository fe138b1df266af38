"""Tables as people write them: the right value, or a message with the place and the cause."""

import unicodedata

import pytest

from beamgap.errors import InvalidRequest, LimitExceeded
from tests.support.local import decode, score

MATRIX = {"vocabulary": ["a", "b"], "start": [0.5, 0.5], "matrix": [[0.5, 0.5], [0.5, 0.5]]}


def one_row(row, **options):
    return {"prefixes": {"": row}, **options}


@pytest.mark.parametrize(
    "value", [0.45, "0.45", "9/20", "9 / 20", "45%", "45 %", "4.5e-1", " .45 ", "+0.450000000000000000"]
)
def test_every_spelling_of_a_value_is_the_same(value):
    reply = decode(table=one_row({"b": value, "a": 0.45, "c": "0.45"}, values="weights"), n_best=3)
    assert [(s["text"], s["fraction"]) for s in reply["sequences"]] == [(token, "9/20") for token in "abc"]


@pytest.mark.parametrize(
    ("row", "fraction"),
    [
        ({"a": 0.1, "b": 0.2}, "2/3"),
        ({"a": 10**20, "b": 10**20 + 1}, f"{10**20 + 1}/{2 * 10**20 + 1}"),
        ({"a": "1e400", "b": "3e400"}, "3/4"),
        ({"a": 0}, "0"),
    ],
)
def test_counts_are_normalised_exactly(row, fraction):
    assert decode(table=one_row(row, values="counts"))["best"]["fraction"] == fraction


@pytest.mark.parametrize(("values", "warned"), [((0.5, 0.52), False), ((0.49, 0.49), False), ((0.49, 0.48999), True)])
def test_a_rows_sum_is_judged_exactly(values, warned):
    warnings = decode(table=one_row(dict(zip("ab", values, strict=True))))["warnings"]
    assert [warning["code"] for warning in warnings] == ["row_sum"] * warned


def test_either_form_of_an_accent_finds_the_token():
    whole, parted = "café", unicodedata.normalize("NFD", "café")
    table = {"transitions": {"": {whole: 1}, parted: {"noir": 1}}}
    assert decode(table=table, max_tokens=2)["best"]["text"] == "café noir"
    assert decode(table=table, prompt=parted, max_tokens=1)["best"]["text"] == "noir"


def test_separator_context_and_prompt():
    table = {"separator": "|", "context": "To", "prefixes": {"": {"New York": 1}, "New York": {"by air": 1}}}
    assert decode(table=table)["best"]["text"] == "New York|by air"
    for prompt in ("New York", "To|New York"):
        reply = decode(table=table, prompt=prompt)
        assert (reply["prompt"], reply["best"]["text"], reply["usage"]["prompt_tokens"]) == (prompt, "by air", 1)


def test_a_prompt_can_stand_in_for_the_start_row():
    table = {"prefixes": {"a b": {"c": 1}, "a b c": {"d": 1}}}
    assert decode(table=table, prompt=" a  b ")["best"]["text"] == "c d"


def test_a_token_that_no_row_lists_scores_zero():
    [scored] = score(table=MATRIX, sequences=["a zebra b"])["sequences"]
    assert (scored["tokens"], scored["fraction"], scored["score"]) == (["a", "zebra", "b"], "0", None)


@pytest.mark.parametrize(
    ("table", "error", "message"),
    [
        ({}, InvalidRequest, "/table: .*exactly one"),
        (MATRIX | {"steps": [[1, 0]]}, InvalidRequest, "/table: .*exactly one"),
        ({"prefixes": {}}, InvalidRequest, "/table/prefixes: .*one row"),
        (one_row({"a": 1}, vocabulary=["a"]), InvalidRequest, "/table/vocabulary: .*takes no"),
        (one_row({"a": 1}, start=[1]), InvalidRequest, "/table/start: "),
        ({"matrix": [[1]]}, InvalidRequest, "/table/vocabulary: .*needs"),
        (MATRIX | {"vocabulary": ["a", "a"]}, InvalidRequest, "'a' twice"),
        (MATRIX | {"matrix": [[1, 0]]}, InvalidRequest, "/table/matrix: .*1 rows"),
        (MATRIX | {"start": [1]}, InvalidRequest, "/table/start: .*1 values"),
        (MATRIX | {"start": None}, InvalidRequest, "/prompt: .*no start row"),
        (MATRIX | {"eos": "c"}, InvalidRequest, "/table/eos: .*'c'"),
        (one_row({"EOS": 1}), InvalidRequest, "/table/eos: .*looks like an end token"),
        (one_row({"": 1}), InvalidRequest, "empty"),
        (one_row({"ab": 1}, separator=""), InvalidRequest, "/table/prefixes//ab: .*one character"),
        (one_row({"a/b~ c": 1}), InvalidRequest, "/table/prefixes//a~1b~0 c: .*`separator`"),
        (one_row({"a" * 257: 1}), LimitExceeded, "257, and the limit is 256"),
        (one_row({"a": True}), InvalidRequest, "/table/prefixes//a: .*number or a string"),
        (one_row({"a": None}), InvalidRequest, "/table/prefixes//a: "),
        (one_row({"a": "0,45"}), InvalidRequest, "comma"),
        (one_row({"a": "nan"}), InvalidRequest, "not a number"),
        (one_row({"a": "1/0"}), InvalidRequest, "zero"),
        (one_row({"a": 45}), InvalidRequest, "45%"),
        (one_row({"a": "1.00000000000000000001"}, values="weights"), InvalidRequest, "between 0 and 1"),
        (one_row({"a": 0.5}, values="logprobs"), InvalidRequest, "above 0"),
        (one_row({"a": 0.5, "b": 0.52001}), InvalidRequest, "/table/prefixes/: .*counts"),
        (one_row({"a": "1e-401"}), LimitExceeded, "401, and the limit is 400"),
        (one_row({"a": "0." + "1" * 63}), LimitExceeded, "65, and the limit is 64"),
        (one_row({f"t{n}": f"1/{10**50 + n}" for n in range(50)}, values="counts"), LimitExceeded, "denominator"),
        ({"prefixes": {"": {"a": 1}, "a": {"a": 1}, " a": {"a": 1}}}, InvalidRequest, "same tokens"),
        ({"prefixes": {"": {"a": 1}, "b": {"a": 1}}}, InvalidRequest, "/table/prefixes/b: .*misspelt.*`transitions`"),
    ],
)
def test_a_wrong_table_is_refused(table, error, message):
    with pytest.raises(InvalidRequest, match=message) as refusal:
        decode(table=table)
    assert type(refusal.value) is error


def test_one_reply_names_twenty_wrong_rows():
    with pytest.raises(InvalidRequest) as refusal:
        decode(table={"vocabulary": ["a"], "steps": [[-1]] * 50})
    assert [error["pointer"] for error in refusal.value.document()["errors"]] == [
        f"/table/steps/{n}/0" for n in range(20)
    ]
