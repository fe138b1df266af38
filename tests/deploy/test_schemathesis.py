"""Generated requests against a live server: no 500, and no reply outside the schema.

For a longer run, set FUZZ_EXAMPLES, FUZZ_SEED and FUZZ_MODELS (sources, with commas).
"""

import json
import os
import subprocess
import sys

import pytest

from tests.deploy.plausible import narrow
from tests.support.server import ROOT, serving

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 150))
SEARCHES = ["/v1/decode", "/v1/decode/stream", "/v1/sweep", "/v1/score"]
CHECKS = [
    "not_a_server_error",
    "no_fault_in_stream",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]
# A generated `timeout` may be a nanosecond, so a 504 is a right answer. Each stream is read to its end.
CONFIG = 'max-stream-events = 100000\n[checks.not_a_server_error]\nexpected-statuses = ["2xx", "4xx", "504"]\n'


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    # Any --model stops the server from offering GPT-2 and T5, which the schema's examples would load.
    table = tmp_path_factory.mktemp("served") / "coin.json"
    table.write_text('{"transitions": {"": {"a": 1}, "a": {"a": 0.5, "b": 0.5}, "b": {"a": 1}}}')
    with serving(env={"BEAMGAP_MODEL": f"{table},{os.environ.get('FUZZ_MODELS', '')}"}) as running:
        yield running


def fuzz(target, folder, spec, *options):
    (folder / "openapi.json").write_text(json.dumps(spec))
    (folder / "schemathesis.toml").write_text(CONFIG)
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", "openapi.json", "--url", target.url),
        *("--checks", ",".join(CHECKS), "--seed", os.environ.get("FUZZ_SEED", "1"), "--max-examples", str(EXAMPLES)),
        *("--generation-database", "none", "--suppress-health-check", "all", *options),
    ]
    hooks = {"SCHEMATHESIS_HOOKS": "tests.deploy.schemathesis_hooks", "PYTHONPATH": str(ROOT)}
    run = subprocess.run(command, cwd=folder, env=os.environ | hooks, capture_output=True, text=True)
    print(run.stdout, run.stderr)
    assert run.returncode == 0


def answered(target, route):
    return target.metric(f'beamgap_request_duration_seconds_count{{route="{route}",status="200"}}')


def test_requests_from_the_published_schema_and_against_it(target, tmp_path):
    fuzz(target, tmp_path, target.http.get("/openapi.json").json(), "--phases", "examples,coverage,fuzzing")


def test_requests_that_reach_the_search(target, tmp_path):
    spec = narrow(target.http.get("/openapi.json").json(), target.http.get("/v1/models").json()["data"])
    before = {route: answered(target, route) for route in SEARCHES}

    fuzz(target, tmp_path, spec, "--phases", "fuzzing", "--mode", "positive", "--include-method", "POST")

    reached = {route: answered(target, route) - count for route, count in before.items()}
    print(reached)
    assert min(reached.values()) >= EXAMPLES / 3
