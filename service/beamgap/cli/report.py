"""A reply laid out for reading: each frontier, then greedy, the beam and the optimum side by side."""

import math
import sys
from collections.abc import Iterator

from rich.text import Text

from beamgap.cli.outcome import Json
from beamgap.cli.terminal import Screen, inert

_STYLES = {"kept": "green", "finished": "cyan", "pruned": "dim", "beam": "bold", "optimum": "bold yellow"}
_LONGEST_FRACTION = 11
_BUDGETS = {"max_nodes": "--max-nodes", "timeout": "--timeout"}


def show(answer: Json, most_pruned: int | None) -> None:
    """Print a reply, or as much of one as a problem holds."""
    screen = Screen()
    with screen:  # One write.
        for line in _lines(answer, screen.width if screen.is_terminal else sys.maxsize, most_pruned):
            screen.print(line)


def _lines(answer: Json, columns: int, most_pruned: int | None) -> Iterator[Text]:
    best, optimum = answer.get("best"), answer.get("optimum")
    if best:
        used = answer["parameters"]
        title = f"{answer['model'] or 'Table'}: width {used['beam_width']}, up to {used['max_tokens']} tokens"
        penalty = f", length penalty {used['length_penalty']:g}" if used["length_penalty"] else ""
        yield Text(inert(title + penalty), "bold")
        if answer["prompt"]:
            yield Text(f"Prompt: {_quoted(answer['prompt'])}")
    if frontiers := answer.get("frontiers"):
        ranks = _trace(optimum["sequence"], frontiers) if optimum and optimum["sequence"] else []
        paths = {"beam": best["ranks"] if best else [], "optimum": ranks}
        yield Text()
        yield Text(_row("step", "rank", "status", "ln p", "p", "path") + "text", "bold")
        for frontier in frontiers:
            yield from _frontier(frontier, paths, columns, most_pruned)
    if best or optimum:
        yield Text()
        yield from _comparison(answer)
    if best and optimum:
        yield Text()
        yield from map(Text, _verdict(optimum, bool(answer["parameters"]["length_penalty"])))
    for warning in answer.get("warnings", ()):
        yield Text(inert(f"Warning ({warning['code']}): {warning['detail']}"), "yellow")


def brief(number: int, reply: Json) -> Text:
    """A reply on one line."""
    best, optimum = reply["best"], reply["optimum"]
    line = Text(f"{number:>6}  {_decimal(best['logprob']):>9}  {_quoted(best['text'])}")
    if optimum and optimum["matches_beam"] is False:
        better = optimum["sequence"]
        line.append(f"  missed {_quoted(better['text'])} ({_decimal(better['logprob'])})", "yellow")
    return line


def _trace(sequence: Json, frontiers: list[Json]) -> list[int]:
    """A sequence's rank in each frontier, for as long as it is listed."""
    key, tokens = (
        ("token", sequence["tokens"]) if sequence["token_ids"] is None else ("token_id", sequence["token_ids"])
    )
    ranks: list[int] = []
    for token, frontier in zip(tokens, frontiers, strict=False):
        listed = {(candidate["parent"], candidate[key]): candidate["rank"] for candidate in frontier["candidates"]}
        if not (rank := listed.get((ranks[-1] if ranks else None, token))):
            break
        ranks.append(rank)
    return ranks


def _frontier(frontier: Json, paths: dict[str, list[int]], columns: int, most_pruned: int | None) -> Iterator[Text]:
    step, shown, pruned = frontier["step"], 0, 0
    if step > 1:
        yield Text()
    for candidate in frontier["candidates"]:
        rank, status = candidate["rank"], candidate["status"]
        on = [name for name, ranks in paths.items() if ranks[step - 1 : step] == [rank]]
        pruned += status == "pruned"
        if status == "pruned" and most_pruned is not None and pruned > most_pruned and not on:
            continue
        path = "both" if len(on) == 2 else "".join(on)
        row = _row("" if shown else step, rank, status, _decimal(candidate["logprob"]), _probability(candidate), path)
        text, room = inert(candidate["preview"]), max(columns - len(row) - 2, 20)
        text = text if len(text) <= room else "…" + text[1 - room :]  # The new token is at the end.
        yield Text(f'{row}"{text}"', f"{_STYLES[status]} {_STYLES[on[-1]]} not dim" if on else _STYLES[status])
        shown += 1
    if rest := frontier["candidate_count"] - shown:
        yield Text(f"{'':13}and {rest:,} more pruned", "dim")


