"""A reply laid out for reading, in a terminal or a notebook."""

import io
import sys
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.text import Text

from beamgap_schemas.formats import decimal, inert, probability, quoted, times_as_likely
from beamgap_schemas.problems import Problem
from beamgap_schemas.replies import DecodeReply, Frontier, Optimum, Proof, Reply, ScoreReply, Sequence, SweepReply

PRUNED_SHOWN = 3

_STYLES = {"kept": "green", "finished": "cyan", "pruned": "dim", "beam": "bold", "optimum": "bold yellow"}
_BUDGETS = {"max_nodes": "--max-nodes", "timeout": "--timeout"}
_VERDICTS = {True: "finds the optimum", False: "misses it", None: "undecided"}
_HTML = '<pre style="font-family: monospace; line-height: 1.3; overflow-x: auto; white-space: pre">{code}</pre>'


def lines(
    answer: Reply | Problem, columns: int = sys.maxsize, most_pruned: int | None = PRUNED_SHOWN
) -> Iterator[Text]:
    """Of a reply, or of as much of one as a problem holds."""
    if isinstance(answer, DecodeReply | Problem):
        yield from _decode(answer, columns, most_pruned)
    elif isinstance(answer, SweepReply):
        yield from _sweep(answer)
    elif isinstance(answer, ScoreReply):
        yield from _sequences((f"#{place}", sequence, "") for place, sequence in enumerate(answer.sequences, 1))
    for warning in answer.warnings if isinstance(answer, Reply) else ():
        yield Text(inert(f"Warning ({warning.code}): {warning.detail}"), "yellow")


def as_text(answer: Reply) -> str:
    return "\n".join(line.plain for line in lines(answer))


def as_html(answer: Reply) -> str:
    console = Console(file=io.StringIO(), record=True, soft_wrap=True, force_jupyter=False)
    console.print(Text("\n").join(lines(answer)))
    return console.export_html(inline_styles=True, code_format=_HTML)


def _decode(answer: DecodeReply | Problem, columns: int, most_pruned: int | None) -> Iterator[Text]:
    """Each frontier; then greedy, the beam and the optimum side by side; then the verdict."""
    reply, optimum = answer if isinstance(answer, DecodeReply) else None, answer.optimum
    if reply:
        used = reply.parameters
        title = f"{reply.model or 'Table'}: width {used.beam_width}, up to {used.max_tokens} tokens"
        yield Text(inert(title + _penalty(used.length_penalty)), "bold")
        if reply.prompt:
            yield Text(f"Prompt: {quoted(reply.prompt)}")
    if answer.frontiers:
        paths = {"beam": (reply and reply.best.ranks) or [], "optimum": optimum.ranks if optimum else []}
        yield Text()
        yield Text(_row("step", "rank", "status", "ln p", "p", "path") + "text", "bold")
        for frontier in answer.frontiers:
            yield from _frontier(frontier, paths, columns, most_pruned)

    rows = [("greedy", reply.greedy, "")] if reply else []
    for place, sequence in enumerate(reply.sequences if reply else (), 1):
        rows.append(("beam", sequence, "bold") if place == 1 else (f"beam #{place}", sequence, ""))
    if reply or optimum:
        yield Text()
        yield from _sequences([*rows, *_optimum_rows(optimum)])
    if reply and optimum:
        yield Text()
        is_penalised = reply.parameters.length_penalty != 0 or reply.parameters.repetition_penalty != 1
        yield from map(Text, _verdict(optimum, is_penalised))


def _sweep(reply: SweepReply) -> Iterator[Text]:
    used = reply.parameters
    yield Text(
        inert(f"{reply.model or 'Table'}: up to {used.max_tokens} tokens{_penalty(used.length_penalty)}"), "bold"
    )
    yield Text()
    yield from _sequences(
        [*((f"width {each.beam_width}", each.best, "") for each in reply.widths), *_optimum_rows(reply.optimum)]
    )
    yield Text()
    for verdict, words in _VERDICTS.items():
        if widths := [str(each.beam_width) for each in reply.widths if each.matches_optimum is verdict]:
            yield Text(f"Width {', '.join(widths)}: {words}.")
    yield from map(Text, _unproven(reply.optimum))


