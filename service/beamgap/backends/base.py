"""What a request needs from a table or a model, beyond the rows that the search asks for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal

from beamgap.errors import Place
from beamgap.search.constraints.rules import Constraint
from beamgap.search.constraints.stop import Stop
from beamgap.search.node import Node
from beamgap.search.optimum import Optimum
from beamgap.search.rows import Evaluator, Row, Search
from beamgap.search.spelling import Spelling
from beamgap_schemas import Message

Kind = Literal["table", "causal", "seq2seq", "custom"]


class Model(ABC):
    """Something that is served, shared by all requests."""

    kind: Kind
    description: str
    spelling: Spelling
    context: int | None = None
    entries = 0
    """The values that a table holds."""
    defaults: Mapping[str, Any] = {}
    """Its own generation settings, under the request's field names."""
    first_token: int | None = None
    suppressed: Collection[int] = ()
    suppressed_at_start: Collection[int] = ()
    blocking = False
    """A pass may take very long, so it must not run in the thread that other models share."""

    @abstractmethod
    def open(self, prompt: str | list[int] | None, messages: list[Message] | None) -> "Session":
        """Read and check a prompt. No costly work is done, or memory taken, before the first pass."""


class Session(ABC):
    """One request's prompt, and its state in the backend."""

    model: Model
    spelling: Spelling
    prompt: str
    prompt_tokens: int
    history: Sequence[int]
    """The tokens that the output continues."""
    warnings: dict[str, str]
    exact = False
    """Whether rows hold fractions."""
    expects_end = False
    """Whether a text is complete only with its end token, as a translation or a chat's turn is."""
    merges = False
    """Whether two prefixes can have the same `future`."""
    room: int | None = None
    """Tokens that the context has left."""
    depth: int | None = None
    """The greatest length, in a table that has one."""
    expected_nodes = 0
    """Set before the search: the most prefixes that it will hold, apart from an optimum's."""
    prompt_bytes = 0
    node_bytes = 0
    """Memory in the backend for the prompt, and for each prefix evaluated."""

    @property
    @abstractmethod
    def evaluator(self) -> Evaluator: ...

    @abstractmethod
    def spell(self, texts: Sequence[str], place: Callable[[int], Place]) -> list[list[int]]:
        """The tokens of each text, as an output. `place` locates a text by its index, for messages."""

    @abstractmethod
    def look_up(self, tokens: Sequence[str] | Sequence[int], place: Place) -> list[int]:
        """The ids of a sequence that the caller has split into tokens."""

    @abstractmethod
    def ban(self, phrases: Sequence[str], stop: Stop | None) -> Constraint: ...

    @abstractmethod
    def force(self, start: str) -> tuple[Constraint, int]:
        """The constraint of `starts_with`, and the tokens that it takes."""

    def check_spelling(self, fields: Sequence[str], output: Sequence[int] = ()) -> None:  # noqa: B027
        """Refuse constraints on text where a text, such as `output`'s, is not a join of its tokens' pieces."""

    @property
    def end_token(self) -> int:
        """The one that `add_eos` appends."""
        return self.spelling.ends[0]

    def check_offered(self, runs: Iterable[Sequence[int]]) -> None:  # noqa: B027
        """Warn of tokens that no row of a table offers."""

    def check_boundary(self, text: str) -> None:  # noqa: B027
        """Warn if the prompt runs into an output that starts with `text`."""

    def cost(self, rows: list[Row]) -> int:
        return len(rows)

    def future(self, node: Node) -> Hashable:
        """Equal for two prefixes only if the same rows follow both."""
        return node

    def prove(self, optimum: Optimum, budget: int) -> Search[None]:
        return optimum.run(budget)

    def rowless(self, nodes: Iterable[Node]) -> list[Node]:
        """Those of `nodes` for which a table has no row."""
        return []

    def name_rows(self, nodes: Iterable[Node]) -> str:
        """The rows of a table that follow `nodes`, or would, each once."""
        raise NotImplementedError

    def keep_only(self, nodes: list[Node]) -> None:  # noqa: B027
        """Free what is held for any other prefix. `nodes` is a path from the root."""

    def close(self) -> None:  # noqa: B027
        """Free everything but the prompt and the spelling."""
