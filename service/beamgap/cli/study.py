"""What sets decode, sweep and score apart. All else is the same for the three."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from rich.text import Text

from beamgap.cli.inputs import Source
from beamgap.cli.outcome import Json
from beamgap.cli.references import check_comparable, diagnose, score_reference
from beamgap.cli.requests import Post, send
from beamgap.client.batch import CONCURRENCY
from beamgap_schemas import PromptRequest
from beamgap_schemas.replies import Reply


class Study(ABC):
    """One run of a command: it asks about each input, and keeps the counts for a summary."""

    description: ClassVar[str]
    request_schema: ClassVar[type[PromptRequest]]
    reply_schema: ClassVar[type[Reply]]
    columns: ClassVar[tuple[str, ...]]
    """Of `rows`."""
    jobs: ClassVar[int] = CONCURRENCY
    is_for_summary: ClassVar[bool] = False
    """Standard output then gets the summary, where it would get the replies."""

    def check(self, source: Source, fields: Json) -> None:  # noqa: B027
        """Stops the run, if every input would fail."""

    @abstractmethod
    async def ask(self, post: Post, request: Json, reference: str | None) -> Json:
        """The reply, with what the reference shows added to it."""

    @abstractmethod
    def rows(self, reply: Json) -> list[Json]:
        """For --out."""

    @abstractmethod
    def brief(self, reply: Json) -> Text:
        """One line for a terminal."""

    @abstractmethod
    def on_reference(self, reply: Json) -> Iterator[str]:
        """What the reference showed, to follow the report of a single input."""

    @abstractmethod
    def count(self, answer: Json) -> None:
        """Takes a reply or a problem into the summary."""

    @abstractmethod
    def summary(self, totals: str) -> Iterator[Text]:
        """`totals` says how many requests ran and failed."""


class SearchStudy(Study):
    """Decode and sweep, whose replies hold beams and an optimum."""

    path: ClassVar[str]
    columns = (
        *("beam_width", "text", "score", "logprob", "length", "matches_optimum", "gap"),
        *("optimum_text", "optimum_score", "proven", "proven_up_to", "reference_score", "diagnosis"),
    )

    @abstractmethod
    def beams(self, reply: Json) -> list[Json]:
        """The parts of `reply` that have a `best`."""

    async def ask(self, post: Post, request: Json, reference: str | None) -> Json:
        if reference is None:
            return await send(post, self.path, request)
        check_comparable(request)
        reply = await send(post, self.path, request)
        beams = self.beams(reply)
        output = next((beam["best"] for beam in beams if beam["best"]), None)
        scored = await score_reference(post, request, reply, reference, output)
        reply["reference"] = {"text": reference, "score": scored.score}
        for beam in beams:
            beam["diagnosis"] = diagnose(scored, beam["best"], reply["optimum"])
        return reply

    @staticmethod
    def row(reply: Json, beam: Json, width: int, matches_optimum: bool | None, gap: float | None) -> Json:
        optimum = reply["optimum"] or {}
        best, optimal = beam["best"] or {}, optimum.get("sequence") or {}
        return {
            "beam_width": width,
            "text": best.get("text"),
            "score": best.get("score"),
            "logprob": best.get("logprob"),
            "length": len(best["tokens"]) if best else None,
            "matches_optimum": matches_optimum,
            "gap": gap,
            "optimum_text": optimal.get("text"),
            "optimum_score": optimal.get("score"),
            "proven": optimum.get("proven"),
            "proven_up_to": optimum.get("proven_up_to"),
            "reference_score": reply.get("reference", {}).get("score"),
            "diagnosis": beam.get("diagnosis"),
        }
