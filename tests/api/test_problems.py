"""Bad input gets a problem that names the place, the cause and the fix."""

import json

import pytest

from beamgap_schemas import Problem

TRAP, LOOP = {"model": "greedy-trap"}, {"model": "repeat-loop"}
TABLE = {
    "table": {"transitions": {"": {"café": 0.6, "thé": 0.4}, "café": {"thé": 1}, "thé": {"café": 1}}},
    "max_tokens": 2,
}
CLEAN = json.dumps(TABLE, ensure_ascii=False, indent=2)


def problem(response, status, code):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json"), (
        response.text
    )
    document = Problem.model_validate_json(response.content)
    assert (document.status, document.code) == (status, code)
    assert len(response.content) < 20_000
    return document


@pytest.mark.parametrize(
    ("body", "pointer", "words"),
    [
        ({}, "/model", "exactly one"),
        (TRAP | TABLE, "/model", "exactly one"),
        (TRAP | {"beam_widht": 2}, "/beam_widht", "`beam_width`"),
        (TRAP | {"num_beams": 2}, "/num_beams", "`beam_width`"),
        (TRAP | {"eos": "A"}, "/eos", "inside `table`"),
        (TRAP | {"beam_width": "2"}, "/beam_width", "integer"),
        (TRAP | {"beam_width": 2.5}, "/beam_width", "integer"),
        (TRAP | {"beam_width": True}, "/beam_width", "integer"),
        (TRAP | {"beam_width": 0}, "/beam_width", "1"),
        (TRAP | {"length_penalty": 11}, "/length_penalty", "10"),
        (TRAP | {"include": ["all"]}, "/include/0", "frontiers"),
        (TRAP | {"stop": ["a", ""]}, "/stop/1", "1 character"),
        ({"table": {"vocabulary": ["a"], "steps": [[1], 1]}}, "/table/steps/1", "a valid list"),
        (TRAP | {"stop": 3}, "/stop", "string, or a valid list"),
        (TRAP | {"min_tokens": 3, "max_tokens": 2}, "/min_tokens", "above `max_tokens`"),
        (TRAP | {"n_best": 3, "beam_width": 2}, "/n_best", "above `beam_width`"),
        (TRAP | {"prompt": "C"}, "/prompt", "no row"),
        (TRAP | {"prompt": [1]}, "/prompt", "as text"),
        (TRAP | {"regex": "A"}, "/regex", "for models"),
        (TRAP | {"messages": [{"role": "user"}]}, "/messages/0/content", "required"),
        (TRAP | {"messages": [{"role": "user", "content": "A"}]}, "/messages", "chat template"),
        ({"table": {"prefixes": {"": [1]}}}, "/table/prefixes/", "JSON object"),
        ({"table": {"prefix": {}}}, "/table/prefix", "`prefixes`"),
        ({"table": {"states": ["a"]}}, "/table/states", "`vocabulary`"),
        ([TRAP], "", "JSON object"),
    ],
)
def test_invalid_requests(server, body, pointer, words):
    [fault] = problem(server.http.post("/v1/decode", json=body), 422, "invalid_request").errors
    assert fault.pointer == pointer
    assert words in fault.detail


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("decode", TRAP | {"beam_width": 1025}, "1,025, and the limit is 1,024"),
        ("decode", TRAP | {"beam_width": 10**400}, "the limit is 1,024"),
        ("decode", TRAP | {"max_tokens": 4097}, "4,097, and the limit is 4,096"),
        ("decode", LOOP | {"beam_width": 1024, "max_tokens": 129, "include": []}, "the limit is 131,072"),
        ("decode", LOOP | {"beam_width": 7, "max_tokens": 4096}, "Leave `frontiers` out"),
        ("decode", TRAP | {"pruned_per_step": 101}, "the limit is 100"),
        ("decode", TRAP | {"max_nodes": 2_000_001}, "the limit is 2,000,000"),
        ("decode", TRAP | {"timeout": 61}, "the limit is 60"),
        ("decode", TRAP | {"stop": ["a"] * 17}, "the limit is 16"),
        ("decode", TRAP | {"banned": ["a"] * 1001}, "the limit is 1,000"),
        ("decode", TRAP | {"required": ["A"] * 9}, "9, and the limit is 8"),
        ("decode", TRAP | {"required": [["A"] * 65]}, "65, and the limit is 64"),
        ("decode", TRAP | {"choices": ["a"] * 10_001}, "the limit is 10,000"),
        ("decode", {"model": "openai-community/gpt2", "prompt": "word " * 2_400_000}, "12,000,000, and the limit"),
        ("decode", {"model": "openai-community/gpt2", "beam_width": 129}, "the limit is 128"),
        ("decode", {"table": {"vocabulary": ["a"], "steps": [[1]] * 4097}}, "the limit is 4,096"),
        (
            "decode",
            {"table": {"vocabulary": list(map(str, range(500))), "steps": [[0] * 500] * 500}, "max_tokens": 4096},
            "entries × `max_tokens`",
        ),
        ("sweep", TRAP | {"beam_widths": [1] * 17}, "the limit is 16"),
        ("sweep", TRAP | {"beam_widths": [1, 1025]}, "/beam_widths/1"),
        ("score", TRAP | {"sequences": ["A" * 65_537]}, "the limit is 65,536"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_limits(server, path, body, words):
    assert words in problem(server.http.post(f"/v1/{path}", json=body), 422, "limit_exceeded").detail


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(": 2", ": 2.0").encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        json.dumps(TABLE, indent="\t", sort_keys=True).encode(),
        CLEAN.replace("0.6", '"0.6"').replace("0.4", '"40%"').encode(),
    ],
)
def test_a_body_as_people_save_it_gives_the_same_bytes(server, saved):
    response = server.http.post(
        "/v1/decode", content=saved, headers={"Content-Type": "application/x-www-form-urlencoded"}
    )
    assert response.content == server.post(**TABLE).raise_for_status().content


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.encode("utf-16-le"), "UTF-16"),
        (CLEAN.encode("latin-1"), "UTF-8"),
        (CLEAN.replace('"max_tokens": 2', '"max_tokens": 2,').encode(), "trailing comma at line"),
        (b'{"model": "a", "model": "b"}', 'duplicate key "model"'),
        (b'{"length_penalty": NaN}', "line 1"),
        (b'{"prompt": "\\ud800"}', "line 1"),
        (b"[" * 1_000_000, "recursion limit"),
        (b"", "EOF"),
        (b'{"a": [1, 2]', "ends too soon"),
        (b'{"sun": 0,45, "rain": 0,55}', "decimal comma"),
        (b'{"start": [0,05]}', "decimal comma"),
        ('{\n  "été": 4/5}'.encode(), 'fraction in quotes, as in "4/5"'),
        (b'{"a": [80 %]}', "percentage in quotes"),
        (b'{"a": .8}', "Write 0.8"),
        (b'{"a": -.8}', "Write 0.8"),
        (b"{'a': 1}", "single ones"),
        ('{"a": “b”}'.encode(), "curly ones"),
        (b'{"a": 1, // why\n"b": 2}', "no comments"),
        (b'{"a": 1 /* why */}', "no comments"),
        (b'{"a": 1}\r\n# why', "no comments"),
        (b'```json\n{"a": 1}\n```', "code fence"),
        (b'{"a": [0, NaN]}', "no NaN"),
        (b'{"a": [0, nan]}', "no NaN"),
        (b'{"a": [0, -Infinity]}', "write null"),
        (b'{"a": [0, -inf]}', "write null"),
        (b'{"a": True}', "true, false and null"),
        (b"{a: 1}", "key in double quotes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_json(server, saved, words):
    detail = problem(server.http.post("/v1/decode", content=saved), 400, "invalid_json").detail
    assert words in detail
    assert ("UTF-8" in detail) == ("UTF" in words)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit(server, chunked):
    chunks = [b" " * 2**20] * 17
    response = server.http.post("/v1/decode", content=iter(chunks) if chunked else b"".join(chunks))
    assert "16,777,216" in problem(response, 413, "body_too_large").detail
    assert server.ok(**TRAP)["best"]["text"] == "BA"


def test_unknown_things(server):
    assert "greedy-trap" in problem(server.post(model="../secrets"), 404, "unknown_model").detail
    assert "Did you mean 'openai-community/gpt2'?" in problem(server.post(model="GPT2"), 404, "unknown_model").detail
    problem(server.http.get("/v1/models/a/b"), 404, "unknown_model")
    problem(server.http.get("/v1/nothing"), 404, "not_found")
    problem(server.http.get("/playground/nothing.js"), 404, "not_found")
    wrong = server.http.get("/v1/decode")
    problem(wrong, 405, "method_not_allowed")
    assert wrong.headers["allow"] == "POST"


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("decode", {"bad_words_ids": [[5]]}, "Use `banned`, which takes words as text."),
        ("decode", {"response_format": {"type": "json_object"}}, "Use `json_schema`, which takes the schema itself"),
        ("decode", {"num_hypotheses": 2}, "Rename it to `n_best`"),
        ("decode", {"temperature": 0}, "never samples"),
        ("decode", {"encoder_repetition_penalty": 1.2}, "No field does what it does"),
        ("decode", {"early_stopping": "never"}, 'For "never", send false.'),
        ("decode", {"prompt": ["A", "B"]}, "A request holds one prompt"),
        ("decode", {"prompt": [[1], [2]]}, "A request holds one prompt"),
        ("decode", {"stream": True}, "/v1/decode/stream"),
        ("sweep", {"beam_size": 2}, "Rename it to `beam_widths`"),
        ("score", {"sequences": ["A"], "bad_words_ids": [[5]]}, "The fields are table, model"),
        ("decode", {"table": {"temperature": 1}}, "The fields are prefixes"),
    ],
)
def test_another_decoders_field_leads_to_ours(server, path, body, words):
    assert words in problem(server.post(f"/v1/{path}", **TRAP, **body), 422, "invalid_request").detail


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("/v1/chat/completions", "`messages`"),
        ("/chat/completions", "`messages`"),
        ("/v1/completions/", "`prompt`"),
        ("/v1/audio/translations", "`target_language`"),
    ],
)
def test_another_servers_route_leads_to_ours(server, path, field):
    detail = problem(server.post(path, **TRAP), 404, "not_found").detail
    assert field in detail
    assert "POST /v1/decode" in detail


def test_a_beam_that_dies_still_shows_its_frontiers_and_the_optimum(server):
    table = {"prefixes": {"": {"a": 0.6, "b": 0.4}, "b": {"x": 1}}}
    document = problem(server.post(table=table, beam_width=1), 422, "no_sequence")
    assert "no row for 'a'" in document.detail
    assert (len(document.frontiers), document.optimum.sequence.text) == (1, "b x")
