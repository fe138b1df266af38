"""Who may call."""

import psutil
import pytest

from tests.support.server import serving

BODY, KEY = {"model": "greedy-trap"}, {"Authorization": "Bearer s3cret"}
LISTED = "https://app.example.com"


@pytest.fixture(scope="module")
def guarded():
    with serving("--cors-origin", LISTED + "/", "--max-body-bytes", 100, env={"BEAMGAP_API_KEY": "s3cret"}) as running:
        yield running


def test_it_listens_on_loopback_alone(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [socket.laddr.ip for socket in sockets if socket.status == "LISTEN"] == ["127.0.0.1"]


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer s3cre", "Bearer s3crets", "Basic s3cret", "s3cret"])
def test_v1_needs_the_key(guarded, header):
    for method, path in (("POST", "/v1/decode"), ("GET", "/v1/models"), ("GET", "/%761/models")):
        response = guarded.http.request(method, path, headers={"Authorization": header})
        assert (response.json()["code"], response.headers["www-authenticate"]) == ("unauthorized", "Bearer")


def test_the_key_opens_v1_and_the_rest_is_open(guarded):
    assert guarded.http.post("/v1/decode", json=BODY, headers=KEY).status_code == 200
    assert {guarded.http.get(path).status_code for path in ("/health", "/ready", "/metrics", "/docs", "/")} == {200}
    assert "s3cret" not in guarded.log.read_text()


def test_every_error_carries_cors_headers(guarded):
    origin = {"Origin": LISTED}
    responses = [
        guarded.http.post("/v1/decode", headers=origin),
        guarded.http.get("/v1/nothing", headers=origin | KEY),
        guarded.http.get("/v1/decode", headers=origin | KEY),
        guarded.http.post("/v1/decode", content=" " * 101, headers=origin | KEY),
        guarded.http.post("/v1/decode", json={}, headers=origin | KEY),
    ]
    assert [response.json()["status"] for response in responses] == [401, 404, 405, 413, 422]
    assert {response.headers["access-control-allow-origin"] for response in responses} == {LISTED}
    assert all("Retry-After" in response.headers["access-control-expose-headers"] for response in responses)


@pytest.mark.parametrize("origin", ["https://other.example", "null", "http://127.0.0.1:1"])
def test_another_site_reads_its_refusal_and_nothing_else(server, origin):
    preflight = server.http.options("/v1/decode", headers={"Origin": origin, "Access-Control-Request-Method": "POST"})
    refusal = server.http.post("/v1/decode", json=BODY, headers={"Origin": origin})
    assert (preflight.status_code, refusal.status_code, refusal.json()["code"]) == (204, 403, "forbidden_origin")
    assert "--cors-origin" in refusal.json()["detail"]
    assert refusal.headers["access-control-allow-origin"] == origin
    assert "access-control-allow-origin" not in server.http.get("/v1/models", headers={"Origin": origin}).headers


def test_its_own_pages_may_call(server):
    for headers in ({"Origin": server.url}, {"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}):
        assert server.http.post("/v1/decode", json=BODY, headers=headers).status_code == 200
