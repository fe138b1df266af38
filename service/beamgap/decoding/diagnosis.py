"""What a caller should know about what a search found: its warnings, or why it found nothing."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from math import inf

from beamgap.decoding.parameters import is_answer
from beamgap.decoding.plan import Plan
from beamgap.errors import MAX_PLACES, listed
from beamgap.notices import Code, Notice, in_order
from beamgap.search.beam import Beam
from beamgap.search.node import Node
from beamgap.search.proof import Proof
from beamgap.search.yields import PAUSE, Interrupted, Phase, Search, aside
from beamgap.spelling import readable

_NODES_PER_PAUSE = 64


def review(plan: Plan, beams: Sequence[Beam], proof: Proof | None) -> Search[list[Notice]]:
    optimum = proof.best if proof else None
    notices = [*plan.session.prompt.notices, *plan.compiled.notices]
    if plan.traits.is_table:
        notices += [(yield from _missing_rows(plan, beams, proof)), _zero_probability(plan, beams, optimum)]
    yield Phase.REPLY
    if not plan.traits.is_table:
        codec = plan.session.codec
        found = [*(sequence for beam in beams for sequence in beam.sequences), *(proof.sequences if proof else ())]
        if plan.compiled.on_text and codec.spelling.decode:
            yield from aside(lambda: [codec.check_fields(plan.compiled.on_text, _body(node)) for node in found])
        if plan.options.constraints.has_pattern:
            notices.append(codec.word_boundary(readable(codec.spelling.join(node.tokens())) for node in found))
        notices.append(_truncated(plan, [beam.best for beam in beams if beam.best], optimum))
    return in_order(notices)


def explain_failure(plan: Plan, beam: Beam, proof: Proof | None, notices: Sequence[Notice]) -> str:
    rules, max_tokens = plan.rules, plan.parameters.max_tokens
    details = {notice.code: notice.detail for notice in notices}
    names = [constraint.name for constraint in rules.constraints]
    names += ["stop"] * bool(rules.stop) + ["min_tokens"] * bool(plan.parameters.min_tokens)
    causes = []
    if rowless := [node for node in beam.history[-2] if plan.rows.lacks_row(node)]:
        causes.append(f"the table has no row for {_name_rows(plan, rowless)} (add it, or lower `max_tokens`)")
    if plan.session.prompt.observed is not None and not rowless:
        causes.append(_unobservable(len(beam.history) - 1, plan.session.prompt.observed))
    if names:
        late = f" within `max_tokens`, which is {max_tokens:,}" if beam.steps == max_tokens else ""
        causes.append(f"no token satisfies {' and '.join(f'`{name}`' for name in names)}{late}")
    sentences = [
        f"The beam completed no sequence: by step {beam.steps:,}, {', or '.join(causes) or 'no row offers a token'}."
    ]
    if proof and proof.best:
        sentences.append("A sequence exists, as `optimum` shows, so widen the beam.")
    wanted = [Code.UNKNOWN_TOKEN] if rowless else [Code.MISSING_ROW, Code.UNKNOWN_TOKEN]
    return " ".join([*sentences, *(details[code] for code in wanted if code in details)])


def _unobservable(step: int, observed: int) -> str:
    return f"no state that may follow emits observation {step:,}" if step <= observed else "no end token may follow"


def _body(sequence: Node) -> list[int]:
    return (sequence.parent if sequence.finish == "eos" else sequence).tokens()


def _missing_rows(plan: Plan, beams: Sequence[Beam], proof: Proof | None) -> Search[Notice | None]:
    """The rows that a beam needed, and those that could have held a better sequence than the optimum."""
    rows, scorer = plan.rows, plan.tree.scorer
    if not rows.dead_ends and not any(rows.lacks_row(node) for beam in beams for node in beam.live):
        return None

    def could_win(prefix: Node) -> bool:
        if proof is None or prefix.objective == -inf:
            return False
        return proof.best is None or (scorer.can_win(prefix, proof.best) and scorer.can_reach(prefix, proof.best))

    kept = ((node, rows.lacks_row) for beam in beams for level in beam.history for node in level)
    names: dict[str, None] = {}
    with suppress(Interrupted):
        yield Phase.EXPLANATION
        for count, (node, matters) in enumerate(chain(kept, ((node, could_win) for node in rows.dead_ends)), 1):
            if matters(node):
                names[rows.name_row(node)] = None
            if len(names) > MAX_PLACES:
                break
            if count % _NODES_PER_PAUSE == 0:
                yield PAUSE
    return (
        Notice(Code.MISSING_ROW, f"The table has no row for {listed(names)}, so nothing follows there.")
        if names
        else None
    )


def _zero_probability(plan: Plan, beams: Sequence[Beam], optimum: Node | None) -> Notice | None:
    if not (impossible := [beam for beam in beams if beam.best and beam.best.logprob == -inf]):
        return None
    last = next(kept for kept in reversed(impossible[-1].history) if kept and kept[0].logprob > -inf)
    rows = _name_rows(plan, (node for node in last if node.logprob > -inf))
    is_observed = plan.session.prompt.observed is not None
    where = f"step {last[0].depth + 1:,}, after {rows}" if is_observed else f"the row for {rows}"
    fix = "Check what the states there can emit." if is_observed else "Give that row a way to go on."
    is_missed = optimum and optimum.logprob > -inf
    return Notice(
        Code.ZERO_PROBABILITY,
        "The winner has probability 0, so only the order of its tokens chose it. Every possible path that the "
        f"beam followed ends at {where}. " + ("A wider beam can do better, as `optimum` shows." if is_missed else fix),
    )


def _truncated(plan: Plan, winners: Sequence[Node], optimum: Node | None) -> Notice | None:
    longest, must_end = plan.parameters.max_tokens, plan.session.prompt.expects_end_token
    if any(winner.finish == "length" for winner in winners):
        detail = f"The winner was cut off at {longest:,} tokens. Raise `max_tokens`."
        return Notice(Code.TRUNCATED, detail) if must_end else None
    if optimum is None or optimum.depth < longest or optimum in winners or plan.compiled.needs_end_token:
        return None
    if plan.parameters.length_penalty > 0 and is_answer(plan.traits, plan.options.prompt):
        return Notice(
            Code.TRUNCATED,
            f"The optimum runs to the limit of {longest:,} tokens, because the length penalty rewards running on. "
            "Read `best` for the text, and send `length_penalty` 0 for a proof.",
        )
    detail = f"The optimum was cut off at {longest:,} tokens. Raise `max_tokens`."
    return Notice(Code.TRUNCATED, detail) if must_end and optimum.finish == "length" else None


def _name_rows(plan: Plan, nodes: Iterable[Node]) -> str:
    return listed(_distinct(map(plan.rows.name_row, nodes)))


def _distinct(names: Iterable[str]) -> Iterator[str]:
    seen = set()
    for name in names:
        if name not in seen:
            seen.add(name)
            yield name
