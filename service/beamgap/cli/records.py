"""A CSV or TSV file of inputs, split into cells. A CSV table is never split here: the service reads those."""

import csv
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from beamgap.cli.files import Lines

_DELIMITERS = "\t,;"  # A header of one column gets the first, so that commas below it need no quotes.
_MOST_TITLE_LINES = 20


class Header(NamedTuple):
    line: int
    names: list[str]
    """In lower case."""
    delimiter: str
    is_padded: bool
    """A space follows each delimiter, and is no part of the cell."""


def find_header(lines: Iterable[tuple[int, str]], wanted: Collection[str]) -> Header | None:
    """The first line that has a cell with a `wanted` name. It takes `lines` up to there."""
    for number, line in islice(lines, _MOST_TITLE_LINES + 1):
        readings = [_as_header(number, line, delimiter) for delimiter in _DELIMITERS]
        if headers := [header for header in readings if any(name in wanted for name in header.names)]:
            return max(headers, key=lambda header: len(header.names))
    return None


def _as_header(number: int, line: str, delimiter: str) -> Header:
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])
    return Header(number, [cell.strip().lower() for cell in cells], delimiter, f"{delimiter} " in line)


def read_records(lines: Lines, header: Header) -> Iterator[tuple[int, list[str] | None]]:
    """Each record's first line, and its cells, or None if its quotes are wrong.

    A quoted cell may span lines, so one stray quote takes in the lines after it. Those are then read again.
    """
    taken: list[tuple[int, str]] = []
    put_back: deque[tuple[int, str]] = deque()

    def take() -> Iterator[str]:
        while line := (put_back.popleft() if put_back else next(lines, None)):
            taken.append(line)
            yield line[1]

    while True:
        taken.clear()
        try:
            cells = next(csv.reader(take(), delimiter=header.delimiter, skipinitialspace=header.is_padded, strict=True))
        except StopIteration:
            return
        except csv.Error:
            (number, text), *others = taken
            put_back.extendleft(reversed(others))
            # Many programs write TSV with no quoting at all, and then a sentence may open with a quotation.
            yield number, text.split("\t") if header.delimiter == "\t" else None
        else:
            yield taken[0][0], cells
