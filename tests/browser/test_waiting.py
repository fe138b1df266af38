"""Searches that take a while: progress, old results, and each way of being cut short."""

import re
import signal

import pytest
from playwright.sync_api import expect

from tests.browser.playground import KEY, SLOW
from tests.support.server import serving, wait_until

LONG_BEAM = {"model": "slow", "beam_width": 2, "max_tokens": 1500}
LONG_PROOF = {"model": "slow", "beam_width": 2, "max_tokens": 12, "max_nodes": 50_000}


def hang(playground, path):
    playground.page.route(f"**{path}", lambda route: None)


def expect_old(playground, selector):
    expect(playground.page.locator(selector)).to_have_css("filter", "grayscale(1)")


def wait_for_step(playground, step):
    expect(playground.page.locator("#tree .node.kept").nth(2 * step - 1)).to_be_attached()


def wait_for_proof(playground):
    expect(playground.page.locator("#card-optimum")).to_contain_text("The search goes on.")


def check_stepping(playground):
    playground.press("First step")
    playground.press("Forward")
    assert playground.text("#narration b").endswith(": prune. ")
    assert len(playground.nodes("kept")) == 2


def test_a_hung_server_shows_progress_over_an_old_result(playground, server):
    playground.open(server)
    hang(playground, "/v1/decode/stream")
    playground.press("Run")
    assert playground.page.get_by_text("Waiting for the server…").is_visible()
    expect_old(playground, "#comparison")
    expect(playground.page.get_by_text("From an earlier request")).to_be_visible()


def test_the_last_tables_chart_looks_old_while_a_sweep_is_slow(playground, server):
    playground.open(server)
    hang(playground, "/v1/sweep")
    playground.field("model").select_option("cat-sat")
    expect(playground.page.locator("#progress")).to_contain_text("Sweeping 10 widths…")
    assert playground.card("beam")[0] == "mat and purred"
    assert playground.text("#sweep-note") == "This chart is of an earlier request."
    expect_old(playground, "#chart")


def test_a_models_sweep_waits_to_be_asked_for_and_is_of_the_request_in_the_form(playground, guarded):
    playground.open_with_key(guarded, model="slow", beam_width=4, max_tokens=2)
    assert playground.texts("#chart .width") == []
    playground.fill("prompt", "b")
    expect_old(playground, "#comparison")
    with playground.page.expect_request("**/v1/sweep") as sent:
        playground.press("Run the sweep")
    playground.settle()
    assert sent.value.post_data_json["prompt"] == "b"
    assert playground.texts("#chart .width") == ["1", "2", "3", "4", "5", "10"]
    expect(playground.page.get_by_text("From an earlier request")).to_be_hidden()


def test_a_refusal_is_not_called_a_stop(playground, guarded):
    playground.open_with_key(guarded, model="slow", beam_width=2, max_tokens=2)
    verdict = playground.text("#verdict")
    playground.fill("beam_width", "0")
    playground.run()
    expect(playground.page.get_by_role("alert")).to_contain_text("beam_width")
    assert playground.text("#verdict") == verdict
    expect_old(playground, "#comparison")


def test_the_tree_follows_a_stream_after_stepping_back(playground, guarded):
    playground.open_with_key(guarded, model="slow", beam_width=2, max_tokens=2)
    playground.press("First step")
    playground.fill("max_tokens", "1500")
    playground.press("Run")
    expect(playground.page.locator("#ranking caption b")).to_have_text(re.compile(r"Frontier at step \d\d+"))
    assert playground.text("#narration b") == "Searching. "


def test_stop_keeps_the_steps_so_far_and_frees_the_server(playground, guarded):
    playground.open_with_key(guarded, wait=False, **LONG_BEAM)
    wait_for_step(playground, 2)
    expect(playground.page.locator("#progress")).to_contain_text(re.compile(r"step \d+ of 1500"))
    playground.press("Stop")
    expect(playground.page.locator("#verdict")).to_have_text(re.compile(r"Stopped after \d+ steps\."))
    expect(playground.page.locator("#progress")).to_be_hidden()
    check_stepping(playground)
    wait_until(lambda: guarded.metric("beamgap_requests_running") == 0, seconds=10)


def test_a_timeout_keeps_the_steps_so_far(playground, guarded):
    playground.open_with_key(guarded, **LONG_BEAM, timeout=1)
    assert re.fullmatch(r"Time ran out after \d+ steps\.", playground.text("#verdict"))
    check_stepping(playground)


def test_stopping_a_proof_keeps_greedy_and_says_how_far_it_came(playground, guarded):
    playground.open_with_key(guarded, wait=False, **LONG_PROOF, n_best=2)
    wait_for_proof(playground)
    playground.press("Stop")
    assert playground.text("#card-optimum h2") == "Best found not proven"
    assert re.search(r"No sequence can score above −[\d.]+ Stopped before", playground.text("#card-optimum"))
    assert playground.text("#true-best h2").startswith("The 2 best found")
    assert len(playground.card("greedy")[0].replace(" ", "")) == 12
    check_stepping(playground)


def test_an_unproven_result_says_how_far_it_is_proven(playground, guarded):
    request = LONG_PROOF | {"max_nodes": 200}
    reply = guarded.http.post("/v1/decode", json=request, headers={"Authorization": f"Bearer {KEY}"})
    optimum = reply.json()["optimum"]
    playground.open_with_key(guarded, **request)
    assert playground.text("#card-optimum footer").endswith(
        f"Proven best up to {optimum['proven_up_to']} tokens. No sequence can score above "
        f"−{-optimum['upper_bound']:.3f}. The search ended because it used up max_nodes."
    )


@pytest.mark.parametrize(
    ("ending", "words"),
    [(signal.SIGTERM, "because the server shut down"), (signal.SIGKILL, "The connection was lost before the proof")],
)
def test_a_server_that_goes_away_during_a_proof_is_named_as_the_cause(playground, ending, words):
    with serving("--model", SLOW, "--grace", 2) as doomed:
        playground.open(doomed, wait=False, **LONG_PROOF)
        wait_for_proof(playground)
        doomed.process.send_signal(ending)
        playground.settle()
    assert words in playground.text("#card-optimum")
    assert playground.card("greedy")[0]
    check_stepping(playground)


def test_picking_a_table_ends_the_stream(playground, guarded):
    playground.open_with_key(guarded, wait=False, **LONG_BEAM)
    wait_for_step(playground, 1)
    playground.pick("greedy-trap")
    wait_until(lambda: guarded.metric("beamgap_requests_running") == 0, seconds=10)
    assert playground.card("beam") == ("AA", "3/10")
