"""Beam search. Greedy is width 1."""

from math import inf
from typing import Literal

from beamgap.search.candidates import best_first
from beamgap.search.cut import Cut, Frontier
from beamgap.search.node import Node
from beamgap.search.tree import Tree
from beamgap.search.yields import Search

EarlyStopping = bool | Literal["heuristic"]
"""Whether a beam stops once `width` sequences have finished, though a live prefix might still win.

True: yes. False: no, which transformers calls "never". "heuristic", which it calls False: yes, unless the best live
prefix, scored at its present length, beats the worst of them.
"""


class Beam:
    def __init__(self, tree: Tree, width: int, n_best: int = 1, early_stopping: EarlyStopping = False) -> None:
        self.tree = tree
        self.width = width
        self.n_best = n_best
        self.early_stopping = early_stopping
        self.history: list[list[Node]] = tree.ledger.track([[tree.root]])
        """The live prefixes before the first step and after each one, best first."""
        self.ranks: dict[Node, int] = tree.ledger.track({})
        """The rank in its step of every candidate that was kept or finished."""
        self._finished: list[Node] = []  # The `width` best, best first.

    @property
    def live(self) -> list[Node]:
        return self.history[-1]

    @property
    def steps(self) -> int:
        return len(self.history) - 1

    @property
    def sequences(self) -> list[Node]:
        return self._finished[: self.n_best]

    @property
    def best(self) -> Node | None:
        return self._finished[0] if self._finished else None

    def run(self) -> Search[None]:
        while not self.is_over():
            yield from self.step()

    def step(self, max_pruned: int = 0, floor: float = -inf) -> Search[Frontier]:
        """Extend every live prefix by every token, rank them all, and keep the best.

        The search for the optimum gives a `floor`: the objective under which a candidate is of no use to it.
        """
        tree = self.tree
        is_last_step = len(self.history) == tree.scorer.max_tokens
        cut = Cut(self.width, is_last_step, max_pruned)
        for candidate in best_first(tree, self.live, self.width + max_pruned, floor):
            if not isinstance(candidate, Node):
                yield candidate  # It is no candidate yet: the merge needs rows first.
                continue
            cut.add(candidate)
            if cut.is_full:
                break

        self.history.append(cut.kept)
        if cut.finished:
            self._finished = tree.scorer.best_of(self._finished, cut.finished, self.width)
        self.ranks |= cut.ranks
        return cut.frontier

    def is_over(self) -> bool:
        live, finished, scorer = self.live, self._finished, self.tree.scorer
        if not live:
            return True
        if self.early_stopping and len(finished) == self.width:
            goes_on = self.early_stopping == "heuristic" and scorer.compare_scores(live[0], finished[-1]) < 0
            if not goes_on:
                return True
        # Stopping here cannot change the answer.
        return len(finished) >= self.n_best and not scorer.can_reach(live[0], finished[self.n_best - 1])
