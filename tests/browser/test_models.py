"""Real models: a prompt, a chat and speech."""

import json
import subprocess

from playwright.sync_api import expect

from tests.browser.playground import GPT2
from tests.support.server import serving
from tests.support.speech import as_file, spoken

CHAT, WHISPER = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai/whisper-base"
DOWNLOAD_SECONDS = 900
RECORD_PROGRESS = """element => {
    window.reports = [];
    const record = changes => reports.push(...changes.map(change => change.addedNodes[0].data));
    new MutationObserver(record).observe(element, {childList: true});
}"""


def test_gpt2_streams_to_the_readmes_result(playground, server):
    was_loaded = server.http.get(f"/v1/models/{GPT2}").json()["loaded"]
    playground.open(server)
    playground.pick(GPT2)
    playground.fill("max_tokens", "5")
    playground.page.locator("#progress-text").evaluate(RECORD_PROGRESS)
    playground.field("prompt").press("Control+Enter")
    playground.settle(DOWNLOAD_SECONDS)

    assert playground.text("#card-beam h2") == "Beam width 4"
    assert playground.card("beam")[0] == " bed, her head resting"
    assert playground.card("optimum")[0] == " edge of the bed,"
    assert "at step 1, where ␣edge ranked 5th" in playground.text("#verdict")
    reports = playground.page.evaluate("reports")
    assert any(report.startswith(f"Loading {GPT2}") for report in reports) != was_loaded
    assert [report for report in reports if "step" in report] == [f"The beam is at step {n} of 5…" for n in "12345"]


def test_a_chat_model_takes_a_message(playground):
    with serving("--model", CHAT) as server:
        playground.open(server)
        playground.pick(CHAT)
        playground.page.get_by_label("Message", exact=True).fill("What is the capital of Italy?")
        playground.page.get_by_label("System message").fill("Be brief.")
        playground.page.get_by_text("More fields").click()
        playground.field("include").select_option("frontiers and greedy")
        with playground.page.expect_request("**/v1/decode/stream") as sent:
            playground.run()
        assert sent.value.post_data_json["messages"] == [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "What is the capital of Italy?"},
        ]
        assert "Rome" in playground.card("beam")[0]

        playground.page.get_by_label("Send it as").select_option("raw text")
        expect(playground.page.get_by_label("System message")).to_be_hidden()
        assert 'prompt="What is the capital of Italy?"' in playground.copy("Copy as Python")


def test_a_speech_model_takes_a_file_plays_it_and_lists_its_languages(playground, server, tmp_path):
    clip = tmp_path / "it's a door.wav"
    clip.write_bytes(as_file(spoken("Open the door.")))
    playground.open(server, model=WHISPER, beam_width=2, include='["frontiers", "greedy"]')
    assert playground.text("#empty").startswith("Choose an audio file")
    playground.field("audio").set_input_files(clip)
    playground.page.locator("#player").press("Space")
    playground.page.wait_for_function("() => document.getElementById('player').currentTime > 0")
    playground.run(DOWNLOAD_SECONDS)
    assert playground.card("beam")[0].strip() == "Open the door."

    playground.page.get_by_label("From language").select_option("French (fr)")
    curl = playground.copy("Copy as curl")
    reply = json.loads(subprocess.run(["sh", "-c", curl], cwd=tmp_path, capture_output=True, check=True).stdout)
    assert reply["parameters"]["source_language"] == "fr"


def test_a_dropped_clip_goes_to_the_speech_model(playground, server):
    playground.open(server)
    playground.drop("second.wav", as_file([0] * 16_000))
    expect(playground.field("model")).to_have_value(WHISPER)
    expect(playground.page.locator("#clip-name")).to_have_text("second.wav, 1.0 s")
