"""One request's rows of a table, and the choice of a way to prove its optimum."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, filterfalse, islice
from math import inf
from typing import NamedTuple

import numpy as np

from beamgap.backends.base import Codec, Lookup
from beamgap.backends.tables.automaton import Distribution, Ints
from beamgap.backends.tables.graph import Graph
from beamgap.backends.tables.prover import DynamicProgramme, Setup
from beamgap.backends.tables.reader import CompiledTable
from beamgap.backends.tables.values import Logs
from beamgap.backends.tables.weights import Weighted
from beamgap.errors import quote
from beamgap.rules.rules import Rules
from beamgap.rules.tokens import Choices
from beamgap.search.node import Entry, Node
from beamgap.search.optimum import Optimum
from beamgap.search.proof import Challenge, Proof
from beamgap.search.rows import Mask, Page, Query, Survey
from beamgap.search.yields import Interrupted, Ledger, Search

LONGEST_PAGE = 256  # Each entry may take a fraction of thousands of digits.
_SMALL_WORK = 4096  # Edges × steps. Up to here, branch and bound is done before NumPy has got going.
_SMALL_BUDGET = 256
_MOST_INHERITED_EDGES = 2_000_000
_MOST_CELLS = 100_000_000
_EDGE_BYTES = 120
_STATE_BYTES = 600


class Opened(NamedTuple):
    """A table, as one request has it."""

    table: CompiledTable
    build_graph: Callable[[], Graph]
    codec: Codec
    history: Sequence[int]
    """The prompt's tokens."""
    start: int
    """The state that they lead to."""


class TableRows(Lookup):
    observations: Sequence[Weighted] = ()

    def __init__(self, opened: Opened, expected_nodes: int, ledger: Ledger) -> None:
        self._table, self._build_graph, self._codec, self._history, self._start = opened
        self.is_exact = self._table.exact
        self.dead_ends: list[Node] = ledger.track([])
        self._states: dict[Node, int] = ledger.track({})

    def read(self, query: Query) -> Page:
        node, mask, loaded, count, groups = query
        if (row := self._table.automaton.row(self._state(node))) is None:
            self.dead_ends.append(node)
            return Page((), 0)
        start, is_possible, survey = len(loaded), node.logprob > -inf, None
        stop = start + min(count, LONGEST_PAGE)
        if groups is not None:
            every, logs = row.logs()
            kept = allowed_places(every, mask)
            survey = self._survey(query, every[kept], logs[kept], lambda at: row.entries(every[kept][at].tolist()))
        if mask is None and is_possible:
            return Page(row.best(stop)[start:stop], len(row.columns), survey)
        tokens, total = _allowed(row, mask or Mask(), is_possible)
        return Page(row.entries([*islice(tokens, start, stop)]), total, survey)

    def prove(self, challenge: Challenge) -> Search[Proof]:
        table, rules, steps = self._table, challenge.tree.rules, challenge.tree.scorer.max_tokens
        assert isinstance(rules, Rules)
        is_free, states = not (rules.constraints or rules.stop), len(table.automaton.rows)
        if table.shape == "prefixes":  # It is a tree, so each of its rows is met once at most.
            return (yield from self._branch_and_bound(challenge._replace(max_nodes=inf) if is_free else challenge))
        if table.shape == "steps" and self.observations:  # Its steps are independent: one prefix of each length wins.
            return (yield from self._branch_and_bound(challenge))
        is_small = table.edge_count * steps <= _SMALL_WORK
        is_huge = table.edge_count > table.entries + _MOST_INHERITED_EDGES or states * steps > _MOST_CELLS
        if is_huge or not (is_free or (table.shape != "steps" and not is_small and self._has_one_length(rules))):
            return (yield from self._branch_and_bound(challenge))

        # For a large table, one node is enough to have a bound to report if the programme is interrupted.
        begun = yield from self._branch_and_bound(challenge._replace(max_nodes=_SMALL_BUDGET if is_small else 1))
        if begun.stopped != "max_nodes":
            return begun
        challenge.tree.ledger.bytes += table.edge_count * _EDGE_BYTES + states * _STATE_BYTES
        min_tokens, by_step = rules.completion.min_tokens, table.shape == "steps"
        setup = Setup(self._build_graph, self._start, min_tokens, by_step, self.observations)
        programme = DynamicProgramme(challenge, begun, setup)
        if is_free:
            return (yield from programme.prove())
        try:
            future_bound = yield from programme.future_bound()
        except Interrupted as interruption:
            return begun._replace(stopped=interruption.reason)
        return (yield from self._branch_and_bound(challenge._replace(known=begun.sequences), future_bound))

    def lacks_row(self, node: Node) -> bool:
        return self._table.automaton.row(self._state(node)) is None

    def name_row(self, node: Node) -> str:
        length = len(self._history) + node.depth
        if self._table.shape == "steps":
            return f"step {length + 1:,}"
        size = self._table.automaton.key_length(self._state(node), length)
        return quote(self._codec.spelling.text([*self._history[-size:], *node.tokens(size)][-size:] if size else []))

    def _survey(self, query: Query, tokens: Ints, logs: Logs, entries_at: Callable[[Ints], list[Entry]]) -> Survey:
        """From the tokens that the mask allows. On a table, each group is one token."""
        objectives = np.full(self._table.words.offered, -inf)
        objectives[tokens] = logs
        wanted = np.flatnonzero(np.isin(tokens, [*group for group in query.groups or ()]))
        return Survey(entries_at(wanted), objectives)

    def _branch_and_bound(self, challenge: Challenge, future_bound: Sequence[float] = ()) -> Search[Proof]:
        rules = challenge.tree.rules
        assert isinstance(rules, Rules)
        future_bound = future_bound or self._best_of_later_steps(rules)
        if self._table.shape == "prefixes" or not rules.can_recombine:
            return Optimum(challenge, future_bound=future_bound).prove()
        return Optimum(challenge, lambda node: (node.depth, self._state(node), node.state), future_bound).prove()

    def _has_one_length(self, rules: Rules) -> bool:
        """Whether nothing can end a sequence before `max_tokens`."""
        has_choices = any(isinstance(constraint, Choices) for constraint in rules.constraints)
        return bool(self.observations) or not (self._table.ends or rules.stop or has_choices)

    def _best_of_later_steps(self, rules: Rules) -> Sequence[float]:
        """In `steps`, a prefix has the best of each later row to gain at most."""
        table, length = self._table, rules.completion.max_tokens
        if table.shape != "steps" or not self._has_one_length(rules):
            return ()
        peaks = table.peaks[self._start : self._start + length]
        if len(peaks) < length:
            return ()
        for step, observation in enumerate(self.observations):
            peaks[step] += float(observation.logs.max())
        return [*accumulate(reversed(peaks), initial=0.0)][::-1]

    def _state(self, node: Node) -> int:
        state = self._states.get(node)
        if state is None:
            state = self._table.step(self._states[node.parent], node.token) if node.depth else self._start
            self._states[node] = state
        return state


def allowed_places(tokens: Ints, mask: Mask | None) -> Ints | slice:
    """Among `tokens`, which are in ascending order."""

    def find(wanted: Ints) -> Ints:
        places = tokens.searchsorted(wanted)
        return places[tokens.take(places, mode="clip") == wanted] if len(tokens) else places[:0]

    places: Ints | slice = slice(None) if mask is None or mask.only is None else find(mask.only)
    if mask and mask.never and len(refused := find(np.fromiter(mask.never, np.int64))):
        return np.setdiff1d(np.arange(len(tokens))[places], refused, assume_unique=True)
    return places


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
