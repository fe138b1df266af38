"""Checks a table as it was sent, and compiles it to an automaton."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from beamgap.backends.tables.automaton import DEAD, Automaton, Distribution, Matrix, Prefixes, Steps, Transitions
from beamgap.backends.tables.csv.lines import read_bytes
from beamgap.backends.tables.origin import JSON, Origin
from beamgap.backends.tables.values import RowTooLarge, ValueReader
from beamgap.backends.tables.words import Words, check_vocabulary
from beamgap.errors import MAX_PLACES, InvalidRequest, LimitExceeded, Place, check_limit, quote
from beamgap.limits import Limits
from beamgap.spelling import split
from beamgap.trie import Trie
from beamgap_schemas import Table

# Longer rows are sorted as the table is read, since a search cannot pause inside a sort. Fractions are slow to compare.
_SORTED_ON_DEMAND = {True: 16_000, False: 1000}
_SHAPES = ("prefixes", "transitions", "matrix", "steps")


def compiled_bytes(table: Table) -> int:
    """The memory that a table's rows, keys and tokens take once compiled, which is far more than their JSON does."""
    keys = table.prefixes or table.transitions or {}
    rows, tokens = len(keys or table.matrix or table.steps or ()), len(table.vocabulary or ())
    emissions = 300 * sum(len(row) + 2 for row in table.emissions.values()) if table.emissions else 0
    if table.csv is not None:
        return read_bytes(table.csv, table.separator) + emissions
    per_character = 350 if table.separator == "" else 175  # Each token of a key is a state.
    return 500 * (rows + tokens) + per_character * sum(map(len, keys)) + 100 * sum(map(len, keys.values())) + emissions


