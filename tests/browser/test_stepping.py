"""The worked examples, step by step, and what the tree and the chart show."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.playground import Playground


def test_it_opens_on_the_greedy_trap_and_width_2_escapes_it(playground, server):
    playground.open(server)
    assert playground.card("greedy") == playground.card("beam") == ("AA", "3/10")
    assert playground.card("optimum") == ("BA", "99/250")
    assert (
        playground.text("#verdict") == "The beam lost the optimum at step 1, where B ranked 2nd and width 1 pruned it."
    )
    assert "1.32 × as likely" in playground.text("#card-optimum")
    assert playground.nodes("winner") == ["A 3/5", "A 3/10"]
    assert playground.nodes("optimum") == ["B 2/5", "A 99/250"]
    assert playground.nodes("unreached") == ["A 99/250"]
    assert playground.texts("#tree [data-step='1'] .cut") == ["✂ lost here"]

    playground.press("First step")
    assert playground.nodes("candidate") == ["A 3/5", "B 2/5"]
    assert playground.ranking() == ["1 A ×3/5 3/5", "2 B ×2/5 2/5"]
    playground.press("Forward")
    assert playground.ranking() == ["1 A ×3/5 3/5 kept", "cut at width 1", "2 B ×2/5 2/5 ✂ pruned"]
    assert "The optimum is lost here." in playground.text("#narration")
    playground.press("Forward")
    assert playground.nodes("candidate") == ["A 3/10", "B 3/10"]
    playground.press("Forward")
    assert playground.nodes("finished") == ["A 3/10"]
    playground.press("Back")
    assert playground.nodes("finished") == []

    playground.page.get_by_label("Beam width slider").press("ArrowRight")
    playground.settle()
    assert playground.card("beam") == playground.card("optimum") == ("BA", "99/250")
    assert playground.text("#verdict") == "At width 2 the beam finds the optimum."


@pytest.mark.parametrize(
    ("width", "survivors"),
    [
        (1, [["mat 0.45"], ["mat and 0.1575"], ["mat and purred 0.063"]]),
        (
            3,
            [
                ["mat 0.45", "rug 0.4", "floor 0.1"],
                ["rug and 0.28", "mat and 0.1575", "mat , 0.135"],
                ["rug and purred 0.168", "rug and slept 0.07", "mat and purred 0.063"],
            ],
        ),
    ],
)
def test_cat_sat_by_keyboard(playground, server, width, survivors):
    playground.open(server, model="cat-sat", beam_width=width)
    playground.page.locator("#tree").press("Home")
    for step, expected in enumerate(survivors, 1):
        assert playground.text("#narration b") == f"Step {step} of 3: expand. "
        playground.page.keyboard.press("ArrowRight")
        assert playground.text("#narration b") == f"Step {step} of 3: prune. "
        rows = playground.ranking()
        above = [row.split() for row in rows[: rows.index(f"cut at width {width}")]]
        assert [" ".join([*words, total]) for _, *words, _, total, _ in above] == expected
        playground.page.keyboard.press("ArrowRight")
    assert " ".join(playground.card("beam")) == survivors[-1][0]
    playground.page.keyboard.press("ArrowLeft")
    assert playground.text("#narration b") == "Step 3 of 3: prune. "
    playground.page.keyboard.press("End")
    assert playground.text("#narration b") == "Result. "


def test_play_runs_to_the_result(browser, server):
    with browser.new_context() as context:  # Its own, because a fake clock cannot be taken out again.
        playground = Playground(context.new_page())
        playground.open(server)
        context.clock.install()
        playground.page.locator("#tree").press("Space")
        assert playground.text("#play") == "Pause"
        context.clock.run_for(10_000)
        assert (playground.text("#play"), playground.text("#narration b")) == ("Play", "Result. ")


def test_the_optimum_is_shown_where_it_ranks_below_the_listed_candidates(playground, server):
    rows = {token: {"x": 0.1} for token in "abcd"} | {"": dict.fromkeys("abcde", 0.2), "e": {"x": 1}}
    playground.open(server, table=json.dumps({"prefixes": rows}), beam_width=1, pruned_per_step=1)
    assert playground.ranking()[2:] == ["2 b ×1/5 1/5 pruned", "2 more, pruned", "5 e ×0.2 0.2 ✂ pruned"]
    playground.press("ln p")
    assert playground.nodes("optimum") == ["e −1.61", "x −1.61"]


def test_the_arrow_keys_still_step_after_a_unit_is_clicked(playground, server):
    playground.open(server)
    playground.press("decimal")
    playground.page.keyboard.press("ArrowLeft")
    assert playground.text("#narration b") == "Step 2 of 2: prune. "
    assert playground.nodes("finished") == ["A 0.3"]


def test_a_complete_candidate_that_is_pruned_above_the_cut_line_is_explained(playground, server):
    rows = {"": {"a": 0.4, "x": 0.3, "y": 0.2, "b": 0.1}, "a": {"x": 1}, "b": {"x": 1}}
    playground.open(server, table=json.dumps({"eos": ["x", "y"], "prefixes": rows}), beam_width=2)
    playground.press("First step")
    playground.press("Forward")
    assert playground.ranking()[2:] == ["3 y ×1/5 1/5 pruned", "4 b ×1/10 1/10 kept", "cut at width 2"]
    explanation = "y ranks 3rd and is pruned above the line: a complete candidate finishes only within the top 2."
    assert explanation in playground.text("#narration")


def test_a_table_with_no_sequence_says_so(playground, server):
    playground.open(server, model="cat-sat", max_tokens=9)
    assert playground.text("#verdict").startswith("There is no complete sequence, at any width.")
    assert playground.text("#sweep-note").startswith("There is no complete sequence, at any width.")


def test_a_tie_with_the_optimum_is_called_one(playground, server):
    rows = {"": {"a": 0.4, "b": 0.6}, "a": {"x": 0.75, "y": 0.25}, "b": {"x": 0.5, "y": 0.5}}
    playground.open(server, table=json.dumps({"prefixes": rows}), beam_width=1)
    assert (playground.card("beam"), playground.card("optimum")) == (("b x", "3/10"), ("a x", "3/10"))
    assert playground.text("#verdict").startswith("At width 1 the beam ties with the optimum")
    assert playground.text("#card-beam footer") == "Ties with the optimum"
    assert playground.text("#sweep-note").startswith("Even greedy ties with the optimum.")


def test_the_true_n_best_stand_beside_the_beams(playground, server):
    playground.open(server, model="wider-is-worse", beam_width=2, n_best=2)
    assert playground.texts("#beam-best .text") == ["a cat ran", "a cat sat"]
    assert playground.texts("#true-best .text") == ["the end .", "a cat ran"]
    assert playground.texts("#true-best .missed .text") == ["the end ."]


def test_required_words_show_each_candidates_progress(playground, server):
    playground.open(server, model="cat-sat", beam_width=2, required="keyboard | floor\ntyped")
    assert playground.card("optimum")[0] == "keyboard and typed"
    playground.press("First step")
    playground.press("Forward")
    assert playground.texts("#ranking .level") == ["0", "0", "1", "1"]
    assert playground.texts("#ranking .kept .token") == ["mat", "floor"]
    assert "shared among the levels of progress" in playground.text("#narration")


def test_the_chart_shows_a_wider_beam_losing_and_runs_a_width(playground, server):
    playground.open(server, model="wider-is-worse", beam_width=1)
    assert "Width 2 does worse" in playground.text("#sweep-note")
    assert playground.texts("#chart .point:not(.matches) .width") == ["2"]
    playground.page.get_by_role("button", name="Width 2:").press("Enter")
    playground.settle()
    expect(playground.field("beam_width")).to_have_value("2")
    assert "lost the optimum at step 2" in playground.text("#verdict")


def test_a_width_below_n_best_runs_from_the_chart(playground, server):
    playground.open(server, model="cat-sat", beam_width=3, n_best=3)
    playground.page.get_by_role("button", name="Width 1:").click()
    playground.settle()
    assert playground.card("beam")[0] == "mat and purred"
    assert playground.text("#n_best-note").startswith("Sent as 1")
    playground.page.get_by_role("button", name="Width 3:").click()
    playground.settle()
    assert playground.texts("#beam-best .text") == ["rug and purred", "rug and slept", "mat and purred"]


def test_a_large_tree_draws_only_what_is_near_the_window(playground, server):
    tokens = list("abcdef")
    matrix = [[(row * 7 + column * 3) % 11 + 1 for column in range(6)] for row in range(6)]
    table = {"vocabulary": tokens, "start": matrix[0], "matrix": matrix, "values": "counts"}
    playground.open(server, table=json.dumps(table), beam_width=10, max_tokens=64)
    assert playground.page.locator("#tree .column").count() < 16
    playground.page.locator("#tree").evaluate("tree => tree.scrollTo(tree.scrollWidth / 2, 0)")
    playground.page.locator("#tree [data-step='33'] .heading").click()
    assert playground.text("#ranking caption b") == "Frontier at step 33"


def test_a_result_opens_at_the_step_where_its_winner_finished(playground, server):
    rows = {"": {"end": 0.45, "a": 0.55}, "a": {"a": 0.9, "end": 0.1}}
    playground.open(server, table=json.dumps({"transitions": rows, "eos": "end"}), beam_width=2, max_tokens=8)
    assert playground.text("#narration b") == "Result. "
    assert len(playground.texts("#tree .heading")) > 1
    assert playground.text("#ranking caption b") == "Frontier at step 1"
