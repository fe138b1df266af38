"""A table as a model that requests can open."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import filterfalse, islice
from math import inf

from beamgap.backends.base import Model, Session
from beamgap.backends.tables.automaton import DEAD
from beamgap.backends.tables.graph import Graph
from beamgap.backends.tables.reader import CompiledTable
from beamgap.backends.tables.solver import Solver
from beamgap.errors import MAX_PLACES, InvalidRequest, Place, quote, quote_all
from beamgap.search.constraints.rules import Constraint
from beamgap.search.constraints.start import StartsWith, exactly
from beamgap.search.constraints.stop import Stop
from beamgap.search.constraints.tokens import BannedRuns
from beamgap.search.node import Node
from beamgap.search.optimum import Optimum
from beamgap.search.rows import Row, Search, Share
from beamgap.search.spelling import split
from beamgap.settings import Settings
from beamgap_schemas import Message, Table

_FEW_CELLS = 256  # Up to this many (step, state) pairs, the general search ends before NumPy gets going.
_MOST_EDGES = 2_000_000  # Beyond the table's own entries. Building the graph cannot be interrupted.
_CELL_BYTES = 16
_EDGE_BYTES = 200


class TableModel(Model):
    kind = "table"

    def __init__(self, table: Table, limits: Settings, description: str = "A table.") -> None:
        self.table = CompiledTable(table, limits)
        self.spelling = self.table.words.spelling(self.table.ends)
        self.description = description
        self.entries = self.table.entries

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.table.automaton, self.table.exact)

    @cached_property
    def edge_count(self) -> int:
        """More than the entries, where the states of longer keys fall back on the same row."""
        return sum(len(row.values) for row in self.table.automaton.rows if row)

    def open(self, prompt: str | list[int] | None, messages: list[Message] | None) -> "TableSession":
        if messages:
            raise InvalidRequest(["messages"], "A table has no chat template. Send `prompt` instead.")
        if isinstance(prompt, list):
            raise InvalidRequest(["prompt"], "A table's tokens have no ids. Send the prompt as text.")
        return TableSession(self, prompt or "")

    def check_reachable(self, prompt: list[int]) -> None:
        faults = [
            (
                ("table", "prefixes", key),
                f"No path reaches the row {quote(key)}. Either a token is misspelt, or the rows are keyed by "
                "the last token and the table is really `transitions`.",
            )
            for key, tokens in self.table.orphans.items()
            if tokens != prompt[: len(tokens)]
        ]
        if faults:
            raise InvalidRequest(*faults[0], faults[1:])


class TableSession(Session):
    """Its own evaluator: a table's requests have no pass to share."""

    model: TableModel
    batch_size = 1024

    def __init__(self, model: TableModel, prompt: str) -> None:
        self.model, self.spelling = model, model.spelling
        self._table = table = model.table
        self._automaton = table.automaton
        self._strangers: dict[str, int] = {}
        self._unoffered: set[int] = set()
        self._states: dict[Node, int] = {}
        self.prompt = prompt or table.context
        self.history = self._ids(self._written(prompt)) if prompt else []
        self.prompt_tokens = len(self.history)
        self.exact, self.expects_end = table.exact, bool(table.ends)
        self.merges = table.shape != "prefixes"
        model.check_reachable(self.history)

        self._start = 0
        for token in self.history:
            self._start = self._step(self._start, token)
        if self._automaton.row(self._start) is None:
            no_start = 'The table has no start row. Add one ("" or `start`), or send a `prompt` that leads to a row.'
            no_row = f"The prompt {quote(prompt)} leads to no row of the table. Check its spelling."
            raise InvalidRequest(["prompt"], no_row if self.history else no_start)
        self.depth = self._automaton.depth(self._start, table.ends)
        self.warnings = self._warnings() if table.short_rows or table.unoffered else {}

    @property
    def evaluator(self) -> "TableSession":
        return self

    def evaluate(self, shares: Sequence[Share]) -> None:
        [(_, rows, quota)] = shares
        for row in rows[:quota]:
            self._fill(row)

    def spell(self, texts: Sequence[str], place: Callable[[int], Place]) -> list[list[int]]:
        return [self._ids(split(text, self._table.words.separator)) for text in texts]

    def look_up(self, tokens: Sequence[str] | Sequence[int], place: Place) -> list[int]:
        words = [token for token in tokens if isinstance(token, str)]
        if len(words) < len(tokens):
            raise InvalidRequest(place, "A table's tokens have no ids. Send a text, or a list of tokens.")
        return self._ids(words)

    def ban(self, phrases: Sequence[str], stop: Stop | None) -> Constraint:
        runs = self.spell(phrases, lambda index: ("banned", index))
        if [] in runs:
            raise InvalidRequest(["banned", runs.index([])], "This phrase holds no token.")
        self.check_offered(runs)
        return BannedRuns(runs)

    def force(self, start: str) -> tuple[Constraint, int]:
        [tokens] = self.spell([start], lambda _: ["starts_with"])
        return StartsWith(exactly(tokens), self.spelling.text(tokens)), len(tokens)

    def check_offered(self, runs: Iterable[Sequence[int]]) -> None:
        self._unoffered |= {token for run in runs for token in run if token >= self._table.words.offered}
        if self._unoffered:
            names = quote_all(self.spelling.names[token] for token in sorted(self._unoffered))
            self.warnings["unknown_token"] = f"No row of the table offers {names}. Check the spelling and the case."

    def future(self, node: Node) -> Hashable:
        return self._state(node)

    def rowless(self, nodes: Iterable[Node]) -> list[Node]:
        return [node for node in nodes if self._automaton.row(self._state(node)) is None]

    def name_rows(self, nodes: Iterable[Node]) -> str:
        if self._table.shape == "steps":
            return f"step {len(self.history) + min(node.depth for node in nodes) + 1:,}"
        keys: dict[str, None] = {}
        for node in nodes:
            size = self._automaton.key_length(self._state(node), len(self.history) + node.depth)
            tokens = [*self.history[-size:], *node.tokens(size)][-size:] if size else []
            keys[self.spelling.text(tokens)] = None
            if len(keys) > MAX_PLACES:
                break
        return quote_all(keys)

    def prove(self, optimum: Optimum, budget: int) -> Search[None]:
        rules = optimum.tree.rules
        if rules.constraints or rules.stop:
            yield from optimum.run(budget)
            return
        if self._table.shape == "prefixes":  # In a tree, each prefix is met once anyway.
            yield from optimum.run(inf)
            return
        # Even one node gives a bound to report, should the time or the memory run out below.
        cells = len(self._automaton.rows) * rules.max_tokens
        yield from optimum.run(_FEW_CELLS if cells <= _FEW_CELLS else 1)
        if optimum.stopped != "max_nodes":
            return
        edges = self.model.edge_count
        if edges <= _MOST_EDGES + self.model.entries and optimum.afford(cells * _CELL_BYTES + edges * _EDGE_BYTES):
            optimum.stopped = "running"
            yield from Solver(self.model.graph, self._start, self._table.shape == "steps", optimum).solve()
        else:
            yield from optimum.run(budget)

    def _fill(self, row: Row) -> None:
        distribution = self._automaton.row(self._state(row.node))
        if distribution is None:
            row.total = 0
            return
        columns, loaded, possible = distribution.columns, len(row.entries), row.node.logprob > -inf
        mask, row.total = row.mask(), len(columns)
        refused = {token for token in mask.never if token in columns} if mask else set()
        if possible and not refused and (mask is None or mask.only is None):
            row.entries += distribution.best(row.wanted)[loaded : row.wanted]
            return
        # After a zero every token gives zero, so all tie and come in token order.
        tokens: Iterable[int] = distribution.ranked() if possible else columns
        if mask and mask.only is not None:
            allowed = {token for token in mask.only.tolist() if token in columns} - refused
            tokens, row.total = filter(allowed.__contains__, tokens), len(allowed)
        else:
            tokens, row.total = filterfalse(refused.__contains__, tokens), len(columns) - len(refused)
        row.entries += distribution.entries(islice(tokens, loaded, row.wanted))

    def _state(self, node: Node) -> int:
        state = self._states.get(node)
        if state is None:
            state = self._step(self._states[node.parent], node.token) if node.depth else self._start
            self._states[node] = state
        return state

    def _step(self, state: int, token: int) -> int:
        return DEAD if token in self._table.ends else self._automaton.step(state, token)

    def _written(self, prompt: str) -> list[str]:
        """The prompt's tokens, less the table's context."""
        separator, context = self._table.words.separator, self._table.context
        if separator != " ":
            rest = prompt.removeprefix(context)
            return split(rest.removeprefix(separator) if rest != prompt else prompt, separator)
        words, before = split(prompt, " "), split(context, " ")
        return words[len(before) :] if words[: len(before)] == before else words

    def _ids(self, words: list[str]) -> list[int]:
        """A word that the table lacks gets an id for this request alone, and no row offers it."""
        ids = []
        for word in words:
            token = self._table.words.find(word)
            if token is None and (token := self._strangers.get(word)) is None:
                if not self._strangers:
                    self.spelling = self._table.words.spelling(self._table.ends)
                token = self._strangers[word] = self.spelling.add(word)
            ids.append(token)
        return ids

    def _warnings(self) -> dict[str, str]:
        table, warnings, written = self._table, {}, set(self.history)
        if table.short_rows:
            warnings["row_sum"] = (
                f"These rows sum to less than 0.98, and are used as they are: {quote_all(table.short_rows)}."
            )
        if unused := [key for key, tokens in table.unoffered.items() if not tokens <= written]:
            warnings["unused_row"] = (
                f"These keys hold a token that no row offers, so they never match: {quote_all(unused)}."
            )
        return warnings
