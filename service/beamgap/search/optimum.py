"""The best sequence of all, by branch and bound.

Best-first search lowers the upper bound as fast as anything can, but it completes no sequence until it is
nearly done. So it is interleaved with dives: ever wider beams that prune against the best so far.
"""

from collections.abc import Callable, Hashable, Iterable
from heapq import heappop, heappush
from itertools import count
from math import inf

from beamgap.search.beam import Beam
from beamgap.search.node import Node, rounding
from beamgap.search.rows import Search
from beamgap.search.tree import Tree

_BATCH = 64
_FIRST_DIVE = 32
_WIDENING = 4

Cursor = tuple[Node, int]
"""All that lies under a prefix, from one entry of its row on."""


class Optimum:
    def __init__(
        self,
        tree: Tree,
        seeds: Iterable[Node | None],
        afford: Callable[[int], bool],
        node_bytes: int,
        future: Callable[[Node], Hashable] | None = None,
        improved: Callable[["Optimum"], None] | None = None,
    ) -> None:
        """`afford(n)` grants n more bytes. Prefixes with equal `future` go on alike."""
        self.tree = tree
        self.scorer = tree.scorer
        self.best: Node | None = None
        self.stopped = "running"
        self.expanded: set[Node] = set()
        self.cells = 0  # Work that a table's dynamic programme did in place of this search.
        self.afford = afford
        self._node_bytes = node_bytes
        self._future = future
        self._leaders: dict[Hashable, Node] = {}
        self._heap: list[tuple[float, int, Cursor]] = []
        self._serial = count()
        self._ceiling = 0.0  # The best that an unexplored sequence can score.
        self._improved = None  # The seeds are no news.
        for seed in filter(None, seeds):
            self.offer(seed)
        self._improved = improved

    @property
    def nodes(self) -> int:
        return len(self.expanded) + self.cells

    @property
    def upper_bound(self) -> float:
        found = self.scorer.score(self.best) if self.best else -inf
        return found if self.stopped == "proven" else max(found, self._ceiling)

    def offer(self, sequence: Node) -> None:
        if self.best is None or self.scorer.compare(sequence, self.best) < 0:
            self.best = sequence
            if self._improved:
                self._improved(self)

    def run(self, budget: float) -> Search[None]:
        """Search until there is a proof, or `budget` prefixes have been expanded."""
        self.stopped, self._heap = "running", []
        self._push(self.tree.root, 0)
        length = self.best.depth if self.best else self.scorer.max_tokens
        width = int(min(_FIRST_DIVE, budget / 2 / length))
        next_dive = width  # A small tree is proven before then.
        while True:
            blocked = yield from self._take(budget)
            if not blocked:
                break
            yield [self.tree.rows[node] for node, _ in blocked]
            for node, index in blocked:
                self._push(node, index)
                if (child := self.tree.child(self.tree.rows[node], index)) and child.finish:
                    self.offer(child)
            spent = len(self.expanded)
            if width > 1 and spent >= next_dive and spent + width * length <= budget:
                yield from self._dive(width, budget)
                width *= _WIDENING
                next_dive = len(self.expanded) + width * length  # Best-first gets as much as the dives.
        if self.stopped == "running":
            self.stopped = "proven"

    def _take(self, budget: float) -> Search[list[Cursor]]:
        """Go best first through what is loaded, and gather the next batch of cursors that need more."""
        tree, heap = self.tree, self._heap
        blocked: list[Cursor] = []
        size = _BATCH if len(self.expanded) > _BATCH else _BATCH // 8  # A short proof wastes little on guesses.
        for taken in count(1):
            if not heap or len(blocked) == size:
                break
            bound, (node, index) = -heap[0][0], heap[0][2]
            if self.best and bound + rounding(bound) < self.scorer.score(self.best):
                break
            if not blocked:
                self._ceiling = bound
            if index == 0 and self._outdone(node):
                heappop(heap)
                continue
            if shortage := self._spend([node], budget):
                self.stopped = "running" if blocked else shortage  # What is gathered may yet give a proof.
                break
            heappop(heap)
            row = tree.want(node, 1)
            child = tree.child(row, index)
            if child is None and row.partial:
                blocked.append((tree.want_more(row).node, len(row.entries)))
            elif child and self.scorer.may_beat(child, self.best):
                self._push(node, child.index + 1)
                if child.finish:
                    self.offer(child)
                else:
                    self._push(child, 0)
            if taken % 1024 == 0:
                yield []
        return blocked

    def _dive(self, width: int, budget: float) -> Search[None]:
        beam = Beam(self.tree, width)
        while not beam.over() and not self._spend(beam.kept[-1], budget):
            yield from beam.step(floor=self.scorer.floor(self.best, len(beam.kept)) if self.best else -inf)
            if beam.best:
                self.offer(beam.best)

    def _push(self, node: Node, index: int) -> None:
        """A row is in order, so a cursor's own entry, or else the last one loaded, bounds all that it covers."""
        row = self.tree.rows.get(node)
        logprob = node.logprob
        if row and index >= row.total:
            return
        if row and row.entries:
            logprob += row.entries[min(index, len(row.entries) - 1)][1]
        bound = self.scorer.reach(logprob, node.depth + 1)
        # Among equal bounds the newest goes first, so a table full of ties is searched depth first.
        heappush(self._heap, (-bound, -next(self._serial), (node, index)))

    def _spend(self, nodes: list[Node], budget: float) -> str | None:
        """Count `nodes` as expanded, or else say what is lacking."""
        new = [node for node in nodes if node not in self.expanded]
        if len(self.expanded) + len(new) > budget:
            return "max_nodes"
        if new and not self.afford(self._node_bytes * sum(node not in self.tree.rows for node in new)):
            return "memory"
        self.expanded.update(new)
        return None

    def _outdone(self, node: Node) -> bool:
        """Whether `node` cannot win: the best has improved, or a better prefix has the same future."""
        if node.depth and not self.scorer.may_beat(node, self.best):
            return True
        # Where every sequence may have probability 0, a less likely prefix can still win the tie.
        if self._future is None or self.best is None or self.best.logprob == -inf:
            return False
        future = self._future(node)
        leader = self._leaders[future] = min(self._leaders.get(future, node), node)
        return leader is not node
