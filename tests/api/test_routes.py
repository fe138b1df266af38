"""Replies, events, the OpenAPI document, metrics and the log, on a real server."""

import json
import re

import pytest

from tests.api.helpers import SPEC, conforms, events_of
from tests.support.server import wait_until


def test_the_committed_document_is_the_served_one(server):
    assert server.http.get("/openapi.json").json() == SPEC, "Run `make openapi`."


def test_every_field_is_described():
    fields = [
        (name, key, field)
        for name, schema in SPEC["components"]["schemas"].items()
        for key, field in schema.get("properties", {}).items()
    ]
    assert len(fields) > 100
    assert [(name, key) for name, key, field in fields if not field.get("description")] == []


def test_the_docs_load_nothing_from_elsewhere(server):
    links = re.findall(r'(?:src|href)="([^"]+)"', server.http.get("/docs").text)
    assert len(links) == 3
    assert all("//" not in link and server.http.get(f"/{link}").is_success for link in links)


def test_a_stream_has_each_frontier_then_the_beam_and_greedy_then_better_optimums_then_the_reply(server):
    body = {"model": "greedy-trap", "beam_width": 1}
    reply = server.ok(**body)
    *early, (name, optimum), result = events_of(server.post("/v1/decode/stream", **body))
    assert early == [
        *(("frontier", step) for step in reply["frontiers"]),
        ("beam", {key: reply[key] for key in ("best", "sequences")}),
        ("greedy", reply["greedy"]),
    ]
    assert (name, optimum["sequence"]["text"], optimum["proven"]) == ("optimum", "BA", False)
    assert result == ("result", reply)


def test_a_long_proof_streams_its_progress(server):
    body = {"model": "openai-community/gpt2", "prompt": "In the morning we", "max_tokens": 8, "include": ["optimum"]}
    events = events_of(server.post("/v1/decode/stream", **body))
    for name, data in events:
        conforms({"event": name, "data": data}, "Event")
    assert "greedy" not in dict(events)
    reports = [*(data for name, data in events if name == "progress"), events[-1][1]["optimum"]]
    nodes, bounds = ([report[key] for report in reports] for key in ("nodes", "upper_bound"))
    assert len(reports) > 1
    assert (nodes, bounds) == (sorted(nodes), sorted(bounds, reverse=True))


def test_a_stream_fails_as_a_problem_early_and_as_an_event_late(server):
    assert server.post("/v1/decode/stream", model="greedy-trap", beam_width=0).status_code == 422
    *_, (name, problem) = events_of(server.post("/v1/decode/stream", model="greedy-trap", max_tokens=3))
    assert (name, problem["code"]) == ("error", "no_sequence")


def test_a_token_cannot_break_an_events_line(server):
    token = "a\n\nevent:\u2028b\x85"
    response = server.post("/v1/decode/stream", table={"prefixes": {"": {token: 1}}})
    assert [name for name, _ in events_of(response)] == ["frontier", "beam", "greedy", "result"]
    assert len(response.text.splitlines()) == 4 * 3
    assert events_of(response)[-1][1]["best"]["text"] == token


def test_models(server):
    server.ok(model="openai-community/gpt2", max_tokens=1)
    listing = server.http.get("/v1/models").json()
    conforms(listing, "ModelList")
    kinds = {entry["id"]: entry["kind"] for entry in listing["data"]}
    assert (kinds["cat-sat"], kinds["openai-community/gpt2"], kinds["google-t5/t5-small"]) == (
        "table",
        "causal",
        "seq2seq",
    )
    gpt2 = server.http.get("/v1/models/openai-community/gpt2").json()
    assert (gpt2["loaded"], gpt2["limits"]["context"], gpt2["defaults"]["max_nodes"]) == (True, 1024, 1024)
    cat = server.http.get("/v1/models/cat-sat").json()
    assert cat["limits"]["max_tokens"] == 3
    assert server.ok(table=cat["table"]) == server.ok(model="cat-sat") | {"model": None}
    assert cat["defaults"] == server.ok(model="cat-sat")["parameters"]


def test_a_request_is_counted_and_logged_without_its_text(server):
    names = [
        'beamgap_proofs_total{model="inline",stopped="proven"}',
        'beamgap_nodes_total{model="inline"}',
        'beamgap_tokens_total{kind="completion",model="inline"}',
        'beamgap_refusals_total{code="unknown_model"}',
        "beamgap_batch_size_count",
    ]
    before = [server.metric(name) for name in names]
    server.post(model="confidential")
    server.http.get("/confidential?key=confidential")
    server.ok(model="openai-community/gpt2", prompt="confidential", max_tokens=1, include=[])
    body = {"table": {"transitions": {"confidential": {"x": 1}}}, "prompt": "confidential", "max_tokens": 1}
    response = server.http.post("/v1/decode", json=body, headers={"X-Request-ID": "trace-7"})
    assert response.headers["x-request-id"] == "trace-7"
    assert re.fullmatch(r"read;dur=[\d.]+, search;dur=[\d.]+, total;dur=[\d.]+", response.headers["server-timing"])

    wait_until(lambda: "trace-7" in server.log.read_text())
    [line] = [json.loads(line) for line in server.log.read_text().splitlines() if "trace-7" in line]
    assert (line["route"], line["status"], line["model"]) == ("/v1/decode", 200, "inline")
    assert [server.metric(name) - count for name, count in zip(names, before, strict=True)] == [1] * 5
    assert "confidential" not in server.log.read_text() + server.http.get("/metrics").text


def test_an_odd_request_id_is_replaced(server):
    assert re.fullmatch(
        "[0-9a-f]{16}", server.http.get("/health", headers={"X-Request-ID": '"<b>'}).headers["x-request-id"]
    )


def test_a_table_sent_before_does_not_answer_for_one_that_looks_like_it(server):
    def send(value):
        body = '{"table": {"values": "logprobs", "prefixes": {"": {"a": VALUE}}}}'.replace("VALUE", value)
        return server.http.post("/v1/decode", content=body).status_code

    assert [send(value) for value in ("null", "-1e999", "0", "false", "null")] == [200, 422, 200, 422, 200]


@pytest.mark.parametrize("chunked", [False, True])
def test_an_offer_of_http2_is_declined_and_the_body_is_read(server, chunked):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABkAAQCAAAAAAIAAAAA"}
    body = b'{"model": "greedy-trap"%b}' % (b" " * 200_000)
    for _ in range(2):  # The connection stays usable.
        response = server.http.post("/v1/decode", content=iter([body]) if chunked else body, headers=offer)
        assert response.json()["best"]["text"] == "BA"
    assert server.http.get("/health", headers=offer).is_success
