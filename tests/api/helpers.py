"""The committed OpenAPI document, and reading a stream."""

import json
import re

import jsonschema

from tests.support.server import ROOT

SPEC = json.loads((ROOT / "openapi.json").read_text())


def conforms(value, name):
    jsonschema.validate(value, {"$ref": f"#/components/schemas/{name}", "components": SPEC["components"]})


def events_of(response):
    assert response.headers["content-type"].startswith("text/event-stream")
    return [(name, json.loads(data)) for name, data in re.findall(r"event: (\w+)\ndata: (.*)\n\n", response.text)]
