"""Beam search. Greedy is width 1."""

from bisect import bisect_left, insort
from collections.abc import Callable
from functools import cmp_to_key
from heapq import heappop, heappush
from math import inf
from typing import Literal, NamedTuple

from beamgap.search.node import Node
from beamgap.search.rows import Row, Search
from beamgap.search.tree import Tree

Status = Literal["kept", "finished", "pruned"]
EarlyStopping = bool | Literal["heuristic"]


class Frontier(NamedTuple):
    step: int
    candidate_count: int
    candidates: list[tuple[int, Node, Status]]
    """Rank, node and status."""


class Beam:
    def __init__(self, tree: Tree, width: int, n_best: int = 1, early_stopping: EarlyStopping = False) -> None:
        self.tree = tree
        self.width = width
        self.n_best = n_best
        self.early_stopping = early_stopping
        self.kept: list[list[Node]] = [[tree.root]]  # After each step.
        self.ranks: dict[Node, int] = {}  # Of every node that was kept or finished.
        self._finished: list[Node] = []  # The `width` best, best first.
        self._order = cmp_to_key(tree.scorer.compare)

    @property
    def sequences(self) -> list[Node]:
        return self._finished[: self.n_best]

    @property
    def best(self) -> Node | None:
        return self._finished[0] if self._finished else None

    def run(self, pruned: int = 0, report: Callable[[Frontier], None] | None = None) -> Search[None]:
        """Search to the end, and report each frontier with its first `pruned` pruned candidates."""
        while not self.over():
            frontier = yield from self.step(pruned)
            if report and frontier.candidates:
                if self.tree.rules.may_refuse(frontier.step):
                    frontier = frontier._replace(candidate_count=(yield from self._recount()))
                report(frontier)

    def over(self) -> bool:
        live, finished, scorer = self.kept[-1], self._finished, self.tree.scorer
        if not live:
            return True
        if self.early_stopping and len(finished) == self.width:
            # transformers' heuristic scores the best live prefix as if it ended here.
            may_improve = self.early_stopping == "heuristic" and scorer.compare_scores(live[0], finished[-1]) < 0
            if not may_improve:
                return True
        return len(finished) >= self.n_best and scorer.compare_bound(live[0], finished[self.n_best - 1]) > 0

    def step(self, pruned: int = 0, floor: float = -inf) -> Search[Frontier]:
        """Expand every live prefix, and make one global cut. Candidates under `floor` are not looked at."""
        tree, width, step = self.tree, self.width, len(self.kept)
        # A wide beam seldom takes many children from one parent, and `dig` is there for when it does.
        rows = [tree.want(node, min(width, 32) + pruned) for node in self.kept[-1]]
        yield rows

        # Each row is in rank order already, so a merge finds the top without touching the rest.
        heap: list[Node] = []
        for row in rows:
            if child := tree.child(row, 0) or (yield from tree.dig(row, floor)):
                heappush(heap, child)
        candidates: list[tuple[int, Node, Status]] = []
        kept: list[Node] = []
        rank = 0
        while heap and (node := heappop(heap)).logprob >= floor:
            rank += 1
            if node.finish and rank <= width:
                self._finish(node, rank)
                candidates.append((rank, node, "finished"))
            elif not node.finish and len(kept) < width and (width > 1 or rank == 1):
                kept.append(node)
                self.ranks[node] = rank
                candidates.append((rank, node, "kept"))
            elif pruned:
                pruned -= 1
                candidates.append((rank, node, "pruned"))
            decided = rank >= width and (len(kept) == width or width == 1 or step == tree.scorer.max_tokens)
            if decided and not pruned:
                break
            row = tree.rows[node.parent]
            if sibling := tree.child(row, node.index + 1) or (yield from tree.dig(row, floor)):
                heappush(heap, sibling)
        self.kept.append(kept)
        return Frontier(step, sum(row.total for row in rows), candidates)

    def lost_at(self, sequence: Node) -> Search[tuple[int, int] | None]:
        """The step at which this beam pruned a prefix of `sequence`, and that prefix's rank."""
        for node in sequence.path()[: len(self.kept) - 1]:
            if node not in self.ranks:
                rank = 1
                for parent in self.kept[node.depth - 1]:
                    rank += yield from self._count_before(self.tree.rows[parent], node)
                return node.depth, rank
        return None

    def _finish(self, node: Node, rank: int) -> None:
        self.ranks[node] = rank
        insort(self._finished, node, key=self._order)
        del self._finished[self.width :]

    def _count_before(self, row: Row, rival: Node) -> Search[int]:
        def behind(index: int) -> bool:
            return not Node(row.node, *row.entries[index]) < rival

        while row.partial and not behind(-1):
            yield [self.tree.want_more(row)]
        return self._count(row, bisect_left(range(len(row.entries)), True, key=behind))

    def _recount(self) -> Search[int]:
        """The last step's candidates, less those that a constraint refuses only when it is shown them."""
        count = 0
        for parent in self.kept[-2]:
            row = self.tree.rows[parent]
            if row.total > self.tree.rules.largest_tested_row:
                count += row.total
            else:
                yield [self.tree.want(parent, row.total)]
                count += self._count(row, row.total)
        return count

    def _count(self, row: Row, stop: int) -> int:
        """How many of a row's first `stop` entries are candidates."""
        rules = self.tree.rules
        if not rules.may_refuse(row.node.depth + 1):
            return stop
        return sum(rules.advance(row.node, token) is not None for token, _, _ in row.entries[:stop])
