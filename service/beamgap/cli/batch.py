"""Many inputs: each answer as it comes, in the file's order, under a progress bar, and then a summary."""

import signal
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from itertools import takewhile
from queue import Empty, Queue
from threading import Event

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.text import Text

from beamgap.cli.connection import answer
from beamgap.cli.inputs import Input
from beamgap.cli.outcome import Exit, Json, failed
from beamgap.cli.sheet import Sheet
from beamgap.cli.study import Study
from beamgap.cli.terminal import Screen, complain, write_json
from beamgap.client.batch import Paced, in_order
from beamgap.client.blocking import start
from beamgap_schemas.formats import inert

_QUIET_SECONDS = 0.02


@contextmanager
def finishing_on_ctrl_c() -> Iterator[Event]:
    """Ctrl-C sets the event, and takes its usual effect once the block has ended. A second one does not wait."""
    pressed = Event()

    def note(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        pressed.set()

    signal.signal(signal.SIGINT, note)
    yield pressed
    if pressed.is_set():
        complain("Interrupted. The results so far are kept.")
        signal.raise_signal(signal.SIGINT)


def answer_all[T](
    ask: Callable[[T], Awaitable[Json]], inputs: Iterable[T], jobs: int, stop: Event
) -> Iterator[tuple[T, Json]]:
    """After `stop` it ends at the first answer that is not ready, so that those it gave have no gap."""
    paced = Paced(ask, jobs)

    async def answered(given: T) -> tuple[T, Json]:
        return given, await answer(paced(given))

    arrivals = takewhile(lambda _: not stop.is_set(), _without_waiting(inputs))
    with closing(in_order((None if each is None else start(answered(each)) for each in arrivals), jobs)) as futures:
        for future in futures:
            while not future.done():
                if stop.is_set():
                    return
                wait([future], _QUIET_SECONDS)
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


def write_answers(
    study: Study, answers: Iterable[tuple[Input, Json]], total: int | None, sheet: Sheet | None, as_json: bool
) -> Exit:
    """A terminal gets a line to read for each input. A pipe gets a line of JSON, unless it is to get the summary."""
    watched = sys.stdout.isatty()
    writes_json = as_json or not (watched or study.is_for_summary)
    screen, totals = Screen(stderr=not watched), _Totals()
    hidden = not sys.stderr.isatty() or (watched and as_json)
    columns = (BarColumn(), MofNCompleteColumn(), "requests", TimeRemainingColumn())
    with Progress(*columns, console=screen, transient=True, redirect_stdout=False, disable=hidden) as progress:
        bar = progress.add_task("", total=total)
        for given, reply in answers:
            totals.count(given, reply)
            study.count(reply)
            if sheet:
                sheet.write(given, reply)
            if failed(reply):
                reply["line"] = given.line
                complain(f"line {given.line}: {reply['detail']}")
            if writes_json:
                write_json(reply, given.id)
            elif watched and not failed(reply):
                name = inert(str(given.line if given.id is None else given.id))
                screen.print(Text(f"{name:>6}  ") + study.brief(reply))
            progress.advance(bar)
    for warning in totals.warnings():
        complain(warning)
    Screen(stderr=writes_json or not study.is_for_summary).show(study.summary(totals.sentence()))
    return Exit.FAILED if totals.problems else Exit.OK


class _Totals:
    def __init__(self) -> None:
        self.problems: Counter[str] = Counter()
        self._requests = 0
        self._warned: Counter[str] = Counter()
        self._first_warning: dict[str, str] = {}

    def count(self, given: Input, reply: Json) -> None:
        self._requests += 1
        if failed(reply):
            self.problems[reply["code"]] += 1
        for warning in reply.get("warnings", ()):
            self._warned[warning["code"]] += 1
            self._first_warning.setdefault(warning["code"], f"first on line {given.line}: {warning['detail']}")

    def warnings(self) -> Iterator[str]:
        for code, count in self._warned.items():
            yield f"Warning ({code}) for {count:,} of {self._requests:,}, {self._first_warning[code]}"

    def sentence(self) -> str:
        hint = " Each line must hold one whole request." if self.problems["invalid_json"] else ""
        return f"{self._requests:,} request{'s' * (self._requests != 1)}, {self.problems.total():,} failed.{hint}"
