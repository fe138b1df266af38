"""CSV as programs and people write it: the reply of the same table in JSON, or the line, the column and the cause."""

import io

import numpy as np
import pytest

from beamgap.errors import InvalidRequest, LimitExceeded
from tests.support.local import decode, score

CHAIN = {"a": {"a": 0.25, "b": 0.75}, "b": {"a": 0.6, "b": 0.4}}
NUMBERED = {"0": {"0": 0.25, "1": 0.75}, "1": {"0": 0.6, "1": 0.4}}
MATRIX = ",a,b\na,0.25,0.75\nb,0.6,0.4\n"


def paths(table, prompt):
    reply = decode(table=table, prompt=prompt, max_tokens=3, beam_width=32, n_best=32)
    return [(s["text"], s["fraction"], s["logprob"]) for s in reply["sequences"]], len(reply["warnings"])


def assert_reads_as(text, rows, **options):
    for state in rows:
        assert paths({"csv": text}, state) == paths({"transitions": rows, **options}, state)


def problem(text, prompt="a", **options):
    with pytest.raises(InvalidRequest) as raised:
        decode(table={"csv": text, **options}, prompt=prompt)
    return raised.value


def saved(rows, **options):
    file = io.StringIO()
    np.savetxt(file, rows, **options)
    return file.getvalue()


NAMED = {
    "pandas": MATRIX,
    "pandas, with an index": ",index,a,b\n0,a,0.25,0.75\n1,b,0.6,0.4\n",
    "pandas, with no index": "a,b\n0.25,0.75\n0.6,0.4\n",
    "pandas, with no names down the side": ",a,b\n0,0.25,0.75\n1,0.6,0.4\n",
    "pandas, stacked": ",,0\na,a,0.25\na,b,0.75\nb,a,0.6\nb,b,0.4\n",
    "pandas, stacked and reset": ",level_0,level_1,0\n0,a,a,0.25\n1,a,b,0.75\n2,b,a,0.6\n3,b,b,0.4\n",
    "pandas, printed": "      a     b\na  0.25  0.75\nb  0.60  0.40\n",
    "write.csv": '"","a","b"\n"a",0.25,0.75\n"b",0.6,0.4\n',
    "write.csv2": '"";"a";"b"\n"a";0,25;0,75\n"b";0,6;0,4\n',
    "write.table": '"a" "b"\n"a" 0.25 0.75\n"b" 0.6 0.4\n',
    "savetxt, with a header": saved([[0.25, 0.75], [0.6, 0.4]], header="a b"),
    "Excel": "\ufeffsep=;\r\n;a;b\r\na;25%;75%\r\nb;60,0 %;40,0 %\r\n;;\r\n",
    "a paste under a title": "Moves, 2024\t\t\t\n\n\t\tb\ta\n\tb\t40%\t60%\n\ta\t75%\t25%\n\nFrom a survey\n",
    "totals": "Row Labels,a,b,Grand Total\na,25%,75%,100%\nb,60%,40%,100%\nGrand Total,45%,55%,100%\n",
    "fractions, and old line ends": "state, a, b\ra, 1/4, 3/4\rb, .6, 4e-1",
    "a list": "a,a,0.25\na,b,0.75\nb,a,0.6\nb,b,0.4\n",
    "a list with any header": "von;nach;Anteil\na;a;0,25\na;b;0,75\nb;a;0,6\nb;b;0,4\n",
    "a list in another order": "p,next_state,note,state\n0.25,a,,a\n0.6,a,new,b\n0.75,b,,a\n0.4,b,,b\n",
}
WITH_NUMBERS = {
    "a bare square": "0.25,0.75\n0.6,0.4\n",
    "savetxt": saved([[0.25, 0.75], [0.6, 0.4]]),
    "savetxt, with a comment": saved([[0.25, 0.75], [0.6, 0.4]], delimiter=",", header="My chain"),
    "pandas": ",0,1\n0,0.25,0.75\n1,0.6,0.4\n",
    "pandas, with no index": "0,1\n0.25,0.75\n0.6,0.4\n",
    "pandas, with an index": ",index,0,1\n0,1,0.6,0.4\n1,0,0.25,0.75\n",
    "pandas, stacked and reset": ",level_0,level_1,0\n0,0,0,0.25\n1,0,1,0.75\n2,1,0,0.6\n3,1,1,0.4\n",
    "a list": "0,0,0.25\n0,1,0.75\n1,0,0.6\n1,1,0.4\n",
}
COUNTED = {
    "plain": ",a,b\na,1250,3750\nb,6,4\n",
    "margins": "from,a,b,All\na,1250,3750,5000\nb,6,4,10\nAll,1256,3754,5010\n",
    "thousands": ',a,b\na,"1,250","3,750"\nb,"6,000,000","4,000,000"\n',
    "German thousands": ";a;b\na;1.250;3.750\nb;1,5;1\n",
    "French thousands": ";a;b\na;1\u202f250;3\u202f750\nb;6;4\n",
    "R's long form": '"","Var1","Var2","Freq"\n"1","a","a",1\n"2","b","a",6\n"3","a","b",3\n"4","b","b",4\n',
    "a list with margins": "a,a,1\na,b,3\na,Sum,4\nb,a,6\nb,b,4\nb,Sum,10\nSum,a,7\nSum,b,7\nSum,Sum,14\n",
    "a list with a total": "from,to,n\na,a,1\na,b,3\nb,a,6\nb,b,4\nTotal,,14\n",
}


