"""`beamgap decode` with a JSON Lines file."""

import asyncio
import json
import signal
import subprocess
from contextlib import contextmanager
from threading import Event

import pytest

from beamgap.cli.batch import answer_all
from beamgap.client import ProblemError
from beamgap.errors import Overloaded
from beamgap_schemas import Problem
from tests.clients.helpers import COMMAND, ENV, answers, decode, json_lines, on_a_terminal
from tests.support.server import ROOT, wait_until

MISS, HIT = ({"model": "greedy-trap", "beam_width": width} for width in (1, 2))
SLOW = "slow=tests.clients.toys:slow"


@contextmanager
def running(*arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "--lines", "-", *arguments], cwd=ROOT, env=ENV, bufsize=0, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_bad_lines_do_not_stop_the_others(tmp_path, server):
    path = tmp_path / "requests.jsonl"
    wrong = b'\n{"model": \n[1]\n{"model": "caf\xe9"}\n{"model": "nope"}\n{"n_best": 1, "n_best": 1}\n  \n'
    path.write_bytes(json_lines([MISS]) + wrong + json_lines([HIT, HIT, HIT | {"include": []}]).rstrip())
    local, remote = decode(path), decode(path, "--url", server.url)
    assert answers(local) == answers(remote)
    assert [(answer.get("line"), answer.get("code") or answer["best"]["text"]) for answer in answers(local)] == [
        (None, "AA"),
        (3, "invalid_json"),
        (4, "invalid_request"),
        (5, "invalid_json"),
        (6, "unknown_model"),
        (7, "invalid_json"),
        *[(None, "BA")] * 3,
    ]
    assert local.returncode == remote.returncode == 1
    assert "beamgap: line 6: 'nope' is not served." in local.stderr
    assert local.stderr.splitlines()[-1].startswith("9 requests, 5 failed.")
    assert local.stderr.endswith("The beam missed the optimum in 1 of 3 (33.3%).\n")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_files_as_people_save_them(tmp_path, encoding, newline):
    path = tmp_path / "REQUESTS.NDJSON"
    path.write_text('{"table": {"prefixes": {"": {"é\u2028è": 1}}}}\n\n' * 2, encoding, newline=newline)
    for done in decode(path), decode("--lines", "-", stdin=path.read_bytes()):
        assert [answer["best"]["text"] for answer in answers(done)] == ["é\u2028è"] * 2
        assert done.returncode == 0


def test_an_empty_file():
    done = decode("--lines", "-")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "0 requests, 0 failed.\n")


def test_flags_apply_to_each_line_and_the_first_model_to_those_that_name_none():
    lines = json_lines([{}, HIT, {"model": "slow", "max_tokens": 1}, {"table": {"prefixes": {"": {"a": 1}}}}])
    done = decode("--lines", "-", "-m", "cat-sat", "-m", SLOW, "-k", 1, stdin=lines)
    assert [answer["best"]["text"] for answer in answers(done)] == ["mat and purred", "AA", "heads", "a"]


def test_a_line_can_name_only_what_is_served(tmp_path):
    (tmp_path / "table.json").write_text('{"prefixes": {"": {"a": 1}}}')
    sources = [str(tmp_path / "table.json"), "tests.clients.toys:slow", str(tmp_path)]
    done = decode("--lines", "-", stdin=json_lines({"model": source} for source in sources))
    assert [answer["code"] for answer in answers(done)] == ["unknown_model"] * 3


def test_replies_keep_the_order_of_lines():
    requests = [{"model": "slow" if index % 10 == 0 else "repeat-loop", "max_tokens": 3} for index in range(60)]
    requests = [request | {"max_nodes": 100 + index} for index, request in enumerate(requests)]
    done = decode("--lines", "-", "-m", SLOW, stdin=json_lines(requests))
    assert [answer["parameters"]["max_nodes"] for answer in answers(done)] == list(range(100, 160))


def test_jobs_run_at_once_and_reading_stays_just_ahead():
    together, unread = asyncio.Barrier(3), list(reversed(range(300)))

    async def send(body):
        await asyncio.wait_for(together.wait(), 30)
        return {}

    for number, _ in answer_all(send, (unread.pop() for _ in range(300)), 3, Event()):
        assert 300 - len(unread) <= number + 14
    assert number == 299


def test_no_line_is_lost_to_a_full_server(narrow):
    lines = json_lines([{"model": "slow", "max_tokens": 6, "beam_width": 1, "include": []}] * 10)
    done = decode("--lines", "-", "--url", narrow.url, "--api-key", "secret", stdin=lines)
    assert (done.returncode, done.stderr) == (0, "10 requests, 0 failed.\n")


def test_no_line_is_lost_to_a_full_service_in_process():
    lines = json_lines([{"max_tokens": 1}] * 10)
    done = decode("--lines", "-", "-m", SLOW, stdin=lines, env={"BEAMGAP_MAX_RUNNING": "1", "BEAMGAP_MAX_WAITING": "0"})
    assert [answer["best"]["text"] for answer in answers(done)] == ["heads"] * 10


def test_a_server_that_stays_full_ends_in_a_problem():
    calls = []

    async def send(body):
        calls.append(body)
        raise ProblemError(Problem(**Overloaded("Full.").document()))

    full = answer_all(send, range(20), 4, Event())
    assert [answer["code"] for _, answer in full] == ["overloaded"] * 20
    assert len(calls) <= 20 + 4


def test_no_server_stops_the_run(dead_url):
    done = decode("--lines", "-", "--url", dead_url, stdin=json_lines([HIT] * 100))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (3, "", 1)


@pytest.mark.parametrize("remote", [False, True])
def test_answers_come_while_input_is_open_and_ctrl_c_ends_a_search(narrow, remote):
    with running(*(["--url", narrow.url, "--api-key", "secret"] if remote else ["-m", SLOW])) as process:
        process.stdin.write(json_lines([HIT, {"model": "slow", "max_tokens": 500}]))
        assert json.loads(process.stdout.readline())["best"]["text"] == "BA"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
        assert b"Traceback" not in process.stderr.read()
    wait_until(lambda: narrow.metric("beamgap_requests_running") == 0)


def test_a_closed_pipe():
    with running() as process:
        process.stdout.close()
        process.stdin.write(json_lines([HIT]))
        assert (process.wait(30), process.stderr.read()) == (141, b"")


def test_a_terminal_gets_a_bar_and_a_line_to_read_for_each(tmp_path):
    path = tmp_path / "requests.jsonl"
    path.write_bytes(json_lines([MISS, {"model": "[/bold]\x1b[2J"}, {"table": {"prefixes": {"": {"[/b]\x07": 1}}}}]))
    shown = on_a_terminal("decode", path)
    for text in ("3/3 requests", '"AA"  missed "BA" (-0.926)', r"line 2: '[/bold]\x1b[2J'", r'"[/b]\x07"'):
        assert text in shown
    assert "\x1b[?25l" not in shown  # The cursor is never hidden.
