"""Numbers as programs and spreadsheets write them, respelt as a JSON table's values."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

Cell = int | float | str | None
"""What is left as a string is for the table's reader to read exactly, or to refuse."""

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "-", "–"})
_IMPOSSIBLE = frozenset({"-inf", "-Inf", "-Infinity"})
_LONGEST = 64
_GAPS = " \u00a0\u202f'’"  # Between thousands, whatever the decimal mark.

_NUMBER = re.compile(r"[-+−]?[.,]?\d[-+\d.,'’/eE\s]*+(?<=[\d.\s])%?")
_TWO_WAYS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}[^\S\t]?%?")
_BY_MARK = {
    mark: re.compile(
        rf"[-+−]?(?:[1-9]\d{{0,2}}([{other}{_GAPS}])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d*)?"
        rf"|\d*(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?)\s?%?"
    )
    for mark, other in (".,", ",.")
}
_RESPELL = {".": str.maketrans("", "", "," + _GAPS), ",": str.maketrans(",", ".", "." + _GAPS)}
# No more digits than a program prints of a double, and well inside its range.
_DOUBLE = re.compile(r"[-+]?\d{1,15}+(?:[.,]\d{0,20}+)?+(?:[eE][-+]?[01]?\d\d?|%)?+", re.ASCII)
_DOUBLES = re.compile(rf"(?:(?!{_TWO_WAYS.pattern}\t){_DOUBLE.pattern}\t)*+", re.ASCII)
_INTEGERS = re.compile(rf"(?:\d{{1,{_LONGEST}}}+\t)*+", re.ASCII)


class Ambiguous(ValueError):
    """Its argument is a cell that can be read as two numbers."""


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

    def read(self, cells: Sequence[str]) -> Iterable[Cell]:
        """Plain numbers are checked and converted together, which is several times as quick."""
        text = "\t".join(cells) + "\t"
        if text.count("\t") == len(cells):
            if _INTEGERS.fullmatch(text):
                return map(int, cells)
            if _DOUBLES.fullmatch(text):
                return _doubles(text)
        return map(self._read_one, cells)

    def _read_one(self, cell: str) -> Cell:
        if cell in _IMPOSSIBLE and self._are_logs:
            return None
        if not (marks := _marks(cell)):
            return cell
        cell = cell.translate(_RESPELL[self._choose_mark(cell) if _TWO_WAYS.fullmatch(cell) else marks[0]])
        return next(_doubles(cell)) if _DOUBLE.fullmatch(cell) else cell

    def _choose_mark(self, cell: str) -> str:
        if len(self._marks_in_use) == 1:
            return self._marks_in_use[0]
        if not self._marks_in_use and "." in cell and self._delimiter in ", ":  # Where programs write no other.
            return "."
        raise Ambiguous(cell)

    @cached_property
    def _marks_in_use(self) -> list[str]:
        return [*{marks[0] for cell in self._cells() if len(marks := _marks(cell)) == 1}]


def _marks(cell: str) -> list[str]:
    """The decimal marks with which this is a number."""
    return [mark for mark, pattern in _BY_MARK.items() if len(cell) <= _LONGEST and pattern.fullmatch(cell)]


def _doubles(text: str) -> Iterator[float]:
    """As in JSON, each stands for its shortest spelling: numpy writes 0.7 as 6.999999999999999556e-01."""
    return map(float, text.replace(",", ".").replace("%", "e-2").split())
