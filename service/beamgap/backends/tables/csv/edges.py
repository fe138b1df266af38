"""An edge list: lines of from, to and value."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from beamgap.backends.tables.csv.grid import Grid
from beamgap.backends.tables.csv.lines import Line
from beamgap.backends.tables.csv.matrix import SPACE_AS_STATE, SPLIT_NUMBER, as_state
from beamgap.backends.tables.csv.numbers import is_number, is_text
from beamgap.backends.tables.csv.problems import name_of, refusal
from beamgap.backends.tables.csv.sheet import Sheet
from beamgap.backends.tables.csv.totals import is_total
from beamgap.errors import quote, quote_all

_FROM = {"from", "source", "src", "origin", "previous", "prev", "before", "current", "state", "word"}
_TO = {"to", "target", "dst", "dest", "destination", "next", "after"}
_MOST_COLUMNS = 10
_FILL_DOWN = "An empty name means the start. Keep those lines together, and name the state on every other line."


class Edges(Sheet):
    def __init__(self, grid: Grid) -> None:
        named = named_columns(grid.header)
        lines = grid.rest if _has_header(grid, bool(named)) else [grid.top, *grid.rest]
        order = (*named, _find_values(grid, named)) if named and lines is grid.rest else (0, 1, 2)
        self._source, self._target, self._value = (grid.left + index for index in order)
        width = grid.left + max(len(grid.header) if named else 0, 3)
        self._lines: dict[str, dict[str, Line]] = {}
        targets = {line.at(self._target) for line in lines}
        for line in lines:
            self._add(line, width, targets)
        self._check_filled_down(lines)

    def rows(self) -> Iterator[tuple[str, Collection[str], Collection[str]]]:
        return ((state, row, [line.at(self._value) for line in row.values()]) for state, row in self._lines.items())

    def find_row(self, state: str) -> tuple[int, int]:
        return next(iter(self._lines[state].values())).number, self._source

    def find_cell(self, state: str, target: str) -> tuple[int, int]:
        return self._lines[state][target].number, self._value

    def _add(self, line: Line, width: int, targets: set[str]) -> None:
        state, target = as_state(line.at(self._source), targets), line.at(self._target)
        if len(line.cells) > width:
            raise refusal(
                line.number, width, f"This cell is one too many for a list of from, to and value. {SPLIT_NUMBER}"
            )
        if not target:
            is_note = len(line.cells) == 1 and is_text(line.cells[0]) and line.cells[0] not in targets
            if is_note or is_total(state):
                return
            raise refusal(line.number, self._target, f"The state after is missing. {SPACE_AS_STATE}")
        if line.width <= self._value:
            raise refusal(line.number, line.width, "This line needs three cells: from, to and value.")
        if (other := self._lines.setdefault(state, {}).setdefault(target, line)) is not line:
            fix = "Keep one, or add them up." if state else _FILL_DOWN
            cause = f"Line {other.number} also leads from {name_of(state)} to {quote(target)}. {fix}"
            raise refusal(line.number, self._target, cause)

    def _check_filled_down(self, lines: list[Line]) -> None:
        """A pivot table names a state on its first line only, and the lines below would pass for the start row."""
        if (
            "" in self._lines
            and lines[0].at(self._source)
            and all(len(row) == 1 for s, row in self._lines.items() if s)
        ):
            runs = [state for state, _ in groupby(line.at(self._source) for line in lines)]
            if runs.count("") > 1:
                raise refusal(
                    *self.find_row(""), f"This may be the start, or the state of the line above. {_FILL_DOWN}"
                )


def named_columns(header: Sequence[str]) -> tuple[int, int] | None:
    """The columns of from and to, if the header calls them by usual names such as `to` or `next_state`."""
    if not 3 <= len(header) <= _MOST_COLUMNS:
        return None
    words = [set(name.lower().replace("_", " ").replace(".", " ").split()) for name in header]
    targets = [at for at, name in enumerate(words) if name & _TO]
    sources = [at for at, name in enumerate(words) if name & _FROM and at not in targets]
    return (sources[0], targets[0]) if len(sources) == len(targets) == 1 else None


def _find_values(grid: Grid, named: tuple[int, int]) -> int:
    """Beside from and to, a list may have any columns of remarks, and only one of numbers."""
    others = [index for index in range(max(len(grid.header), 3)) if index not in named]
    found = [index for index in others if any(map(is_number, grid.column(index))) and not grid.holds_names(index)]
    if len(found) > 1:
        names = quote_all(grid.header[index] for index in found)
        raise refusal(grid.top.number, grid.left + found[1], f"A list has one column of values. Keep one of {names}.")
    return (found or others)[0]


def _has_header(grid: Grid, is_named: bool) -> bool:
    source, target, value = (*grid.header, "", "")[:3]
    states = {*grid.column(0), *grid.column(1)}
    if is_named and all(map(is_text, grid.header)):
        return True
    if not is_text(value):  # pandas numbers the columns that have no names.
        is_made_up = (source, target) == ("0", "1") or value == "0"
        return not target or (is_made_up and states.isdisjoint((source, target)))
    if target and target in states and source in {"", *states}:
        cause = f"{quote(value)} is not a number. If this line is a header, write it as from, to, value."
        raise refusal(grid.top.number, grid.left + 2, cause)
    return True
