"""A table's file on the command line, and its options as flags."""

import json

import pytest

from tests.clients.helpers import answers, decode, json_lines

COUNTS = "from,to,n\n,a,3\n,b,1\na,END,1\na,b,1\nb,END,1\n"
OPTIONS = ["--values", "counts", "--eos", "END", "--separator", "-", "--n-best", 3, "--json"]


@pytest.mark.parametrize(("name", "delimiter"), [("t.csv", ","), ("t.tsv", "\t")])
@pytest.mark.parametrize("flag", [[], ["--table"], ["--model"]])
def test_csv_works_wherever_json_does(tmp_path, name, delimiter, flag):
    (tmp_path / name).write_text(COUNTS.replace(",", delimiter))
    [reply] = answers(decode(*flag, tmp_path / name, *OPTIONS))
    assert [(each["text"], each["fraction"]) for each in reply["sequences"]] == [
        ("a", "3/8"),
        ("a-b", "3/8"),
        ("b", "1/4"),
    ]


def test_csv_on_standard_input(where):
    [reply] = answers(decode("-", "--format", "csv", *OPTIONS, *where, stdin=COUNTS.encode()))
    assert reply["best"]["tokens"] == ["a", "END"]


def test_a_served_csv_table_answers_a_csv_file_of_inputs(tmp_path):
    (tmp_path / "t.csv").write_text(",sun,rain\nsun,0.8,0.2\nrain,0.4,0.6\n")
    (tmp_path / "in.csv").write_text("prompt\nsun\nrain\n")
    replies = answers(decode(tmp_path / "in.csv", "-m", tmp_path / "t.csv", "-n", 1))
    assert [(reply["model"], reply["best"]["text"]) for reply in replies] == [("t", "sun"), ("t", "rain")]


def test_options_replace_those_of_each_lines_table_and_are_refused_for_a_served_one():
    lines = json_lines([{"table": {"prefixes": {"": {"a": 3, "b": 1}}, "values": "weights"}}, {"model": "cat-sat"}])
    sent, served = answers(decode("--lines", "-", "--values", "counts", stdin=lines))
    assert sent["best"]["fraction"] == "3/4"
    assert served["detail"].startswith("--values is for a table that you send")


def test_eos_alone_says_that_there_is_none():
    [reply] = answers(decode("--table", json.dumps({"prefixes": {"": {"EOS": 1}}}), "--eos", "--json"))
    assert (reply["best"]["text"], reply["best"]["finish_reason"]) == ("EOS", "length")


def test_observations_as_words_as_one_text_or_as_a_column():
    flags = ["-m", "umbrella", "--json"]
    [apart] = answers(decode(*flags, "--observations", "none", "umbrella"))
    assert answers(decode(*flags, "--observations", "none umbrella")) == [apart]
    assert answers(decode("-", "--format", "csv", *flags, stdin=b"observations\nnone umbrella\n")) == [apart]
    assert len(apart["best"]["tokens"]) == 2
