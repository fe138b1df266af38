"""The best sequence of all, by branch and bound.

The queue holds everything that is still unexplored, as branches, each with a bound on what it can score. The search
always splits the branch with the highest bound. Once that bound is below the best sequence so far, that one is proven.

Going best first lowers the bound as fast as anything can, but it completes few sequences until it is nearly done. So
it takes turns with dives: ever wider beams, whose finds prune the queue and are worth having if the budget runs out.
"""

from collections.abc import Callable, Hashable, Sequence
from heapq import heappop, heappush
from itertools import count
from math import inf

from beamgap.search.beam import Beam
from beamgap.search.exact import tolerance
from beamgap.search.node import Node
from beamgap.search.proof import Challenge, Incumbent, Proof, Stopped
from beamgap.search.yields import PAUSE, Interrupted, Search

# A model computes many rows in one pass for little more than the cost of one. But some of them turn out not to have
# been needed, so a search starts with small batches.
_FIRST_BATCH, _BATCH = 8, 64
_FIRST_DIVE_WIDTH, _DIVE_WIDENING = 32, 4
_SPLITS_PER_PAUSE = 16


Branch = tuple[Node, int]
"""A prefix and an index: all sequences that extend the prefix by that entry of its row, or by any later entry."""


class Optimum:
    def __init__(
        self,
        challenge: Challenge,
        recombination_key: Callable[[Node], Hashable] | None = None,
        future_bound: Sequence[float] = (),
    ) -> None:
        """Two things make the search shorter, where a table can say them.

        Prefixes with the same `recombination_key` have the same continuations, so only the best needs expanding.
        `future_bound[n]` is the most that the tokens after the first n can add to the objective.
        """
        self._tree, self._scorer = challenge.tree, challenge.tree.scorer
        self._max_nodes, self._report = challenge.max_nodes, challenge.report
        self._recombination_key, self._future_bound = recombination_key, future_bound
        self._incumbent = Incumbent(self._scorer, challenge.known)
        track = self._tree.ledger.track
        self._queue: list[tuple[float, int, Branch]] = track([])  # A heap, by −bound.
        self._arrivals = count()
        self._expanded: set[Node] = track(set())
        self._leaders: dict[Hashable, Node] = track({})  # The best prefix with each `recombination_key`.
        self._upper_bound = 0.0  # On everything unexplored.

    def prove(self) -> Search[Proof]:
        try:
            return self._proof((yield from self._search()))
        except Interrupted as interruption:
            return self._proof(interruption.reason)

    def _search(self) -> Search[Stopped]:
        best = self._incumbent.best
        dive_length = best.depth if best else self._scorer.max_tokens
        dive_width = int(min(_FIRST_DIVE_WIDTH, self._max_nodes / 2 / dive_length))
        next_dive = dive_width  # In nodes expanded. A small tree is proven before then.

        self._push(self._tree.root, 0)
        while waiting := (yield from self._split_loaded()):
            yield from self._load(waiting)
            dive_cost = dive_width * dive_length
            if dive_width > 1 and next_dive <= len(self._expanded) <= self._max_nodes - dive_cost:
                yield from self._dive(dive_width)
                dive_width *= _DIVE_WIDENING
                next_dive = len(self._expanded) + dive_width * dive_length  # Best first gets as much as the dives.
        return "max_nodes" if self._queue and self._is_open(-self._queue[0][0]) else "proven"

    def _split_loaded(self) -> Search[list[Branch]]:
        """Split the best branches as far as their rows are loaded. Returns a batch of those that need more."""
        waiting: list[Branch] = []
        batch = _BATCH if len(self._expanded) > _BATCH else _FIRST_BATCH
        for splits in count(1):
            if not self._queue or len(waiting) == batch:
                break
            bound, (prefix, index) = -self._queue[0][0], self._queue[0][2]
            if not self._is_open(bound):
                break
            if not waiting:  # A waiting branch is off the queue, but it is unexplored too, and its bound is higher.
                self._upper_bound = bound
            if splits % _SPLITS_PER_PAUSE == 0:
                yield PAUSE
            if index == 0 and self._is_dominated(prefix):
                heappop(self._queue)
                continue
            if prefix not in self._expanded and not self._charge([prefix]):
                break
            heappop(self._queue)
            if rest := (yield from self._split(prefix, index)):
                waiting.append(rest)
        return waiting

    def _split(self, prefix: Node, index: int) -> Search[Branch | None]:
        """Part a branch into its best child and the rest. Returns what is left if that child is not loaded yet."""
        tree = self._tree
        row = tree.rows.get(prefix) or tree.want(prefix, 1)
        child = tree.child_at(row, index) or (yield from tree.first_loaded_child(row, index))
        if child is None:
            return (prefix, len(row.entries)) if row.has_more else None
        if self._scorer.can_win(child, self._incumbent.best):
            self._push(prefix, child.index + 1)
            if child.finish:
                yield from self._offer(child)
            else:
                self._push(child, 0)
        return None

    def _load(self, branches: list[Branch]) -> Search[None]:
        tree = self._tree
        rows = [tree.rows[prefix] for prefix, _ in branches]
        for row in rows:
            if row.entries:
                yield from tree.narrow(row)
        yield [tree.want_more(row) for row in rows]
        for row, (prefix, index) in zip(rows, branches, strict=True):
            self._push(prefix, index)
            # A complete sequence is offered at once, though its turn in the queue may be far off.
            child = tree.child_at(row, index) or (yield from tree.first_loaded_child(row, index))
            if child and child.finish:
                yield from self._offer(child)

    def _dive(self, width: int) -> Search[None]:
        beam = Beam(self._tree, width)
        while not beam.is_over() and self._charge(beam.live):
            best = self._incumbent.best
            yield from beam.step(floor=self._scorer.floor(best, beam.steps + 1) if best else -inf)
            if beam.best:
                yield from self._offer(beam.best)

    def _is_open(self, bound: float) -> bool:
        """Whether a branch with this bound could still beat the best sequence, or tie with it."""
        return not bound + tolerance(bound) < self._incumbent.score

    def _push(self, prefix: Node, index: int) -> None:
        objective, row = prefix.objective, self._tree.rows.get(prefix)
        if row and index >= row.total:
            return
        if row and row.entries:  # A row is sorted, so this entry bounds all later ones, loaded or not.
            objective += row.entries[min(index, len(row.entries) - 1)].objective
        if self._future_bound:
            objective += self._future_bound[prefix.depth + bool(row and row.entries)]
        if self._is_open(bound := self._scorer.bound(objective, prefix.depth + 1)):
            # Among equal bounds the newest goes first, so a table full of ties is searched depth first.
            heappush(self._queue, (-bound, -next(self._arrivals), (prefix, index)))

    def _charge(self, prefixes: list[Node]) -> bool:
        """Count `prefixes` against the budget. False, with none counted, if they do not fit."""
        new = [prefix for prefix in prefixes if prefix not in self._expanded]
        if len(self._expanded) + len(new) > self._max_nodes:
            return False
        self._expanded.update(new)
        return True

    def _is_dominated(self, prefix: Node) -> bool:
        """Whether a prefix has lost since it was queued: to a better sequence, or to a better one with its key."""
        best = self._incumbent.best
        if prefix.depth and not self._scorer.can_win(prefix, best):
            return True
        # If every sequence has probability 0, they all tie, and the less likely prefix may win by its tokens.
        if self._recombination_key is None or best is None or best.objective == -inf:
            return False
        key = self._recombination_key(prefix)
        leader = self._leaders[key] = min(self._leaders.get(key, prefix), prefix)
        return leader is not prefix

    def _offer(self, sequence: Node) -> Search[None]:
        if self._incumbent.offer(sequence) and self._report:
            yield from self._report(self._proof("running"))

    def _proof(self, stopped: Stopped) -> Proof:
        return self._incumbent.proof(stopped, self._upper_bound, len(self._expanded))
