"""Models: streaming, progress and the stop button."""

import re

from playwright.sync_api import expect

from tests.support.server import wait_until

GPT2 = "openai-community/gpt2"
RECORD_PROGRESS = """element => {
    window.reports = [];
    const record = changes => reports.push(...changes.map(change => change.addedNodes[0].data));
    new MutationObserver(record).observe(element, {childList: true});
}"""


def test_gpt2_streams_to_the_reply_that_the_api_gives(playground, server):
    was_loaded = server.http.get(f"/v1/models/{GPT2}").json()["loaded"]
    playground.open(server)
    playground.field("model").select_option(GPT2)
    playground.page.get_by_text("More fields").click()
    playground.fill("max_tokens", "3")
    playground.fill("max_nodes", "4")
    playground.page.locator("#progress-text").evaluate(RECORD_PROGRESS)
    playground.field("prompt").press("Control+Enter")
    playground.settle(seconds=900)  # The first use may download it.

    reports = playground.page.evaluate("reports")
    assert reports[0].startswith("Waiting" if was_loaded else f"Loading {GPT2}")
    assert reports[2:6] == [*(f"The beam is at step {step} of 3…" for step in "123"), "Searching for the optimum…"]
    reply = server.ok(model=GPT2, prompt="The cat sat on the", beam_width=1, max_tokens=3, max_nodes=4)
    assert playground.card("beam")[0] == reply["best"]["text"]
    assert playground.text("#card-optimum h2") == "Best found not proven"
    assert re.search(r"No sequence can score above −\d\.\d+\. .* max_nodes", playground.text("#card-optimum"))


def test_stop_keeps_the_steps_so_far_and_frees_the_server(playground, guarded):
    playground.open_with_key(guarded, wait=False, model="slow", beam_width=2, max_tokens=1500)
    expect(playground.page.locator("#tree .node.kept").nth(3)).to_be_attached()
    expect(playground.page.locator("#progress")).to_contain_text(re.compile(r"step \d+ of 1500"))
    playground.press("Stop")
    expect(playground.page.locator("#verdict")).to_have_text(re.compile(r"Stopped after \d+ steps\."))
    expect(playground.page.locator("#progress")).to_be_hidden()
    assert playground.nodes("kept")
    wait_until(lambda: guarded.metric("beamgap_requests_running") == 0, seconds=10)


def test_stopping_a_proof_keeps_the_best_found(playground, guarded):
    playground.open_with_key(guarded, wait=False, model="slow", beam_width=1, max_tokens=12, max_nodes=50_000)
    expect(playground.page.locator("#card-optimum")).to_contain_text("The search goes on.")
    playground.press("Stop")
    expect(playground.page.locator("#card-optimum")).to_contain_text("it was stopped")
    assert playground.text("#card-optimum h2") == "Best found not proven"


def test_a_models_sweep_waits_to_be_asked_for(playground, guarded):
    playground.open_with_key(guarded, model="slow", beam_width=4, max_tokens=2)
    assert playground.texts("#chart .width") == []
    playground.press("Run the sweep")
    playground.settle()
    assert playground.texts("#chart .width") == ["1", "2", "3", "4", "5", "10"]


def test_picking_a_table_ends_the_stream(playground, guarded):
    playground.open_with_key(guarded, wait=False, model="slow", beam_width=1, max_tokens=1500)
    expect(playground.page.locator("#tree .node.kept").first).to_be_attached()
    playground.field("model").select_option("greedy-trap")
    playground.settle()
    wait_until(lambda: guarded.metric("beamgap_requests_running") == 0, seconds=10)
    assert playground.card("beam") == ("AA", "3/10")
