"""One request's prefixes. Its beams, greedy and the optimum all walk this tree, so no row is computed twice."""

from collections.abc import Callable, Iterable, Sequence
from math import inf
from typing import Any, NamedTuple, Protocol

import numpy as np

from beamgap.search.node import Entry, Finish, Node
from beamgap.search.rows import Mask, Row, Tokens
from beamgap.search.scoring import Scorer
from beamgap.search.yields import PAUSE, Ledger, Search

# A second page of a row costs a model its output layer again, so the first is a little longer than asked for.
_EXTRA_ENTRIES = 4
_EXTRA_ENTRIES_IF_REFUSING = 12
_LONGEST_PAGE = 2048
_REFUSALS_PER_PAUSE = 16


class Progress(NamedTuple):
    """How far a prefix has got with the words that are required."""

    level: int
    """In tokens: those of the entries that it holds, and of one that it has begun."""
    secured: int
    """The part of that which it keeps whatever token follows."""
    needed: int
    """The tokens that it takes to add the rest."""


class Guide(Protocol):
    """What a beam steers by."""

    @property
    def text_ends(self) -> Sequence[int]:
        """The end tokens, where the output is a text. A word that comes after its natural end is out of place."""

    def progress(self, node: Node) -> Progress: ...

    def wanted(self, node: Node) -> Sequence[Tokens]:
        """The tokens that would make progress, in groups. The best of each group is worth trying."""


class Rules(Protocol):
    """Which tokens may follow a prefix, and where a sequence is complete. `beamgap.rules` implements this.

    Tokens pass three filters. `mask` is cheap and loose. `narrow` costs more and is tighter, and is used only where a
    row's first page was not enough. `advance` is exact, and takes one token at a time.
    """

    @property
    def start(self) -> Any:
        """The state of the empty prefix."""

    @property
    def guide(self) -> Guide | None:
        """There is one where words are required."""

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
    def __init__(
        self,
        rules: Rules,
        scorer: Scorer,
        ledger: Ledger,
        footprint: Footprint,
        read_text: Callable[[Node], Search[bytes]] | None = None,
    ) -> None:
        """`read_text` is for a model, whose complete sequences count as one if they have the same text."""
        self.has_cheap_rows = read_text is None
        """Whether a whole row may be put to the rules, as a table's may."""
        self.rules = rules
        self.scorer = scorer
        self.ledger = ledger
        self.root = Node.root()
        self.root.state = rules.start
        self.rows: dict[Node, Row] = ledger.track({})
        self._row_bytes, self._entry_bytes, self._node_bytes = footprint
        self._read_text = read_text
        self._texts: dict[Node, bytes] = {}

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

    def is_loaded_down_to(self, node: Node, floor: float) -> bool:
        """Whether every entry after `node` that is not loaded yet would make a candidate under `floor`."""
        row = self.rows.get(node)
        return bool(row and row.entries and node.objective + row.entries[-1].objective < floor)

    def child_at(self, row: Row, index: int) -> Node | None:
        """The candidate that an entry makes. None if it is not loaded, or the rules refuse it.

        Callers try this before the two methods below, only because that usually saves making a generator.
        """
        if index >= len(row.entries):
            return None
        entry = row.entries[index]
        if child := row.children.get(entry.token) or self.child(row, entry):
            child.index = index
        return child

    def child(self, row: Row, entry: Entry) -> Node | None:
        """The same for an entry whose place in the row need not be known."""
        if not (child := row.children.get(entry.token)) and (outcome := self.rules.advance(row.node, entry.token)):
            self.ledger.bytes += self._node_bytes
            state, finish = outcome
            child = row.children[entry.token] = Node(row.node, entry, state, finish)
        return child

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
            if not row.has_more or self.is_loaded_down_to(row.node, floor):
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

    def follow(self, tokens: Iterable[int]) -> Search[Node]:
        """The node of a sequence that is known to exist."""
        node = self.root
        for token in tokens:
            row = self.want(node, 0)
            if token not in row.children:
                self.child(row, (yield from _read_entry(node, token)))
            node = row.children[token]
        yield PAUSE
        return node

    def distinct(self, sequences: list[Node]) -> Search[list[Node]]:
        """Complete sequences, without those whose text an earlier one has."""
        if self._read_text is None:
            return sequences
        firsts: dict[bytes, Node] = {}
        for sequence in sequences:
            if sequence not in self._texts:
                self._texts[sequence] = yield from self._read_text(sequence)
                self.ledger.bytes += len(self._texts[sequence]) + 100
                yield PAUSE
            firsts.setdefault(self._texts[sequence], sequence)
        return list(firsts.values())


def _read_entry(node: Node, token: int) -> Search[Entry]:
    """One token of a row, however far down it is."""
    alone = Row(node, lambda _: Mask(np.array([token])))
    alone.wanted = 1
    yield [alone]
    return alone.entries[0]
