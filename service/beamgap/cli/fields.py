"""A flag for each field of a decode request."""

import argparse
from typing import Any

from beamgap.cli.outcome import Json
from beamgap.errors import InvalidJson
from beamgap.jobs.json_text import read_json
from beamgap_schemas import DecodeRequest

_SHORT = {"prompt": ["-p"], "beam_width": ["-k"], "max_tokens": ["-n"]}


def _json(text: str) -> Any:
    try:
        return read_json(text.encode())
    except InvalidJson as error:
        raise argparse.ArgumentTypeError(error.detail) from None


class _EarlyStopping(argparse.Action):
    """Alone the flag means true. A word after it that names no rule is the FILE."""

    def __call__(self, parser: argparse.ArgumentParser, given: argparse.Namespace, word: Any, flag: Any = None) -> None:
        rules = {None: True, "true": True, "false": False, "heuristic": "heuristic"}
        given.early_stopping = rules.get(word, True)
        if word not in rules:
            if given.file:
                parser.error("--early-stopping takes true, false or heuristic")
            given.file = word


_TEXT: Json = {"metavar": "TEXT"}
_TEXTS: Json = {"metavar": "TEXT", "nargs": "+", "action": "extend"}
_JSON: Json = {"metavar": "JSON", "type": _json}
_COUNT: Json = {"metavar": "N", "type": int}
_NOT_COUNTS: dict[str, Json] = {
    "table": _JSON,
    "prompt": _TEXT,
    "messages": _JSON,
    "length_penalty": {"metavar": "ALPHA", "type": float},
    "length_form": {"metavar": "FORM"},
    "timeout": {"metavar": "SECONDS", "type": float},
    "early_stopping": {"action": _EarlyStopping, "nargs": "?", "metavar": "heuristic"},
    "banned": _TEXTS,
    "stop": _TEXTS,
    "starts_with": _TEXT,
    "choices": _TEXTS,
    "regex": _TEXT,
    "json_schema": _JSON,
    "include": {"metavar": "PART", "nargs": "*", "action": "extend"},
}
_FIELDS = {name: field for name, field in DecodeRequest.model_fields.items() if name != "model"}


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the request's fields", "A flag replaces the same field in FILE.")
    for name, field in _FIELDS.items():
        flags = [*_SHORT.get(name, ()), "--" + name.replace("_", "-")]
        group.add_argument(*flags, help=(field.description or "").replace("%", "%%"), **_NOT_COUNTS.get(name, _COUNT))
        if name == "early_stopping":
            group.add_argument("--no-early-stopping", dest=name, action="store_const", const=False, help="Its false.")
        if name == "prompt":
            group.add_argument("--prompt-ids", dest=name, metavar="ID", nargs="+", type=int, help="The prompt as ids.")


def read_flags(arguments: argparse.Namespace) -> Json:
    return {name: value for name in _FIELDS if (value := getattr(arguments, name)) is not None}