def _penalty(alpha: float) -> str:
    return f", length penalty {alpha:g}" if alpha else ""


def _frontier(frontier: Frontier, paths: dict[str, list[int]], columns: int, most_pruned: int | None) -> Iterator[Text]:
    step, shown, pruned = frontier.step, 0, 0
    if step > 1:
        yield Text()
    for candidate in frontier.candidates:
        rank, status = candidate.rank, candidate.status
        on = [name for name, ranks in paths.items() if ranks[step - 1 : step] == [rank]]
        pruned += status == "pruned"
        if status == "pruned" and most_pruned is not None and pruned > most_pruned and not on:
            continue
        path = "both" if len(on) == 2 else "".join(on)
        numbers = decimal(candidate.logprob), probability(candidate.fraction, candidate.logprob)
        row = _row("" if shown else step, rank, status, *numbers, path)
        text, room = inert(candidate.preview), max(columns - len(row) - 2, 20)
        text = text if len(text) <= room else "…" + text[1 - room :]  # The new token is at the end.
        yield Text(f'{row}"{text}"', f"{_STYLES[status]} {_STYLES[on[-1]]} not dim" if on else _STYLES[status])
        shown += 1
    if rest := frontier.candidate_count - shown:
        yield Text(f"{'':13}and {rest:,} more pruned", "dim")


def _row(*cells: object) -> str:
    return "{:>4}  {:>5}  {:<8}  {:>8}  {:>11}  {:<7}  ".format(*cells)


def _optimum_rows(optimum: Proof | None) -> list[tuple[str, Sequence | None, str]]:
    return [("optimum" if optimum.proven else "best found", optimum.sequence, _STYLES["optimum"])] if optimum else []


def _sequences(named: Iterable[tuple[str, Sequence | None, str]]) -> Iterator[Text]:
    """From each one's name, itself and its style."""
    rows = [(name, sequence, style) for name, sequence, style in named if sequence]
    is_penalised = any(sequence.score != sequence.logprob for _, sequence, _ in rows)
    layout = "{0:<10}  {1:>8}  {2:>8}  {3:>11}  {4}" if is_penalised else "{0:<10}  {2:>8}  {3:>11}  {4}"
    if rows:
        yield Text(layout.format("", "score", "ln p", "p", "text"), "bold")
    for name, sequence, style in rows:
        numbers = decimal(sequence.score), decimal(sequence.logprob), probability(sequence.fraction, sequence.logprob)
        yield Text(layout.format(name, *numbers, quoted(sequence.text)), style)


def _verdict(optimum: Optimum, is_penalised: bool) -> Iterator[str]:
    if optimum.matches_beam:
        yield "The beam found the optimum."
    elif optimum.matches_beam is None:
        yield "Nothing better than the beam's sequence was found."
    else:
        missed = "the optimum" if optimum.proven else "a better sequence"
        if optimum.gap is None:
            yield f"The beam missed {missed}."
        elif is_penalised:
            yield f"The beam missed {missed}, which scores {optimum.gap:.3g} higher."
        else:
            yield f"The beam missed {missed}, which is {times_as_likely(optimum.gap)} times as likely."
        if lost := optimum.lost_at:
            yield f"It was pruned at step {lost.step}, where it ranked {lost.rank:,}."
    yield from _unproven(optimum)


def _unproven(optimum: Proof) -> Iterator[str]:
    if not optimum.proven:
        budget, bound = _BUDGETS.get(optimum.stopped, optimum.stopped), decimal(optimum.upper_bound)
        yield inert(f"Not proven: the search stopped at {budget}. No score is above {bound}.")
