"""Runs each example in docs/clients.md and docs/command.md. A `text` block after one is what it prints."""

import os
import re
import sys
from pathlib import Path

import pytest

from tests.clients.helpers import ENV, copy_typescript, output
from tests.support.server import ROOT

PAGES = "".join((ROOT / "docs" / name).read_text() for name in ("clients.md", "command.md"))
EXAMPLES = re.findall(r"^```(python|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", PAGES, re.DOTALL | re.MULTILINE)
RUNNERS = {"python": [sys.executable, "-W", "error", "-c"], "sh": ["bash", "-e", "-c"]}


def test_no_example_is_passed_over():
    """But for the sweep of 32 sentences, which takes minutes."""
    assert PAGES.count("```console") == 1
    assert len(EXAMPLES) + sum(bool(printed) for _, _, printed in EXAMPLES) + 1 == PAGES.count("```") / 2


@pytest.mark.parametrize(("language", "code", "printed"), EXAMPLES, ids=[code[:24] for _, code, _ in EXAMPLES])
def test_example(server, tmp_path, language, code, printed):
    if "npm" in code:
        copy_typescript(tmp_path)
    env = ENV | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{ENV['PATH']}"}
    if re.search(r"--model \S+/", code):
        env["BEAMGAP_URL"] = server.url  # Which loads each model once, and keeps its log to itself.
    result = output(*RUNNERS[language], code.replace("http://127.0.0.1:8000", server.url), cwd=tmp_path, env=env)
    assert result == printed if printed else "optimum" in result
