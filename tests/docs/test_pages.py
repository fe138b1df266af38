"""The manual's examples run, and print what it says."""

import json
import re
import subprocess
import sys

import pytest

from beamgap.client import Client
from beamgap.notices import Code
from beamgap.settings import Settings
from beamgap_schemas import DecodeReply, DecodeRequest, Sequence
from tests.support.local import decode
from tests.support.server import ROOT, serving
from tests.support.speech import as_file, spoken
from tests.support.tools import need_hmmlearn

AT_ROOT = "README.md", "CHANGELOG.md"
PAGES = {file.name: file.read_text() for file in [*map(ROOT.joinpath, AT_ROOT), *(ROOT / "docs").glob("*.md")]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def check_examples(page, server, capsys, **given):
    with Client(server.url) as client:
        exec("\n".join(blocks(page, "python")), {"client": client, **given})
    assert capsys.readouterr().out == "".join(blocks(page, "text")) != ""


def test_the_speech_examples(server, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "door.wav").write_bytes(as_file(spoken("Open the door.")))
    check_examples("speech.md", server, capsys)


def test_the_ctc_examples(server, capsys):
    check_examples("ctc.md", server, capsys, samples=spoken("Open the door."))


@pytest.mark.parametrize(
    "page",
    [
        "tables.md",
        "csv.md",
        "hmm.md",
        "models.md",
        "translation.md",
        "search.md",
        "constraints.md",
        "errors.md",
        "meaning.md",
        "migrating.md",
    ],
)
def test_examples(page, server, capsys, tmp_path, monkeypatch):
    if "from hmmlearn" in PAGES[page]:
        need_hmmlearn()
    monkeypatch.chdir(tmp_path)  # An example may write a file.
    check_examples(page, server, capsys)


def test_the_backend_on_the_page_is_the_one_served(capsys):
    source = blocks("backends.md", "python")[0]
    assert source == (ROOT / "examples/letters.py").read_text()
    assert len(source.splitlines()) <= 30
    with serving(*re.search(r"beamgap serve (--model) ([\w=.:]+)", source).groups()) as server:
        check_examples("backends.md", server, capsys)


def test_each_shapes_example_decodes():
    tables = [json.loads(text) for text in re.findall(r"`(\{.*\})`", PAGES["tables.md"])]
    assert [decode(table=table, max_tokens=2)["best"]["text"] for table in tables] == ["A x", "a a", "a a", "a b"]


def test_the_readmes_request(server):
    def part(reply, shown):
        if isinstance(shown, dict):
            return {key: part(reply[key], value) for key, value in shown.items()}
        return round(reply, 2) if isinstance(shown, float) else reply

    [command], [shown] = blocks("README.md", "sh"), map(json.loads, blocks("README.md", "json"))
    reply = subprocess.run(command.replace("localhost:8000", server.url), shell=True, capture_output=True, check=True)
    assert part(json.loads(reply.stdout), shown) == shown


def test_the_readmes_library_example():
    [code], [printed] = blocks("README.md", "python"), blocks("README.md", "text")
    assert len(code.splitlines()) <= 5
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == printed


def test_each_field_of_another_decoder_gets_a_problem_that_names_what_the_page_does(server):
    rows = re.findall(r"^\| (`.*?) \| `(.*?)`", PAGES["migrating.md"], re.MULTILINE)
    ours = {name: field for theirs, field in rows for name in re.findall(r"`(\w+)`", theirs)}
    assert len(ours) > 40
    for name, field in ours.items():
        if name == field:
            assert name in DecodeRequest.model_fields
        else:
            advice = server.post(model="cat-sat", **{name: 1}).json()["detail"].partition(". ")[2]
            assert field in advice and "The fields are" not in advice, name


def test_the_list_of_fields_is_whole():
    tables = PAGES["search.md"].partition("## The fields")[2].split("\n| In a ")[1:]
    for table, schema in zip(tables, (DecodeRequest, DecodeReply, Sequence), strict=True):
        names = "".join(re.findall(r"^\| (`.*?) \|", table, re.MULTILINE))
        assert sorted(re.findall(r"`(\w+)`", names)) == sorted(schema.model_fields)


def test_the_tour_names_files_that_exist():
    names = re.findall(r"`([\w/]+\.py)`", PAGES["request.md"])
    assert len(names) > 30
    assert [name for name in names if not any((ROOT / "service").rglob(name))] == []


def test_every_setting_is_listed_with_its_default():
    listed = dict(re.findall(r"^\| `--([\w-]+)` \| ?([^|]*?) \|", PAGES["operations.md"], re.MULTILINE))
    defaults = {name.replace("_", "-"): str(field.default or "") for name, field in Settings.model_fields.items()}
    assert {name: value.replace(",", "") for name, value in listed.items()} == defaults


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            file = (ROOT if page in AT_ROOT else ROOT / "docs") / (target or page)
            assert file.exists(), (page, target)
            if anchor:
                titles = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], (
                    page,
                    anchor,
                )


def test_every_warning_is_listed_in_its_order():
    assert re.findall(r"^\| `(\w+)` \|", PAGES["errors.md"].partition("## Warnings")[2], re.MULTILINE)[1:] == list(Code)
