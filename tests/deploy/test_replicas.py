"""Two real replicas behind nginx, while one of them ends."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from tests.deploy.proxy import proxying
from tests.support.server import Server, serving, wait_until

# No optimum, since a replica that is ending cuts it short.
GATED = {"model": "gated", "max_tokens": 3, "beam_width": 2, "include": ["frontiers", "greedy"]}
TABLES = [{"model": name, "include": ["frontiers", "greedy"]} for name in ("greedy-trap", "cat-sat", "short-bias")]
HELD = 6
CALLERS = 3


@dataclass
class Cluster:
    victim: Server
    survivor: Server
    http: httpx.Client
    gate: Path
    pool: ThreadPoolExecutor

    def hold(self, path):
        """Start requests that run until the gate is removed, some on each replica."""
        self.gate.touch()
        before = self.running()
        replies = [self.pool.submit(self.http.post, path, json=GATED) for _ in range(HELD)]
        wait_until(lambda: sum(self.running()) == sum(before) + HELD)
        assert all(now > then for now, then in zip(self.running(), before, strict=True))
        return replies

    def running(self):
        return [replica.metric("beamgap_requests_running") for replica in (self.victim, self.survivor)]

    @contextmanager
    def under_load(self):
        """Callers send tables from before the block until after it, and every reply must be the right one."""
        expected = [(body, self.survivor.post(**body).content) for body in TABLES]
        stop, outcomes = threading.Event(), []

        def call():
            while not stop.wait(0.005):
                for body, content in expected:
                    reply = self.http.post("/v1/decode", json=body)
                    outcomes.append((reply.status_code, reply.content == content))

        def hundred_more():
            goal = len(outcomes) + 100
            wait_until(lambda: len(outcomes) >= goal or any(caller.done() for caller in callers))

        callers = [self.pool.submit(call) for _ in range(CALLERS)]
        try:
            hundred_more()
            yield
            hundred_more()
        finally:
            stop.set()
        for caller in callers:
            caller.result()
        assert set(outcomes) == {(200, True)}


@pytest.fixture
def grace():
    return 30


@pytest.fixture
def cluster(tmp_path, grace):
    gate = tmp_path / "gate"
    flags = ("--model", "gated=tests.deploy.gated:Gated", "--drain", 0.5, "--grace", grace)
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(2 * HELD + CALLERS))
        replicas = [stack.enter_context(serving(*flags, env={"GATE": str(gate)})) for _ in range(2)]
        http = stack.enter_context(proxying(*(replica.port for replica in replicas)))
        yield Cluster(*replicas, http, gate, pool)


def result_of(stream):
    name, data = stream.strip().splitlines()[-2:]
    assert name == "event: result"
    return json.loads(data.removeprefix("data: "))


def refuses_connections(replica):
    try:
        httpx.get(f"{replica.url}/health")
    except httpx.TransportError as error:
        return isinstance(error, httpx.ConnectError)
    return False


def test_sigterm_loses_no_request(cluster):
    expected = cluster.survivor.ok(**GATED)
    assert expected["best"]["text"] == "rain rain rain"
    decodes, streams = cluster.hold("/v1/decode"), cluster.hold("/v1/decode/stream")

    with cluster.under_load():
        cluster.victim.process.terminate()
        wait_until(lambda: refuses_connections(cluster.victim))
        assert not any(reply.done() for reply in decodes + streams)
        cluster.gate.unlink()
        assert cluster.victim.process.wait(30) == 0

    assert [reply.result().json() for reply in decodes] == [expected] * HELD
    assert [result_of(reply.result().text) for reply in streams] == [expected] * HELD


@pytest.mark.parametrize("grace", [2])
def test_a_request_that_outlasts_the_grace_time_moves_to_the_other_replica(cluster):
    expected = cluster.survivor.ok(**GATED)
    decodes = cluster.hold("/v1/decode")

    cluster.victim.process.terminate()
    assert cluster.victim.process.wait(30) == 0
    wait_until(lambda: cluster.survivor.metric("beamgap_requests_running") == HELD)
    cluster.gate.unlink()

    assert [reply.result().json() for reply in decodes] == [expected] * HELD


def test_a_kill_gives_no_wrong_answer_and_the_service_goes_on(cluster):
    expected = cluster.survivor.ok(**GATED)
    decodes = cluster.hold("/v1/decode")
    decodes_on_victim = cluster.running()[0]
    streams = cluster.hold("/v1/decode/stream")
    streams_on_victim = cluster.running()[0] - decodes_on_victim

    with cluster.under_load():
        cluster.victim.process.kill()
        cluster.victim.process.wait()
        cluster.gate.unlink()

    assert [reply.result().json() for reply in decodes] == [expected] * HELD
    # A stream that has begun cannot be sent again. It must break, and never look complete.
    broken = [reply for reply in streams if isinstance(reply.exception(), httpx.RemoteProtocolError)]
    assert len(broken) == streams_on_victim
    assert all(result_of(reply.result().text) == expected for reply in streams if reply not in broken)
    assert cluster.http.get("/ready").status_code == 200


def test_a_frontier_arrives_while_the_search_still_runs(cluster):
    cluster.gate.touch()
    with cluster.http.stream("POST", "/v1/decode/stream", json=GATED) as reply:
        lines = reply.iter_lines()
        assert next(lines) == "event: frontier"
        assert json.loads(next(lines).removeprefix("data: "))["step"] == 1
        assert sum(cluster.running()) == 1
        cluster.gate.unlink()
        assert result_of("\n".join(lines))["best"]["text"] == "rain rain rain"


def test_a_hang_up_reaches_the_replica(cluster):
    cluster.gate.touch()
    with cluster.http.stream("POST", "/v1/decode/stream", json=GATED):
        wait_until(lambda: sum(cluster.running()) == 1)
    wait_until(lambda: sum(cluster.running()) == 0)
