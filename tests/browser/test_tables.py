"""Bringing a table: the examples, pasted cells and files."""

import pytest
from playwright.sync_api import expect

CELLS = "\tcafé\ttea\n\t60%\t40%\ncafé\t50%\t50%\ntea\t1%\t99%\n"


def test_each_shape_has_an_example_that_runs(playground, server):
    playground.open(server)
    optima = {}
    for shape in playground.texts("#examples button"):
        playground.press(shape)
        playground.settle()
        assert playground.texts("#warnings .notice") == []
        optima[shape] = playground.card("optimum")[0]
    assert optima == {
        "prefixes": "black coffee",
        "transitions": "sun rain rain rain",
        "matrix": "high high high high",
        "steps": "do re mi",
        "CSV": "browse cart buy browse",
        "HMM": "bent bent bent bent",
        "CTC": "cat",
    }


def test_an_hmm_shows_its_observation_above_each_step(playground, server):
    playground.open(server)
    playground.pick("umbrella")
    assert playground.texts("#tree .observation") == ["none", "umbrella", "umbrella"]
    assert playground.card("optimum")[0] == "rain rain rain"
    playground.fill("observations", '["umbrella", "none"]')
    assert playground.texts("#tree .observation") == ["umbrella", "none"]
    playground.fill("observations", "none\numbrella none")
    assert playground.texts("#tree .observation") == ["none", "umbrella", "none"]


def test_rows_of_likelihoods_are_sent_to_a_table_with_no_emissions(playground, server):
    table = '{"vocabulary": ["a", "b"], "steps": [[0.6, 0.4]]}'
    playground.open(server, table=table, observations="[[0.1, 1]]")
    expect(playground.page.locator("#card-optimum .text")).to_have_text("b")


def test_ctc_takes_a_pattern_and_no_prompt(playground, server):
    playground.open(server)
    playground.press("CTC")
    playground.page.get_by_text("More fields").click()
    playground.fill("regex", "[^a]+")
    assert playground.card("optimum")[0] == "ct"
    expect(playground.field("prompt")).to_be_hidden()


@pytest.mark.parametrize("target", ["#table", "#tree"])
def test_pasted_cells_become_a_table(playground, server, target):
    playground.open(server)
    playground.page.locator(target).focus()
    playground.paste(CELLS.replace("\n", "\r\n"))
    playground.fill("max_tokens", "2")
    assert playground.field("table").input_value() == CELLS
    assert playground.card("optimum") == ("tea tea", "99/250")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_dropped_file_is_read_as_excel_saves_it(playground, server, encoding):
    playground.open(server)
    playground.drop("drinks.csv", CELLS.replace("\t", ",").encode(encoding))
    expect(playground.page.locator("#card-greedy .text")).to_contain_text("café")


def test_a_file_in_another_encoding_is_refused_and_not_guessed_at(playground, server):
    playground.open(server)
    playground.drop("drinks.csv", CELLS.encode("windows-1252"))
    expect(playground.page.locator("#problem")).to_contain_text("not text in UTF-8")


def test_a_chosen_file_has_fields_for_its_options(playground, server, tmp_path):
    file = tmp_path / "visits.csv"
    file.write_text("from,to,count\n,home,1\nhome,home,1\nhome,exit,3\n")
    playground.open(server)
    playground.page.locator("#table-file").set_input_files(file)
    playground.field("values").select_option("counts")
    playground.fill("eos", "exit")
    assert playground.card("optimum") == ("home", "3/4")


def test_a_wrong_cell_marks_its_line(playground, server):
    playground.open(server, table=CELLS.replace("1%", "one"))
    expect(playground.fault("table")).to_contain_text("Line 4, column 2")
    assert playground.texts("#editor-lines .wrong") == ["tea\tone\t99%"]


def test_a_workbook_is_refused_and_the_table_stays(playground, server):
    playground.open(server)
    playground.drop("drinks.xlsx", b"PK\x03\x04\x14\x00\x00\x00")
    expect(playground.page.get_by_role("alert")).to_contain_text("Save a spreadsheet as “CSV UTF-8”")
    expect(playground.field("model")).to_have_value("greedy-trap")
