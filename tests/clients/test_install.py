"""The wheel, installed without torch in a fresh environment outside the checkout."""

import subprocess
import sys

import pytest

from beamgap.api import openapi
from beamgap.api.routes import router
from beamgap.backends.tables.presets import PRESETS
from tests.clients.helpers import ENV, output
from tests.support.server import ROOT, serving

PLAYGROUND = ROOT / "service/beamgap/playground"


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """The environment's `bin`."""
    folder = tmp_path_factory.mktemp("install")
    output(sys.executable, "-m", "build", "--outdir", folder, ROOT)  # By way of the sdist, which must be whole too.
    output(sys.executable, "-m", "venv", folder / "venv")
    [wheel] = folder.glob("*.whl")
    output(folder / "venv/bin/pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", wheel, cwd=folder)
    return folder / "venv/bin"


@pytest.fixture(scope="module")
def installed(venv):
    with serving(python=venv / "python", cwd=venv.parent) as running:
        yield running


def test_it_is_the_wheel_typed_and_without_torch(venv):
    script = """
from importlib.resources import files
from importlib.util import find_spec
print(find_spec("torch"), *(files(name) / "py.typed" for name in ("beamgap", "beamgap_schemas")))
"""
    torch, *markers = output(venv / "python", "-c", script, cwd=venv.parent).split()
    assert torch == "None"
    assert sorted(markers) == sorted(map(str, venv.parent.glob("lib/*/site-packages/beamgap*/py.typed")))


def test_tables(installed):
    assert installed.ok(model="cat-sat", beam_width=3)["best"]["fraction"] == "21/125"
    assert {model["kind"] for model in installed.http.get("/v1/models").json()["data"]} == {"table"}


def test_the_playground_and_all_its_files(installed):
    assert installed.http.get("/").content == (PLAYGROUND / "index.html").read_bytes()
    for path in filter(lambda path: path.is_file(), PLAYGROUND.rglob("*")):
        assert installed.http.get(f"/playground/{path.relative_to(PLAYGROUND)}").content == path.read_bytes(), path


def test_the_docs(installed):
    page = installed.http.get("/docs").text
    for asset in ("swagger/swagger-ui-bundle.js", "swagger/swagger-ui.css", "openapi.json"):
        assert asset in page
        assert installed.http.get(asset).status_code == 200
    # With no torch, it serves only the built-in tables, and offers only the examples for those.
    assert installed.http.get("/openapi.json").json() == openapi.document(router, PRESETS, None)


def test_the_client(venv, installed):
    script = (
        f"from beamgap.client import Client; print(Client('{installed.url}').decode(model='greedy-trap').best.text)"
    )
    assert output(venv / "python", "-c", script, cwd=venv.parent) == "BA\n"


def test_the_command(venv, installed):
    for where in [], ["--url", installed.url]:
        shown = output(venv / "beamgap", "decode", "-m", "greedy-trap", "-k", "1", *where, cwd=venv.parent, env=ENV)
        assert "The beam missed the optimum, which is 1.32 times as likely." in shown


def test_naming_a_model_says_what_to_install(venv, installed):
    assert "[torch]" in installed.post(model="openai-community/gpt2").json()["detail"]
    for command in "serve", "decode":
        arguments = [venv / "beamgap", command, "--model", "openai-community/gpt2"]
        env = ENV | {"BEAMGAP_PORT": "0"}
        done = subprocess.run(arguments, cwd=venv.parent, env=env, capture_output=True, text=True, timeout=120)
        assert done.returncode != 0
        assert "[torch]" in done.stderr
