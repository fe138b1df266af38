"""What a search reports as it runs, and what it returns. A sequence is its last node."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from beamgap.notices import Notice
from beamgap.search import cut
from beamgap.search.node import Node
from beamgap.search.proof import Proof
from beamgap.search.yields import Search


class Frontier(NamedTuple):
    step: int
    candidate_count: int
    candidates: cut.Frontier


class Ranked(NamedTuple):
    """One of a beam's sequences."""

    node: Node
    ranks: Sequence[int]
    """Of its prefix in each frontier."""


class BeamEnded(NamedTuple):
    sequences: Sequence[Ranked]


class GreedyEnded(NamedTuple):
    sequence: Node | None


class Comparison(NamedTuple):
    """The optimum, or the best found so far, against the beam."""

    proof: Proof
    matches_beam: bool | None
    gap: float | None
    ranks: Sequence[int]
    """Of its prefix in each frontier, for as long as that was a candidate."""
    lost_at: int | None = None
    """The step at which the beam pruned it."""


Event = Frontier | BeamEnded | GreedyEnded | Comparison | Proof
"""A bare `Proof` says how far the search for the optimum has got."""
Report = Callable[[Event], Search[None]]


class DecodeResult(NamedTuple):
    """The rest of a reply, after its frontiers and the beam's sequences have been reported."""

    greedy: Node | None
    comparison: Comparison | None
    notices: Sequence[Notice]
    failure: str | None
    """Why the beam completed no sequence, if it did not."""


class Width(NamedTuple):
    beam_width: int
    best: Ranked | None
    matches_optimum: bool | None
    gap: float | None


class SweepResult(NamedTuple):
    widths: Sequence[Width]
    proof: Proof
    notices: Sequence[Notice]


class ScoreResult(NamedTuple):
    sequences: Sequence[Node]
    total_logprob: float
    notices: Sequence[Notice]
