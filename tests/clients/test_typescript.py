import json
import subprocess

import pytest

from tests.clients.helpers import ENV, copy_typescript, output, scripted


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = copy_typescript(tmp_path_factory.mktemp("typescript"))
    output("npm", "install", "--no-audit", "--no-fund", cwd=folder)
    output("npm", "run", "build", cwd=folder)
    return folder


def stream(example, url, request):
    """The events' names, then the result's text or what was thrown."""
    script = f"""
        import {{ Beamgap }} from "./src/beamgap.ts";
        const seen = [];
        try {{
          for await (const {{ event, data }} of new Beamgap("{url}", "secret").stream({json.dumps(request)}))
            seen.push(event === "result" ? data.best.text : event);
        }} catch (error) {{
          seen.push(error.problem?.code ?? error.message);
        }}
        console.log(JSON.stringify(seen));
    """
    return json.loads(output("node", "--input-type=module", cwd=example, input=script))


def test_it_decodes_and_reads_the_stream(example, narrow):
    env = ENV | {"BEAMGAP_API_KEY": "secret"}
    lines = output("npm", "start", "--silent", "--", narrow.url, cwd=example, env=env).splitlines()
    assert lines[0] == "beam AA 3/10, optimum BA 99/250"
    assert lines[1:3] == ["step 1: mat | rug", "step 2: rug and | mat and"]
    assert lines[4:] == ["result: rug and purred", "invalid_request at /table/prefixes//yes"]


def test_a_long_stream_of_awkward_characters(example, narrow):
    token = "猫\u2028\n\n" * 20
    request = {
        "table": {"transitions": {"": {token: 1}, token: {token: 1}}},
        "max_tokens": 500,
        "include": ["frontiers"],
    }
    assert stream(example, narrow.url, request) == [*["frontier"] * 500, "beam", " ".join([token] * 500)]


def test_a_failed_or_cut_stream_throws(example, narrow):
    assert stream(example, narrow.url, {"model": "broken"}) == ["frontier", "frontier", "model_failure"]
    with scripted((200, {}, b": waiting\n\nevent: beam\ndata: {}\n\nevent: res")) as (url, _):
        assert stream(example, url, {}) == ["beam", "The stream ended before its result."]


def test_the_generated_types_catch_mistakes(example):
    (example / "src/wrong.ts").write_text(
        'import type { DecodeRequest, StreamEvent } from "./beamgap.ts";\n'
        'export const request: DecodeRequest = { beam_width: "2" };\n'
        'export const step = (event: StreamEvent) => event.event === "result" && event.data.step;\n'
    )
    report = subprocess.run(["node_modules/.bin/tsc"], cwd=example, capture_output=True, text=True).stdout
    assert [line.partition(",")[0] for line in report.splitlines()] == ["src/wrong.ts(2", "src/wrong.ts(3"]
