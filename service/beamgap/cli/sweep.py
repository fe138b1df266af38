"""`beamgap sweep`, and the table that answers "which width do I need?"."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.text import Text

from beamgap.cli import command
from beamgap.cli.outcome import Json, failed
from beamgap.cli.references import MEANINGS, Diagnosis
from beamgap.cli.study import SearchStudy
from beamgap_schemas import SweepReply, SweepRequest
from beamgap_schemas.formats import budget, inert, quoted
from beamgap_schemas.report import VERDICTS

_ADVICE = {
    "max_nodes": "raise --max-nodes, or lower --max-tokens",
    "timeout": "raise --timeout, or lower --jobs",
    "memory": "lower --jobs, or raise BEAMGAP_MEMORY_MB",
}


@dataclass
class _Mean:
    total: float = 0
    count: int = 0

    def add(self, value: float | None) -> None:
        if value is not None:
            self.total += value
            self.count += 1

    def __format__(self, spec: str) -> str:
        return format(self.total / self.count, spec) if self.count else "-"


@dataclass
class _Width:
    verdicts: Counter[bool | None] = field(default_factory=Counter)
    diagnoses: Counter[Diagnosis] = field(default_factory=Counter)
    gap: _Mean = field(default_factory=_Mean)
    length: _Mean = field(default_factory=_Mean)


class Sweep(SearchStudy):
    description = """\
Try several beam widths, and compare each with the optimum: the sequence with the
best score of all. On a file of inputs, it counts how often each width misses.

  beamgap sweep --model wider-is-worse
  beamgap sweep news.txt --model google-t5/t5-small --beam-widths 1 2 4 8 \\
      --template "translate English to German: {}" --out sweep.csv"""
    path, request_schema, reply_schema = "/v1/sweep", SweepRequest, SweepReply
    jobs = 4  # One proof fills a model's passes. More at once would only share out the time limit and the memory.
    is_for_summary = True

    def __init__(self) -> None:
        self._widths: defaultdict[int, _Width] = defaultdict(_Width)
        self._optimum_length = _Mean()
        self._stops: Counter[str] = Counter()
        self._penalties: set[tuple[float, str]] = set()

    def beams(self, reply: Json) -> list[Json]:
        widths: list[Json] = reply["widths"]
        return widths

    def rows(self, reply: Json) -> list[Json]:
        return [
            self.row(reply, each, each["beam_width"], each["matches_optimum"], each["gap"]) for each in reply["widths"]
        ]

    def brief(self, reply: Json) -> Text:
        line = Text()
        for each in reply["widths"]:
            verdict = each["matches_optimum"]
            line.append(f"{each['beam_width']} {VERDICTS[verdict]:<9}  ", "yellow" if verdict is False else "")
        optimal = reply["optimum"]["sequence"]
        return line.append(quoted(optimal["text"]) if optimal else "no sequence")

    def on_reference(self, reply: Json) -> Iterator[str]:
        for each in reply["widths"]:
            yield f"Width {each['beam_width']}: {each['diagnosis'].label}. {MEANINGS[each['diagnosis']]}"

    def count(self, answer: Json) -> None:
        if failed(answer):
            return
        used, optimum = answer["parameters"], answer["optimum"]
        self._penalties.add((used["length_penalty"], used["length_form"]))
        self._stops[optimum["stopped"]] += 1
        self._optimum_length.add(optimum["sequence"] and len(optimum["sequence"]["tokens"]))
        for beam_width, row in {row["beam_width"]: row for row in self.rows(answer)}.items():  # One may be named twice.
            width = self._widths[beam_width]
            width.verdicts[row["matches_optimum"]] += 1
            width.gap.add(row["gap"])
            width.length.add(row["length"])
            if row["diagnosis"]:
                width.diagnoses[row["diagnosis"]] += 1

    def summary(self, totals: str) -> Iterator[Text]:
        if not self._widths:
            yield Text(totals)
            return
        penalties = (f"{alpha:g}" + f" ({form})" * (form != "power") for alpha, form in sorted(self._penalties))
        yield Text(inert(f"{totals} Length penalty {', '.join(penalties)}."))
        widths = dict(sorted(self._widths.items()))
        yield from self._against_optimum(widths)
        yield from map(Text, self._on_proofs())
        if any(width.diagnoses for width in widths.values()):
            yield from self._against_references(widths)

    def _against_optimum(self, widths: dict[int, _Width]) -> Iterator[Text]:
        verdicts = (False, True, None)
        rows = [
            [
                str(number),
                *(f"{width.verdicts[each]:,}" for each in verdicts),
                f"{width.gap:.3f}",
                f"{width.length:.1f}",
            ]
            for number, width in widths.items()
        ]
        rows.append(["optimum", "", "", "", "", f"{self._optimum_length:.1f}"])
        yield from _table(["width", *(VERDICTS[each] for each in verdicts), "mean gap", "mean length"], rows)

    def _on_proofs(self) -> Iterator[str]:
        yield f"The optimum is proven for {self._stops['proven']:,} of {self._stops.total():,} inputs."
        stops = {stop: count for stop, count in self._stops.most_common() if stop != "proven"}
        for stop, count in stops.items():
            advice = f" To decide more, {_ADVICE[stop]}." if stop in _ADVICE else ""
            yield inert(f"For {count:,}, the search stopped at {budget(stop)}.{advice}")
        if stops and any(alpha > 0 for alpha, _ in self._penalties):
            yield "Proofs are rare under a length penalty. --length-penalty 0 proves far more, but favours short texts."

    @staticmethod
    def _against_references(widths: dict[int, _Width]) -> Iterator[Text]:
        seen = [each for each in Diagnosis if any(width.diagnoses[each] for width in widths.values())]
        rows = [[str(number), *(f"{width.diagnoses[each]:,}" for each in seen)] for number, width in widths.items()]
        yield from _table(["width", *(each.label for each in seen)], rows)
        for each in seen:
            yield Text(f"{each.label:<12}  {MEANINGS[each]}")


def _table(header: list[str], rows: list[list[str]]) -> Iterator[Text]:
    """With a blank line above and below."""
    sizes = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    yield Text()
    for row in header, *rows:
        yield Text("  ".join(map(str.rjust, row, sizes, strict=True)), "bold" if row is header else "")
    yield Text()


def add_command(parser: argparse.ArgumentParser) -> None:
    command.add_command(Sweep, parser)
