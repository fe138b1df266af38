"""Overload, hang-ups, deadlines, faults and shutdown, on real servers."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.support.server import serving, wait_until

MOODY = ("--model", "moody=tests.support.backends:Moody")
LONG_BEAM = {"model": "moody", "max_tokens": 2000, "beam_width": 1}
LONG_PROOF = {"model": "moody", "max_tokens": 12, "max_nodes": 50_000}
LONG_TABLE = {
    "table": {"vocabulary": list("abcdef"), "start": [1] * 6, "matrix": [[1, 2, 3, 4, 5, 6]] * 6, "values": "counts"},
    "no_repeat_ngram_size": 3,
    "max_tokens": 40,
    "max_nodes": 2_000_000,
}
RUNNING, WAITING, RESERVED = "beamgap_requests_running", "beamgap_requests_waiting", "beamgap_memory_reserved_bytes"


@pytest.fixture(scope="module")
def small():
    with serving(*MOODY, "--max-running", 2, "--max-waiting", 1) as running:
        yield running


@pytest.fixture(scope="module")
def impatient():
    with serving("--timeout", 2) as running:
        yield running


@contextmanager
def pending(server, body, path="/v1/decode"):
    """A request whose reply is never read. Leaving the block hangs up."""
    content = json.dumps(body).encode()
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(
            b"POST %b HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%b" % (path.encode(), len(content), content)
        )
        yield connection


def idle(server):
    wait_until(lambda: [server.metric(name) for name in (RUNNING, WAITING, RESERVED)] == [0, 0, 0], 10)
    process = psutil.Process(server.process.pid)
    wait_until(lambda: process.cpu_percent(0.2) < 5, 10)


def test_past_the_queue_a_request_is_refused_but_small_tables_go_on(small):
    with pending(small, LONG_BEAM), pending(small, LONG_BEAM), pending(small, LONG_BEAM):
        wait_until(lambda: (small.metric(RUNNING), small.metric(WAITING)) == (2, 1))
        for path in ("/v1/decode", "/v1/decode/stream", "/v1/sweep"):
            refusal = small.post(path, model="moody")
            assert (refusal.json()["code"], refusal.status_code, refusal.headers["retry-after"]) == (
                "overloaded",
                503,
                "1",
            )
        assert small.ok(model="cat-sat")["optimum"]["proven"]
    idle(small)
    assert small.ok(model="moody", max_tokens=2)["best"]["text"] == "a a"


def test_a_deadline_holds_in_the_queue_too(small):
    with pending(small, LONG_BEAM), pending(small, LONG_BEAM):
        wait_until(lambda: small.metric(RUNNING) == 2)
        assert small.post(model="moody", timeout=0.1).status_code == 504
    idle(small)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/decode", LONG_BEAM),
        ("/v1/decode", LONG_TABLE),
        ("/v1/decode/stream", LONG_PROOF),
        ("/v1/decode/stream", LONG_TABLE),
        ("/v1/sweep", LONG_TABLE),
        (
            "/v1/score",
            {"model": "moody", "sequences": [[a, b, c] * 600 for a in range(3) for b in range(3) for c in range(3)]},
        ),
    ],
)
def test_a_hang_up_stops_the_work_and_frees_its_memory(small, path, body):
    hung_up = 'beamgap_refusals_total{code="hung_up"}'
    before = small.metric(hung_up)
    with pending(small, body, path):
        wait_until(lambda: small.metric(RUNNING) == 1 and small.metric(RESERVED) > 0)
    idle(small)
    assert small.metric(hung_up) == before + 1


def test_deadlines(small):
    assert small.post(**LONG_BEAM, timeout=0.2).json()["code"] == "timeout"
    for body in (LONG_PROOF, LONG_TABLE):
        optimum = small.ok(**body, timeout=1.5)["optimum"]
        assert (optimum["stopped"], optimum["proven"]) == ("timeout", False)
    idle(small)


def test_a_frontier_leaves_before_the_beam_ends(small):
    with small.http.stream("POST", "/v1/decode/stream", json=LONG_BEAM) as response:
        lines = response.iter_lines()
        assert next(lines) == "event: frontier"
        assert small.metric(RUNNING) == 1
    idle(small)


def test_a_stalled_reader_holds_nothing_up(small):
    body = {"model": "repeat-loop", "beam_width": 200, "min_tokens": 300, "max_tokens": 300, "include": ["frontiers"]}
    with pending(small, body, "/v1/decode/stream") as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        wait_until(lambda: small.metric(RUNNING) == small.metric(WAITING) == 0)
        assert small.ok(**body)["best"]
    idle(small)


def test_a_failure_is_a_500_and_the_log_keeps_the_prompt_out(small):
    for prompt in ("nan", "raise"):
        response = small.post(model="moody", prompt=prompt)
        assert (response.status_code, response.json()["code"]) == (500, "model_failure")
    assert small.ok(model="moody", max_tokens=2)["best"]["text"] == "a a"
    assert '"error":"RuntimeError"' in small.log.read_text()
    assert "secret" not in small.log.read_text()


def test_memory():
    with serving(*MOODY, "--memory-mb", 10) as server:
        never = server.post(**LONG_BEAM | {"beam_width": 8, "include": []}).json()
        assert (never["code"], "10 MiB" in never["detail"]) == ("limit_exceeded", True)
        with pending(server, LONG_BEAM | {"include": []}):
            wait_until(lambda: server.metric(RUNNING) == 1)
            assert server.post(**LONG_BEAM | {"include": []}).json()["code"] == "overloaded"
        idle(server)
        optimum = server.ok(**LONG_PROOF)["optimum"]
        assert (optimum["stopped"], optimum["proven"], optimum["sequence"]["text"]) == (
            "memory",
            False,
            " ".join("a" * 12),
        )


def test_a_beam_that_has_ended_is_no_504_because_its_optimum_had_to_queue(small):
    with pending(small, LONG_BEAM), pending(small, LONG_BEAM):
        wait_until(lambda: small.metric(RUNNING) == 2)
        reply = small.ok(**LONG_TABLE | {"beam_width": 1, "max_tokens": 30, "include": ["optimum"]}, timeout=0.3)
    assert (len(reply["best"]["tokens"]), reply["optimum"]["stopped"]) == (30, "timeout")
    idle(small)


@pytest.mark.parametrize("sent", [b"", b"POST /v1/decode HTTP/1.1\r\nHost: x\r\nX-Slow: "])
def test_a_caller_that_never_finishes_its_head_is_dropped(impatient, sent):
    with socket.create_connection(("127.0.0.1", impatient.port), timeout=30) as connection:
        connection.sendall(sent)
        with suppress(ConnectionResetError):
            assert connection.recv(1) == b""


def test_a_reply_that_is_never_read_counts_against_the_budget_and_is_dropped(impatient):
    a, b = "🙂" * 200, "🙃" * 200  # Four bytes each, so that a short search, well within the timeout, has a long reply.
    table = {"transitions": {key: {a: 0.5, b: 0.5} for key in ("", a, b)}}
    with pending(impatient, {"table": table, "beam_width": 100, "max_tokens": 100, "include": ["frontiers"]}):
        wait_until(lambda: impatient.metric(RUNNING) == 0 and impatient.metric(RESERVED) > 10**7)
        idle(impatient)


def test_a_backend_that_hangs_fails_its_own_requests_and_shows_in_ready(tmp_path):
    flags, needed = (*MOODY, "--model", "other=tests.support.backends:Moody"), tmp_path / "needed"
    with serving(*flags, env={"NEEDED_FILE": str(needed)}) as server:
        assert server.post(model="moody", prompt="wait", timeout=0.3).json()["code"] == "timeout"
        assert server.ok(model="other", max_tokens=2)["best"]["text"] == "a a"
        wait_until(lambda: server.http.get("/ready").status_code == 503)
        assert server.post(model="moody").json()["code"] == "model_unavailable"
        needed.touch()
        wait_until(lambda: server.http.get("/ready").status_code == 200)
        assert server.ok(model="moody", max_tokens=2)["best"]["text"] == "a a"


def test_factories_and_decoders_that_hang_or_exit_fail_their_own_requests():
    names = ("never_returns", "exits", "SlowToSpell")
    flags = [f"--model={name}=tests.support.backends:{name}" for name in names]
    with serving(*flags, "--timeout", 1, wait_for="/health") as server:
        assert [server.post(model=name).json()["code"] for name in names[:2]] == ["model_unavailable"] * 2
        wait_until(lambda: server.http.get("/v1/models/SlowToSpell").json()["loaded"])
        assert server.post(model="SlowToSpell", max_tokens=5).json()["code"] == "timeout"
        assert server.ok(model="SlowToSpell", max_tokens=2)["best"]["text"] == "a a"
        assert server.http.get("/ready").status_code == 503
        server.process.terminate()
        assert server.process.wait(20) == 0


@pytest.mark.parametrize("has_uvloop", [True, False])
def test_sigterm_lets_requests_end_and_exits_within_the_grace_time(has_uvloop, tmp_path):
    if not has_uvloop:
        (tmp_path / "uvloop.py").write_text("raise ImportError")
    flags = (*MOODY, "--model", "stuck=tests.support.backends:Moody", "--drain", 2, "--grace", 6)
    with serving(*flags, env={"PYTHONPATH": str(tmp_path)}) as server, ThreadPoolExecutor() as pool:
        bodies = [
            LONG_PROOF,
            LONG_BEAM | {"max_tokens": 60, "include": []},
            LONG_BEAM,
            {"model": "stuck", "prompt": "hang"},
        ]
        replies = [pool.submit(server.post, **body) for body in bodies]
        wait_until(lambda: server.metric(RUNNING) == 4)
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: server.http.get("/ready").status_code == 503)
        assert server.http.get("/health").status_code == 200
        proof, short, endless, hung = (reply.result() for reply in replies)
        assert server.process.wait(10) == 0
    assert proof.json()["optimum"]["stopped"] == "shutdown"
    assert len(short.json()["best"]["tokens"]) == 60
    assert (endless.status_code, hung.status_code) == (503, 503)


def test_beside_a_model_a_flood_of_small_tables_takes_turns_with_it():
    with serving(*MOODY) as server:

        def queued():
            replies = [server.post(model="repeat-loop", beam_width=64, min_tokens=30, include=[]) for _ in range(100)]
            return sum("queue;" in reply.raise_for_status().headers["Server-Timing"] for reply in replies)

        with pending(server, LONG_BEAM):
            wait_until(lambda: server.metric(RUNNING) == 1)
            assert queued() > 20
