"""From text to lines of cells."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from beamgap.backends.tables.csv.numbers import is_number
from beamgap.backends.tables.csv.problems import PLACE, located, refusal, spot
from beamgap.errors import LimitExceeded, check_limit

_DELIMITERS = "\t;|, "  # The later ones also turn up inside cells.
_MOST_LINES = 2**20  # As in a spreadsheet.
_LONGEST_LINE = 1_000_000  # `csv` holds the interpreter lock for a whole line.
_LINE = re.compile(rf"[^\r\n]{{0,{_LONGEST_LINE + 1}}}+(?:\r\n?|\n)?")
_SAMPLED_LINES, _SAMPLED_CHARACTERS = 60, 2000
_DECLARED = re.compile(rf'"?sep=([{_DELIMITERS}])"?[\t;,]*[\r\n]')  # Excel's first line.


class Line(NamedTuple):
    number: int
    cells: tuple[str, ...]
    """Up to the last that is not empty."""
    width: int
    """With the empty ones."""

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_bytes(text: str, separator: str | None) -> int:
    """About the most memory that reading and compiling take. Any line may bring a new state, and so may any cell."""
    lines, cells, fractions = _checked_line_count(text), max(map(text.count, _DELIMITERS)), text.count("/")
    key_tokens = text.count(" > " if separator is None else separator)
    return 10 * len(text) + 1500 * lines + 250 * (cells + fractions) + 350 * key_tokens


def _checked_line_count(text: str) -> int:
    lines = max(text.count("\n"), text.count("\r")) + (not text.endswith(("\r", "\n")))
    check_limit(PLACE, "The count of lines", lines, _MOST_LINES)
    return lines


def read_lines(text: str, keeps_spaces: bool) -> tuple[list[Line], str]:
    """The lines that hold anything, and their delimiter. With `keeps_spaces`, a lone space is a cell's content."""
    _checked_line_count(text)
    text = text.removeprefix("\ufeff")
    declared = _DECLARED.match(text)
    delimiter = declared[1] if declared else _find_delimiter(text)
    reader = csv.reader(_split(text), delimiter=delimiter, skipinitialspace=not keeps_spaces, strict=True)
    lines, number = [], 1
    try:
        for record in reader:
            cells = [cell.strip() or cell for cell in record] if keeps_spaces else list(map(str.strip, record))
            while cells and not cells[-1]:
                cells.pop()
            if cells and not (declared and number == 1):
                lines.append(Line(number, tuple(cells), len(record)))
            number = reader.line_num + 1
    except csv.Error as error:
        cause = f'A quote is left open or misplaced, or a cell is too long ({error}). Write a quote in a cell as "".'
        raise refusal(number, None, cause) from None
    return lines, delimiter


def _split(text: str) -> Iterator[str]:
    """`StringIO` would copy the whole text in one call, at four bytes a character."""
    for number, match in enumerate(_LINE.finditer(text), 1):
        if len(line := match[0]) > _LONGEST_LINE:
            cause = f"This line is longer than the limit of {_LONGEST_LINE:,} characters."
            raise LimitExceeded(PLACE, located(spot(number), cause))
        yield line


def _find_delimiter(text: str) -> str:
    """The first that sets numbers apart in most lines. `csv.Sniffer` is misled by titles and by decimal commas."""
    sample = [line[:_SAMPLED_CHARACTERS] for line in islice(filter(str.strip, _split(text)), _SAMPLED_LINES)]

    def votes(delimiter: str) -> int:
        rows = (next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in sample)
        return sum(any(is_number(cell.strip()) for cell in row[1:]) for row in rows)

    tally = {delimiter: votes(delimiter) for delimiter in _DELIMITERS}
    return next((delimiter for delimiter in tally if 2 * tally[delimiter] > max(tally.values())), ",")
