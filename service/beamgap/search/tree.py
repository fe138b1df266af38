"""One request's prefixes. Its beams, greedy and the optimum all walk this tree, so no row is computed twice."""

from collections.abc import Iterable
from math import inf
from typing import Any, NamedTuple, Protocol

from beamgap.search.node import Finish, Node
from beamgap.search.rows import Mask, Row
from beamgap.search.scoring import Scorer
from beamgap.search.yields import PAUSE, Ledger, Search

# A second page of a row costs a model its output layer again, so the first is a little longer than asked for.
_EXTRA_ENTRIES = 4
_EXTRA_ENTRIES_IF_REFUSING = 12
_LONGEST_PAGE = 2048
_REFUSALS_PER_PAUSE = 16


class Rules(Protocol):
    """Which tokens may follow a prefix, and where a sequence is complete. `beamgap.rules` implements this.

    Tokens pass three filters. `mask` is cheap and loose. `narrow` costs more and is tighter, and is used only where a
    row's first page was not enough. `advance` is exact, and takes one token at a time.
    """

    @property
    def start(self) -> Any:
        """The state of the empty prefix."""

    def mask(self, node: Node) -> Mask | None:
        """None allows all tokens."""

    def narrow(self, node: Node) -> Search[Mask | None]:
        """None if there is nothing tighter than `mask`."""

    def advance(self, node: Node, token: int) -> tuple[Any, Finish | None] | None:
        """The state after a token, and whether that completes the sequence. None refuses the token."""

    def may_refuse(self, length: int) -> bool:
        """Whether `advance` can refuse a token that would make a prefix this long."""


class Footprint(NamedTuple):
    """Bytes, for the ledger."""

    row: int = 600
    entry: int = 40
    node: int = 600


class Tree:
    def __init__(self, rules: Rules, scorer: Scorer, ledger: Ledger, footprint: Footprint) -> None:
        self.rules = rules
        self.scorer = scorer
        self.ledger = ledger
        self.root = Node.root()
        self.root.state = rules.start
        self.rows: dict[Node, Row] = ledger.track({})
        self._row_bytes, self._entry_bytes, self._node_bytes = footprint

    def want(self, node: Node, count: int) -> Row:
        """The row after `node`, marked as needing `count` entries. Yield it to have them loaded."""
        row = self.rows.get(node)
        if row is None:
            row = self.rows[node] = Row(node, self.rules.mask)
            self.ledger.bytes += self._row_bytes
        if count > row.wanted:
            count += _EXTRA_ENTRIES_IF_REFUSING if self.rules.may_refuse(node.depth + 1) else _EXTRA_ENTRIES
            self.ledger.bytes += (count - row.wanted) * self._entry_bytes
            row.wanted = count
        return row

    def want_more(self, row: Row) -> Row:
        loaded = len(row.entries)
        return self.want(row.node, loaded + min(3 * loaded + 16, _LONGEST_PAGE))

    def child_at(self, row: Row, index: int) -> Node | None:
        """The candidate that an entry makes. None if it is not loaded, or the rules refuse it.

        Callers try this before the two methods below, only because that usually saves making a generator.
        """
        if index in row.children:
            return row.children[index]
        if index < len(row.entries) and (outcome := self.rules.advance(row.node, (entry := row.entries[index]).token)):
            self.ledger.bytes += self._node_bytes
            child = row.children[index] = Node(row.node, entry, index, *outcome)
            return child
        return None

    def first_loaded_child(self, row: Row, start: int) -> Search[Node | None]:
        """The best candidate from entry `start` on, among the entries that are loaded."""
        for index in range(start, len(row.entries)):
            if child := self.child_at(row, index):
                return child
            if index % _REFUSALS_PER_PAUSE == 0:
                yield PAUSE
        return None

    def first_child(self, row: Row, start: int, floor: float = -inf) -> Search[Node | None]:
        """The best candidate from entry `start` on. Pages are loaded until it is found, or they sink under `floor`."""
        while not (child := (yield from self.first_loaded_child(row, start))):
            if not row.has_more or (row.entries and row.node.objective + row.entries[-1].objective < floor):
                break
            start = len(row.entries)
            yield from self.narrow(row)
            yield [self.want_more(row)]
        return child

    def narrow(self, row: Row) -> Search[None]:
        """Call this before loading more of a row whose likeliest tokens were not enough."""
        if row.entries and row.narrowed is None and (mask := (yield from self.rules.narrow(row.node))):
            row.narrowed = mask
            self.ledger.bytes += 0 if mask.only is None else mask.only.nbytes

    def follow(self, tokens: Iterable[int], node: Node | None = None) -> Search[Node]:
        """The node of a sequence that is known to exist, from `node` or else from the root."""
        node = node or self.root
        for token in tokens:
            row, start = self.want(node, 1), 0
            while token not in (page := [entry.token for entry in row.entries[start:]]):
                start = len(row.entries)
                yield [self.want_more(row) if start else row]
            child = self.child_at(row, start + page.index(token))
            assert child is not None
            node = child
            yield PAUSE
        return node
