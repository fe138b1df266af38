"""A beam's step where words are required, after Post and Vilar's dynamic beam allocation.

A prefix that takes a required word is less likely than one that does not, so a plain cut would prune it. Here
candidates compete only within their level of progress, and the levels share the beam's places.
"""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from math import inf

from beamgap.search.candidates import best_first
from beamgap.search.cut import Frontier, Status
from beamgap.search.node import Node
from beamgap.search.ranks import rank_by_surveys
from beamgap.search.rows import Page, Row, Survey
from beamgap.search.tree import Guide, Progress, Tree
from beamgap.search.yields import PAUSE, Search

_LONGEST_PAGE = 32


class SteeredStep:
    def __init__(self, tree: Tree, guide: Guide, parents: Sequence[Node], width: int, floor: float) -> None:
        self._tree, self._guide, self._parents, self._width, self._floor = tree, guide, parents, width, floor
        self._surveys: dict[Node, Survey] = {}

    def run(self, max_pruned: int, needs_ranks: bool) -> Search[Frontier]:
        """Without `needs_ranks`, candidates are only numbered in their order."""
        yield from self._survey(self._width + max_pruned)
        held = sum(survey.objectives.nbytes for survey in self._surveys.values())
        self._tree.ledger.bytes += held
        chosen = self._cut((yield from self._contenders()))
        if needs_ranks:
            frontier = yield from self._rank(chosen, max_pruned)
        else:
            frontier = [(node, place, status) for place, (node, status) in enumerate(chosen.items(), 1)]
        self._tree.ledger.bytes -= held
        return frontier

    def _survey(self, expected: int) -> Search[None]:
        """One query for each parent gives both the first page of its row and the tokens that it wants."""
        tree, asked = self._tree, []
        for parent in self._parents:
            asked.append(Row(parent, tree.rules.mask, self._guide.wanted(parent)))
            asked[-1].wanted = tree.want(parent, min(expected + 2, _LONGEST_PAGE)).wanted
        yield asked
        for answer in asked:
            if not (row := tree.rows[answer.node]).entries:
                row.extend(Page(answer.entries, answer.total))
            if answer.survey:  # A prefix with no row has none.
                self._surveys[answer.node] = answer.survey

    def _contenders(self) -> Search[list[Node]]:
        """The candidates that make progress, and the best others of each kind of parent. Best first."""
        tree, wanted = self._tree, set[Node]()
        for parent, survey in self._surveys.items():
            children = (tree.child(tree.rows[parent], entry) for entry in survey.wanted)
            wanted.update(child for child in children if child and child.objective >= self._floor)
            yield PAUSE

        alike: dict[tuple[int, int], list[Node]] = {}
        for parent in self._parents:
            alike.setdefault(self._guide.progress(parent)[:2], []).append(parent)
        found = set(wanted)
        for parents in alike.values():
            going_on = complete = 0
            for candidate in best_first(tree, parents, 1, self._floor):
                if not isinstance(candidate, Node):
                    yield candidate
                    continue
                found.add(candidate)
                complete += bool(candidate.finish)
                going_on += not candidate.finish and candidate not in wanted
                if going_on == self._width or (complete == self._width and candidate.depth == tree.scorer.max_tokens):
                    break
        return sorted(found)

    def _cut(self, contenders: list[Node]) -> dict[Node, Status]:
        """Those that are kept or finished, best first."""
        progress = {node: self._guide.progress(node) for node in contenders}
        top = max((each.level for each in progress.values()), default=0)
        # A complete candidate has made all the progress that there is.
        finished = {node for node in [n for n in contenders if progress[n].level == top][: self._width] if node.finish}
        kept: set[Node] = set()
        if not (finished and self._width == 1):  # Greedy ends with its first complete sequence.
            going_on = [node for node in contenders if not node.finish]
            in_time = [node for node in going_on if node.depth + progress[node].needed <= self._tree.scorer.max_tokens]
            kept.update(_share_places(in_time or going_on, progress)[: self._width])
        return {node: "kept" if node in kept else "finished" for node in contenders if node in kept or node in finished}

    def _rank(self, chosen: dict[Node, Status], max_pruned: int) -> Search[Frontier]:
        """Ranks are among all of the step's candidates, whatever their levels."""
        frontier: Frontier = []
        unranked, rank = dict(chosen), 0
        for candidate in best_first(self._tree, self._parents, 1, -inf):
            if not isinstance(candidate, Node):
                yield candidate
                continue
            rank += 1
            if candidate in unranked:
                frontier.append((candidate, rank, unranked.pop(candidate)))
            elif max_pruned:
                frontier.append((candidate, rank, "pruned"))
                max_pruned -= 1
            if not max_pruned and (rank >= self._width or not unranked):
                break
        for candidate, status in unranked.items():
            rank = max(rank + 1, (yield from rank_by_surveys(self._tree, self._surveys, candidate)))
            frontier.append((candidate, rank, status))
        return frontier


def _share_places(candidates: Iterable[Node], progress: dict[Node, Progress]) -> list[Node]:
    """The order in which candidates get a place: the best of each level, then the second of each, and so on."""
    levels: dict[int, list[Node]] = {}
    for candidate in candidates:
        levels.setdefault(progress[candidate].level, []).append(candidate)
    if not levels:
        return []
    likeliest, highest = next(iter(levels)), max(levels)
    order = dict.fromkeys([highest, likeliest, *sorted(levels, reverse=True)])
    return [node for turn in zip_longest(*(levels[level] for level in order)) for node in turn if node]
