"""The best sequences of all, by branch and bound.

The queue holds everything that is still unexplored, as branches, each with a bound on what it can score. The search
always splits the branch with the highest bound. Once that bound is below a sequence's score, that sequence is proven.

Going best first lowers the bound as fast as anything can, but it completes few sequences until it is nearly done. So
it takes turns with dives: ever wider beams, whose finds prune the queue and are worth having if the budget runs out.
"""

from bisect import insort
from collections.abc import Callable, Hashable, Sequence
from itertools import count
from math import inf

from beamgap.search.beam import Beam
from beamgap.search.branches import Branch, Branches
from beamgap.search.node import Node
from beamgap.search.proof import Challenge, Incumbents, Proof, Stopped
from beamgap.search.yields import PAUSE, Interrupted, Search

# A model computes many rows in one pass for little more than the cost of one. But some of them turn out not to have
# been needed, so batches grow with the search.
_BATCHES = {4096: 128, 65: 64, 0: 8}  # From so many expanded nodes on.
_FIRST_DIVE_WIDTH, _DIVE_WIDENING = 32, 4
_WIDEST_STEERED_DIVE = 128  # A steered step holds each of its rows whole.
_SPLITS_PER_PAUSE = 16


class Optimum:
    def __init__(
        self,
        challenge: Challenge,
        recombination_key: Callable[[Node], Hashable] | None = None,
        future_bound: Sequence[float] = (),
    ) -> None:
        """Two things make the search shorter, where a table can say them.

        Prefixes with the same `recombination_key` have the same continuations, so only the `n_best` best of them need
        expanding. `future_bound[n]` is the most that the tokens after the first n can add to the objective.
        """
        self._tree, _, self._max_nodes, self._n_best, self._watcher = challenge
        self._scorer, ledger = self._tree.scorer, self._tree.ledger
        self._recombination_key, self._future_bound = recombination_key, future_bound
        self._incumbents = Incumbents(challenge)
        self._branches = Branches(self._scorer, ledger)
        self._expanded: set[Node] = ledger.track(set())
        self._leaders: dict[Hashable, list[Node]] = ledger.track({})  # The best prefixes with each key.
        self._outdone: list[Node] = ledger.track([])  # The others.

    def prove(self) -> Search[Proof]:
        self._push(self._tree.root, 0)
        try:
            is_done = yield from self._search()
            if is_done and self._outdone and self._incumbents.rival and self._incumbents.threshold == -inf:
                # All sequences of probability 0 tie, and there a less likely prefix may win by its tokens.
                self._recombination_key = None
                while self._outdone:
                    self._push(self._outdone.pop(), 0)
                    yield PAUSE
                is_done = yield from self._search()
        except Interrupted as interruption:
            return self._so_far(interruption.reason)
        return self._incumbents.proven(len(self._expanded)) if is_done else self._so_far("max_nodes")

    def _search(self) -> Search[bool]:
        """Returns whether it got to the end within its budget."""
        known = self._incumbents.sequences
        dive_length = known[0].depth if known else self._scorer.max_tokens
        dive_width = int(min(_FIRST_DIVE_WIDTH, self._max_nodes / 2 / dive_length))
        widest = _WIDEST_STEERED_DIVE if self._tree.rules.guide else inf
        next_dive = dive_width  # In nodes expanded. A small tree is proven before then.

        while waiting := (yield from self._split_loaded()):
            yield from self._load(waiting)
            dive_cost = dive_width * dive_length
            if 1 < dive_width <= widest and next_dive <= len(self._expanded) <= self._max_nodes - dive_cost:
                yield from self._dive(dive_width)
                dive_width *= _DIVE_WIDENING
                next_dive = len(self._expanded) + dive_width * dive_length  # Best first gets as much as the dives.
            if self._watcher:
                yield from self._watcher.went_on(self._so_far)
        return not ((best := self._branches.peek()) and self._incumbents.is_open(best[0]))

    def _split_loaded(self) -> Search[list[Branch]]:
        """Split the best branches as far as their rows are loaded. Returns a batch of those that need more."""
        branches = self._branches
        waiting: list[Branch] = []
        batch = next(size for nodes, size in _BATCHES.items() if len(self._expanded) >= nodes)
        for splits in count(1):
            if not waiting:
                branches.settle()
            if len(waiting) == batch or not (best := branches.peek()) or not self._incumbents.is_open(best[0]):
                break
            prefix, index = best[1]
            if splits % _SPLITS_PER_PAUSE == 0:
                yield PAUSE
            if index == 0 and self._has_lost(prefix):
                branches.take()
                continue
            if prefix not in self._expanded and not self._charge([prefix]):
                break
            branches.take()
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
        if self._scorer.can_win(child, self._incumbents.rival):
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
        self._branches.settle()

    def _dive(self, width: int) -> Search[None]:
        beam = Beam(self._tree, width, min(self._n_best, width))
        while not beam.is_over() and self._charge(beam.live):
            rival = self._incumbents.rival
            frontier = yield from beam.step(floor=self._scorer.floor(rival, beam.steps + 1) if rival else -inf)
            for sequence in [node for node, _, status in frontier if status == "finished"][: 2 * self._n_best]:
                yield from self._offer(sequence)
                yield PAUSE
            if self._watcher:
                yield from self._watcher.went_on(self._so_far)

    def _push(self, prefix: Node, index: int) -> None:
        objective, row = prefix.objective, self._tree.rows.get(prefix)
        if row and index >= row.total:
            return
        if row and row.entries:  # A row is sorted, so this entry bounds all later ones, loaded or not.
            objective += row.entries[min(index, len(row.entries) - 1)].objective
        if self._future_bound:
            objective += self._future_bound[prefix.depth + bool(row and row.entries)]
        if self._incumbents.is_open(bound := self._scorer.bound(objective, prefix.depth + 1)):
            self._branches.push((prefix, index), objective, bound)

    def _charge(self, prefixes: list[Node]) -> bool:
        """Count `prefixes` against the budget. False, with none counted, if they do not fit."""
        new = [prefix for prefix in prefixes if prefix not in self._expanded]
        if len(self._expanded) + len(new) > self._max_nodes:
            return False
        self._expanded.update(new)
        return True

    def _has_lost(self, prefix: Node) -> bool:
        """Whether a prefix has lost since it was queued: to better sequences, or to better prefixes with its key."""
        if prefix.depth and not self._scorer.can_win(prefix, self._incumbents.rival):
            return True
        if self._recombination_key is None:
            return False
        leaders = self._leaders.setdefault(self._recombination_key(prefix), [])
        if prefix not in leaders:
            insort(leaders, prefix)
            del leaders[self._n_best :]
        if prefix in leaders:
            return False
        if self._incumbents.threshold == -inf:
            self._outdone.append(prefix)
        return True

    def _offer(self, sequence: Node) -> Search[None]:
        if (yield from self._incumbents.offer(sequence)) and self._watcher:
            yield from self._watcher.found_better(self._so_far())

    def _so_far(self, stopped: Stopped = "running") -> Proof:
        known, branches = self._incumbents.sequences, self._branches
        up_to = branches.longest_ruled_out(self._scorer.score(known[0]) if known else -inf)
        return self._incumbents.so_far(stopped, len(self._expanded), branches.upper_bound(), up_to)
