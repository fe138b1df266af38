"""A reply laid out for reading, in a terminal or a notebook."""

import io
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from beamgap_schemas.formats import budget, decimal, inert, percent, probability, quoted, times_as_likely
from beamgap_schemas.problems import Problem
from beamgap_schemas.replies import (
    DecodeReply,
    Frontier,
    Optimum,
    Progress,
    Proof,
    Reply,
    ScoreReply,
    Sequence,
    SweepReply,
)

PRUNED_SHOWN = 3
VERDICTS = {True: "found", False: "missed", None: "undecided"}
"""By `matches_optimum`."""

_STYLES = {"kept": "green", "finished": "cyan", "pruned": "dim", "beam": "bold", "optimum": "bold yellow"}
_HTML = '<pre style="font-family: monospace; line-height: 1.3; overflow-x: auto; white-space: pre">{code}</pre>'


class _Named(NamedTuple):
    """A row in a list of sequences."""

    name: str
    sequence: Sequence | None
    style: str = ""
    note: str = ""


def lines(
    answer: Reply | Problem, columns: int = sys.maxsize, most_pruned: int | None = PRUNED_SHOWN
) -> Iterator[Text]:
    """Of a reply, or of as much of one as a problem holds."""
    if isinstance(answer, DecodeReply | Problem):
        yield from _decode(answer, columns, most_pruned)
    elif isinstance(answer, SweepReply):
        yield from _sweep(answer)
    elif isinstance(answer, ScoreReply):
        yield from _score(answer)
    for warning in answer.warnings if isinstance(answer, Reply) else ():
        yield Text(inert(f"Warning ({warning.code}): {warning.detail}"), "yellow")


def progress(known: Progress) -> str:
    """One line, for a search that is still running."""
    return f"Proving: {known.nodes:,} nodes, no score above {decimal(known.upper_bound)}, proven up to {_tokens(known)}"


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
        is_steered = any(candidate.progress is not None for candidate in answer.frontiers[0].candidates)
        yield Text(
            _row("step", "rank", "status", "ln p", "p", "path", "progress" if is_steered else None) + "text", "bold"
        )
        for frontier in answer.frontiers:
            yield from _frontier(frontier, paths, columns, most_pruned)

    rows = [_Named("greedy", reply.greedy)] if reply else []
    for place, sequence in enumerate(reply.sequences if reply else (), 1):
        rows.append(_Named("beam", sequence, "bold") if place == 1 else _Named(f"beam #{place}", sequence))
    true_best = _true_best(optimum, reply) if optimum else []
    if reply or optimum:
        yield Text()
        yield from _sequences([*rows, *true_best])
    if reply and optimum:
        yield Text()
        is_penalised = reply.parameters.length_penalty != 0 or reply.parameters.repetition_penalty != 1
        yield from map(Text, _verdict(optimum, is_penalised))
        if len(true_best) > 1:
            yield Text(_verdict_on_list(true_best, optimum.proven_count))


def _sweep(reply: SweepReply) -> Iterator[Text]:
    used = reply.parameters
    yield Text(
        inert(f"{reply.model or 'Table'}: up to {used.max_tokens} tokens{_penalty(used.length_penalty)}"), "bold"
    )
    yield Text()
    yield from _sequences(
        [*(_Named(f"width {each.beam_width}", each.best) for each in reply.widths), _optimum(reply.optimum)]
    )
    yield Text()
    for verdict, words in VERDICTS.items():
        if widths := [str(each.beam_width) for each in reply.widths if each.matches_optimum is verdict]:
            yield Text(f"Width {', '.join(widths)}: {words}{' the optimum' * (verdict is not None)}.")
    yield from map(Text, _unproven(reply.optimum))