@pytest.mark.parametrize("text", [*NAMED.values(), *COUNTED.values()], ids=[*NAMED, *COUNTED])
def test_named_states(text):
    assert_reads_as(text, CHAIN)


@pytest.mark.parametrize("text", WITH_NUMBERS.values(), ids=WITH_NUMBERS)
def test_numbered_states(text):
    assert_reads_as(text, NUMBERED)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (",a,b\n,0.2,0.8\na,,1\nb,1,0\n", {"": {"a": 0.2, "b": 0.8}, "a": {"b": 1}, "b": {"a": 1, "b": 0}}),
        ("from,to,p\n,1,1\n1.0,2,1\n2.0,1,1\n", {"": {"1": 1}, "1": {"2": 1}, "2": {"1": 1}}),
        (",NA,EU\nNA,NA,1\nEU,1,NaN\n", {"NA": {"EU": 1}, "EU": {"NA": 1}}),
        (",a,b,c\na,0.5,0.4,0.1\nb,1,,\n", {"a": {"a": 0.5, "b": 0.4, "c": 0.1}, "b": {"a": 1}}),
        ("a,a,1\n", {"a": {"a": 1}}),
        ("to,from,p\n1,1,1\n", {"1": {"1": 1}}),
        (
            "before,after,never\n0.5,0.5,\n1,,\n,,1\n",
            {"before": {"before": 0.5, "after": 0.5}, "after": {"before": 1}, "never": {"never": 1}},
        ),
        (
            "of,all,2\nof,the,2\nall,of,3\nthe,of,4\n",
            {"of": {"all": 0.5, "the": 0.5}, "all": {"of": 1}, "the": {"of": 1}},
        ),
    ],
)
def test_start_rows_gaps_and_names_that_look_like_something_else(text, rows):
    assert_reads_as(text, rows)


def test_a_space_in_a_name_changes_the_default_separator():
    table = {"csv": "New York,Oslo,1\nOslo,New York,1\n"}
    assert decode(table=table, prompt="Oslo > New York", max_tokens=2)["best"]["text"] == "Oslo > New York"
    assert decode(table=table | {"separator": "|"}, prompt="Oslo", max_tokens=2)["best"]["text"] == "New York|Oslo"


def test_a_space_can_be_a_state():
    table = {"csv": "from,to,p\na, ,1\n ,a,1\n", "separator": ""}
    assert decode(table=table, prompt="a", max_tokens=3)["best"]["text"] == " a "


def test_counts_are_a_default_that_a_row_of_zeros_leaves_alone():
    assert_reads_as(",a,b\na,1,3\nb,0,0\n", {"a": {"a": 1, "b": 3}, "b": {"a": 0, "b": 0}}, values="counts")
    assert_reads_as(",a,b\na,0.51,0.51\nb,0.5,0.52\n", {"a": {"a": 0.51, "b": 0.51}, "b": {"a": 0.5, "b": 0.52}})
    weights = {"csv": ",a,b\na,0.9,0.8\nb,0.7,0.6\n", "values": "weights"}
    assert decode(table=weights, prompt="a", max_tokens=1)["best"]["fraction"] == "9/10"


@pytest.mark.parametrize(
    ("values", "text", "rows"),
    [
        ("logprobs", ",a,b\na,-inf,-0.5\nb,-1,-2\n", {"a": {"a": None, "b": -0.5}, "b": {"a": -1, "b": -2}}),
        ("logits", ",a,b\na,3,-2.5\nb,,7\n", {"a": {"a": 3, "b": -2.5}, "b": {"b": 7}}),
    ],
)
def test_logs(values, text, rows):
    assert paths({"csv": text, "values": values}, "a") == paths({"transitions": rows, "values": values}, "a")


