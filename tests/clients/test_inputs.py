"""Files of inputs, as people save them."""

import tracemalloc

import pytest

from beamgap.cli.files import Format
from beamgap.cli.inputs import open_source
from beamgap.cli.outcome import Stop

CLEAN = 'id,prompt,reference\na,café,x\nb,"Tea, ""please""",y z\n'
ROWS = [("a", "café", "x"), ("b", 'Tea, "please"', "y z")]


@pytest.fixture
def source(tmp_path):
    def open_text(name, text, encoding="utf-8", newline="\n", given=None, has_model=True):
        (tmp_path / name).write_text(text, encoding, newline=newline)
        return open_source(str(tmp_path / name), given, has_model)

    return open_text


def rows(source):
    return [
        (given.line, given.fault.detail) if given.fault else (given.id, given.request["prompt"], given.reference)
        for given in source.inputs
    ]


def prompts(source):
    return [given.request.get("prompt") for given in source.inputs]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_encodings_and_line_ends(source, encoding, newline):
    assert rows(source("IN.CSV", CLEAN, encoding, newline)) == ROWS
    assert prompts(source("in.txt", "\ncafé \n\t\n  a\u2028b, c", encoding, newline)) == ["café", "a\u2028b, c"]


@pytest.mark.parametrize(
    "text",
    [
        'id;prompt;reference\na;café;x\nb;"Tea, ""please""";y z',
        'sep=;\nid;prompt;reference\na;café;x\nb;"Tea, ""please""";y z\n',
        'id\tprompt\treference\na\tcafé\tx\nb\t"Tea, ""please"""\ty z\n',
        'id\tprompt\treference\na\tcafé\tx\nb\tTea, "please"\ty z\n',
        'ID, Prompt, Reference\na, café, x\nb, "Tea, ""please""", y z\n',
        '"id","prompt","reference"\n"a","café ","x "\n"b","Tea, ""please""","y z"\n',
        'reference,id,prompt\nx,a,café\ny z,b,"Tea, ""please"""\n',
        ',id,prompt,reference\n0,a,café,x\n1,b,"Tea, ""please""",y z\n',
        'id,prompt,reference,,\n,,,,\na,café,x,,\n\nb,"Tea, ""please""",y z,,\n,,,,\n',
        "Prompts for March,,\n,,\n" + CLEAN,
        "Exported by:,Ana\nRows:,2\n\n" + CLEAN,
        "Key,Texts,\n" + CLEAN,
        'id,prompt,reference\na,café,x\nid,prompt,reference\nb,"Tea, ""please""",y z\n',
    ],
)
def test_layouts(source, text):
    assert rows(source("in.csv", text)) == ROWS


def test_what_is_passed_over_is_said(source):
    first, second = source("in.csv", "A title\nprompt,refrence\na,b\n").notes
    assert first.endswith("The header is on line 2, so what is above it is skipped.")
    assert second.endswith("These columns are not used: 'refrence'.")


def test_one_column_needs_no_quotes(source):
    assert prompts(source("in.csv", 'prompt\nYes, it is; no.\n"a, b"\n')) == ["Yes, it is; no.", "a, b"]


def test_a_sentence_of_a_tsv_file_may_open_with_a_quotation(source):
    text = 'id\tprompt\n1\t"No," she said.\n2\t"Never closed\n3\tPlain.\n'
    assert prompts(source("in.tsv", text)) == ['"No," she said.', '"Never closed', "Plain."]


def test_a_cell_may_span_lines_and_a_reference_keeps_its_leading_space(source):
    inputs = source("in.csv", 'prompt,reference\n"a\n\nb", c\nd,\n', newline="\r\n").inputs
    assert [(given.line, given.request, given.reference) for given in inputs] == [
        (2, {"prompt": "a\n\nb"}, " c"),
        (5, {"prompt": "d"}, None),
    ]


def test_a_bad_row_costs_only_itself(source):
    text = 'id,prompt\n1,"open\n2,fine\n3,too,many\n4,\n5,café\n6,"quoted"\n7,"cut sho'
    assert [row[1][:19] for row in rows(source("in.csv", text, "cp1252"))] == [
        "A quote is out of p",
        "fine",
        "This has more cells",
        "This row has no pro",
        "This holds a byte t",
        "quoted",
        "A quote is out of p",
    ]


def test_json_lines_hold_ids_and_references(source):
    text = '{"id": 0, "prompt": "a", "reference": "b"}\n"a"\n{"prompt": "a", "reference": 1}\n'
    assert rows(source("in.jsonl", text)) == [
        (0, "a", "b"),
        (2, 'A line holds one JSON object, such as {"prompt": "Hello"}.'),
        (3, "/reference: A reference is one text."),
    ]


def test_audio_is_found_beside_the_file(source, tmp_path):
    [given] = source("in.csv", "audio\nclips/a.wav\n").inputs
    assert given.request == {"audio": tmp_path / "clips/a.wav"}


def test_json_under_any_name_is_still_json(source):
    request = source("request.txt", '\n {"prompt": "a",\n"beam_width": 2}')
    assert (request.is_many, prompts(request)) == (False, ["a"])
    assert prompts(source("in.txt", "{a}\n{b}\n", given=Format.TEXT)) == ["{a}", "{b}"]


def test_without_a_model_a_csv_file_is_the_table(source):
    [given] = source("table.tsv", "\ta\na\t1\n", "utf-16", "\r\n", has_model=False).inputs
    assert given.request == {"table": {"csv": "\ta\na\t1\n"}}


@pytest.mark.parametrize(
    ("name", "text", "has_model", "cause"),
    [
        ("in.csv", "id,prompt,weight\na,b,1\n", False, "give a --model. If it is a table, give it as --table"),
        ("table.csv", ",a\na,1\n", True, "If this file is the table to search, leave out --model"),
        ("in.csv", "prompt,Prompt\na,b\n", True, "Two columns are named 'prompt'"),
        ("in.txt", "id\tprompt\n1\ta\n", True, "Add --format csv, or --format text"),
        ("in.txt", "{a}\n", True, "If these are prompts, add --format text"),
        ("in.txt", "Hello.\n", False, "For a file of prompts, give a --model"),
        ("in.txt", "\n", True, "This is empty"),
        ("in.csv", "", True, "This is empty"),
        ("table.csv", "\n\n", False, "This is empty"),
        ("in.csv", "PK\3\4\24\0", True, "Save a spreadsheet as CSV"),
        ("in.xlsx", "PK\3\4\24\0", True, "Save a spreadsheet as CSV"),
    ],
)
def test_what_could_mean_two_things_is_refused(source, name, text, has_model, cause):
    with pytest.raises(Stop, match=cause):
        source(name, text, has_model=has_model)


def test_a_table_that_is_not_utf8_names_the_line(source):
    with pytest.raises(Stop, match="line 2: This holds a byte that is not UTF-8"):
        source("table.csv", "from,to,p\ncafé,a,1\n", "cp1252", has_model=False)


@pytest.mark.parametrize(("name", "line"), [("in.txt", "{}"), ("in.csv", "{}"), ("in.jsonl", '{{"prompt": "{}"}}')])
def test_memory_does_not_grow_with_the_file(source, name, line):
    inputs = source(name, "prompt\n" * (name == "in.csv") + (line.format("word " * 200) + "\n") * 5000).inputs
    tracemalloc.start()
    try:
        count = sum(given.fault is None for given in inputs)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == 5000
    assert peak < 1_000_000  # The file is five times that.
