"""Changing the request, and getting it wrong."""

import json

from playwright.sync_api import expect

from tests.browser.playground import GPT2, PHONE

HOSTILE = ['<img src=x onerror="window.hacked=1">', "</text><script>", "'\"`", "a\nb", " ", "\u202eend", "__proto__"]


def test_editing_a_built_in_table_makes_it_ones_own(playground, server):
    playground.open(server)
    edited = playground.field("table").input_value().replace('"A": 0.5, "B": 0.5', '"A": 0.1, "B": 0.9')
    playground.fill("table", edited)
    expect(playground.field("model").locator(":checked")).to_have_text("Your own table")
    assert playground.card("beam") == playground.card("optimum") == ("AB", "27/50")

    for model, table in [("cat-sat", "keyboard"), ("Your own table", '"B": 0.9}')]:
        playground.pick(model)
        assert table in playground.field("table").input_value()


def test_the_length_slider_ends_at_a_tables_depth(playground, server):
    slider = playground.page.get_by_label("Length slider")
    playground.open(server, model="cat-sat")
    expect(slider).to_have_attribute("max", "3")
    playground.fill("prompt", "rug")
    expect(slider).to_have_attribute("max", "2")
    playground.fill("prompt", "")
    playground.fill("table", '{"vocabulary": ["a"], "steps": [[1]]}')
    expect(slider).to_have_attribute("max", "1")
    assert playground.card("beam") == ("a", "1")


def test_clearing_a_prompt_brings_back_the_whole_length(playground, server):
    playground.open(server, model="cat-sat")
    playground.fill("prompt", "mat and")
    assert playground.card("optimum")[0] == "purred"
    playground.fill("prompt", "")
    assert playground.card("optimum")[0] == "rug and purred"
    expect(playground.page.get_by_label("Length slider")).to_have_value("3")


def test_a_length_that_is_too_long_stays_as_typed_and_is_explained(playground, server):
    playground.open(server, model="cat-sat", max_tokens=9)
    expect(playground.field("max_tokens")).to_have_value("9")
    expect(playground.page.locator("#verdict")).to_contain_text("lower max_tokens")
    playground.fill("max_tokens", "5000")
    expect(playground.field("max_tokens")).to_have_value("5000")
    expect(playground.fault("max_tokens")).to_contain_text("the limit is")


def test_the_descriptions_name_what_changes_the_winner(playground, server):
    playground.open(server, model="cat-sat", beam_width=2)
    assert "Width 2 is enough" in playground.text("#description")
    assert playground.text("#verdict") == "At width 2 the beam finds the optimum."
    playground.open(server, model="short-bias", beam_width=2, length_penalty=0.1)
    assert "length_penalty of 0.11 or more" in playground.text("#description")
    assert playground.card("beam")[0] == "No"
    playground.fill("length_penalty", "0.11")
    assert playground.card("beam")[0] == playground.card("optimum")[0] == "I would love to"


def test_a_length_penalty_and_a_constraint_change_the_winner(playground, server):
    playground.open(server, model="short-bias", beam_width=2, length_penalty=1)
    assert playground.card("beam") == ("I would love to", "score −0.181")
    playground.page.get_by_text("More fields").click()
    playground.fill("banned", "love\nnot")
    assert playground.card("beam")[0] == "No"


def test_an_error_shows_at_its_field_until_it_is_mended(playground, server):
    playground.open(server, model="greedy-trap", beam_width="two")
    expect(playground.fault("beam_width")).to_contain_text("integer")
    playground.fill("beam_width", "2")
    expect(playground.page.locator("#request .fault")).to_have_count(0)
    expect(playground.page.get_by_role("alert")).to_be_hidden()


def test_an_error_in_a_table_shows_at_its_row(playground, server):
    playground.open(server)
    for table, line, cause in [
        ('{"prefixes": {\n"": {"a/b": 1},\n"a/b": {"c": "0,5"}\n}}', 3, "holds a comma"),
        ('{"vocabulary": ["a", "b"], "steps": [\n[1, 0],\n[0, 1],\n[1, -1]]}', 4, "between 0 and 1"),
        ('{"prefixes": {\n"": {"a": 0.5, "a": 0.5}\n}}', 2, "duplicate key"),  # JSON.parse would hide it.
        ('{"prefixes": {\n"": {"a": 1}\n}', 3, "not valid JSON"),
    ]:
        playground.fill("table", table)
        assert playground.fault("table").first.text_content().startswith(f"Line {line}: ")
        assert cause in playground.fault("table").first.text_content()
        assert playground.texts("#editor-lines .wrong") == [table.split("\n")[line - 1]]


def test_a_schema_that_is_one_brace_short_is_blamed_and_in_view_on_a_phone(playground, server):
    playground.page.set_viewport_size(PHONE)
    playground.open(server, model=GPT2, messages='[{"role": "user", "content": "Hi"}]', json_schema='{"type": "null"')
    expect(playground.page.get_by_role("alert")).to_contain_text("json_schema")
    expect(playground.page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    expect(playground.fault("messages")).to_have_count(0)
    playground.press("Run")
    expect(playground.fault("json_schema")).to_be_in_viewport(ratio=1)


def test_a_long_number_reaches_the_server_as_typed(playground, server):
    table = '{"values": "counts", "prefixes": {"": {"a": 9007199254740992, "b": 9007199254740993}}}'
    playground.open(server, table=table)
    assert playground.card("beam")[0] == "b"  # As doubles the two would tie, and "a" would win.


def test_a_dead_end_still_shows_the_tree_and_the_optimum(playground, server):
    playground.open(server, table='{"prefixes": {"": {"a": 0.9, "b": 0.1}, "b": {"c": 1}}}', beam_width=1)
    assert playground.text("#verdict").startswith("The beam completed no sequence")
    assert playground.nodes("kept") == ["a 9/10"]
    assert playground.card("optimum") == ("b c", "1/10")
    assert playground.texts("#chart .figure") == ["none"]


def test_parts_may_be_left_out(playground, server):
    playground.open(server, model="greedy-trap", include="[]")
    assert playground.texts("#cards .hint") == ["Not asked for."] * 2
    expect(playground.page.locator("#search")).to_be_hidden()


def test_a_lost_connection_is_reported_and_run_tries_again(playground, server):
    playground.page.route("**/v1/models", lambda route: route.abort(), times=1)
    playground.open(server)
    expect(playground.page.get_by_role("alert")).to_contain_text("The connection failed")
    playground.press("Run")
    playground.settle()
    assert playground.card("beam") == ("AA", "3/10")


def test_hostile_tokens_stay_text(playground, server):
    markup = HOSTILE[0]
    rows = {"": dict.fromkeys(HOSTILE, 0.1) | {markup: 0.3}, markup: {"a\nb": 1}}
    table = json.dumps({"separator": "|", "context": markup, "prefixes": rows})
    playground.open(server, table=table, beam_width=2)
    assert playground.card("beam")[0] == f"{markup}|a↵b"
    tokens = playground.texts("#tree [data-step='1'] .token")
    assert set(tokens) == {"<img␣src=x␣oner…", "</text><script>", "'\"`", "a↵b", "␣", "\\u202eend", "__proto__"}

    playground.fill("prompt", f"{markup}<img src=y>")
    expect(playground.fault("prompt")).to_contain_text("<img")
    assert playground.page.locator(":is(main, form) :is(img, script)").count() == 0
    assert playground.page.evaluate("window.hacked") is None
