"""Beam search. Greedy is width 1."""

from math import inf
from typing import Literal

from beamgap.search.candidates import best_first
from beamgap.search.cut import Cut, Frontier
from beamgap.search.node import Node
from beamgap.search.steering import SteeredStep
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
        self.finished: list[Node] = []
        """The `width` best complete sequences, best first."""
        self.sequences: list[Node] = []
        """The `n_best` best of those, with no text twice."""

    @property
    def live(self) -> list[Node]:
        return self.history[-1]

    @property
    def steps(self) -> int:
        return len(self.history) - 1

    @property
    def best(self) -> Node | None:
        return self.finished[0] if self.finished else None

    def run(self) -> Search[None]:
        while not self.is_over():
            yield from self.step()

    def step(self, max_pruned: int = 0, floor: float = -inf) -> Search[Frontier]:
        """Extend every live prefix by every token, rank them all, and keep the best.

        The search for the optimum gives a `floor`: the objective under which a candidate is of no use to it.
        """
        tree = self.tree
        if guide := tree.rules.guide:
            steered = SteeredStep(tree, guide, self.live, self.width, floor)
            cut = Cut.of((yield from steered.run(max_pruned, needs_ranks=floor == -inf)))
        else:
            cut = Cut(self.width, len(self.history) == tree.scorer.max_tokens, max_pruned)
            for candidate in best_first(tree, self.live, self.width + max_pruned, floor):
                if not isinstance(candidate, Node):
                    yield candidate  # It is no candidate yet: the merge needs rows first.
                    continue
                cut.add(candidate)
                if cut.is_full:
                    break

        self.history.append(cut.kept)
        self.ranks |= cut.ranks
        if cut.finished:
            self.finished = finished = tree.scorer.best_of(self.finished, cut.finished, self.width)
            self.sequences = ((yield from tree.distinct(finished)) if self.n_best > 1 else finished)[: self.n_best]
        return cut.frontier

    def is_over(self) -> bool:
        if not self.live or (self.early_stopping is True and len(self.finished) == self.width):
            return True
        if self.early_stopping == "heuristic" and (rival := self._heuristic_rival()):
            return self.tree.scorer.compare_scores(self.live[0], rival) >= 0 or self._is_decided()
        return self._is_decided()

    def _heuristic_rival(self) -> Node | None:
        """The sequence that a live prefix must beat at its present length, once there is one."""
        # A steered beam finishes few good sequences. Against its worst, a prefix that has run past its end in want of
        # a word would live on, until the length penalty made a winner of its babble.
        if self.tree.rules.guide and len(self.sequences) == self.n_best:
            return self.sequences[-1]
        return self.finished[-1] if len(self.finished) == self.width else None

    def _is_decided(self) -> bool:
        """Whether going on cannot change the answer."""
        live, finished, scorer = self.live, self.finished, self.tree.scorer
        if len(self.sequences) == self.n_best:
            return not scorer.can_reach(live[0], self.sequences[-1])
        return len(finished) == self.width and not scorer.can_reach(live[0], finished[-1])
