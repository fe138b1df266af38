"""Where in a file the table lies: under its titles, and to the right of any margin or index column."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from beamgap.backends.tables.csv.lines import Line
from beamgap.backends.tables.csv.numbers import is_number, is_text
from beamgap.backends.tables.csv.problems import PLACE
from beamgap.errors import InvalidRequest

_MOST_TITLES = 30
_SAMPLED_LINES = 1000
_INDEX_NAMES = {"", "#", "id", "index", "no", "no.", "row", "unnamed: 0"}


@dataclass(frozen=True)
class Grid:
    top: Line
    """The header, if there is one."""
    rest: list[Line]
    left: int = 0
    """The index of the first column."""

    @cached_property
    def header(self) -> tuple[str, ...]:
        return self.top.cells[self.left :] or ("",)

    @cached_property
    def sample(self) -> list[Line]:
        """Enough of `rest` to tell the layout by. A line of one cell may be a mere note."""
        return [line for line in self.rest[:_SAMPLED_LINES] if len(line.cells) > 1]

    @cached_property
    def width(self) -> int:
        return max(len(line.cells) for line in (self.top, *self.sample)) - self.left

    def column(self, index: int) -> list[str]:
        return [line.at(self.left + index) for line in self.sample]

    def holds_names(self, index: int) -> bool:
        """Whether a column is mostly text. A typing error in a column of values must not change the layout."""
        cells = self.column(index) or [self.top.at(self.left + index)]
        return sum(map(is_text, cells)) > sum(map(is_number, cells))


def find_grid(lines: list[Line]) -> Grid:
    if not any(is_number(cell) for line in lines[:_SAMPLED_LINES] for cell in line.cells):
        raise InvalidRequest(
            PLACE,
            "This text holds no table of numbers. `csv` takes the contents of a file, not its name: a matrix, or "
            "lines of from, to and value, with commas, semicolons or tabs between the cells.",
        )
    top = _find_top(lines)
    grid = Grid(lines[top], lines[top + 1 :])
    if _lacks_corner(grid):
        grid = replace(grid, top=Line(grid.top.number, ("", *grid.top.cells), grid.top.width + 1))
    grid = replace(grid, left=min(map(_margin, (grid.top, *grid.sample))))
    return replace(grid, left=grid.left + 1) if _has_index(grid) else grid


def are_whole(cells: Iterable[str]) -> bool:
    return all(cell.removeprefix("-").removesuffix(".0").isdecimal() for cell in cells)


def are_distinct(cells: Sequence[object]) -> bool:
    return len(set(cells)) == len(cells)


def counts_up(cells: Sequence[str]) -> bool:
    """As the labels do that pandas and R make up."""
    return any(list(cells) == list(map(str, range(first, first + len(cells)))) for first in (0, 1))


def _find_top(lines: list[Line]) -> int:
    head = lines[:_MOST_TITLES]
    return next((at for at, line in enumerate(head) if not _is_title(line, head[at + 1 :])), 0)


def _is_title(line: Line, below: list[Line]) -> bool:
    """A title is narrower than the table, and names none of its rows."""
    cells = line.cells[_margin(line) :]
    if not below or not is_text(cells[0]) or counts_up([other.cells[0] for other in below]):
        return False
    if len(cells) == 1:
        return not (_margin(line) and below[0].at(_margin(line) - 1) == cells[0])  # The header of a single state.
    names = {cell for other in below for cell in other.cells[:2] if is_text(cell)}
    return names.isdisjoint(cells) and len(line.cells) < max(len(other.cells) for other in below[:3])


def _margin(line: Line) -> int:
    return next(at for at, cell in enumerate(line.cells) if cell)


def _lacks_corner(grid: Grid) -> bool:
    """R's `write.table` writes no cell above the names of the rows."""
    side = grid.column(0)
    is_short = all(line.width == grid.top.width + 1 for line in grid.sample) and grid.width > len(grid.header)
    return is_short and (grid.header[0] in side or counts_up(side))


def _has_index(grid: Grid) -> bool:
    """Whether the first column only numbers the lines."""
    first, second, header = grid.column(0), grid.column(1), grid.header
    if len(header) < 3 or not first or not are_distinct(first) or grid.holds_names(0):
        return False
    if len(header) > 3 and grid.holds_names(1) and header[0].lower() in _INDEX_NAMES:
        return True
    if not are_whole(first):
        return False
    if len(header) > 3 and grid.holds_names(1) and counts_up([header[0], *first] if is_number(header[0]) else first):
        return True
    if header[0].lower() not in _INDEX_NAMES:
        return False
    if is_text(header[1]) and are_distinct(second) and {"", *header[2:]}.issuperset(second):
        return True  # The states are numbers too.
    if len(header) == 4 and all(map(is_text, header[1:3])) and counts_up(first):
        return True  # Of a list, or of a matrix that has no other names down its side.
    is_square = len(first) == len(header) - 1
    return is_text(header[1]) and set(first).isdisjoint(header) and (counts_up(first) or not is_square)
