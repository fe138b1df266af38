"""A flag for each field of a request, and for each option of a table, of the field's own type."""

import argparse
import re
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from beamgap.cli.files import KEEP_BYTES, format_of, read_table
from beamgap.cli.outcome import Json, Stop
from beamgap.cli.requests import Flags
from beamgap.client.encoding import encode_audio
from beamgap.client.errors import ProblemError
from beamgap.errors import InvalidJson
from beamgap.wire.json_text import read_json
from beamgap_schemas import PromptRequest, Table
from beamgap_schemas.formats import flag

_TABLE_OPTIONS = ("values", "eos", "separator", "context", "blank")
_SHORT = {"prompt": ["-p"], "beam_width": ["-k"], "beam_widths": ["-k"], "max_tokens": ["-n"]}


def _json(text: str) -> Any:
    try:
        return read_json(text.encode(errors=KEEP_BYTES))
    except InvalidJson as error:
        raise argparse.ArgumentTypeError(error.detail) from None


def _audio(file: str) -> Any:
    try:
        return encode_audio(Path(file))
    except ProblemError as error:
        raise argparse.ArgumentTypeError(error.problem.errors[0].detail) from None


class _EarlyStopping(argparse.Action):
    """Alone the flag means true. A word after it that names no rule is the FILE."""

    def __call__(self, parser: argparse.ArgumentParser, given: argparse.Namespace, word: Any, flag: Any = None) -> None:
        rules = {None: True, "true": True, "false": False, "heuristic": "heuristic"}
        given.early_stopping = rules.get(word, True)
        if word not in rules:
            if given.file:
                parser.error("--early-stopping takes true, false or heuristic")
            given.file = word


_OWN_OPTIONS: dict[str, Json] = {  # Where a flag is not written as the field is in JSON.
    "prompt": {"help": "The text to continue, translate or summarise. It is not scored."},
    "beam_widths": {"help": "The widths to try. Default: 1 2 3 5 10."},
    "audio": {"metavar": "FILE", "type": _audio, "help": "For a speech model: a recording of at most 30 s."},
    "observations": {"metavar": "SYMBOL", "help": "For a hidden Markov model: the symbols that were seen, in order."},
    "required": {"help": "Words or phrases that the output must hold, in any order."},
    "include": {
        "metavar": "PART",
        "help": "Which of frontiers, greedy and optimum to compute. Default: all three. "
        "With no word after it, only the beam runs, which is much faster.",
    },
    "timeout": {
        "metavar": "SECONDS",
        "help": "The time that each input may take. If it runs out during a proof, you get the best sequence found so "
        "far. If it runs out sooner, the input fails. Default: 60, or with --url the server's limit.",
    },
    "max_tokens": {"help": "The most tokens to generate, counting an end token. The default depends on the model."},
    "early_stopping": {
        "help": "End the beam once --beam-width sequences have finished. With heuristic, also wait "
        "until no unfinished prefix scores above the worst of them. The default depends on the model."
    },
    "stop": {"help": "End the output as soon as it holds one of these texts, and leave that text out."},
    "choices": {"help": "The output must be exactly one of these texts."},
    "regex": {"help": "A regular expression that the whole output must match. For models and CTC only."},
    "json_schema": {"help": "The output will be one line of JSON that fits this schema. For models and CTC only."},
    "pruned_per_step": {"help": "How many dropped candidates to show at each step. Default: 3, or 10 with --json."},
    "sequences": {"help": "The texts to score. For GPT-2 and its like, start each with a space."},
    "eos": {"help": "The token or tokens that end a sequence. With no word after it, there is none."},
    "separator": {"help": "What joins tokens in a prompt and in the output. It is not the comma of a CSV file."},
    "values": {"metavar": "KIND"},
    "blank": {"help": "The table is the output of a CTC model, and this token is its blank."},
}
_SECOND_FLAGS: dict[str, tuple[str, Json]] = {  # For a field that takes values of two kinds.
    "prompt": ("--prompt-ids", {"metavar": "ID", "nargs": "+", "type": int, "help": "The prompt as token ids."}),
    "required": (
        "--required-any",
        {
            "metavar": "TEXT",
            "nargs": "+",
            "action": "append",
            "help": "The output must hold one of these, such as a word's forms. Repeat the flag for another word.",
        },
    ),
    "early_stopping": (
        "--no-early-stopping",
        {"action": "store_const", "const": False, "help": "Go on until no prefix in the beam can win."},
    ),
}


def add_flags(parser: argparse.ArgumentParser, schema: type[PromptRequest]) -> None:
    request = parser.add_argument_group("the request", "Each flag replaces the same field of a request in FILE.")
    table = parser.add_argument_group("the table's options")
    options = {name: Table.model_fields[name] for name in _TABLE_OPTIONS}
    for group, fields in (request, _fields(schema)), (table, options):
        for name, field in fields.items():
            described: Json = {"help": _in_flags(field.description or "", fields)} | _flag_options(field.annotation)
            group.add_argument(*_SHORT.get(name, ()), flag(name), **described | _OWN_OPTIONS.get(name, {}))
            if name in _SECOND_FLAGS:
                group.add_argument(_SECOND_FLAGS[name][0], dest=name, **_SECOND_FLAGS[name][1])


def read_flags(arguments: argparse.Namespace, schema: type[PromptRequest]) -> Flags:
    fields, table_options = (
        {name: value for name in names if (value := getattr(arguments, name)) is not None}
        for names in (_fields(schema), _TABLE_OPTIONS)
    )
    if not arguments.file:
        _check_for_file(fields | table_options)
    if len(fields.get("observations", ())) == 1:  # One word may hold them all, for the table's separator to split.
        [fields["observations"]] = fields["observations"]
    if arguments.table is not None:
        fields["table"] = _table(arguments.table)
    return Flags(fields, table_options, arguments.template)


def _fields(schema: type[PromptRequest]) -> dict[str, FieldInfo]:
    return {name: field for name, field in schema.model_fields.items() if name not in ("model", "table")}


def _table(given: str) -> Any:
    if not given.lstrip().startswith("{"):
        return read_table(given)
    try:
        return _json(given)
    except argparse.ArgumentTypeError as error:
        raise Stop(f"--table: {error}") from None


def _check_for_file(given: Json) -> None:
    """A flag that takes several words also takes a FILE that follows them."""
    for name, value in given.items():
        while isinstance(value, list) and value:
            value = value[-1]
            if isinstance(value, str) and (format_of(value) or value.endswith(".txt")) and Path(value).is_file():
                raise Stop(f"{flag(name)} took {value} as one of its words. Put FILE before the flag.")


def _in_flags(description: str, fields: dict[str, FieldInfo]) -> str:
    """A field's description, with the other fields that it names spelt as flags."""
    spelt = re.sub(r"`(\w+)`", lambda found: flag(found[1]) if found[1] in fields else found[0], description)
    return spelt.replace("`", "").replace("%", "%%")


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
