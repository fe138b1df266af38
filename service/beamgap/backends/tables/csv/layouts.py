"""Tells the layouts apart. That takes care only where the states are numbers, as the values are."""

import re
from collections.abc import Iterable, Sequence

from beamgap.backends.tables.csv.edges import Edges, named_columns
from beamgap.backends.tables.csv.grid import Grid, are_distinct, are_whole, counts_up
from beamgap.backends.tables.csv.lines import Line
from beamgap.backends.tables.csv.matrix import SPLIT_NUMBER, as_state, labelled_matrix, likeness, square_matrix
from beamgap.backends.tables.csv.numbers import MISSING, is_number, is_text
from beamgap.backends.tables.csv.problems import refusal
from beamgap.backends.tables.csv.sheet import Sheet
from beamgap.errors import quote, quote_all

_SAY_WHICH = (
    "Give a list the header from, to, value. Give a matrix its states on top, and in a first column named `state`."
)
_TO_FROM = re.compile(r"to\W+from\W*", re.IGNORECASE)


def read_layout(grid: Grid, delimiter: str) -> Sheet:
    if grid.holds_names(1):
        return Edges(grid)
    if _is_labelled(grid):
        if _TO_FROM.fullmatch(corner := grid.header[0]):
            cause = f"{quote(corner)} says that a column is the state before, and a row must be. Swap rows and columns."
            raise refusal(grid.top.number, grid.left, f"{cause} If they are right, write `state` in this cell.")
        return labelled_matrix(grid, delimiter)
    if named_columns(grid.header) and not _sum_to_one(grid.sample, grid.left):
        return Edges(grid)
    if square := _find_square(grid):
        states, lines = square
        if len(lines) == 3 and _could_be_edges(lines, grid.left) and not _sum_to_one(lines, grid.left):
            cause = f"This may be a square of three states, or a list of from, to and value. {_SAY_WHICH}"
            raise refusal(lines[0].number, grid.left, cause)
        return square_matrix(states, grid, lines, delimiter)
    if grid.width == 3 and _has_numbered_states(grid):
        return Edges(grid)
    raise refusal(grid.top.number, grid.left, _why_no_layout(grid))


def _is_labelled(grid: Grid) -> bool:
    corner, *targets = grid.header
    known = set(targets)
    side = [as_state(name, known) for name in grid.column(0)]
    if is_number(corner) or set(map(likeness, targets)).isdisjoint(map(likeness, filter(None, side))):
        return False
    if len(targets) == 2 and is_number(targets[1]):  # The top line could be an edge.
        if not (are_distinct(side) and are_distinct(targets) and {"", *targets}.issuperset(side)):
            return False
        is_chain = known.issuperset(grid.column(1)) and _could_be_edges([grid.top, *grid.sample], grid.left)
        if is_chain and not corner and not _sum_to_one(grid.sample, grid.left + 1):
            cause = f"This may be a matrix's header, or the start of a list of from, to and value. {_SAY_WHICH}"
            raise refusal(grid.top.number, grid.left, cause)
    if corner or any(map(is_text, targets)):
        return True
    if not (all(targets) and are_distinct(targets)):
        return False
    if len(grid.rest) == len(targets) and _has_empty_diagonal(grid):
        cause = "This may be a header, or the first row of a square. Write `state` in this cell, or else 0."
        raise refusal(grid.top.number, grid.left, cause)
    return True


def _find_square(grid: Grid) -> tuple[Sequence[str], list[Line]] | None:
    """The states and the rows of a matrix that has no names down its side."""
    size, header = grid.width, grid.header
    lines = [line for line in grid.rest if len(line.cells) > 1 or not is_text(line.cells[0])]
    if grid.holds_names(0):
        return None
    if header[0] == "#" and size == len(header):  # numpy makes its header a comment.
        size, header = size - 1, header[1:]
    if len(lines) == size == len(header) and all(header) and (any(map(is_text, header)) or counts_up(header)):
        return [header[0].removeprefix("# "), *header[1:]], lines
    if len(lines) + 1 != size or all(map(is_text, header[1:] or header)):
        return None
    lines.insert(0, grid.top)
    # An empty corner is the mark of a header, unless the numbers say otherwise.
    has_fractions = not are_whole(filter(is_number, grid.column(0)))
    is_bare = is_number(header[0]) or has_fractions or _has_empty_diagonal(grid) or _sum_to_one(lines, grid.left)
    return (list(map(str, range(size))), lines) if is_bare else None


def _has_numbered_states(grid: Grid) -> bool:
    """Or else the second of three columns holds values, and this is a matrix that has gone wrong."""
    targets = {*grid.column(1), grid.top.at(grid.left + 1)}
    sources = {as_state(name, targets) for name in (*grid.column(0), grid.header[0])}
    return are_whole(filter(is_number, targets)) and not targets.isdisjoint(sources - {""})


def _could_be_edges(lines: Sequence[Line], left: int) -> bool:
    """Whether these join states that are whole numbers: by fractions, or else in a chain with one end at most."""
    edges = [(line.at(left), line.at(left + 1)) for line in lines]
    sources, targets = {source for source, _ in edges}, {target for _, target in edges}
    is_likely = len(targets - sources) <= 1 or not are_whole(filter(is_number, (line.at(left + 2) for line in lines)))
    return is_likely and are_whole(sources - {""} | targets) and are_distinct(edges)


def _sum_to_one(lines: Iterable[Line], left: int) -> bool:
    try:
        rows = ([cell.replace(",", ".") for cell in line.cells[left:] if cell not in MISSING] for line in lines)
        return all(abs(sum(map(float, row)) - 1) <= 0.02 for row in rows)
    except ValueError:
        return False


def _has_empty_diagonal(grid: Grid) -> bool:
    return all(line.at(column) in MISSING for column, line in enumerate((grid.top, *grid.rest), grid.left))


def _why_no_layout(grid: Grid) -> str:
    side = grid.column(0)
    if side and len(grid.header) > 1 and (grid.holds_names(0) or not is_number(grid.header[0])):
        return (
            f"No row is named after a column. The columns are {quote_all(grid.header[1:])}, and the first row is "
            f"{quote(side[0])}. {_SAY_WHICH}"
        )
    return (
        f"This table is {len(grid.rest) + 1:,} × {grid.width:,} cells, and a matrix without names must be square. "
        f"{_SAY_WHICH} {SPLIT_NUMBER}"
    )
