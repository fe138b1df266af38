import json
import pickle
import subprocess
import sys
import time
from email.utils import formatdate
from fractions import Fraction

import numpy as np
import pytest

from beamgap.client import Client, NoAnswer, ProblemError
from beamgap.errors import Overloaded
from beamgap_schemas import Table
from tests.clients.helpers import output, scripted
from tests.support.server import ROOT, wait_until

EVENTS = {"Content-Type": "text/event-stream"}


@pytest.fixture
def client(server):
    with Client(server.url + "/") as client:
        yield client


@pytest.fixture
def keyed(narrow):
    with Client(narrow.url, api_key="secret") as client:
        yield client


@pytest.fixture
def pauses(monkeypatch):
    """The client's waits, which are recorded and not sat through."""
    recorded = []

    async def sleep(seconds):
        recorded.append(seconds)

    monkeypatch.setattr("beamgap.client.http.sleep", sleep)
    return recorded


def refusal(retry_after):
    headers = {"Content-Type": "application/problem+json", "Retry-After": retry_after}
    return 503, headers, json.dumps(Overloaded("Busy.").document()).encode()


def test_decode_holds_the_whole_reply(client, server):
    reply = client.decode(model="greedy-trap", beam_width=1)
    assert (reply.best.text, reply.optimum.sequence.fraction, reply.optimum.lost_at.rank) == ("AA", "99/250", 2)
    assert reply.model_dump() == server.ok(model="greedy-trap", beam_width=1)


def test_sweep_score_and_models(client):
    assert [width.best.text for width in client.sweep(model="greedy-trap", beam_widths=[1, 2]).widths] == ["AA", "BA"]
    assert client.score(model="greedy-trap", sequences=["BB"]).sequences[0].fraction == "1/250"
    assert {model.id: model.kind for model in client.models()}["google-t5/t5-small"] == "seq2seq"


@pytest.mark.parametrize(
    "table",
    [
        Table(vocabulary=["a", "b"], steps=[[0.25, 0.75]]),
        {"prefixes": {"": {"a": Fraction(1, 4), "b": Fraction(3, 4)}}},
        {"vocabulary": ("a", "b"), "steps": np.array([[0.25, 0.75]])},
        {"vocabulary": ["a", "b"], "steps": [[np.float32(0.25), np.float64(0.75)]]},
    ],
)
def test_tables_as_python_holds_them(client, table):
    assert client.decode(table=table, beam_width=np.int64(2)).best.fraction == "3/4"


def test_the_log_of_zero_is_sent_as_null(client):
    table = {"vocabulary": ["a", "b"], "steps": np.array([[-np.inf, 0]])}
    reply = client.decode(table=table | {"values": "logprobs"}, n_best=2)
    assert [(sequence.text, sequence.logprob) for sequence in reply.sequences] == [("b", 0), ("a", None)]
    even = table | {"values": "logprobs", "steps": [[-1, -1]]}
    assert client.decode(table=even, observations=[[-np.inf, 0]]).best.text == "b"
    with pytest.raises(ProblemError, match="invalid_json"):
        client.decode(table=table | {"values": "logprobs"}, length_penalty=-np.inf)


def test_nan_is_not_sent_as_a_field_left_out(client):
    with pytest.raises(ProblemError, match="invalid_json"):
        client.decode(model="greedy-trap", length_penalty=float("nan"))


def test_a_problem_is_an_exception_that_crosses_processes(client):
    with pytest.raises(ProblemError, match="Rename it to `beam_width`") as caught:
        client.decode(model="greedy-trap", num_beams=2)
    problem = pickle.loads(pickle.dumps(caught.value)).problem
    assert (problem.status, problem.code, problem.errors[0].pointer) == (422, "invalid_request", "/num_beams")


def test_the_key(narrow, keyed):
    assert keyed.decode(model="greedy-trap").best.text == "BA"
    with Client(narrow.url, api_key="wrong") as client, pytest.raises(ProblemError, match="unauthorized"):
        client.models()


def test_a_stream_ends_with_the_reply(client):
    request = {
        "table": {"prefixes": {"": {"a\u2028b": 0.6, "c\x85\n": 0.4}, "a\u2028b": {"d": 0.1}, "c\x85\n": {"e": 1}}}
    }
    events = list(client.stream(**request, beam_width=1))
    names = [event.event for event in events if event.event != "progress"]  # That one goes by the clock.
    assert names == ["frontier", "frontier", "beam", "greedy", "optimum", "result"]
    assert events[-1].data == client.decode(**request, beam_width=1)
    assert [event.data for event in events[:2]] == events[-1].data.frontiers


