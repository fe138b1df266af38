"""From FILE to inputs, one at a time."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from beamgap.cli import files
from beamgap.cli.files import Format, Lines
from beamgap.cli.outcome import Json, Stop
from beamgap.cli.records import Header, find_header, read_records
from beamgap.errors import BeamgapError, InvalidJson, InvalidRequest, quote_all
from beamgap.wire.json_text import read_json
from beamgap_schemas import DecodeRequest, ScoreRequest, SweepRequest

_MAIN_COLUMNS = ("prompt", "audio", "observations")  # An input needs at least one.
_COLUMNS = (*_MAIN_COLUMNS, "id", "reference", "source_language", "target_language")
_FIELDS = {"id", "reference", *DecodeRequest.model_fields, *SweepRequest.model_fields, *ScoreRequest.model_fields}
_WITHOUT_MODEL = "For a file of prompts, give a --model. For a table in CSV, add --format csv."


class Input(NamedTuple):
    line: int
    request: Json
    """As the file has it. An `audio` column gives a `Path`."""
    id: Any = None
    reference: str | None = None
    fault: BeamgapError | None = None
    """Why the line could not be read."""


class Source(NamedTuple):
    inputs: Iterable[Input]
    is_many: bool = True
    columns: Collection[str] | None = None
    """The fields that its inputs can have. None for JSON, which can have any."""
    notes: Collection[str] = ()
    """What was passed over."""


def open_source(name: str, given: Format | None, has_model: bool) -> Source:
    """`has_model` says that a flag names the model or the table, so that a CSV file cannot be the table."""
    lines = files.read_lines(name)
    chosen, hint = given or files.format_of(name), ""
    if chosen is Format.JSONL:
        return Source(_json_line(number, line) for number, line in lines if line.strip())
    first, lines = files.peek(name, lines)
    if chosen is None:
        chosen = _format_by_start(name, first, has_model)
        hint = "If these are prompts, add --format text." if has_model else _WITHOUT_MODEL
    match chosen:
        case Format.JSON:
            value = files.json_object(name, lines, hint)
            is_request = "table" in value or "model" in value or value.keys() <= _FIELDS
            return one_input(value if is_request else {"table": value})
        case Format.CSV:
            return _csv_inputs(name, lines) if has_model else _csv_table(name, list(lines))
        case Format.TEXT if has_model:
            prompts = (_from_cells(number, {"prompt": line}) for number, line in lines if line.strip())
            return Source(prompts, columns=["prompt"])
        case _:
            raise Stop(f"{name}: {_WITHOUT_MODEL}")


def one_input(fields: Json) -> Source:
    return Source([_from_fields(1, fields)], is_many=False)


def _format_by_start(name: str, line: str, has_model: bool) -> Format:
    """For a file whose name does not say. Where the start could mean two things, the user has to."""
    if has_model and find_header([(1, line)], _MAIN_COLUMNS):
        raise Stop(f"{name}: This starts with a header. Add --format csv, or --format text if that line is a prompt.")
    return Format.TEXT if has_model and not line.lstrip().startswith("{") else Format.JSON


def _json_line(number: int, line: str) -> Input:
    try:
        value = read_json(line.rstrip().encode(errors=files.KEEP_BYTES))
    except InvalidJson as error:
        return Input(number, {}, fault=error)
    if not isinstance(value, dict):
        return _unreadable(number, 'A line holds one JSON object, such as {"prompt": "Hello"}.')
    return _from_fields(number, value)


def _csv_table(name: str, lines: list[tuple[int, str]]) -> Source:
    if find_header(lines, _MAIN_COLUMNS):
        raise Stop(f"{name}: This has a header for inputs, so give a --model. If it is a table, give it as --table.")
    return one_input({"table": files.csv_table(name, lines)})


def _csv_inputs(name: str, lines: Lines) -> Source:
    header = find_header(lines, _MAIN_COLUMNS)
    if header is None:
        raise Stop(
            f"{name}: No header names a column `prompt`, `audio` or `observations`. "
            "If this file is the table to search, leave out --model and --table."
        )
    columns = [column for column in header.names if column in _COLUMNS]
    if twice := {column for column in columns if columns.count(column) > 1}:
        raise Stop(f"{name}, line {header.line}: Two columns are named {quote_all(twice)}. Rename one.")
    notes = [f"{name}: The header is on line {header.line}, so what is above it is skipped."] * (header.line > 1)
    if others := [column for column in header.names if column and column not in _COLUMNS]:
        notes.append(f"{name}: These columns are not used: {quote_all(others)}.")
    return Source(_csv_rows(lines, header, Path(name).parent), columns=columns, notes=notes)


def _csv_rows(lines: Lines, header: Header, folder: Path) -> Iterator[Input]:
    width = max(place for place, column in enumerate(header.names, 1) if column)
    for number, cells in read_records(lines, header):
        if cells is None:
            yield _unreadable(
                number, 'A quote is out of place. Put quotes round the whole cell, and "" for each inside.'
            )
        elif "".join(cells[width:]).strip():
            yield _unreadable(
                number, f"This has more cells than the header. Quote each that holds {header.delimiter!r}."
            )
        elif "".join(cells).strip() and [cell.strip().lower() for cell in cells] != header.names:
            row = {column: cell for column, cell in zip(header.names, cells, strict=False) if column in _COLUMNS}
            yield _from_cells(number, row, folder)


def _from_cells(number: int, cells: dict[str, str], folder: Path = Path()) -> Input:
    if any(map(files.NOT_UTF8.search, cells.values())):
        return _unreadable(number, files.SAVE_AS_UTF8)
    fields: Json = {column: text for column, cell in cells.items() if (text := cell.strip())}
    if "reference" in fields:
        fields["reference"] = cells["reference"].rstrip()  # To GPT-2, a space in front is part of the first word.
    if "audio" in fields:
        fields["audio"] = folder / fields["audio"]
    given = _from_fields(number, fields)
    if fields.keys().isdisjoint(_MAIN_COLUMNS):
        return given._replace(fault=InvalidRequest([], "This row has no prompt, audio or observations."))
    return given


def _from_fields(number: int, fields: Json) -> Input:
    name, reference = fields.pop("id", None), fields.pop("reference", None)
    if not isinstance(reference, str | None):
        return Input(number, fields, name, fault=InvalidRequest(["reference"], "A reference is one text."))
    return Input(number, fields, name, reference)


def _unreadable(number: int, detail: str) -> Input:
    return Input(number, {}, fault=InvalidRequest([], detail))
