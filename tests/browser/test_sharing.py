"""The link, and the copied commands, which are really run."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.browser.playground import GPT2, KEY, PLAIN_HOST, Playground

NASTY = 'it\'s "$(touch hacked)" `touch hacked` \'\\\'\' \\n\\\n\t!! %41 #&=+ {0} """ é😀 \u2028\x1b[0m\x7f'
# The escapes are those that JSON and Python read differently.
TABLE = f"""{{"separator": "|", "eos": null, "transitions": {{
  {json.dumps(NASTY)}: {{"<\\/b> \\ud83d\\ude00 true": 6e-1, "null": 0.4}}
}}}}"""
VALUES = {"table": TABLE, "prompt": NASTY, "max_tokens": 1, "beam_width": 2, "early_stopping": "true"}
ANSWER = "</b> 😀 true"
EVERY_PLAIN_FIELD = {
    "model": GPT2,
    "prompt": "The cat sat on the",
    "beam_width": 3,
    "max_tokens": 5,
    "length_penalty": -0.5,
    "n_best": 2,
    "min_tokens": 1,
    "length_form": "gnmt",
    "max_nodes": 7,
    "timeout": 2.5,
    "no_repeat_ngram_size": 2,
    "starts_with": " m",
    "regex": " [a-z]+",
    "pruned_per_step": 0,
}


def run(command, folder):
    environment = os.environ | {"BEAMGAP_API_KEY": KEY, "PYTHONUTF8": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
    assert list(folder.iterdir()) == []
    return done


def test_a_link_restores_the_request(playground, context, server):
    playground.open(server)
    playground.page.get_by_text("More fields").click()
    playground.field("early_stopping").select_option("true")
    for name in ("table", "prompt", "max_tokens", "beam_width"):
        playground.fill(name, str(VALUES[name]))
    link = playground.copy("Copy link")
    assert link == playground.page.url

    other = Playground(context.new_page())
    other.page.goto(link)
    other.settle()
    assert other.values(*VALUES) == {name: str(value) for name, value in VALUES.items()}
    assert other.card("beam") == (ANSWER, "3/5")


@pytest.mark.parametrize(
    ("fields", "request_"),
    [
        (
            {"model": "cat-sat", "prompt": "rug", "banned": "by\nagain", "stop": "\\n", "choices": "and slept"},
            {"model": "cat-sat", "prompt": "rug", "banned": ["by", "again"], "stop": ["\n"], "choices": ["and slept"]},
        ),
        (
            {"table": '{"transitions": {"": {"a": 1}}}', "early_stopping": "true", "include": '["greedy", "optimum"]'},
            {"table": {"transitions": {"": {"a": 1}}}, "early_stopping": True, "include": ["greedy", "optimum"]},
        ),
        (
            {"model": GPT2, "messages": '[{"role": "user", "content": "Hi"}]', "json_schema": '{"type": "null"}'},
            {"model": GPT2, "messages": [{"role": "user", "content": "Hi"}], "json_schema": {"type": "null"}},
        ),
        (EVERY_PLAIN_FIELD, EVERY_PLAIN_FIELD),
    ],
)
def test_a_link_from_the_first_release_opens_whole(playground, server, fields, request_):
    """Those links held each filled field. One that they lack meant the server's default."""
    playground.page.route("**/v1/decode/stream", lambda route: route.abort())
    with playground.page.expect_request("**/v1/decode/stream") as sent:
        playground.open(server, **fields)
    assert sent.value.post_data_json == request_
    assert playground.values(*fields) == {name: str(value) for name, value in fields.items()}


def test_copying_works_over_plain_http(playground, server):
    playground.open(replace(server, url=f"http://{PLAIN_HOST}:{server.port}"), model="cat-sat", beam_width=2)
    assert playground.page.evaluate("'clipboard' in navigator") is False
    link = playground.page.url
    playground.press("Copy link")
    expect(playground.page.get_by_text("Copied to the clipboard.")).to_be_visible()
    playground.field("prompt").press("ControlOrMeta+V")
    expect(playground.field("prompt")).to_have_value(link)


def test_a_link_to_a_model_that_is_not_served_says_so(playground, server):
    playground.open(server, model="nobody/<b>nothing")
    assert "greedy-trap" in playground.fault("model").text_content()


def test_the_copied_commands_run_and_hold_no_key(playground, guarded, tmp_path):
    playground.open_with_key(guarded, **VALUES)
    link, curl, python = map(playground.copy, ["Copy link", "Copy as curl", "Copy as Python"])
    assert KEY not in link + curl + python
    assert "\x1b" not in curl + python

    reply = json.loads(run(["sh", "-c", curl], tmp_path).stdout)
    assert (reply["prompt"], reply["best"]["text"], reply["parameters"]["early_stopping"]) == (NASTY, ANSWER, True)
    done = run([sys.executable, "-c", f"{python}\nprint(reply.prompt)"], tmp_path)
    assert done.stdout == f"{ANSWER}\n{NASTY}\n", done.stderr


@pytest.mark.parametrize("table", ["{open('hacked', 'w')}", "{'; touch hacked; '"])
def test_a_table_that_is_code_does_not_run(playground, server, tmp_path, table):
    playground.open(server, table=table)
    assert json.loads(run(["sh", "-c", playground.copy("Copy as curl")], tmp_path).stdout)["code"] == "invalid_json"
    assert "JSONDecodeError" in run([sys.executable, "-c", playground.copy("Copy as Python")], tmp_path).stderr
