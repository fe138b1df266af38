"""Nothing that the reader typed is lost to the picker, to Back or to a reload."""

import json

from playwright.sync_api import expect

from tests.browser.playground import GPT2

OWN = {"table": '{"prefixes": {"": {"mine": 0.7, "yours": 0.3}}}', "beam_width": "2", "length_penalty": "0.5"}


def leave_own_table_for_cat_sat(playground, server):
    playground.open(server)
    for name, text in OWN.items():
        playground.fill(name, text)
    playground.pick("cat-sat")
    assert playground.card("beam")[0] == "mat and purred"


def check_own_table(playground):
    expect(playground.page.locator("#card-beam .text")).to_have_text("mine")
    assert playground.values(*OWN) == OWN


def test_back_returns_to_ones_own_table(playground, server):
    leave_own_table_for_cat_sat(playground, server)
    playground.page.go_back()
    check_own_table(playground)
    playground.page.go_forward()
    expect(playground.page.locator("#card-beam .text")).to_have_text("mat and purred")


def test_a_reload_keeps_a_table_that_is_not_on_show(playground, server):
    leave_own_table_for_cat_sat(playground, server)
    playground.page.reload()
    playground.settle()
    expect(playground.field("model")).to_have_value("cat-sat")
    playground.pick("Your own table")
    check_own_table(playground)


def test_editing_a_second_table_keeps_the_first(playground, server):
    leave_own_table_for_cat_sat(playground, server)
    playground.field("table").press("Space")
    expect(playground.field("model")).to_have_value("Your own table 2")
    playground.pick("Your own table")
    check_own_table(playground)


def test_a_reload_keeps_a_matrix_that_is_too_long_for_the_address(playground, server):
    row = [0.00999999] * 100
    table = json.dumps({"vocabulary": [f"s{n}" for n in range(100)], "start": row, "matrix": [row] * 100})
    playground.open(server, model="greedy-trap", max_tokens=1)
    playground.fill("table", table)
    playground.page.reload()
    playground.settle()
    assert playground.page.url == f"{server.url}/"
    assert playground.field("table").input_value() == table
    assert playground.card("beam")[0] == "s0"


def test_another_model_gets_the_same_request(playground, server):
    typed = {"prompt": "A dog", "beam_width": "3", "banned": "cat\nmouse", "required": "bone", "regex": ".*"}
    playground.open(server)
    playground.pick(GPT2)
    playground.page.get_by_text("More fields").click()
    for name, text in typed.items():
        playground.fill(name, text)
    playground.pick("google-t5/t5-small")
    assert playground.values(*typed) == typed

    playground.pick("cat-sat")
    assert playground.values("prompt", "banned") == {"prompt": "", "banned": ""}
    playground.pick(GPT2)
    assert playground.values(*typed) == typed
