"""A matrix: a row for each state before, and a column for each state after."""

import re
from collections.abc import Collection, Iterator, Sequence

from beamgap.backends.tables.csv.grid import Grid
from beamgap.backends.tables.csv.lines import Line
from beamgap.backends.tables.csv.numbers import MISSING
from beamgap.backends.tables.csv.problems import refusal
from beamgap.backends.tables.csv.sheet import Sheet
from beamgap.errors import quote

SPLIT_NUMBER = "A comma in a number splits it in two, so write 0.45 and 1234, or put such numbers in quotes."
SPACE_AS_STATE = 'If the state is a space, set `separator` to "".'


class Matrix(Sheet):
    def __init__(self, header: Line, left: int, lines: dict[str, Line], delimiter: str) -> None:
        """The names in `header` and the values in `lines` start at the column `left`."""
        self._left, self._lines = left, lines
        self._targets = header.cells[left:]
        self._columns: dict[str, int] = {}
        for column, name in enumerate(self._targets, left):
            if name and (other := self._columns.setdefault(name, column)) != column:
                raise refusal(header.number, column, f"{quote(name)} is also the name of column {other + 1}. Keep one.")
        self.states = [*self._columns]
        self._check_widths(header, delimiter)

    def rows(self) -> Iterator[tuple[str, Collection[str], Collection[str]]]:
        return ((state, self._targets, line.cells[self._left :]) for state, line in self._lines.items())

    def find_row(self, state: str) -> tuple[int, int]:
        return self._lines[state].number, max(self._left - 1, 0)

    def find_cell(self, state: str, target: str) -> tuple[int, int]:
        return self._lines[state].number, self._columns[target]

    def _check_widths(self, header: Line, delimiter: str) -> None:
        """One cell too many or too few would move values to other states."""
        needed = len(header.cells)
        most = max(header.width, min((line.width for line in self._lines.values()), default=0))
        for line in self._lines.values():
            counts = f"This line has {line.width:,} cells, and the table has {needed:,} columns."
            if len(line.cells) > needed or (line.width > most and delimiter == ","):
                raise refusal(line.number, needed, f"{counts} {SPLIT_NUMBER if delimiter == ',' else ''}".rstrip())
            if line.width < needed and delimiter != "\t":  # Editors trim the tabs at the end of a line.
                raise refusal(line.number, line.width, f"{counts} Give each column a cell, if only an empty one.")
            if len(self._columns) < len(self._targets):
                for column, cell in enumerate(line.cells[self._left :], self._left):
                    if cell not in MISSING and not header.cells[column]:
                        raise refusal(header.number, column, f"This column has values, and no name. {SPACE_AS_STATE}")


def labelled_matrix(grid: Grid, delimiter: str) -> Matrix:
    """With its states in the header and down the side."""
    targets, lines = set(grid.header[1:]), dict[str, Line]()
    for line in grid.rest:
        if len(line.cells) <= grid.left + 1:  # A note, or a state with no candidates.
            continue
        state = as_state(line.cells[grid.left], targets)
        if (other := lines.setdefault(state, line)) is not line:
            row = f"a row for {quote(state)}" if state else "a start row, whose name is empty"
            raise refusal(line.number, grid.left, f"Line {other.number} is already {row}. Keep one.")
    rowless = {likeness(name): name for name in grid.header[1:] if name not in lines}
    for state, line in lines.items():
        if state not in targets and likeness(state) and (name := rowless.get(likeness(state))):
            cause = f"This row is named {quote(state)}, and its column {quote(name)}. Spell them alike."
            raise refusal(line.number, grid.left, cause)
    return Matrix(grid.top, grid.left + 1, lines, delimiter)


def square_matrix(states: Sequence[str], grid: Grid, lines: Sequence[Line], delimiter: str) -> Matrix:
    """With its rows in the order of its columns."""
    header = Line(grid.top.number, ("",) * grid.left + tuple(states), grid.top.width)
    return Matrix(header, grid.left, dict(zip(states, lines, strict=True)), delimiter)


def as_state(name: str, targets: Collection[str]) -> str:
    """pandas writes 1 as 1.0 in a column that has a gap, such as the start row's."""
    return name[:-2] if name.endswith(".0") and name not in targets and name[:-2] in targets else name


def likeness(name: str) -> str:
    """What is left of a name through slips of case and spacing, and through R's renaming of columns."""
    return re.sub(r"^x(?=\d)|[\s._-]", "", name.casefold())
