"""A flag for each field of a decode request, of the field's own type."""

import argparse
import base64
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from beamgap.cli.outcome import Json
from beamgap.errors import InvalidJson
from beamgap.wire.json_text import read_json
from beamgap_schemas import DecodeRequest

_SHORT = {"prompt": ["-p"], "beam_width": ["-k"], "max_tokens": ["-n"]}


def _json(text: str) -> Any:
    try:
        return read_json(text.encode())
    except InvalidJson as error:
        raise argparse.ArgumentTypeError(error.detail) from None


def _audio(file: str) -> str:
    try:
        return base64.b64encode(Path(file).read_bytes()).decode()
    except OSError as error:
        raise argparse.ArgumentTypeError(f"{file}: {error.strerror}") from None


class _EarlyStopping(argparse.Action):
    """Alone the flag means true. A word after it that names no rule is the FILE."""

    def __call__(self, parser: argparse.ArgumentParser, given: argparse.Namespace, word: Any, flag: Any = None) -> None:
        rules = {None: True, "true": True, "false": False, "heuristic": "heuristic"}
        given.early_stopping = rules.get(word, True)
        if word not in rules:
            if given.file:
                parser.error("--early-stopping takes true, false or heuristic")
            given.file = word


def _forms(annotation: Any) -> set[Any]:
    """The types that a field's value can have. A list is (list, the type of its items)."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return set(map(type, arguments))
    if origin is list:
        return {(list, form) for form in _forms(arguments[0])}
    if origin in (Union, UnionType, Annotated):
        return {form for argument in arguments[: 1 if origin is Annotated else None] for form in _forms(argument)}
    return {origin or annotation}


def _flag_options(annotation: Any) -> Json:
    forms = _forms(annotation)
    if bool in forms:
        return (
            {"action": _EarlyStopping, "nargs": "?", "metavar": "heuristic"}
            if str in forms
            else {"action": "store_true", "default": None}
        )
    if (list, str) in forms:
        return {"metavar": "TEXT", "nargs": "*", "action": "extend"}
    if str in forms:
        return {"metavar": "TEXT"}
    if forms & {int, float, (list, int)}:
        return {
            "metavar": "N",
            "type": float if float in forms else int,
            "nargs": "+" if (list, int) in forms else None,
        }
    return {"metavar": "JSON", "type": _json}


_FIELDS = {name: field for name, field in DecodeRequest.model_fields.items() if name != "model"}


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the request's fields", "A flag replaces the same field in FILE.")
    for name, field in _FIELDS.items():
        flags = [*_SHORT.get(name, ()), "--" + name.replace("_", "-")]
        if name == "audio":
            group.add_argument(*flags, metavar="FILE", type=_audio, help="For a speech model: at most 30 s of audio.")
            continue
        group.add_argument(*flags, help=(field.description or "").replace("%", "%%"), **_flag_options(field.annotation))
        if name == "early_stopping":
            group.add_argument("--no-early-stopping", dest=name, action="store_const", const=False, help="Its false.")
        if name == "prompt":
            group.add_argument("--prompt-ids", dest=name, metavar="ID", nargs="+", type=int, help="The prompt as ids.")


def read_flags(arguments: argparse.Namespace) -> Json:
    return {name: value for name in _FIELDS if (value := getattr(arguments, name)) is not None}