def test_an_end_token_and_a_context():
    table = {"csv": ",a,END\n,1,\na,0.4,0.6\n", "eos": "END", "context": "Go"}
    reply = decode(table=table)
    assert (reply["prompt"], reply["best"]["fraction"]) == ("Go", "3/5")
    assert score(table=table, sequences=["a a"], add_eos=True)["sequences"][0]["fraction"] == "6/25"


def test_emissions_beside_csv():
    emissions = {"a": {"x": 0.9, "y": 0.1}, "b": {"x": 0.2, "y": 0.8}}
    request = {"prompt": "a", "observations": "x y"}
    optimum = decode(table={"csv": MATRIX, "emissions": emissions}, **request)["optimum"]["sequence"]
    assert (optimum["text"], optimum["fraction"]) == ("a b", "27/200")


@pytest.mark.parametrize(
    "text",
    [",c,b,a\na,0,0.5,0.5\nb,0,0.5,0.5\nc,1,0,0\n", ",c,b,a\na,,0.5,0.5\nb,,0.5,0.5\n"],
    ids=["full", "with gaps"],
)
def test_a_list_of_likelihoods_follows_the_header(text):
    reply = decode(table={"csv": text}, prompt="a", observations=[[1, 0.8, 0.1], [1, 0.2, 0.6]])
    assert (reply["optimum"]["sequence"]["text"], reply["optimum"]["sequence"]["fraction"]) == ("b a", "3/25")


def test_a_list_of_edges_gives_likelihoods_no_order():
    with pytest.raises(InvalidRequest, match="Name each state"):
        decode(table={"csv": NAMED["a list"]}, prompt="a", observations=[[1, 0.5]])


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("Title\n\n,a,b\na,0.5,0.5\nb,0.9,0.3\n", "Line 5, column 1 (the row of 'b')", "sums to 1.2"),
        (",a,b\na,7,0.3\nb,0.5,0.5\n", "Line 2, column 2 (from 'a' to 'a')", "between 0 and 1"),
        (",a,b\n,0.5,x\na,1,0\nb,1,0\n", "Line 2, column 3 (from the start to 'b')", "'x' is not a number"),
        (',"a\na",b\nb,1,#DIV/0!\n', "Line 3, column 3", "'#DIV/0!' is not a number"),
        ("from,to,n\na,a,5\na,b,-2\n", "Line 3, column 3 (from 'a' to 'b')", "cannot be negative"),
        (",a,b\na,-0.1,-2.3\nb,-0.7,-0.7\n", "Line 2, column 2", '"logprobs"'),
        (",a,b\na,0.2,0.1\nb,0.8,0.9\n", "Line 2, column 1", "columns sum to 1,"),
        (",a,b,c\na,0.6,0.5,0.5\nb,0.4,0.5,0.5\n", "Line 2, column 1", "columns sum to 1,"),
        (",a,b\na,70,40\nb,30,60\n", "Line 2, column 1", "columns sum to 100"),
        ("to\\from,a,b\na,3,4\nb,5,6\n", "Line 1, column 1", "Swap rows and columns"),
        (",a,a\na,0.5,0.5\n", "Line 1, column 3", "also the name of column 2"),
        (",a,b\na,1,0\na,0,1\n", "Line 3, column 1", "Line 2 is already a row for 'a'"),
        (",a,b\na,1,0\nB,0,1\n", "Line 3, column 1", "named 'B', and its column 'b'"),
        (",a,b\nx,1,0\ny,0,1\n", "Line 1, column 1", "No row is named after a column"),
        (",a,,b\na,0.5,0.2,0.3\nb,1,,0\n", "Line 1, column 3", "values, and no name"),
        (",a,b\na,0,5,0,5\nb,1,0\n", "Line 2, column 4", "A comma in a number"),
        (",a,b\na,1\nb,1,0\n", "Line 2, column 3", "Give each column a cell"),
        (";a;b\na;1.200;3.400\nb;5;12\n", "Line 2, column 2", "a decimal mark or a thousands separator"),
        (',a,b\na,5,"1,200"\nb,5,12\n', "Line 2, column 3", "a decimal mark or a thousands separator"),
        (";a;b;Summe\na;1;3;4\nb;2;2;4\nSumme;3;5;8\n", "Line 2, column 4", "a column of totals"),
        (";a;b;Summe\na;25%;75%;100%\nb;50%;50%;100%\nSumme;40%;60%;100%\n", "Line 2, column 4", "a column of totals"),
        (",a,b,Total\na,1,3,9\nb,2,2,4\n", "Line 2, column 4", "a column of totals"),
        (",a,b,n\na,0.5,0.5,40\nb,0.1,0.9,70\n", "Line 2, column 4", "a column of totals"),
        (",a,b\na,1,3\nb,2,2\n,3,5\n", "Line 4, column 1", "each column's total"),
        ("a,b,1\nb,a,2\na,b,3\n", "Line 3, column 2", "Line 1 also leads from 'a' to 'b'"),
        ("a,b,0,5\na,a,0,5\n", "Line 1, column 4", "A comma in a number"),
        ("a,b,1\nb,a\n", "Line 2, column 3", "needs three cells"),
        ("a,b,1\nb,,1\nb,a,1\n", "Line 2, column 2", "The state after is missing"),
        ("a,b,o.5\na,a,0.5\nb,a,1\nb,b,0\n", "Line 1, column 3", "'o.5' is not a number"),
        ("from,to,n,p\na,b,3,1\nb,a,4,1\n", "Line 1, column 4", "one column of values"),
        ("from,to,n\na,a,3\n,b,2\nb,a,2\n,c,4\n", "Line 3, column 1", "the state of the line above"),
        ("0,1,1\n1,2,1\n2,0,1\n", "Line 1, column 1", "a square of three states, or a list"),
        ("1,2,0.5\n1,3,0.5\n4,1,1\n", "Line 1, column 1", "a square of three states, or a list"),
        ("0.5,0.5\n0.5,0.5\n0.1,0.9\n0.2,0.8\n", "Line 1, column 1", "4 × 2 cells"),
        (',a,b\na,1,0\n"b,1,0\n', "Line 3", "A quote is left open"),
        ("weather.csv", "This text", "not its name"),
        ("", "This text", "no table of numbers"),
    ],
)
def test_a_problem_names_the_place_and_the_cause(text, place, cause):
    where, detail = problem(text).faults[0]
    assert tuple(where) == ("table", "csv")
    assert detail.startswith(place)
    assert cause in detail


