"""`beamgap decode`."""

import argparse
from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from beamgap.cli import command
from beamgap.cli.outcome import Json
from beamgap.cli.references import MEANINGS, Diagnosis
from beamgap.cli.study import SearchStudy
from beamgap_schemas import DecodeReply, DecodeRequest
from beamgap_schemas.formats import decimal, quoted


class Decode(SearchStudy):
    description = """\
Run a beam search. It shows what each step kept and pruned, and whether the beam
missed the optimum: the sequence with the best score of all.

  beamgap decode --model greedy-trap --beam-width 1
  beamgap decode table.csv --beam-width 2
  beamgap decode --model openai-community/gpt2 --prompt "The cat sat on the" -n 5
  beamgap decode prompts.txt --model openai-community/gpt2 --out replies.csv"""
    path, request_schema, reply_schema = "/v1/decode", DecodeRequest, DecodeReply

    def __init__(self) -> None:
        self._verdicts: Counter[bool | None] = Counter()
        self._diagnoses: Counter[Diagnosis] = Counter()

    def beams(self, reply: Json) -> list[Json]:
        return [reply]

    def rows(self, reply: Json) -> list[Json]:
        width, optimum = reply["parameters"]["beam_width"], reply["optimum"] or {}
        return [self.row(reply, reply, width, optimum.get("matches_beam"), optimum.get("gap"))]

    def brief(self, reply: Json) -> Text:
        best, optimum = reply["best"], reply["optimum"]
        line = Text(f"{decimal(best['logprob']):>9}  {quoted(best['text'])}")
        if optimum and optimum["matches_beam"] is False:
            better = optimum["sequence"]
            line.append(f"  missed {quoted(better['text'])} ({decimal(better['logprob'])})", "yellow")
        if "diagnosis" in reply:
            line.append(f"  {reply['diagnosis'].label}", "bold")
        return line

    def on_reference(self, reply: Json) -> Iterator[str]:
        yield f"{reply['diagnosis'].label.capitalize()}. {MEANINGS[reply['diagnosis']]}"

    def count(self, answer: Json) -> None:
        if answer.get("optimum") and answer["optimum"]["sequence"]:  # Even if its beam completed nothing.
            self._verdicts[answer["optimum"]["matches_beam"]] += 1
        if "diagnosis" in answer:
            self._diagnoses[answer["diagnosis"]] += 1

    def summary(self, totals: str) -> Iterator[Text]:
        sentences = [totals]
        if compared := self._verdicts.total():
            missed = self._verdicts[False]
            sentences.append(f"The beam missed the optimum in {missed:,} of {compared:,} ({missed / compared:.1%}).")
        if undecided := self._verdicts[None]:
            sentences.append(f"In {undecided:,} of the others the search ended without a proof.")
        yield Text(" ".join(sentences))
        for diagnosis in filter(self._diagnoses.get, Diagnosis):
            yield Text(f"{self._diagnoses[diagnosis]:>6,}  {diagnosis.label:<12}  {MEANINGS[diagnosis]}")


def add_command(parser: argparse.ArgumentParser) -> None:
    command.add_command(Decode, parser)
