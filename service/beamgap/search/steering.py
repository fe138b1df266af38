"""A beam's step where words are required, after Post and Vilar's dynamic beam allocation.

A prefix that takes a required word is less likely than one that does not, so a plain cut would prune it. Here
candidates compete only within their level of progress, and the levels share the beam's places.
"""

from collections import Counter
from collections.abc import Sequence
from heapq import merge
from math import inf

import numpy as np

from beamgap.search.candidates import FIRST_PAGE, best_first
from beamgap.search.cut import Frontier, Status
from beamgap.search.node import Node
from beamgap.search.ranks import rank_by_surveys
from beamgap.search.rows import Mask, Page, Row, Survey
from beamgap.search.shares import Shares
from beamgap.search.tree import Guide, Tree
from beamgap.search.yields import PAUSE, Search

_CANDIDATES_PER_PAUSE = 16


class SteeredStep:
    def __init__(self, tree: Tree, guide: Guide, parents: Sequence[Node], width: int, floor: float) -> None:
        self._tree, self._guide, self._parents, self._width, self._floor = tree, guide, parents, width, floor
        self._surveys: dict[Node, Survey] = {}
        self._refused_ends: dict[Node, list[int]] = {}
        self._overdue: set[Node] = set()
        """The parents that lack a word, and would more likely end than go on. They could only tack it on."""

    def run(self, max_pruned: int, needs_ranks: bool) -> Search[Frontier]:
        """Without `needs_ranks`, candidates are only numbered in their order."""
        yield from self._survey(self._width + max_pruned)
        held = sum(survey.objectives.nbytes for survey in self._surveys.values())
        self._tree.ledger.bytes += held
        chosen = yield from self._cut((yield from self._contenders()))
        if needs_ranks:
            frontier = yield from self._rank(chosen, max_pruned)
        else:
            frontier = [(node, place, status) for place, (node, status) in enumerate(chosen.items(), 1)]
        self._tree.ledger.bytes -= held
        return frontier

    def _survey(self, expected: int) -> Search[None]:
        """One query for each parent gives the first page of its row, the tokens that it wants, and its wish to end."""
        tree, asked = self._tree, []
        for parent in self._parents:
            asked.append(Row(parent, self._mask_with_ends, self._guide.wanted(parent)))
            asked[-1].wanted = tree.want(parent, min(expected + 2, FIRST_PAGE)).wanted
            if len(asked) % _CANDIDATES_PER_PAUSE == 0:
                yield PAUSE
        yield asked
        for answer in asked:
            parent, survey, page = answer.node, answer.survey, Page(answer.entries, answer.total)
            if survey:  # A prefix with no row has none.
                self._surveys[parent] = survey
                if ends := self._refused_ends.get(parent):
                    if np.exp(survey.objectives[ends]).sum() > 0.5:
                        self._overdue.add(parent)
                    page = _without(ends, page, survey)
            if not (row := tree.rows[parent]).entries:
                row.extend(page)

    def _mask_with_ends(self, parent: Node) -> Mask | None:
        """Lets refused end tokens through and notes them, so that `_survey` can read their probability first."""
        mask = self._tree.rules.mask(parent)
        if mask is None or mask.only is not None or not self._guide.progress(parent).needed:
            return mask
        ends = self._refused_ends[parent] = [end for end in self._guide.text_ends if end in mask.never]
        return mask._replace(never=set(mask.never).difference(ends))

    def _contenders(self) -> Search[list[list[Node]]]:
        """The candidates that make progress, and the best others of each kind of parent. Each list is in order."""
        tree, runs, wanted = self._tree, [], set[Node]()
        for parent, survey in self._surveys.items():
            children = {tree.child(tree.rows[parent], entry) for entry in survey.wanted}
            runs.append(sorted(child for child in children if child and child.objective >= self._floor))
            wanted.update(runs[-1])
            yield PAUSE

        alike: dict[tuple[int, int], list[Node]] = {}
        for parent in self._parents:
            level, secured, _ = self._guide.progress(parent)
            alike.setdefault((level, secured), []).append(parent)
        for parents in alike.values():
            runs.append([])
            going_on = complete = 0
            for candidate in best_first(tree, parents, 1, self._floor):
                if not isinstance(candidate, Node):
                    yield candidate
                    continue
                if candidate not in wanted:
                    runs[-1].append(candidate)
                    going_on += not candidate.finish
                complete += bool(candidate.finish)
                if going_on == self._width or (complete == self._width and candidate.depth == tree.scorer.max_tokens):
                    break
        return runs

    def _cut(self, contenders: list[list[Node]]) -> Search[dict[Node, Status]]:
        """Those that are kept or finished, best first."""
        width, finished, seen = self._width, [], Counter[int]()
        fresh, overdue, late = Shares(width), Shares(width), Shares(width)
        for count, candidate in enumerate(merge(*contenders), 1):
            level, _, needed = self._guide.progress(candidate)
            seen[level] += 1
            if candidate.finish:
                finished += [candidate] if seen[level] <= width else []
            elif candidate.depth + needed > self._tree.scorer.max_tokens:
                late.add(candidate, level)
            else:
                (overdue if candidate.parent in self._overdue else fresh).add(candidate, level)
            if count % _CANDIDATES_PER_PAUSE == 0:
                yield PAUSE

        # A late prefix has too few tokens left to spell its words in the usual way.
        kept = (fresh.winners() + overdue.winners() or late.winners())[:width]
        if finished and width == 1:  # Greedy ends with its first complete sequence.
            kept = []
        return {node: "finished" if node.finish else "kept" for node in sorted(kept + finished)}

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


def _without(tokens: list[int], page: Page, survey: Survey) -> Page:
    """Takes them out of the survey too."""
    count = int(np.count_nonzero(survey.objectives[tokens] > -inf))
    survey.objectives[tokens] = -inf
    return Page([entry for entry in page.entries if entry.token not in tokens], page.total - count)
