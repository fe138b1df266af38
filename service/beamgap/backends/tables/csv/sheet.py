"""A CSV's rows, whatever its layout, and where each value was written."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from itertools import batched

from beamgap.backends.tables.csv.numbers import MISSING, Ambiguous, Cell, Numbers
from beamgap.backends.tables.csv.problems import refusal
from beamgap.errors import quote

Rows = dict[str, dict[str, Cell]]
"""As `transitions` has them."""
_BATCH = 10_000  # Cells. Reading them holds the interpreter lock for about 5 ms.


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
            row = {target: cell for target, cell in zip(targets, cells, strict=False) if cell not in MISSING}
            if not row:
                continue
            try:
                values = [*numbers.read(batch) for batch in batched(row.values(), _BATCH, strict=False)]
            except Ambiguous as error:
                [cell] = error.args
                raise refusal(
                    *self.find_cell(state, next(target for target in row if row[target] == cell)),
                    f"{quote(cell)} may hold a decimal mark or a thousands separator, and the other cells do not "
                    "show which. Remove the separators, or write one more decimal.",
                ) from None
            rows[state] = dict(zip(row, values, strict=True))
        return rows
