"""A `csv` table as a model: read into a JSON shape and compiled as that, with its problems traced back to cells."""

from collections.abc import Sequence
from itertools import chain

from beamgap.backends.tables.csv.grid import find_grid
from beamgap.backends.tables.csv.layouts import read_layout
from beamgap.backends.tables.csv.lines import read_lines
from beamgap.backends.tables.csv.problems import PLACE, located, name_of, spot
from beamgap.backends.tables.csv.sheet import Rows, Sheet
from beamgap.backends.tables.csv.totals import Sums
from beamgap.backends.tables.model import TableModel
from beamgap.backends.tables.origin import Origin
from beamgap.errors import Fault, InvalidRequest, Place, quote, quote_all
from beamgap.limits import Limits
from beamgap_schemas import Table

_FIELDS = {"csv", "emissions", "eos", "separator", "context", "values"}


def compile_csv(text: str, table: Table, limits: Limits) -> TableModel:
    for field, value in table:
        if value is not None and field not in _FIELDS:
            raise InvalidRequest(["table", field], f"`csv` holds the whole table. Leave `{field}` out.")
    lines, delimiter = read_lines(text, keeps_spaces=table.separator == "")
    sheet = read_layout(find_grid(lines), delimiter)
    if not (rows := sheet.read(delimiter, are_logs=table.values == "logprobs")):
        raise InvalidRequest(PLACE, "Every value is empty. A table needs at least one row.")
    sums = Sums(sheet, rows, limits)
    sums.drop_totals()
    states = sums.targets if sheet.states else []
    fields = _as_shape(rows, states) | {"csv": None}
    if table.values is None and sums.are_counts():
        fields["values"] = "counts"
    if table.separator is None and any(" " in name for name in chain(rows, sums.targets)):
        fields["separator"] = " > "
    origin = _CsvOrigin(sheet, rows, states)
    try:
        return TableModel(table.model_copy(update=fields), limits, origin=origin)
    except InvalidRequest as error:
        first, *others = map(origin.trace, error.faults)
        raise type(error)(*first, others) from None


def _as_shape(rows: Rows, states: list[str]) -> dict[str, object]:
    """A `matrix` if nothing is left out, since that is the quicker to compile and to search."""
    if rows.keys() - {""} != set(states) or any(len(row) != len(states) for row in rows.values()):
        return {"transitions": rows}
    start = [*rows[""].values()] if "" in rows else None
    return {"vocabulary": states, "start": start, "matrix": [[*rows[state].values()] for state in states]}


class _CsvOrigin(Origin):
    how_to_transpose = "in pandas, use `.T`"

    def __init__(self, sheet: Sheet, rows: Rows, states: Sequence[str]) -> None:
        self._sheet, self._rows = sheet, rows
        self.columns = states
        with_rows = quote_all(filter(None, rows))
        self.how_to_start = f"Add a row with an empty name, or send one of these states as `prompt`: {with_rows}."
        self.how_to_prompt = f"These states have one: {with_rows}."

    def name_row(self, place: Place) -> str:
        return self.name_key(self._keys(place)[0])

    def name_key(self, key: str) -> str:
        return f"{name_of(key)} (line {self._sheet.find_row(key)[0]})"

    def trace(self, fault: Fault) -> Fault:
        """From a place in the shape that was compiled to the cell that it came from."""
        place, cause = fault
        if place[1] in _FIELDS:
            return fault
        match self._keys(place):
            case [state, target]:
                where = f"{spot(*self._sheet.find_cell(state, target))} (from {name_of(state)} to {quote(target)})"
            case [state]:
                where = f"{spot(*self._sheet.find_row(state))} (the row of {name_of(state)})"
            case _:
                where = spot(*self._sheet.find_row(next(iter(self._rows))))
        return PLACE, located(where, cause)

    def _keys(self, place: Place) -> list[str]:
        """The state before and the state after, as far as `place` goes."""
        _, field, *steps = place
        names = [step if isinstance(step, str) else self.columns[step] for step in steps]
        if field == "vocabulary":  # Any row will do to find a column.
            return [next(iter(self._rows)), *names]
        return ["", *names] if field == "start" else names
