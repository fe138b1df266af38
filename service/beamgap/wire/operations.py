"""Decode, sweep and score, each from its request to the JSON of its reply."""

from collections.abc import Callable
from math import exp, inf
from typing import Any, NamedTuple

import orjson

from beamgap.backends.base import Model, RowSource
from beamgap.decoding.decode import decode
from beamgap.decoding.options import DecodeOptions
from beamgap.decoding.parameters import decode_beams, sweep_beams
from beamgap.decoding.plan import Plan, plan_search
from beamgap.decoding.results import BeamEnded, Comparison, Event, Frontier, GreedyEnded
from beamgap.decoding.score import ScorePlan, plan_score, score
from beamgap.decoding.sweep import sweep
from beamgap.errors import NoSequence
from beamgap.limits import Limits
from beamgap.search.yields import Ledger, Search
from beamgap.wire.options import decode_options, score_options, sweep_options
from beamgap.wire.rendering import Json, Part, Renderer, progress, stopped, warnings
from beamgap_schemas import DecodeRequest, PromptRequest, ScoreRequest, SweepRequest

Listener = Callable[[str, bytes], None]
"""Gets the name and the JSON of each event of a stream."""


class Task(NamedTuple):
    """A request that is ready to run."""

    search: Search[bytes]
    rows: RowSource
    ledger: Ledger
    memory: int
    """The bytes to reserve before it runs."""
    counts: Json
    """For the log and the metrics. The search fills them in."""


class Operation(NamedTuple):
    schema: type[PromptRequest]
    prepare: Callable[[Any, Model, Limits, Listener | None], Task]


def _prepare_decode(request: DecodeRequest, model: Model, limits: Limits, listener: Listener | None) -> Task:
    options = decode_options(request)
    counts: Json = {}
    plan = plan_search(options.search, decode_beams(options, model.traits, limits), model, limits)
    search = _DecodeReply(plan, options, listener).write(request.model, counts)
    return Task(search, plan.rows, plan.tree.ledger, plan.memory, counts)


def _prepare_sweep(request: SweepRequest, model: Model, limits: Limits, listener: Listener | None) -> Task:
    options = sweep_options(request)
    counts: Json = {}
    plan = plan_search(options.search, sweep_beams(options, model.traits, limits), model, limits)
    return Task(_sweep_reply(plan, request.model, counts), plan.rows, plan.tree.ledger, plan.memory, counts)


def _prepare_score(request: ScoreRequest, model: Model, limits: Limits, listener: Listener | None) -> Task:
    plan = plan_score(score_options(request), model, limits)
    search, counts = _score_reply(plan, model, request.model), {"prompt_tokens": plan.session.prompt.token_count}
    return Task(search, plan.rows, plan.ledger, plan.ledger.bytes, counts)


DECODE = Operation(DecodeRequest, _prepare_decode)
SWEEP = Operation(SweepRequest, _prepare_sweep)
SCORE = Operation(ScoreRequest, _prepare_score)


class _DecodeReply:
    """Gathers the events of a decode, which are most of its reply, and passes them on to a stream."""

    def __init__(self, plan: Plan, options: DecodeOptions, listener: Listener | None) -> None:
        self._plan, self._options, self._listener = plan, options, listener
        self._render = _renderer(plan)
        self._frontiers: list[Part] = []
        self._beam: Json = {}
        self._length = 0

    def write(self, name: str | None, counts: Json) -> Search[bytes]:
        plan, options, render = self._plan, self._options, self._render
        result = yield from decode(plan, options.greedy, options.optimum, self._report, self._listener is not None)
        parts: Json = {
            "parameters": {
                "beam_width": plan.beams.widths[0],
                "n_best": plan.beams.n_best,
                **plan.parameters_used()._asdict(),
            },
            "frontiers": self._frontiers if options.frontiers else None,
            "optimum": result.comparison and (yield from render.comparison(result.comparison)),
        }
        if result.comparison:
            counts.update(nodes=result.comparison.proof.nodes, stopped=stopped(result.comparison.proof))
        if result.failure:
            raise NoSequence(result.failure, **parts)
        usage = {"prompt_tokens": plan.session.prompt.token_count, "completion_tokens": self._length}
        counts.update(usage)
        reply = {
            "model": name,
            "prompt": plan.session.prompt.text,
            "parameters": parts["parameters"],
            **self._beam,
            "greedy": result.greedy and (yield from render.sequence(result.greedy)),
            **parts,
            "warnings": warnings(result.notices),
            "usage": usage,
        }
        return orjson.dumps(reply)

    def _report(self, event: Event) -> Search[None]:
        if isinstance(event, Frontier):
            self._frontiers.append((yield from self._render.frontier(event)))
            self._tell("frontier", self._frontiers[-1])
        elif isinstance(event, BeamEnded):
            sequences = []
            for sequence in event.sequences:
                sequences.append((yield from self._render.sequence(*sequence)))
            self._beam, self._length = {"best": sequences[0], "sequences": sequences}, event.sequences[0].node.depth
            self._tell("beam", self._beam)
        elif isinstance(event, GreedyEnded):
            self._tell("greedy", (yield from self._render.sequence(event.sequence)) if event.sequence else None)
        elif isinstance(event, Comparison):
            self._tell("optimum", (yield from self._render.comparison(event)))
        else:
            self._tell("progress", progress(event))

    def _tell(self, name: str, data: Part | None) -> None:
        if self._listener:
            self._listener(name, orjson.dumps(data))


def _sweep_reply(plan: Plan, name: str | None, counts: Json) -> Search[bytes]:
    result, render, widths = (yield from sweep(plan)), _renderer(plan), []
    counts.update(
        prompt_tokens=plan.session.prompt.token_count, nodes=result.proof.nodes, stopped=stopped(result.proof)
    )
    for width in result.widths:
        widths.append(width._asdict() | {"best": width.best and (yield from render.sequence(*width.best))})
    reply = {
        "model": name,
        "parameters": {"beam_widths": plan.beams.widths, **plan.parameters_used()._asdict()},
        "widths": widths,
        "optimum": (yield from render.proof(result.proof)),
        "warnings": warnings(result.notices),
    }
    return orjson.dumps(reply)


def _score_reply(plan: ScorePlan, model: Model, name: str | None) -> Search[bytes]:
    result, sequences = (yield from score(plan)), []
    render = Renderer(plan.session.codec.spelling, not model.traits.is_table, plan.scorer, None, plan.ledger)
    total = result.total_logprob
    for node in result.sequences:
        share = exp(node.logprob - total) if total > -inf else None
        sequences.append((yield from render.sequence(node, share=share)))
    reply = {"model": name, "sequences": sequences, "total_logprob": total, "warnings": warnings(result.notices)}
    return orjson.dumps(reply)


def _renderer(plan: Plan) -> Renderer:
    tree = plan.tree
    return Renderer(plan.session.codec.spelling, not plan.traits.is_table, tree.scorer, plan.rules, tree.ledger)