def _row(*cells: object) -> str:
    return "{:>4}  {:>5}  {:<8}  {:>8}  {:>11}  {:<7}  ".format(*cells)


def _comparison(answer: Json) -> Iterator[Text]:
    sequences = [("greedy", answer.get("greedy"), "")]
    for place, sequence in enumerate(answer.get("sequences", ()), 1):
        sequences.append(("beam", sequence, "bold") if place == 1 else (f"beam #{place}", sequence, ""))
    if optimum := answer["optimum"]:
        sequences.append(("optimum" if optimum["proven"] else "best found", optimum["sequence"], _STYLES["optimum"]))
    rows = [(name, sequence, style) for name, sequence, style in sequences if sequence]
    scored = any(sequence["score"] != sequence["logprob"] for _, sequence, _ in rows)
    layout = "{0:<10}  {1:>8}  {2:>8}  {3:>11}  {4}" if scored else "{0:<10}  {2:>8}  {3:>11}  {4}"
    if rows:
        yield Text(layout.format("", "score", "ln p", "p", "text"), "bold")
    for name, sequence, style in rows:
        numbers = _decimal(sequence["score"]), _decimal(sequence["logprob"]), _probability(sequence)
        yield Text(layout.format(name, *numbers, _quoted(sequence["text"])), style)


def _verdict(optimum: Json, penalised: bool) -> Iterator[str]:
    if optimum["matches_beam"]:
        yield "The beam found the optimum."
    elif optimum["matches_beam"] is None:
        yield "Nothing better than the beam's sequence was found."
    else:
        missed, gap = "the optimum" if optimum["proven"] else "a better sequence", optimum["gap"]
        if gap is None:
            yield f"The beam missed {missed}."
        elif penalised:
            yield f"The beam missed {missed}, which scores {gap:.3g} higher."
        else:
            yield f"The beam missed {missed}, which is {_ratio(gap)} times as likely."
        if lost := optimum["lost_at"]:
            yield f"It was pruned at step {lost['step']}, where it ranked {lost['rank']:,}."
    if not optimum["proven"]:
        stopped, bound = optimum["stopped"], _decimal(optimum["upper_bound"])
        yield inert(f"Not proven: the search stopped at {_BUDGETS.get(stopped, stopped)}. No score is above {bound}.")


def _ratio(gap: float) -> str:
    """e to the `gap`, with enough digits to tell it from 1."""
    if gap > math.log(1000):
        return f"{math.exp(gap):,.0f}" if gap < math.log(1e9) else _scientific(gap)
    return f"{math.exp(gap):.{3 if gap > 0.01 else 12}g}"


def _probability(entry: Json) -> str:
    fraction, logprob = entry["fraction"], entry["logprob"]
    if fraction and len(fraction) <= _LONGEST_FRACTION:
        return inert(fraction)
    if logprob is None:
        return "0"
    return f"{math.exp(logprob):.3g}" if logprob > math.log(1e-4) else _scientific(logprob)


def _scientific(log: float) -> str:
    """e to the `log`, which may lie beyond a double's range."""
    exponent, rest = divmod(log / math.log(10), 1)
    digits, _, carry = f"{10**rest:.2e}".partition("e")
    return f"{digits}e{int(exponent) + int(carry)}"


def _decimal(number: float | None) -> str:
    return "-inf" if number is None else f"{number:.3f}"


def _quoted(text: str) -> str:
    return f'"{inert(text)}"'
