"""A table as a model that requests can open."""

import threading
from functools import partial

from beamgap.backends.base import EncodedPrompt, Model, Prompt, Session, Traits
from beamgap.backends.tables.codec import TableCodec
from beamgap.backends.tables.graph import Graph
from beamgap.backends.tables.hmm.emissions import Emissions
from beamgap.backends.tables.hmm.observations import read_observations
from beamgap.backends.tables.hmm.rows import ObservedRows
from beamgap.backends.tables.origin import JSON, Origin
from beamgap.backends.tables.reader import CompiledTable
from beamgap.backends.tables.rows import Opened, TableRows
from beamgap.backends.tables.weights import Weighted, weigh_states
from beamgap.errors import InvalidRequest, listed, quote
from beamgap.limits import Limits
from beamgap.notices import Code, Notice
from beamgap_schemas import Table

_NO_OBSERVATIONS = Notice(
    Code.NO_OBSERVATIONS, "No `observations` were sent, so this is the chain of states alone, without its `emissions`."
)


class TableModel(Model):
    def __init__(self, table: Table, limits: Limits, description: str = "A table.", origin: Origin = JSON) -> None:
        self.table = CompiledTable(table, limits, origin)
        self.traits = Traits("table", entries=self.table.entries)
        self.description = description
        self.size = 2 * (self.table.entries + len(self.table.automaton.rows))
        self._spelling = self.table.words.spelling(self.table.ends)
        self._limits = limits
        self._how_to_start, self._how_to_prompt = origin.how_to_start, origin.how_to_prompt
        self._emissions = None if table.emissions is None else Emissions(table.emissions, self.table, limits)
        if self._emissions:
            self.table.short_rows += map(quote, self._emissions.short_rows)
        self._weighted: list[Weighted | None] = []
        self._graph: Graph | None = None
        self._building = threading.RLock()

    def open(self, prompt: Prompt) -> Session:
        if prompt.messages:
            raise InvalidRequest(["messages"], "A table has no chat template. Send `prompt` instead.")
        if prompt.token_ids:
            raise InvalidRequest(["prompt"], "A table's tokens have no ids. Send the prompt as text.")
        table, codec = self.table, TableCodec(self.table, self._spelling)
        history = codec.read_prompt(prompt.text) if prompt.text else []
        self.check_reachable(history)

        start = 0
        for token in history:
            start = table.step(start, token)
        if table.automaton.row(start) is None:
            no_start = f"The table has no start row. {self._how_to_start}"
            no_row = f"The prompt {quote(prompt.text)} leads to no row of the table. {self._how_to_prompt}"
            raise InvalidRequest(["prompt"], no_row if history else no_start)

        notices = self._notices(history) if table.short_rows or table.unoffered else []
        encoded = EncodedPrompt(
            prompt.text or table.context,
            len(history),
            history,
            expects_end_token=bool(table.ends),
            depth=table.automaton.depth(start, table.ends),
            notices=notices,
        )
        opened = Opened(table, self.graph, codec, history, start)
        if prompt.observations is None:
            notices += [_NO_OBSERVATIONS] if self._emissions else []
            return Session(encoded, codec, partial(TableRows, opened))
        observations = read_observations(prompt.observations, table, self._emissions, self._limits)
        encoded = encoded._replace(observed=len(observations) - bool(table.ends), needs_end_token=bool(table.ends))
        return Session(encoded, codec, partial(ObservedRows, opened, self.weighted(), observations))

    def weighted(self) -> list[Weighted | None]:
        """The row of each state as arrays. They are built when a request first needs them, and so is the graph."""
        with self._building:
            self._weighted = self._weighted or weigh_states(self.table.automaton)
            return self._weighted

    def graph(self) -> Graph:
        with self._building:
            self._graph = self._graph or Graph(self.table.automaton, self.weighted(), self.table.ends)
            return self._graph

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

    def _notices(self, prompt: list[int]) -> list[Notice]:
        table, notices, written = self.table, [], set(prompt)
        if table.short_rows:
            detail = f"These rows sum to less than 0.98, and are used as they are: {listed(table.short_rows)}."
            notices.append(Notice(Code.ROW_SUM, detail))
        if unused := [key for key, tokens in table.unoffered.items() if not tokens <= written]:
            detail = f"These keys hold a token that no row offers, so they never match: {listed(unused)}."
            notices.append(Notice(Code.UNUSED_ROW, detail))
        return notices
