"""What a table or a model offers a request.

A `Model` is shared by all requests. Opening it on a prompt gives a `Session`, in three parts: the prompt as the model
reads it, a codec between text and tokens, and a source of rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from beamgap.errors import Place
from beamgap.notices import Notice
from beamgap.rules.constraint import Constraint
from beamgap.rules.required import Required
from beamgap.rules.stop import Stop
from beamgap.search.node import Node
from beamgap.search.optimum import Optimum
from beamgap.search.proof import Challenge, Proof
from beamgap.search.rows import Page, Query
from beamgap.search.tree import Footprint
from beamgap.search.yields import Ledger, Search
from beamgap.spelling import Spelling

Kind = Literal["table", "causal", "seq2seq", "speech", "custom"]


class Traits(NamedTuple):
    """What a model is, and what it asks of a search."""

    kind: Kind
    context: int | None = None
    """The most tokens that it can read."""
    entries: int = 0
    """The values in a table, if each step may have to go through them all."""
    defaults: Mapping[str, Any] = frozendict()
    """A checkpoint's own generation settings, under the request's names."""
    bad_runs: Sequence[Sequence[int]] = ()
    """Runs of several tokens that a checkpoint's settings rule out."""
    source_languages: Sequence[str] = ()
    target_languages: Sequence[str] = ()
    needs_target_language: bool = False
    path: Literal["fast", "slow"] | None = None
    has_chat_template: bool = False

    @property
    def is_table(self) -> bool:
        """A table's tokens have no ids, and its rows cost so little that its limits are higher."""
        return self.kind == "table"

    @property
    def has_encoder(self) -> bool:
        return self.kind in ("seq2seq", "speech")


class Message(NamedTuple):
    role: str
    content: str


Observation = str | int | Mapping[str, Any] | Sequence[Any]
"""A symbol, or each state's likelihood."""


class Prompt(NamedTuple):
    """What a caller sends for the output to follow."""

    text: str = ""
    token_ids: Sequence[int] = ()
    messages: Sequence[Message] = ()
    audio: str | None = None
    """A file, in base64."""
    source_language: str | None = None
    target_language: str | None = None
    observations: str | Sequence[Observation] | None = None


class EncodedPrompt(NamedTuple):
    text: str
    token_count: int
    history: Sequence[int]
    """The tokens that the output continues. An encoder's source is not among them."""
    expects_end_token: bool = False
    """Whether an output is complete only with its end token, as a translation or a chat's turn is."""
    needs_end_token: bool = False
    """Whether an output without one is no sequence at all."""
    observed: int | None = None
    """The count of observations. Each token but an end token emits one."""
    first_token: int | None = None
    """One that the model forces."""
    room: int | None = None
    """The tokens that the model's context has left."""
    depth: int | None = None
    """The longest output, in a table that has one."""
    notices: Sequence[Notice] = ()
    source: Sequence[int] = ()
    """The tokens that an encoder reads."""
    source_language: str | None = None
    target_language: str | None = None


class Codec(ABC):
    """Between the texts in a request and the tokens of an output."""

    spelling: Spelling

    @property
    def end_token(self) -> int:
        """The one that `add_eos` appends."""
        return self.spelling.ends[0]

    @abstractmethod
    def spell(self, texts: Sequence[str], place: Callable[[int], Place], is_generated: bool) -> list[list[int]]:
        """The tokens of each text, as an output that is to be generated, or else only scored.

        `place` locates a text by its index, for a refusal.
        """

    @abstractmethod
    def look_up(self, tokens: Sequence[str] | Sequence[int], place: Place) -> list[int]:
        """The ids of a sequence that the caller has split into tokens."""

    @abstractmethod
    def banned(self, phrases: Sequence[str], stop: Stop | None) -> Constraint: ...

    @abstractmethod
    def required(self, entries: Sequence[Sequence[str]]) -> Required:
        """Each entry is its alternatives."""

    @abstractmethod
    def starts_with(self, text: str) -> tuple[Constraint, int]:
        """The constraint, and about how many tokens it takes."""

    @abstractmethod
    def check_fields(self, fields: Sequence[str], output: Sequence[int] = ()) -> None:
        """Refuse the constraints on text that cannot be honoured, in general or for this `output`."""

    def word_boundary(self, outputs: Iterable[str]) -> Notice | None:
        """A warning, if the prompt runs into one of these."""
        return None

    def unknown_tokens(self, phrases: Sequence[str]) -> Notice | None:
        """A warning, if these hold tokens that can never be generated."""
        return None


class RowSource:
    """Where one request's rows come from: a `Lookup` or a `Batched`."""

    footprint = Footprint()
    prompt_bytes = 0
    is_exact = False
    """Whether entries hold fractions."""
    dead_ends: Sequence[Node] = ()
    """The prefixes that were asked about, and for which a table has no row."""
    detected_language: str | None = None
    """Of speech, once the first row has come."""

    def prove(self, challenge: Challenge) -> Search[Proof]:
        return Optimum(challenge).prove()

    def lacks_row(self, node: Node) -> bool:
        return False

    def name_row(self, node: Node) -> str:
        """In a table's own terms, the row that follows `node`, or would."""
        raise NotImplementedError

    def keep_only(self, path: list[Node]) -> None:
        """Free what is held for any prefix that is not on this path from the root."""

    def close(self) -> None:
        """Free what is held."""


class Lookup(RowSource, ABC):
    """Its rows take microseconds, so each query is answered on the spot."""

    @abstractmethod
    def read(self, query: Query) -> Page: ...


class Batched(RowSource):
    """Its rows take a pass of a model, which many requests share."""

    evaluator: Evaluator

    @property
    def unread(self) -> int:
        """The tokens of the prompt that a pass must read before any row can be computed."""
        return 0


class Share(NamedTuple):
    """One request's part of a pass."""

    source: Any
    prefill: int
    """The tokens of the prompt to read."""
    queries: Sequence[Query]


class Evaluator(Protocol):
    batch_size: int
    """The most tokens worth putting in one pass."""
    may_hang: bool
    """Whether a pass can take any time at all, as a user's own code can. Such passes get a thread of their own."""

    def evaluate(self, shares: Sequence[Share]) -> list[list[Page]]:
        """For each share, a page for each query, or none if it has to wait. After an exception, a retry is safe."""


class Session(NamedTuple):
    prompt: EncodedPrompt
    codec: Codec
    open_rows: Callable[[int, Ledger], RowSource]
    """Takes the count of prefixes that the beams can reach. No memory is taken before the first row is asked for."""


class Model(ABC):
    traits: Traits
    description: str
    size: float = float("inf")
    """About the bytes of a table's JSON. Opening a table takes time in proportion to that, at most."""

    @abstractmethod
    def open(self, prompt: Prompt) -> Session: ...
