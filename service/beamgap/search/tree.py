"""One request's prefixes. Its beams, greedy and the optimum all walk this tree, so no work is done twice."""

from collections.abc import Iterable
from math import inf

from beamgap.search.constraints.rules import Rules
from beamgap.search.node import Node
from beamgap.search.rows import Row, Search
from beamgap.search.scoring import Scorer

_SPARE = 4  # Entries beyond the need, since a second look at a row costs a model its output layer again.
_SPARE_IF_TESTED = 12  # Where a constraint may yet refuse the likeliest.
_LARGEST_DIG = 2048  # Testing more entries at a time would keep other requests waiting.


class Tree:
    def __init__(self, rules: Rules, scorer: Scorer) -> None:
        self.rules = rules
        self.scorer = scorer
        self.root = Node.root()
        self.root.state = rules.start
        self.rows: dict[Node, Row] = {}

    def want(self, node: Node, count: int) -> Row:
        """The row that follows `node`, asked to hold at least `count` entries."""
        row = self.rows.get(node)
        if row is None:
            row = self.rows[node] = Row(node, self.rules.mask)
        if count > row.wanted:
            row.wanted = count + (_SPARE_IF_TESTED if self.rules.may_refuse(node.depth + 1) else _SPARE)
        return row

    def want_more(self, row: Row) -> Row:
        loaded = len(row.entries)
        return self.want(row.node, loaded + min(3 * loaded + 16, _LARGEST_DIG))

    def child(self, row: Row, start: int) -> Node | None:
        """The best candidate from entry `start` on, among the entries that are loaded."""
        if child := row.children.get(start):
            return child
        for index in range(start, len(row.entries)):
            token, logprob, ratio = row.entries[index]
            if outcome := self.rules.advance(row.node, token):
                child = row.children.get(index) or Node(row.node, token, logprob, ratio)
                child.index = index
                child.state, child.finish = outcome
                row.children[start] = row.children[index] = child
                return child
        return None

    def dig(self, row: Row, floor: float = -inf) -> Search[Node | None]:
        """The best candidate past the loaded entries, unless its log-probability is under `floor`."""
        while row.partial and not (row.entries and row.node.logprob + row.entries[-1][1] < floor):
            start = len(row.entries)
            yield [self.want_more(row)]
            if child := self.child(row, start):
                return child
        return None

    def follow(self, tokens: Iterable[int]) -> Search[Node]:
        """The node of a sequence that is known to exist."""
        node = self.root
        for token in tokens:
            row, index = self.want(node, 1), 0
            while index == len(row.entries) or row.entries[index][0] != token:
                if index < len(row.entries):
                    index += 1
                else:
                    yield [self.want_more(row)]
            child = self.child(row, index)
            assert child is not None
            node = child
        return node
