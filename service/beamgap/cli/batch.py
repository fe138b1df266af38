"""A JSON Lines file of requests: each answer as it comes, a progress bar, and how often the beam missed."""

import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, Queue

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.text import Text

from beamgap.cli.connection import answer
from beamgap.cli.outcome import Exit, Json, failed
from beamgap.cli.terminal import Screen, complain, write_json
from beamgap.client.batch import Paced, in_order
from beamgap.client.blocking import start
from beamgap_schemas.formats import decimal, quoted

_QUIET_SECONDS = 0.02


def answer_lines(
    send: Callable[[bytes], Awaitable[bytes]], lines: Iterable[tuple[int, bytes]], jobs: int
) -> Iterator[tuple[int, Json]]:
    paced = Paced(send, jobs)

    async def numbered(number: int, body: bytes) -> tuple[int, Json]:
        return number, await answer(paced(body))

    for future in in_order((line and start(numbered(*line)) for line in _without_waiting(lines)), jobs):
        yield future.result()


def _without_waiting[T](items: Iterable[T]) -> Iterator[T | None]:
    """With a None whenever the next is slow to come, so that answers go out while a pipe is silent."""
    ready: Queue[T] = Queue(1)

    def read() -> None:
        for item in items:
            ready.put(item)

    reading = ThreadPoolExecutor(1).submit(read)
    while not (reading.done() and ready.empty()):
        try:
            yield ready.get(timeout=_QUIET_SECONDS)
        except Empty:
            yield None
    reading.result()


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
        for number, reply in answers:
            if failed(reply):
                problems[reply["code"]] += 1
                reply["line"] = number
                complain(f"line {number}: {reply['detail']}")
            if reply.get("optimum") and reply["optimum"]["sequence"]:  # Even if its beam completed nothing.
                verdicts[reply["optimum"]["matches_beam"]] += 1
            if as_json or not watched:
                write_json(reply)
            elif not failed(reply):
                screen.print(_brief(number, reply))
            progress.advance(bar)
    print(_summary(int(progress.tasks[0].completed), problems, verdicts), file=sys.stderr)
    return Exit.FAILED if problems else Exit.OK


def _brief(number: int, reply: Json) -> Text:
    best, optimum = reply["best"], reply["optimum"]
    line = Text(f"{number:>6}  {decimal(best['logprob']):>9}  {quoted(best['text'])}")
    if optimum and optimum["matches_beam"] is False:
        better = optimum["sequence"]
        line.append(f"  missed {quoted(better['text'])} ({decimal(better['logprob'])})", "yellow")
    return line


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
