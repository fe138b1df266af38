"""`beamgap decode` with one request."""

import json
import os
import re
import subprocess
import sys
from importlib.metadata import version

import pytest

from beamgap_schemas import DecodeRequest
from tests.clients.helpers import COMMAND, ENV, answers, beamgap, decode, output, scripted

TABLE = {"eos": "</s>", "prefixes": {"": {"é": 0.6, "b": 0.4}, "é": {"x": 0.5, "</s>": 0.5}, "b": {"</s>": 1}}}
HOSTILE = "\x1b]0;title\x07\x9b2J\u202e[bold]:smile:\r\n\x7f"
SPELLED = r"\x1b]0;title\x07\x9b2J\u202e[bold]:smile:\r\n\x7f"


def printable(text):
    return text.replace("\n", "").isprintable()


def test_json_is_the_apis_reply(where, server):
    done = decode("-m", "cat-sat", "-k", 3, "--json", *where)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == server.post(model="cat-sat", beam_width=3).text + "\n"


def test_a_model_in_process():
    done = decode("-m", "openai-community/gpt2", "-p", "The cat sat on the", "-n", 5)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert re.search(r'5 +pruned +-3\.0\d\d +0\.04\d+ +optimum +" edge"', done.stdout)
    assert "and 50,250 more pruned" in lines
    assert re.search(r'beam +-10\.67\d +2\.3\de-5 +" bed, her head resting"', done.stdout)
    assert lines[-2].startswith("The beam missed the optimum, which is 98.")
    assert lines[-1] == "It was pruned at step 1, where it ranked 5."
    assert done.stderr.endswith("beamgap: loaded openai-community/gpt2\n")  # No warning as the process ends.


def test_an_unproven_optimum_is_not_called_one():
    done = decode("-m", "tests.clients.toys:Coin", "-n", 30, "-k", 1, "--max-nodes", 1)
    assert "\nbest found " in done.stdout
    assert "Nothing better than the beam's sequence was found." in done.stdout
    assert "Not proven: the search stopped at --max-nodes. No score is above " in done.stdout


def test_a_penalty_adds_scores():
    done = decode("-m", "short-bias", "-k", 1, "--length-penalty", 1)
    assert 'optimum -0.181 -0.904 81/200 "I would love to"' in " ".join(done.stdout.split())
    assert "which scores 0.23 higher." in done.stdout


def test_probabilities_below_a_doubles_range_and_zero():
    table = {"prefixes": {"": {"a": "1e-300", "z": 0}, "a": {"b": "2e-300"}}}
    text = " ".join(decode("--table", json.dumps(table)).stdout.split())
    assert '2.00e-600 "a b"' in text
    assert '2 kept -inf 0 "z"' in text
    assert "Warning (missing_row): " in text


def test_every_field_has_a_flag(tmp_path):
    request = {
        "table": {"steps": []},
        "prompt": "007",
        "messages": [{"role": "user", "content": "hi"}],
        "length_penalty": -0.5,
        "length_form": "gnmt",
        "timeout": 1.5,
        "repetition_penalty": 1.2,
        "source_language": "fr",
        "target_language": "en",
        "starts_with": "true",
        "regex": "[0-9]",
        "json_schema": {"type": "null"},
    }
    request |= dict.fromkeys(["max_tokens", "min_tokens", "max_nodes", "no_repeat_ngram_size"], 0)
    request |= {"beam_width": 3, "n_best": 2, "pruned_per_step": 0}
    flags = [
        f"--{name.replace('_', '-')}={value if isinstance(value, str) else json.dumps(value)}"
        for name, value in request.items()
    ]
    flags += ["--no-early-stopping", "--include", "--stop=.", "--banned", "a b", "c", "--choices=1", "--choices=2"]
    request |= {"early_stopping": False, "include": [], "stop": ["."], "banned": ["a b", "c"], "choices": ["1", "2"]}
    flags += ["--required", "a b", "--required-any", "c", "d", "--required=e", "--observations", "x", "y"]
    request |= {"required": ["a b", ["c", "d"], "e"], "observations": ["x", "y"]}
    (tmp_path / "clip").write_bytes(b"RIFF")
    flags, request["audio"] = [*flags, "--audio", tmp_path / "clip"], "UklGRg=="
    assert request.keys() | {"model"} == DecodeRequest.model_fields.keys()
    with scripted((200, {"Content-Type": "application/json"}, b"{}")) as (url, received):
        decode("--json", "--url", url, *flags)
        decode("--json", "--url", url, "-m", "m", "--prompt-ids", 1, 2)
    assert list(map(json.loads, received)) == [request, {"model": "m", "prompt": [1, 2]}]


@pytest.mark.parametrize(("words", "rule"), [([], True), (["heuristic"], "heuristic")])
def test_early_stopping_before_the_file(tmp_path, words, rule):
    (tmp_path / "t.json").write_text(json.dumps(TABLE))
    with scripted((200, {"Content-Type": "application/json"}, b"{}")) as (url, received):
        decode("--json", "--url", url, "--early-stopping", *words, tmp_path / "t.json")
    assert json.loads(received[0]) == {"table": TABLE, "early_stopping": rule}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_as_windows_saves_it(tmp_path, encoding):
    path = tmp_path / "my table.json"
    path.write_text(json.dumps(TABLE, indent=2, ensure_ascii=False), encoding, newline="\r\n")
    [reply] = answers(decode(path, "-k", 1, "--json"))
    assert (reply["best"]["text"], reply["optimum"]["sequence"]["text"]) == ("é", "b")


