"""A table's `emissions`, checked and filed by symbol."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np

from beamgap.backends.tables.automaton import Distribution
from beamgap.backends.tables.reader import CompiledTable
from beamgap.backends.tables.values import ValueReader
from beamgap.backends.tables.weights import Weighted, joined, weigh_rows
from beamgap.backends.tables.words import Words
from beamgap.errors import InvalidRequest, pointer, quote
from beamgap.limits import Limits

_PLACE = "table", "emissions"


class Emissions:
    def __init__(self, rows: Mapping[str, Mapping[str, Any]], table: CompiledTable, limits: Limits) -> None:
        self.symbols = Words({*row for row in rows.values()}, table.words.separator)
        self.short_rows: list[str] = []
        if not self.symbols.names:
            raise InvalidRequest(_PLACE, "`emissions` lists no symbol. Write it as {state: {symbol: value}}.")
        reader, by_state = ValueReader(table.values, limits), {}
        for name, row in rows.items():
            state, place, symbols = table.words.find(name), (*_PLACE, name), sorted(row)
            if state is None:
                raise InvalidRequest(place, f"{quote(name)} is no state. Write it as {{state: {{symbol: value}}}}.")
            if state in by_state:
                raise InvalidRequest(place, "This state is listed twice, in two spellings. Keep one.")
            if state in table.ends and row:
                raise InvalidRequest(place, "An end token emits nothing. Leave it out of `emissions`.")
            values, plain = reader.row([row[symbol] for symbol in symbols], place, symbols)
            total, is_short = reader.total(values, plain, place)
            if is_short and state not in table.ends:
                self.short_rows.append(pointer(place))
            columns = dict(zip(map(self.symbols.ids.__getitem__, symbols), count()))
            by_state[state] = Distribution(columns, values, plain, total, table.exact)

        states = sorted(by_state)
        weighted = weigh_rows([by_state[state] for state in states])
        symbol, logs, weights, exact = joined(weighted)
        emitters, order = np.repeat(states, [len(row.tokens) for row in weighted]), np.argsort(symbol, kind="stable")
        self._likelihoods = Weighted(emitters, logs, weights, exact).take(order)
        self._firsts = np.cumsum([0, *np.bincount(symbol).tolist()])

    def of(self, name: str) -> Weighted | None:
        """The states that list a symbol, each with its probability of emitting it."""
        symbol = self.symbols.find(name)
        return None if symbol is None else self._likelihoods.take(slice(*self._firsts[symbol : symbol + 2]))