def _score(reply: ScoreReply) -> Iterator[Text]:
    rows = [_Named(f"#{place}", sequence) for place, sequence in enumerate(reply.sequences, 1)]
    yield from _sequences(rows, [percent(sequence.share) for sequence in reply.sequences])
    total = reply.total_logprob
    yield Text()
    yield Text(f"In all: ln p {decimal(total)}, p {probability(None, total)}.")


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
        row = _row("" if shown else step, rank, status, *numbers, path, candidate.progress)
        text, room = inert(candidate.preview), max(columns - len(row) - 2, 20)
        text = text if len(text) <= room else "…" + text[1 - room :]  # The new token is at the end.
        yield Text(f'{row}"{text}"', f"{_STYLES[status]} {_STYLES[on[-1]]} not dim" if on else _STYLES[status])
        shown += 1
    if rest := frontier.candidate_count - shown:
        yield Text(f"{'':13}and {rest:,} more pruned", "dim")


def _row(*cells: object) -> str:
    """The last cell is the progress towards the required words, or None where there are none."""
    layout = "{:>4}  {:>5}  {:<8}  {:>8}  {:>11}  {:<7}  " + ("" if cells[-1] is None else "{:>8}  ")
    return layout.format(*cells)


def _optimum(optimum: Proof) -> _Named:
    return _Named("optimum" if optimum.proven else "best found", optimum.sequence, _STYLES["optimum"])


def _true_best(optimum: Optimum, reply: DecodeReply | None) -> list[_Named]:
    """The n best of all. In a list of several, each that the beam's list lacks is marked."""
    if len(optimum.sequences) < 2:
        return [_optimum(optimum)]
    returned = set(map(_identity, reply.sequences if reply else ()))
    rows = [_optimum(optimum)]
    for place, sequence in enumerate(optimum.sequences[1:], 2):
        rows.append(_Named(f"{'optimum' if place <= optimum.proven_count else 'found'} #{place}", sequence, "yellow"))
    return [
        row if _identity(sequence) in returned else row._replace(note="  missed")
        for row, sequence in zip(rows, optimum.sequences, strict=True)
    ]


def _identity(sequence: Sequence) -> str | tuple[str, ...]:
    """A model's lists hold each text once, however it is split. A table's can hold one text with two end tokens."""
    return tuple(sequence.tokens) if sequence.token_ids is None else sequence.text


def _sequences(named: Iterable[_Named], shares: list[str] | None = None) -> Iterator[Text]:
    rows = [(row, row.sequence) for row in named if row.sequence]
    if not rows:
        return
    is_penalised = any(sequence.score != sequence.logprob for _, sequence in rows)
    room = max(10, *(len(row.name) for row, _ in rows))
    layout = f"{{0:<{room}}}  " + "{1:>8}  " * is_penalised + "{2:>8}  {3:>11}  " + "{4:>6}  " * bool(shares) + "{5}"
    yield Text(layout.format("", "score", "ln p", "p", "share", "text"), "bold")
    for index, (row, sequence) in enumerate(rows):
        numbers = decimal(sequence.score), decimal(sequence.logprob), probability(sequence.fraction, sequence.logprob)
        text = quoted(sequence.text) + row.note
        yield Text(layout.format(row.name, *numbers, shares and shares[index], text), row.style)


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


def _verdict_on_list(true_best: list[_Named], proven: int) -> str:
    count, missed = len(true_best), sum(bool(row.note) for row in true_best)
    if proven == count:
        return f"Of the true {count:,} best, the beam missed {missed or 'none'}."
    return f"Of the {count:,} best found, the beam missed {missed or 'none'}. Proven to be in their places: {proven:,}."


def _unproven(optimum: Proof) -> Iterator[str]:
    if not optimum.proven:
        limit, bound = budget(optimum.stopped), decimal(optimum.upper_bound)
        yield inert(f"Not proven: the search stopped at {limit}. No score is above {bound}.")
        if optimum.sequence and optimum.proven_up_to:
            yield f"No sequence of up to {_tokens(optimum)} beats the best found."


def _tokens(known: Progress) -> str:
    return f"{known.proven_up_to:,} token{'s' * (known.proven_up_to != 1)}"
