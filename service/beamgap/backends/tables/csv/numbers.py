"""Numbers as programs and spreadsheets write them, respelt as a JSON table's values."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from beamgap.errors import quote

Cell = int | float | str | None
"""What is left as a string is for the table's reader to read exactly, or to refuse."""

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "-", "–"})
_IMPOSSIBLE = frozenset({"-inf", "-Inf", "-Infinity"})
_NUMBER = re.compile(r"[-+−]?[.,]?[0-9][-+0-9.,'’/eE\s]*+(?<=[0-9.\s])%?")
_DOUBLE = re.compile(r"[-+]?[0-9]{0,15}(?:[0-9]\.|\.[0-9]|[0-9](?=[eE]))[0-9]{0,20}(?:[eE][-+]?[012]?[0-9]{1,2})?")
_TWO_WAYS = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}\s?%?")
_GAPS = " \u00a0\u202f'’"  # Between thousands, whatever the decimal mark.
_BY_MARK = {
    mark: re.compile(
        rf"[-+−]?(?:[1-9][0-9]{{0,2}}(?:[{other}{_GAPS}][0-9]{{3}})+|[0-9]*)(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?\s?%?"
    )
    for mark, other in (".,", ",.")
}
_RESPELL = {".": str.maketrans("", "", "," + _GAPS), ",": str.maketrans(",", ".", "." + _GAPS)}
_LONGEST = 64


class Ambiguous(ValueError):
    """A cell can be read as two numbers."""


def is_number(cell: str) -> bool:
    """Loosely: enough to tell a value from a name."""
    return cell in _IMPOSSIBLE or bool(_NUMBER.fullmatch(cell))


def is_text(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell)


class Numbers:
    def __init__(self, cells: Callable[[], Iterable[str]], delimiter: str, are_logs: bool) -> None:
        """`cells` are all of a file's values, which may show whether 1,234 is more or less than 2."""
        self._cells = cells
        self._delimiter = delimiter
        self._are_logs = are_logs

    def read(self, cell: str) -> Cell:
        if len(cell) > _LONGEST:
            return cell
        if cell.isdecimal() and cell.isascii():
            return int(cell)
        if cell in _IMPOSSIBLE and self._are_logs:
            return None
        if marks := _marks(cell):
            cell = cell.translate(_RESPELL[self._choose_mark(cell) if _TWO_WAYS.fullmatch(cell) else marks[0]])
        # As in JSON, it stands for its shortest spelling: numpy writes 0.7 as 6.999999999999999556e-01.
        return float(cell) if _DOUBLE.fullmatch(cell) else cell

    def _choose_mark(self, cell: str) -> str:
        if len(self._marks_in_use) == 1:
            return self._marks_in_use[0]
        if not self._marks_in_use and "." in cell and self._delimiter in ", ":
            return "."
        raise Ambiguous(
            f"{quote(cell)} may hold a decimal mark or a thousands separator, and the other cells do not show which. "
            "Remove the separators, or write one more decimal."
        )

    @cached_property
    def _marks_in_use(self) -> list[str]:
        return [*{marks[0] for cell in self._cells() if len(marks := _marks(cell)) == 1}]


def _marks(cell: str) -> list[str]:
    """The decimal marks with which this is a number."""
    return [mark for mark, pattern in _BY_MARK.items() if pattern.fullmatch(cell)]
