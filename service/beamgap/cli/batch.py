"""A JSON Lines file of requests: each answer as it comes, a progress bar, and how often the beam missed."""

import sys
from collections import Counter
from collections.abc import Iterable

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from beamgap.cli.outcome import Exit, Json, failed
from beamgap.cli.report import brief
from beamgap.cli.terminal import Screen, complain, write_json


def write_answers(answers: Iterable[tuple[int, Json]], total: int | None, as_json: bool) -> Exit:
    """Standard output gets a line of JSON for each request. A terminal gets one to read, unless `as_json`."""
    watched = sys.stdout.isatty()
    screen = Screen(stderr=not watched)
    hidden = not sys.stderr.isatty() or (watched and as_json)
    columns = (BarColumn(), MofNCompleteColumn(), "requests", TimeRemainingColumn())
    verdicts: Counter[bool | None] = Counter()
    problems: Counter[str] = Counter()
    with Progress(*columns, console=screen, transient=True, redirect_stdout=False, disable=hidden) as progress:
        bar = progress.add_task("", total=total)
        for number, answer in answers:
            if failed(answer):
                problems[answer["code"]] += 1
                answer["line"] = number
                complain(f"line {number}: {answer['detail']}")
            if (
                answer.get("optimum") and answer["optimum"]["sequence"]
            ):  # A beam that completed nothing has been compared too.
                verdicts[answer["optimum"]["matches_beam"]] += 1
            if as_json or not watched:
                write_json(answer)
            elif not failed(answer):
                screen.print(brief(number, answer))
            progress.advance(bar)
    print(_summary(int(progress.tasks[0].completed), problems, verdicts), file=sys.stderr)
    return Exit.FAILED if problems else Exit.OK


def _summary(count: int, problems: Counter[str], verdicts: Counter[bool | None]) -> str:
    sentences = [f"{count:,} request{'s' * (count != 1)}, {problems.total():,} failed."]
    if problems["invalid_json"]:
        sentences.append("Each line must hold one whole request.")
    if compared := verdicts.total():
        missed = verdicts[False]
        sentences.append(f"The beam missed the optimum in {missed:,} of {compared:,} ({missed / compared:.1%}).")
    if verdicts[None]:
        sentences.append(f"In {verdicts[None]:,} of the others the search ended without a proof.")
    return " ".join(sentences)
