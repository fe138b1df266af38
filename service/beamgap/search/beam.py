"""Beam search. Greedy is width 1."""

from math import inf
from typing import Literal

from beamgap.search.candidates import merge
from beamgap.search.cut import Candidate, Cut
from beamgap.search.node import Node
from beamgap.search.steps import Search
from beamgap.search.tree import Tree

EarlyStopping = bool | Literal["heuristic"]


class Beam:
    def __init__(self, tree: Tree, width: int, n_best: int = 1, early_stopping: EarlyStopping = False) -> None:
        self.tree = tree
        self.width = width
        self.n_best = n_best
        self.early_stopping = early_stopping
        self.kept: list[list[Node]] = tree.ledger.track([[tree.root]])
        """The live prefixes before the first step and after each one, best first."""
        self.ranks: dict[Node, int] = tree.ledger.track({})
        """The rank in its step of every candidate that was kept or finished."""
        self._finished: list[Node] = []  # The `width` best, best first.

    @property
    def live(self) -> list[Node]:
        return self.kept[-1]

    @property
    def steps(self) -> int:
        return len(self.kept) - 1

    @property
    def sequences(self) -> list[Node]:
        return self._finished[: self.n_best]

    @property
    def best(self) -> Node | None:
        return self._finished[0] if self._finished else None

    def run(self) -> Search[None]:
        while not self.is_over():
            yield from self.step()

    def step(self, pruned_to_list: int = 0, floor: float = -inf) -> Search[list[Candidate]]:
        """Extend every live prefix by every token, rank them all, and keep the best. Returns the frontier."""
        tree = self.tree
        cut = Cut(self.width, len(self.kept) == tree.scorer.max_tokens, pruned_to_list)
        yield from merge(tree, self.live, self.width + pruned_to_list, cut.place, floor)

        self.kept.append(cut.kept)
        if cut.finished:
            self._finished = tree.scorer.best_of(self._finished, cut.finished, self.width)
        self.ranks |= cut.ranks
        return cut.listed

    def is_over(self) -> bool:
        live, finished, scorer = self.live, self._finished, self.tree.scorer
        if not live:
            return True
        if self.early_stopping and len(finished) == self.width:
            # The heuristic, which is transformers', goes on while the best live prefix would make the list as it is.
            goes_on = self.early_stopping == "heuristic" and scorer.compare_scores(live[0], finished[-1]) < 0
            if not goes_on:
                return True
        # Stopping here cannot change the answer.
        return len(finished) >= self.n_best and scorer.is_hopeless(live[0], finished[self.n_best - 1])
