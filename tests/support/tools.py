"""Programs that some tests need, and that pip cannot install on every machine."""

import os
import shutil
from importlib import import_module
from importlib.util import find_spec

import pytest


def lacking(reason):
    """Skip the test, or fail it where every tool is meant to be there."""
    (pytest.fail if os.environ.get("REQUIRE_TOOLS") else pytest.skip)(reason)


def need(program):
    return shutil.which(program, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin") or lacking(f"needs {program}")


def need_hmmlearn():
    return import_module("hmmlearn.hmm") if find_spec("hmmlearn") else lacking("needs hmmlearn")
