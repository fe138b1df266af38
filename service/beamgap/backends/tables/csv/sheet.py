"""A CSV's rows, whatever its layout, and where each value was written."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence

from beamgap.backends.tables.csv.numbers import MISSING, Ambiguous, Cell, Numbers
from beamgap.backends.tables.csv.problems import refusal

Rows = dict[str, dict[str, Cell]]
"""As `transitions` has them."""


class Sheet(ABC):
    states: Sequence[str] = ()
    """In the header's order, if the header names them."""

    @abstractmethod
    def rows(self) -> Iterator[tuple[str, Collection[str], Collection[str]]]:
        """Each state, the states after it, and their cells. The start row's state is ""."""

    @abstractmethod
    def find_row(self, state: str) -> tuple[int, int]:
        """The line and the column at which it starts."""

    @abstractmethod
    def find_cell(self, state: str, target: str) -> tuple[int, int]: ...

    def read(self, delimiter: str, are_logs: bool) -> Rows:
        """Empty cells are left out, and so are rows that have no other."""
        numbers = Numbers(lambda: (cell for _, _, cells in self.rows() for cell in cells), delimiter, are_logs)
        rows: Rows = {}
        for state, targets, cells in self.rows():
            row = {}
            for target, cell in zip(targets, cells, strict=False):
                try:
                    if cell not in MISSING:
                        row[target] = numbers.read(cell)
                except Ambiguous as error:
                    raise refusal(*self.find_cell(state, target), str(error)) from None
            if row:
                rows[state] = row
        return rows
