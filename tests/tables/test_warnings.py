"""What a reply says about a table that is probably not what its writer meant."""

import pytest

from beamgap.errors import InvalidRequest, NoSequence
from tests.support.local import decode, sweep


def warnings(reply):
    return {warning["code"]: warning["detail"] for warning in reply["warnings"]}


@pytest.mark.parametrize(
    "table",
    [
        {"transitions": {"calm": {"calm": 0.2, "busy": 0.1}, "busy": {"calm": 0.8, "busy": 0.9}}},
        {"transitions": {"": {"calm": 1}, "calm": {"busy": "10%"}, "busy": {"calm": "1/1", "busy": 0.9}}},
        {"vocabulary": ["calm", "busy"], "start": [1, 0], "matrix": [[0.2, 0.1], [0.8, 0.9]]},
    ],
)
def test_a_transposed_table_is_not_told_to_normalise(table):
    with pytest.raises(InvalidRequest, match="transposed: its columns sum to 1") as refusal:
        decode(table=table, prompt="calm")
    assert "counts" not in str(refusal.value.document())


def test_decimal_commas_in_a_list_are_named():
    with pytest.raises(InvalidRequest, match=r"4 values.*decimal comma"):
        decode(table={"vocabulary": ["a", "b"], "steps": [[0, 45, 0, 55]]})


@pytest.mark.parametrize(
    ("table", "row"),
    [
        ({"vocabulary": list("abc"), "start": [1, 0, 0], "matrix": [[0, 1, 0], [0, 0, 1], [0, 0, 0]]}, "'c'"),
        ({"vocabulary": ["a"], "steps": [[1], [1], [0], [1], [1]]}, "step 3"),
        ({"transitions": {"": {"a": 1}, "a": {"a": 1}, "a a": {"a": 0}}}, "'a a'"),
    ],
)
def test_a_winner_of_probability_zero_names_the_row(table, row):
    for call in (decode, sweep):
        [(code, detail)] = warnings(call(table=table | {"values": "counts"}, max_tokens=5)).items()
        assert (code, f"ends at the row for {row}." in detail) == ("zero_probability", True)


def test_a_missing_row_is_named_once():
    table = {"transitions": {"": {"a": 1}, "a": {"a": 0.4, "b": 0.3, "gone": 0.3}, "b": {"a": 0.5, "gone": 0.5}}}
    assert warnings(decode(table=table)) == {
        "missing_row": "The table has no row for 'gone', so nothing follows there."
    }


@pytest.mark.parametrize(
    "table",
    [
        {"vocabulary": ["a", "END"], "start": [1, 0], "matrix": [[0.5, 0.5], [0, 0]]},
        {"transitions": {"": {"a": 1}, "a": {"END": 1}, "END": {}, "a END": {"a": 0.1}}},
    ],
)
def test_an_end_tokens_row_may_have_any_sum(table):
    assert warnings(decode(table=table | {"eos": "END"})) == {}


def test_words_that_the_table_lacks():
    table = {"vocabulary": ["a", "b"], "steps": [[1, 0]]}
    found = warnings(decode(table=table, banned=["A", "a"], choices=["b", "z"]))
    assert list(found) == ["unknown_token", "zero_probability"]
    assert "offers 'A', 'z'." in found["unknown_token"]
    with pytest.raises(NoSequence, match="offers 'z'"):
        decode(table=table, choices=["z"])


def test_where_no_sequence_exists_nothing_matches():
    fields = {"table": {"prefixes": {"": {"a": 1}}}, "max_tokens": 2}
    assert [width["matches_optimum"] for width in sweep(**fields, beam_widths=[1])["widths"]] == [None]
    with pytest.raises(NoSequence) as refusal:
        decode(**fields)
    assert refusal.value.members["optimum"]["matches_beam"] is None
