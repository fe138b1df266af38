"""What the sums of a CSV's rows and columns say: which are totals, and whether the values are counts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from math import fsum, isclose

from beamgap.backends.tables.csv.numbers import Cell
from beamgap.backends.tables.csv.problems import refusal
from beamgap.backends.tables.csv.sheet import Rows, Sheet
from beamgap.backends.tables.values import ValueReader
from beamgap.errors import quote
from beamgap.limits import Limits

_TOTALS = {"total", "totals", "grand total", "row total", "sum", "all"}
_MOST = 1.02 + 1e-12  # That probabilities may sum to, with room for rounding.


def is_total(name: str) -> bool:
    return name.lower().rstrip(":") in _TOTALS


class Sums:
    def __init__(self, sheet: Sheet, rows: Rows, limits: Limits) -> None:
        self._sheet, self._rows = sheet, rows
        self._roughly = cache(ValueReader("counts", limits).roughly)
        self.targets = [*(sheet.states or {target: None for row in rows.values() for target in row})]
        """The names of the columns, in their order."""

    def drop_totals(self) -> None:
        """Taken for a state, a total would be normalised with the counts, and give a wrong answer with a proof."""
        rows, targets = self._rows, self.targets
        total = next(filter(is_total, reversed(targets)), targets[-1])
        if len(targets) > 1 and self._is_total_column(total):
            targets.remove(total)
            for row in rows.values():
                row.pop(total, None)
        last = next(reversed(rows))
        if len(rows) > 1 and is_total(last) and last not in targets and (self._sheet.states or last == total):
            del rows[last]
        elif len(rows) > 2 and not last and self._sheet.states and self._is_sum_of_rows(last):
            cause = "This row has no name, and holds each column's total. Remove it, or move it up if it is the start."
            raise refusal(*self._sheet.find_row(last), cause)

    def are_counts(self) -> bool:
        """Whether each row that is not all zeros sums to more than probabilities may."""
        sums = []
        for row in self._rows.values():
            if total := self._sum(row.values()):
                if total <= _MOST:
                    return False
                sums.append(total)
        if not sums:
            return False
        columns = self._column_sums()
        if _all_near(columns, 100) and not _all_near(sums, 100):
            raise refusal(
                *self._sheet.find_row(next(iter(self._rows))),
                "This table looks transposed: its columns sum to 100, and its rows do not. Swap rows and columns, "
                'or set `values` to "counts" if each row does hold what comes next.',
            )
        # Left as probabilities, a transposed table is refused.
        return not _all_near(columns, 1) or all(cell in (0, 1) for row in self._rows.values() for cell in row.values())

    def _is_total_column(self, name: str) -> bool:
        rows = {state: row for state, row in self._rows.items() if name in row}
        if 2 * len(rows) <= len(self._rows):  # As with the word "all" in a table of bigrams.
            return False

        def parts() -> Iterator[tuple[float, float]]:
            for row in rows.values():
                last = self._sum([row[name]])
                yield self._sum(row.values()) - last, last

        if all(others + last <= _MOST for others, last in parts()):
            return False
        adds_up = all(isclose(others, last, rel_tol=0.02) for others, last in parts())
        if is_total(name) and adds_up:
            return True
        if adds_up:
            is_whole = all(row[name] in (1, 100) for row in rows.values())  # A row of totals is then no sum.
            has_totals = is_whole or name not in rows or self._is_sum_of_rows(name)
            is_suspect = has_totals and len(rows) > 1 and len(self.targets) > 2
        else:
            is_size = name not in rows and all(isclose(rest, 1, rel_tol=0.02) and last > 1 for rest, last in parts())
            is_suspect = is_size or "total" in name.lower().split()
        if is_suspect and name in self._sheet.states[-1:]:
            raise refusal(
                *self._sheet.find_cell(next(iter(rows)), name),
                f"{quote(name)} looks like a column of totals. Remove it, or name it Total if it holds each row's sum. "
                "If it is a state, move it from the last place.",
            )
        return False

    def _is_sum_of_rows(self, state: str) -> bool:
        others = [row for name, row in self._rows.items() if name != state]
        return all(
            isclose(self._sum([cell]), self._sum(row.get(target, 0) for row in others))
            for target, cell in self._rows[state].items()
        )

    def _column_sums(self) -> list[float]:
        columns: defaultdict[str, list[Cell]] = defaultdict(list)
        for state, row in self._rows.items():
            for target, cell in row.items() if state else ():
                columns[target].append(cell)
        return [total for cells in columns.values() if (total := self._sum(cells))]

    def _sum(self, cells: Iterable[Cell]) -> float:
        return fsum(cell if isinstance(cell, (int, float)) else self._roughly(cell) for cell in cells)


def _all_near(sums: list[float], whole: float) -> bool:
    return len(sums) > 1 and all(abs(total / whole - 1) <= 0.0201 for total in sums)
