"""Through nginx, callers get what a replica would have told them."""

import socket
import threading
from contextlib import ExitStack
from socketserver import BaseRequestHandler, TCPServer

import pytest

from beamgap.settings import Settings
from beamgap_schemas import Problem
from tests.deploy.proxy import proxying
from tests.support.server import serving

BODY = b'{"model": "greedy-trap"}'
LIMIT = Settings().max_body_bytes
KEY = {"Authorization": "Bearer secret"}


@pytest.fixture(scope="module")
def replica():
    with serving("--api-key", "secret") as running:
        yield running


@pytest.fixture(scope="module")
def http(replica):
    with proxying(replica.port) as client:
        client.headers.update(KEY)
        yield client


def problem(reply):
    assert reply.headers["Content-Type"] == "application/problem+json"
    document = Problem.model_validate_json(reply.content)
    assert document.status == reply.status_code
    return document.status, document.code


def test_the_playground_may_post_to_its_own_origin(http):
    # Over plain HTTP to any host but localhost, a browser sends no Sec-Fetch-Site. Then only Host tells.
    site = "beamgap.example:8000"
    assert http.get("/").headers["Content-Type"].startswith("text/html")
    reply = http.post("/v1/decode", content=BODY, headers={"Host": site, "Origin": f"http://{site}"})
    assert reply.json()["best"]["text"] == "BA"


def test_another_site_may_not(http):
    reply = http.post("/v1/decode", content=BODY, headers={"Origin": "http://other.example"})
    assert problem(reply) == (403, "forbidden_origin")


def test_a_wrong_key_is_refused(http):
    assert problem(http.post("/v1/decode", content=BODY, headers={"Authorization": "no"})) == (401, "unauthorized")


def test_a_body_at_the_limit_passes(http):
    assert http.post("/v1/decode", content=BODY.ljust(LIMIT)).json()["best"]["text"] == "BA"


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_body_gets_the_problem_that_a_replica_gives(http, replica, chunked):
    body = BODY.ljust(LIMIT + 1)
    reply = http.post("/v1/decode", content=iter([body]) if chunked else body)
    assert problem(reply) == (413, "body_too_large")
    assert reply.json() == replica.http.post("/v1/decode", content=body, headers=KEY).json()
    assert reply.headers["Access-Control-Allow-Origin"] == "*"


def test_a_request_keeps_its_id(http):
    assert http.get("/health", headers={"X-Request-ID": "mine"}).headers["X-Request-ID"] == "mine"


def test_metrics_are_not_published(http):
    assert problem(http.get("/metrics")) == (404, "not_found")


def test_with_no_replica_callers_are_told_to_try_again():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with proxying(deaf.getsockname()[1]) as http:
            reply = http.post("/v1/decode", content=BODY)
    assert problem(reply) == (503, "overloaded")
    assert reply.headers["Retry-After"] == "1"


def test_a_request_that_kills_its_replica_goes_to_one_other_at_most():
    reached = []

    class Dying(BaseRequestHandler):
        def handle(self):
            self.request.recv(65536)
            reached.append(self.server)

    with ExitStack() as stack:
        replicas = [stack.enter_context(TCPServer(("127.0.0.1", 0), Dying)) for _ in range(4)]
        for replica in replicas:
            threading.Thread(target=replica.serve_forever, args=(0.01,)).start()
            stack.callback(replica.shutdown)
        with proxying(*(replica.server_address[1] for replica in replicas)) as http:
            assert problem(http.post("/v1/decode", content=BODY)) == (503, "overloaded")
    assert len(set(reached)) == len(reached) == 2
