"""A table as a model that requests can open."""

import threading
from functools import partial

from beamgap.backends.base import EncodedPrompt, Model, Prompt, Session, Traits
from beamgap.backends.tables.codec import TableCodec
from beamgap.backends.tables.graph import Graph
from beamgap.backends.tables.reader import CompiledTable
from beamgap.backends.tables.rows import TableRows
from beamgap.errors import InvalidRequest, quote, quote_all
from beamgap.limits import Limits
from beamgap.notices import Code, Notice
from beamgap_schemas import Table


class TableModel(Model):
    def __init__(self, table: Table, limits: Limits, description: str = "A table.") -> None:
        self.table = CompiledTable(table, limits)
        self.traits = Traits("table", entries=self.table.entries)
        self.description = description
        self.size = 2 * (self.table.entries + len(self.table.automaton.rows))
        self._spelling = self.table.words.spelling(self.table.ends)
        self._graph: Graph | None = None
        self._building = threading.Lock()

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
            no_start = 'The table has no start row. Add one ("" or `start`), or send a `prompt` that leads to a row.'
            no_row = f"The prompt {quote(prompt.text)} leads to no row of the table. Check its spelling."
            raise InvalidRequest(["prompt"], no_row if history else no_start)

        encoded = EncodedPrompt(
            prompt.text or table.context,
            len(history),
            history,
            expects_end_token=bool(table.ends),
            depth=table.automaton.depth(start, table.ends),
            notices=self._notices(history) if table.short_rows or table.unoffered else (),
        )
        return Session(encoded, codec, partial(TableRows, table, self.graph, codec, history, start))

    def graph(self) -> Graph:
        """Built when an optimum first needs it."""
        with self._building:
            self._graph = self._graph or Graph(self.table.automaton, self.table.ends, self.table.exact)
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
            detail = f"These rows sum to less than 0.98, and are used as they are: {quote_all(table.short_rows)}."
            notices.append(Notice(Code.ROW_SUM, detail))
        if unused := [key for key, tokens in table.unoffered.items() if not tokens <= written]:
            detail = f"These keys hold a token that no row offers, so they never match: {quote_all(unused)}."
            notices.append(Notice(Code.UNUSED_ROW, detail))
        return notices