def test_a_table_as_a_model(tmp_path):
    (tmp_path / "mine.json").write_text(json.dumps(TABLE))
    [reply] = answers(decode("-m", tmp_path / "mine.json", "--json"))
    assert (reply["model"], reply["best"]["fraction"]) == ("mine", "2/5")


def test_flags_replace_the_fields_of_a_request_on_standard_input(where):
    request = json.dumps({"table": TABLE, "beam_width": 1, "include": []}).encode()
    [reply] = answers(decode("-", "-k", 2, "--json", *where, stdin=request))
    assert (reply["best"]["text"], reply["optimum"]) == ("b", None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "This is empty"),
        (b'{"steps": [],}', "trailing comma at line 1"),
        (b'{"context": "caf\xe9"}', "save it as UTF-8"),
        (b'{"model": "a"}\n{"model": "b"}\n', "add --lines"),
        (b'[{"model": "a"}]', "one JSON object"),
        (b'{"eos": "a", "eos": "b"}', "duplicate key"),
    ],
)
def test_a_wrong_file(content, cause):
    done = decode("-", stdin=content)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "Give a FILE or a --model"),
        (["greedy-trap"], 2, "use --model"),
        (["-m", "./no-such-folder"], 2, "no such model folder"),
        (["-m", "cat-sat", "-m", "greedy-trap"], 2, "Give one --model"),
        (["-m", "cat-sat", "--url", "nowhere"], 2, "http://"),
        (["-m", "cat-sat", "--messages", "{"], 2, "not valid JSON"),
        (["-m", "cat-sat", "--length-penalty", "nan"], 1, "not valid JSON"),
        (["-m", "cat-sat", "-p", "caf\udce9"], 1, "A flag holds a byte that is not UTF-8"),
        (["-m", "cat-sat", "-k", 0, "-n", 0], 1, "beamgap: /beam_width: Input should be greater"),
        (["-m", "no_such_module:factory"], 3, "No module named 'no_such_module'"),
        (["-m", "tests.clients.toys:broken"], 1, r"\x1b[31mthe coin rolled away"),
    ],
)
def test_a_failure_names_its_cause(arguments, status, cause):
    done = decode(*arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert cause in done.stderr


def test_a_dead_end_shows_how_far_the_beam_got(where):
    table = {"prefixes": {"": {"a": 0.6, "b": 0.4}, "b": {"c": 1}}}
    done = decode("--table", json.dumps(table), "-k", 1, *where)
    assert done.returncode == 1
    assert '2 pruned -0.916 2/5 optimum "b"' in " ".join(done.stdout.split())
    assert "widen the beam" in done.stderr


def test_a_server_that_cannot_be_used(narrow, dead_url):
    for url, cause in [(dead_url, "No answer from"), (narrow.url, "--api-key")]:
        done = decode("-m", "cat-sat", "--url", url)
        assert done.returncode == 3
        assert cause in done.stderr
    assert decode("-m", "cat-sat", env={"BEAMGAP_URL": narrow.url, "BEAMGAP_API_KEY": "secret"}).returncode == 0


def test_the_servers_variables_apply_in_process():
    assert "the limit is 2" in decode("-m", "cat-sat", "-k", 3, env={"BEAMGAP_MAX_TABLE_WIDTH": "2"}).stderr


def test_other_peoples_text_stays_text(where):
    table = json.dumps({"context": HOSTILE, "prefixes": {"": {HOSTILE: 0.5}}})
    shown = decode("--table", table, *where).stdout
    assert printable(shown)
    assert shown.count(f'"{SPELLED}"') == 5  # The prompt, the candidate, greedy, the beam and the optimum.

    done = decode("--table", table, "--json", *where)
    assert printable(done.stdout)
    assert answers(done)[0]["best"]["text"] == HOSTILE

    refused = decode("--table", json.dumps({"prefixes": {"": {HOSTILE: "x"}}}), *where).stderr
    assert printable(refused)
    assert f"/table/prefixes//{SPELLED}: " in refused


def test_a_terminal_that_cannot_spell_a_token():
    assert '"\\xe9"' in decode("--table", json.dumps(TABLE), env={"PYTHONIOENCODING": "ascii"}).stdout


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe(flags):
    read, write = os.pipe()
    os.close(read)
    done = subprocess.run([*COMMAND, "-m", "cat-sat", *flags], stdout=write, stderr=subprocess.PIPE, env=ENV)
    os.close(write)
    assert (done.returncode, done.stderr) == (141, b"")


def test_each_way_imports_only_what_it_needs(server):
    def imported(*arguments):
        log = output(sys.executable, "-X", "importtime", "-m", "beamgap", *arguments, env=ENV)
        return {line.split()[-1] for line in log.splitlines() if line.startswith("import time:")}

    assert not {"pydantic", "rich"} & imported("--help")
    assert not {"torch", "fastapi", "httpx"} & imported("decode", "-m", "cat-sat")
    assert not {"numpy", "fastapi"} & imported("decode", "-m", "cat-sat", "--url", server.url)


def test_the_version():
    assert beamgap("--version").stdout == f"beamgap {version('beamgap')}\n"