def test_an_error_event_raises(keyed):
    events = keyed.stream(model="broken", max_tokens=4)
    assert [next(events).data.step, next(events).data.step] == [1, 2]
    with pytest.raises(ProblemError, match="model_failure"):
        next(events)


def test_closing_a_stream_cancels_its_search(narrow, keyed):
    events = keyed.stream(model="slow", max_tokens=500)
    assert next(events).event == "frontier"
    assert narrow.metric("beamgap_requests_running") == 1
    events.close()
    wait_until(lambda: narrow.metric("beamgap_requests_running") == 0)


@pytest.mark.parametrize("body", [b"", b": waiting\n\nevent: novel\ndata: 1\n\n", b'event: result\ndata: {"mo'])
def test_a_stream_cut_short_raises(body):
    with scripted((200, EVENTS, body)) as (url, _), Client(url) as client, pytest.raises(NoAnswer, match="ended"):
        list(client.stream(model="m"))


def test_retry_after_is_waited_for(server, pauses):
    reply = 200, {"Content-Type": "application/json"}, server.post(model="greedy-trap").content
    date = formatdate(time.time() + 40, usegmt=True)
    with scripted(refusal("2"), refusal(date), reply) as (url, received), Client(url) as client:
        assert client.decode(model="greedy-trap").best.text == "BA"
    assert received == [b'{"model":"greedy-trap"}'] * 3
    assert 2 <= pauses[0] <= 2.5
    assert 20 <= pauses[1] <= 50


@pytest.mark.parametrize(("retry_after", "retries", "sent"), [("1", 3, 4), ("1", 0, 1), ("3600", 3, 1), ("soon", 3, 1)])
def test_retries_are_bounded(pauses, retry_after, retries, sent):
    with (
        scripted(refusal(retry_after)) as (url, received),
        Client(url, retries=retries) as client,
        pytest.raises(ProblemError, match="overloaded"),
    ):
        client.decode(model="m")
    assert (len(received), len(pauses)) == (sent, sent - 1)


@pytest.mark.parametrize(
    "reply",
    [
        (502, {"Content-Type": "text/html"}, b"<h1>Bad gateway</h1>"),
        (200, {"Content-Type": "text/html"}, b"<h1>Sign in</h1>"),
        (200, {"Content-Type": "application/json"}, b"{}"),
        (200, {"Content-Type": "application/json", "Content-Length": "99"}, b"{"),
    ],
)
def test_a_reply_that_is_not_beamgaps(reply):
    with scripted(reply) as (url, _), Client(url) as client, pytest.raises(NoAnswer, match=url):
        client.decode(model="m")


def test_no_server_and_no_password_in_the_message(dead_url):
    with Client(dead_url.replace("//", "//me:hunter2@")) as client, pytest.raises(NoAnswer) as caught:
        client.models()
    assert str(caught.value).startswith(f"No answer from {dead_url}")


def test_a_timeout(narrow):
    with Client(narrow.url, api_key="secret", timeout=0.5) as client, pytest.raises(NoAnswer, match="timed out"):
        client.decode(model="slow", max_tokens=500)
    wait_until(lambda: narrow.metric("beamgap_requests_running") == 0)


def test_importing_it_loads_no_server():
    modules = output(sys.executable, "-c", "import sys, beamgap.client; print(*sys.modules)").split()
    assert not {"torch", "numpy", "fastapi", "starlette", "uvicorn"} & set(modules)


def test_a_type_checker_knows_the_fields_and_the_events(tmp_path):
    (tmp_path / "caller.py").write_text(
        "from beamgap.client import Client\n"
        "def call(client: Client) -> None:\n"
        "    text: str = client.decode(model='m', prompt=[1], beam_width=2).best.text\n"
        "    steps: list[int] = [event.data.step for event in client.stream(model='m') if event.event == 'frontier']\n"
        "    client.decode(beam_width='2')\n"
        "    client.sweep(beam_width=2)\n"
        "    client.score(model='m')\n"
    )
    command = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path, "--follow-imports=silent", tmp_path / "caller.py"]
    report = subprocess.run(command, capture_output=True, text=True, cwd=ROOT).stdout
    errors = [(line.split(":")[1], line.split()[-1]) for line in report.splitlines() if ": error:" in line]
    assert errors == [("5", "[arg-type]"), ("6", "[call-arg]"), ("7", "[call-arg]")], report
