"""What a caller asks for. None stands for the default."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from beamgap.backends.base import Prompt
from beamgap.search.beam import EarlyStopping
from beamgap.search.scoring import LengthForm


class Constraints(NamedTuple):
    """Those that are written as text."""

    banned: tuple[str, ...] = ()
    required: tuple[tuple[str, ...], ...] = ()
    """Each entry is its alternatives."""
    stop: tuple[str, ...] = ()
    starts_with: str = ""
    choices: tuple[str, ...] = ()
    regex: str | None = None
    json_schema: Mapping[str, Any] | None = None

    @property
    def has_pattern(self) -> bool:
        return self.regex is not None or self.json_schema is not None

    @property
    def shapes_output(self) -> bool:
        """Whether they say what the whole output looks like."""
        return bool(self.choices) or self.has_pattern


class Scoring(NamedTuple):
    length_penalty: float | None = None
    length_form: LengthForm | None = None
    repetition_penalty: float | None = None


class SearchOptions(NamedTuple):
    prompt: Prompt = Prompt()
    scoring: Scoring = Scoring()
    constraints: Constraints = Constraints()
    max_tokens: int | None = None
    min_tokens: int | None = None
    early_stopping: EarlyStopping | None = None
    no_repeat_ngram_size: int | None = None
    max_nodes: int | None = None


class DecodeOptions(NamedTuple):
    search: SearchOptions = SearchOptions()
    beam_width: int | None = None
    n_best: int | None = None
    pruned_per_step: int | None = None
    frontiers: bool = True
    greedy: bool = True
    optimum: bool = True


class SweepOptions(NamedTuple):
    search: SearchOptions = SearchOptions()
    beam_widths: Sequence[int] | None = None


class ScoreOptions(NamedTuple):
    prompt: Prompt
    scoring: Scoring
    sequences: Sequence[str | Sequence[str] | Sequence[int]]
    add_eos: bool = False
