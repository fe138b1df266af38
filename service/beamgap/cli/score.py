"""`beamgap score`."""

import argparse
from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from beamgap.cli import command
from beamgap.cli.inputs import Source
from beamgap.cli.outcome import Json, Stop, failed
from beamgap.cli.references import best_scored, is_same_text
from beamgap.cli.requests import Post, send
from beamgap.cli.study import Study
from beamgap.client.errors import ProblemError
from beamgap.errors import InvalidRequest, quote
from beamgap_schemas import ScoreReply, ScoreRequest
from beamgap_schemas.formats import decimal, percent, quoted

_NOTHING_TO_SCORE = "There is nothing to score. Give --sequences, or a `reference` with each input."


class Score(Study):
    description = """\
Get the probability of sequences of your own, and each one's share of their sum.
With no --sequences, it scores each input's reference.

  beamgap score --model greedy-trap --sequences AA BA
  beamgap score reviews.txt --model openai-community/gpt2 \\
      --template "{} All in all, it was" --sequences " good" " bad"
  beamgap score pairs.csv --model google-t5/t5-small --add-eos --out scores.csv"""
    request_schema, reply_schema = ScoreRequest, ScoreReply
    columns = ("text", "score", "logprob", "length", "share", "total_logprob")

    def __init__(self) -> None:
        self._reference_won: Counter[bool] = Counter()

    def check(self, source: Source, fields: Json) -> None:
        if source.columns is not None and "reference" not in source.columns and "sequences" not in fields:
            raise Stop(_NOTHING_TO_SCORE)

    async def ask(self, post: Post, request: Json, reference: str | None) -> Json:
        """Beside `sequences`, a reference names the one that should win. To score it too would change their shares."""
        if request.get("sequences") is None:
            if reference is None:
                raise ProblemError.of(InvalidRequest([], _NOTHING_TO_SCORE))
            return await send(post, "/v1/score", request | {"sequences": [reference]})
        reply = await send(post, "/v1/score", request)
        if reference is not None:
            if not any(is_same_text(sequence["text"], reference) for sequence in reply["sequences"]):
                detail = f"{quote(reference)} is none of the sequences, so it cannot be the best of them."
                raise ProblemError.of(InvalidRequest(["reference"], detail))
            best = best_scored(reply)
            is_best = best["score"] is not None and is_same_text(best["text"], reference)
            reply["reference"] = {"text": reference, "is_best": is_best}
        return reply

    def rows(self, reply: Json) -> list[Json]:
        return [
            {name: sequence[name] for name in ("text", "score", "logprob", "share")}
            | {"length": len(sequence["tokens"]), "total_logprob": reply["total_logprob"]}
            for sequence in reply["sequences"]
        ]

    def brief(self, reply: Json) -> Text:
        best = best_scored(reply)
        share = f"  {percent(best['share'])}" if len(reply["sequences"]) > 1 else ""
        return Text(f"{decimal(best['logprob']):>9}  {quoted(best['text'])}{share}")

    def on_reference(self, reply: Json) -> Iterator[str]:
        yield f"The reference {'has' if reply['reference']['is_best'] else 'does not have'} the best score."

    def count(self, answer: Json) -> None:
        if not failed(answer) and "reference" in answer:
            self._reference_won[answer["reference"]["is_best"]] += 1

    def summary(self, totals: str) -> Iterator[Text]:
        won, compared = self._reference_won[True], self._reference_won.total()
        yield Text(f"{totals} The reference had the best score in {won:,} of {compared:,}." if compared else totals)


def add_command(parser: argparse.ArgumentParser) -> None:
    command.add_command(Score, parser)