class CompiledTable:
    words: Words
    ends: list[int]
    automaton: Automaton

    def __init__(self, table: Table, limits: Limits, origin: Origin = JSON) -> None:
        shapes = [shape for shape in _SHAPES if getattr(table, shape) is not None]
        if len(shapes) != 1:
            raise InvalidRequest(
                ["table"], "A table has exactly one of `prefixes`, `transitions`, `matrix`, `steps` and `csv`."
            )
        [self.shape] = shapes
        self.context = table.context or ""
        self.values = table.values or "probabilities"
        self._values = ValueReader(self.values, limits)
        self.exact = self._values.is_exact
        self.vocabulary: tuple[int, ...] = ()  # The tokens in the order of the table's columns, if it has columns.
        self.entries = 0
        self.peaks: list[float] = []  # The highest log-probability in each row of `steps`.
        self.short_rows: list[str] = []  # The rows that sum to less than 0.98, as a message names them.
        self.unoffered: dict[str, set[int]] = {}  # Likewise the `transitions` keys with tokens that no row offers.
        self.orphans: dict[str, list[int]] = {}  # The `prefixes` keys that no row leads to.
        self._table = table
        self._origin = origin
        self._limits = limits
        self._faults: list[InvalidRequest] = []
        self._separator = " " if table.separator is None else table.separator
        check_limit(["table", "separator"], "The separator's length", len(self._separator), limits.max_token_characters)

        keyed = self.shape in ("prefixes", "transitions")
        if table.start is not None and self.shape != "matrix":
            raise InvalidRequest(["table", "start"], f"`start` goes with `matrix`, not with `{self.shape}`.")
        if keyed != (table.vocabulary is None):
            verb = "takes no" if keyed else "needs a"
            raise InvalidRequest(["table", "vocabulary"], f"A table of `{self.shape}` {verb} `vocabulary`.")
        if not (rows := getattr(table, self.shape)):
            raise InvalidRequest(["table", self.shape], "A table needs at least one row.")
        if table.vocabulary is None:
            self._read_keyed(table, rows)
        else:
            self._read_listed(table, table.vocabulary, rows)
        self.edge_count = sum(len(row.values) for row in self.automaton.rows if row)
        """More than the entries, where the states of longer keys fall back on the same row."""
        del self._table, self._origin  # Each may be as large as the compiled form.

    def step(self, state: int, token: int) -> int:
        """Nothing follows an end token, even if it has a row."""
        return DEAD if token in self.ends else self.automaton.step(state, token)

    def _read_keyed(self, table: Table, rows: dict[str, dict[str, Any]]) -> None:
        def locate(word: str) -> Place:
            return "table", self.shape, next(key for key in rows if word in rows[key]), word

        words = self._read_words(table, {*row for row in rows.values()}, locate)
        trie, ids = Trie(), words.ids
        by_state: dict[int, Distribution] = {}
        keys: dict[int, tuple[str, list[int]]] = {}
        for key, row in sorted(rows.items()):  # So that no message depends on the order of the keys.
            place = ("table", self.shape, key)
            tokens = [words.add(word) for word in split(key, self._separator)]
            if (state := trie.add(tokens)) in keys:
                raise InvalidRequest(place, f"This key and {quote(keys[state][0])} are the same tokens. Keep one.")
            keys[state], names = (key, tokens), sorted(row)
            columns = {ids[name]: column for column, name in enumerate(names)}
            by_state[state] = self._read_row(columns, [row[name] for name in names], place, names, tokens)
        self._raise_faults()

        if self.shape == "transitions":
            self.automaton = Transitions(trie, by_state, {state: len(tokens) for state, (_, tokens) in keys.items()})
            if len(words.names) > words.offered:
                for key, run in keys.values():
                    if unoffered := {token for token in run if token >= words.offered}:
                        self.unoffered[self._origin.name_key(key)] = unoffered
            if self._origin.columns:
                self.vocabulary = tuple(map(words.add, self._origin.columns))
        else:
            self.automaton = Prefixes(trie, by_state)
            children = trie.children
            led_to = {
                child for at, row in by_state.items() for token, child in children[at].items() if token in row.columns
            }
            self.orphans = dict(keys[state] for state in keys if state and state not in led_to)

    def _read_listed(self, table: Table, vocabulary: list[str], rows: list[list[Any]]) -> None:
        size = len(vocabulary)
        check_vocabulary(vocabulary)
        if self.shape == "matrix" and len(rows) != size:
            detail = f"The matrix has {len(rows):,} rows, and needs one for each of the {size:,} tokens."
            raise InvalidRequest(["table", "matrix"], detail)
        words = self._read_words(table, vocabulary, lambda word: ("table", "vocabulary", vocabulary.index(word)))
        # Loops in Python let other threads run. One call of `map` or `sorted` over a huge vocabulary would not.
        self.vocabulary = tuple([words.ids[word] for word in vocabulary])
        column_of = {token: column for column, token in enumerate(self.vocabulary)}
        columns = {token: column_of[token] for token in range(size)}
        follows = [[words.ids[word]] for word in vocabulary] if self.shape == "matrix" else [[]] * len(rows)
        read = [
            self._read_row(columns, row, ("table", self.shape, at), range(size), follows[at])
            for at, row in enumerate(rows)
        ]
        start = None if table.start is None else self._read_row(columns, table.start, ("table", "start"), range(size))
        self._raise_faults()
        if self.shape == "steps":
            self.automaton = Steps(read, size)
            self.peaks = [row.peak() for row in read]
        else:
            self.automaton = Matrix(start, [read[index] for index in columns.values()])

    def _read_words(self, table: Table, offered: Iterable[str], locate: Callable[[str], Place]) -> Words:
        self.words = Words(offered, self._separator)
        self.ends = self.words.read_ends(table.eos, ("table", "eos"))
        self.words.check(self.ends, locate, self._limits)
        return self.words

    def _read_row(
        self,
        columns: dict[int, int],
        raw: list[Any],
        place: Place,
        keys: Sequence[str | int],
        follows: Sequence[int] = (),
    ) -> Distribution:
        """The row after the tokens `follows`. A faulty one is noted and passed over, so one reply can name many."""
        self.entries += len(raw)
        try:
            if len(raw) != len(columns):
                detail = f"This row has {len(raw):,} values, and needs one for each of the {len(columns):,} tokens."
                if len(raw) > len(columns) and self._values.kind != "counts" and any(_is_tail(value) for value in raw):
                    detail += " A decimal comma splits a number in two, so write 0.45 and not 0,45."
                raise InvalidRequest(place, detail)
            values, plain = self._values.row(raw, place, keys)
            total, short = self._values.total(values, plain, place)
        except InvalidRequest as fault:
            if isinstance(fault, RowTooLarge) and not self._faults:
                self._check_transposed()
            self._faults.append(fault.with_traceback(None))  # Its frames hold this object, and would be a cycle.
            if len(self._faults) == MAX_PLACES:
                self._raise_faults()
            return Distribution({}, [], True, 1)
        if short and not any(token in self.ends for token in follows):  # Nothing follows an end token.
            self.short_rows.append(self._origin.name_row(place))
        row = Distribution(columns, values, plain, total, self.exact)
        if len(values) > _SORTED_ON_DEMAND[plain]:
            row.ranked()
        return row

    def _check_transposed(self) -> None:
        """Normalising the rows of a transposed table, as `counts` would, gives a wrong answer with a proof."""
        rows = getattr(self._table, self.shape)
        cells = (row.items() for key, row in rows.items() if key) if isinstance(rows, dict) else map(enumerate, rows)
        if self.shape != "steps" or len(rows) == len(rows[0]):
            sums = [total for total in self._values.column_sums(cells) if total]
            if len(sums) > 1 and all(abs(total - 1) <= 0.0201 for total in sums):
                raise InvalidRequest(
                    ["table", self.shape],
                    "This table looks transposed: its columns sum to 1, and its rows do not. A row must hold the "
                    f"probabilities of what comes next. Swap rows and columns; {self._origin.how_to_transpose}.",
                )

    def _raise_faults(self) -> None:
        if self._faults:
            first, *others = (fault.faults[0] for fault in self._faults)
            raise (LimitExceeded if isinstance(self._faults[0], LimitExceeded) else InvalidRequest)(*first, others)


def _is_tail(value: Any) -> bool:
    """Whether this could be the 45 of 0,45."""
    return type(value) is int and value > 1
