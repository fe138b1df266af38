"""The examples at /docs run as they stand, and their replies hold what their descriptions say."""

import json
import re
from functools import reduce
from operator import getitem

import pytest

from beamgap.backends.tables.presets import PRESETS
from tests.api.helpers import SPEC, conforms, events_of
from tests.support.server import serving


def examples_in(spec):
    return {
        (path, title): example
        for path, item in spec["paths"].items()
        if "post" in item
        for title, example in item["post"]["requestBody"]["content"]["application/json"]["examples"].items()
    }


def check(server, path, example):
    [(media, content)] = SPEC["paths"][path]["post"]["responses"]["200"]["content"].items()
    schema = content["schema"]["$ref"].rpartition("/")[2]
    response = server.post(path, **example["value"])
    assert response.is_success, response.text
    if media == "application/json":
        conforms(reply := response.json(), schema)
    else:
        for name, reply in events_of(response):
            conforms({"event": name, "data": reply}, schema)
        assert name == "result"
    assert reply["warnings"] == []

    claims = re.findall(r"`([\w.\[\]]+)` is `([^`]+)`", example["description"])
    assert claims
    for field, shown in claims:
        value = reduce(getitem, (int(step) if step.isdigit() else step for step in re.findall(r"\w+", field)), reply)
        rounded = round(value, len(shown.partition(".")[2])) if isinstance(value, float) else value
        assert rounded == json.loads(shown), field


@pytest.mark.parametrize(("path", "title"), examples_in(SPEC))
def test_an_example_gives_what_it_says(server, path, title):
    check(server, path, examples_in(SPEC)[path, title])


def test_a_server_offers_examples_for_its_own_models_alone():
    with serving("--model", "helper=HuggingFaceTB/SmolLM2-135M-Instruct") as server:
        spec = server.http.get("/openapi.json").json()
        offered, usual = examples_in(spec), examples_in(SPEC)
        tables = {key for key, example in usual.items() if example["value"].get("model") in (None, *PRESETS)}
        assert tables < usual.keys()
        assert offered.keys() == tables | {("/v1/decode", "A chat"), ("/v1/decode/stream", "A chat")}
        check(server, "/v1/decode", offered["/v1/decode", "A chat"])

        [parameter] = spec["paths"]["/v1/models/{id}"]["get"]["parameters"]
        ids = [example["value"] for example in parameter["examples"].values()]
        assert [server.http.get(f"/v1/models/{name}").json()["id"] for name in ids] == [*PRESETS, "helper"]
