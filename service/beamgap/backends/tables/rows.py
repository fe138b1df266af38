"""One request's rows of a table, and the choice of a way to prove its optimum."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, filterfalse, islice
from math import inf

from beamgap.backends.base import Codec, Lookup
from beamgap.backends.tables.automaton import Distribution
from beamgap.backends.tables.graph import Graph
from beamgap.backends.tables.prover import DynamicProgramme
from beamgap.backends.tables.reader import CompiledTable
from beamgap.errors import quote
from beamgap.rules.rules import Rules
from beamgap.search.node import Node
from beamgap.search.optimum import Optimum
from beamgap.search.proof import Challenge, Proof
from beamgap.search.rows import Mask, Page, Query
from beamgap.search.yields import Ledger, Search

_LONGEST_PAGE = 256  # Each entry may take a fraction of thousands of digits.
_SMALL_WORK = 4096  # Edges × steps. Up to here, branch and bound is done before NumPy has got going.
_SMALL_BUDGET = 256
_MOST_INHERITED_EDGES = 2_000_000
_MOST_CELLS = 100_000_000
_EDGE_BYTES = 120
_STATE_BYTES = 600


class TableRows(Lookup):
    def __init__(
        self,
        table: CompiledTable,
        build_graph: Callable[[], Graph],
        codec: Codec,
        history: Sequence[int],
        start: int,
        expected_nodes: int,
        ledger: Ledger,
    ) -> None:
        self.is_exact = table.exact
        self.dead_ends: list[Node] = ledger.track([])
        self._table, self._build_graph, self._codec = table, build_graph, codec
        self._history, self._start = history, start
        self._states: dict[Node, int] = ledger.track({})

    def read(self, query: Query) -> Page:
        node, mask, loaded, count = query
        if (row := self._table.automaton.row(self._state(node))) is None:
            self.dead_ends.append(node)
            return Page((), 0)
        start, is_possible = len(loaded), node.logprob > -inf
        stop = start + min(count, _LONGEST_PAGE)
        if mask is None and is_possible:
            return Page(row.best(stop)[start:stop], len(row.columns))
        tokens, total = _allowed(row, mask or Mask(), is_possible)
        return Page(row.entries([*islice(tokens, start, stop)]), total)

    def prove(self, challenge: Challenge) -> Search[Proof]:
        table, rules, steps = self._table, challenge.tree.rules, challenge.tree.scorer.max_tokens
        assert isinstance(rules, Rules)
        if rules.constraints or rules.stop:
            return (yield from self._branch_and_bound(challenge, rules))
        if table.shape == "prefixes":  # It is a tree, so each of its rows is met once at most.
            return (yield from self._branch_and_bound(challenge._replace(max_nodes=inf), rules))
        states = len(table.automaton.rows)
        if table.edge_count > table.entries + _MOST_INHERITED_EDGES or states * steps > _MOST_CELLS:
            return (yield from self._branch_and_bound(challenge, rules))

        # For a large table, one node is enough to have a bound to report if the programme is interrupted.
        budget = _SMALL_BUDGET if table.edge_count * steps <= _SMALL_WORK else 1
        begun = yield from self._branch_and_bound(challenge._replace(max_nodes=budget), rules)
        if begun.stopped != "max_nodes":
            return begun
        challenge.tree.ledger.bytes += table.edge_count * _EDGE_BYTES + states * _STATE_BYTES
        programme = DynamicProgramme(challenge, begun, self._start, rules.completion.min_tokens, table.shape == "steps")
        return (yield from programme.prove(self._build_graph))

    def lacks_row(self, node: Node) -> bool:
        return self._table.automaton.row(self._state(node)) is None

    def name_row(self, node: Node) -> str:
        length = len(self._history) + node.depth
        if self._table.shape == "steps":
            return f"step {length + 1:,}"
        size = self._table.automaton.key_length(self._state(node), length)
        return quote(self._codec.spelling.text([*self._history[-size:], *node.tokens(size)][-size:] if size else []))

    def _branch_and_bound(self, challenge: Challenge, rules: Rules) -> Search[Proof]:
        if self._table.shape == "prefixes" or not rules.can_recombine:
            return Optimum(challenge, future_bound=self._future_bound(rules)).prove()
        return Optimum(
            challenge, lambda node: (node.depth, self._state(node), node.state), self._future_bound(rules)
        ).prove()

    def _future_bound(self, rules: Rules) -> Sequence[float]:
        """In `steps`, if nothing ends a sequence early, it has the best of each later row to gain at most."""
        table = self._table
        if table.shape != "steps" or table.ends or rules.stop or any(each.guards_the_end for each in rules.constraints):
            return ()
        length = rules.completion.max_tokens
        peaks = table.peaks[self._start : self._start + length]
        return [*accumulate(reversed(peaks), initial=0.0)][::-1] if len(peaks) == length else ()

    def _state(self, node: Node) -> int:
        state = self._states.get(node)
        if state is None:
            state = self._table.step(self._states[node.parent], node.token) if node.depth else self._start
            self._states[node] = state
        return state


def _allowed(row: Distribution, mask: Mask, is_possible: bool) -> tuple[Iterable[int], int]:
    """A row's tokens under a mask, best first, and their count.

    After a prefix of probability 0 every token gives 0. So all tie, and come in token order.
    """
    columns = row.columns
    refused = columns.keys() & mask.never
    if mask.only is None:
        return filterfalse(refused.__contains__, row.ranked() if is_possible else columns), len(columns) - len(refused)
    allowed = (columns.keys() & mask.only.tolist()) - refused
    return row.rank_some(allowed) if is_possible else sorted(allowed), len(allowed)