def test_each_faulty_row_is_named():
    faults = problem(",a,b,c\na,x,0,1\nb,0,1,0\nc,0,y,1\n").faults
    assert [detail.partition(" (")[0] for _, detail in faults] == ["Line 2, column 2", "Line 4, column 3"]


def test_a_name_that_holds_the_separator_is_traced_to_its_column():
    for text in (",a,b|c\na,1,0\nb|c,1,0\n", ",a,b|c\na,1,0\n"):
        assert "column 3 (from 'a' to 'b|c'): The token 'b|c' holds" in problem(text, separator="|").detail


def test_warnings_name_lines():
    warnings = decode(table={"csv": ",a,b\na,0.5,0.3\n\nb,1,0\nc,1,0\n"}, prompt="a")["warnings"]
    assert [(w["code"], w["detail"].rpartition(": ")[2]) for w in warnings] == [
        ("row_sum", "'a' (line 2)."),
        ("unused_row", "'c' (line 5)."),
    ]


@pytest.mark.parametrize("prompt", [None, "c"])
def test_with_nowhere_to_start_the_problem_lists_the_states(prompt):
    [(place, detail)] = problem(",a,b,c\na,0,1,0\nb,0,0,1\n", prompt).faults
    assert (place, detail.rpartition(": ")[2]) == (["prompt"], "'a', 'b'.")


@pytest.mark.parametrize(
    "field",
    [
        {"blank": ""},
        {"vocabulary": ["a", "b"]},
        {"start": [1, 0]},
        {"matrix": [[1]]},
        {"steps": [[1]]},
        {"prefixes": {}},
        {"transitions": CHAIN},
    ],
    ids=lambda field: next(iter(field)),
)
def test_a_field_that_cannot_go_beside_csv_is_refused(field):
    assert [place for place, _ in problem(MATRIX, **field).faults] == [["table", *field]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1\n" * (2**20 + 1), "The count of lines is 1,048,577"),
        ("1,0\n" + "1," * 600_000, "Line 2: This line is longer"),
        (",a\na," + "1" * 65, "Line 2, column 2"),
        (",a\na,1e999", "Line 2, column 2"),
        (f"a,{'b' * 257},1\n", "Line 1, column 3"),
    ],
    ids=["lines", "a line", "a value", "an exponent", "a name"],
)
def test_limits(text, words):
    error = problem(text)
    assert isinstance(error, LimitExceeded)
    assert words in error.detail
