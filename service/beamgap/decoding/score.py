"""Score: the probability of the caller's own sequences."""

from typing import NamedTuple

import numpy as np

from beamgap.backends.base import Model, RowSource, Session
from beamgap.backends.dense import log_sum
from beamgap.decoding.options import ScoreOptions
from beamgap.decoding.parameters import length_penalty, repetition, repetition_penalty
from beamgap.decoding.prompts import open_session
from beamgap.decoding.results import ScoreResult
from beamgap.errors import InvalidRequest, check_limit
from beamgap.limits import Limits
from beamgap.notices import Notice, in_order
from beamgap.rules.completion import Completion
from beamgap.search.given import GROUP, Given
from beamgap.search.scoring import Scorer
from beamgap.search.yields import Ledger, Phase, Search

_TOKEN_BYTES = 3000  # Its two nodes, its row and its part of the reply.


class ScorePlan(NamedTuple):
    session: Session
    given: Given
    scorer: Scorer
    notices: list[Notice]
    rows: RowSource
    ledger: Ledger


def plan_score(options: ScoreOptions, model: Model, limits: Limits) -> ScorePlan:
    session = open_session(model, options.prompt)
    factor = repetition_penalty(options.scoring, model.traits)
    sequences = _spell(options, session, limits)
    longest = max(sequences, key=len)
    if (observed := session.prompt.observed) is not None:
        _check_lengths(sequences, observed, session.codec.spelling.ends)
    if (room := session.prompt.room) is not None:
        place, fix = ("sequences", sequences.index(longest)), "That is the room in the model's context."
        check_limit(place, "This sequence's count of tokens", len(longest), room, fix)

    nodes = sum(map(len, sequences)) + len(sequences)
    held, ledger = min(nodes, len(longest) + GROUP), Ledger()
    rows = session.open_rows(held, ledger)
    ledger.bytes += rows.prompt_bytes + held * rows.footprint.row + nodes * _TOKEN_BYTES
    scorer = Scorer(*length_penalty(options.scoring, model.traits, options.prompt), len(longest))
    boundary = session.codec.word_boundary(text for text in options.sequences if isinstance(text, str))
    given = Given(sequences, repetition(factor, session.prompt))
    return ScorePlan(session, given, scorer, in_order([*session.prompt.notices, boundary]), rows, ledger)


def score(plan: ScorePlan) -> Search[ScoreResult]:
    nodes = yield from plan.given.score(plan.rows.is_exact, plan.rows.keep_only)
    yield Phase.REPLY
    completion = Completion(plan.session.codec.spelling.ends, 0, first_token=plan.session.prompt.first_token)
    for node in nodes:
        node.finish = "eos" if completion.is_end_token(node.token, node.depth) else "length"
    return ScoreResult(nodes, log_sum(np.array([node.logprob for node in nodes])), plan.notices)


def _check_lengths(sequences: list[list[int]], observed: int, ends: list[int]) -> None:
    for index, tokens in enumerate(sequences):
        if (states := len(tokens) - (bool(tokens) and tokens[-1] in ends)) != observed:
            detail = f"This sequence has {states:,} states, and needs one for each of the {observed:,} observations."
            raise InvalidRequest(["sequences", index], detail)


def _spell(options: ScoreOptions, session: Session, limits: Limits) -> list[list[int]]:
    codec, given = session.codec, options.sequences
    check_limit(["sequences"], "The count of sequences", len(given), limits.max_scored_tokens)
    check_limit(["sequences"], "The sequences' length", sum(map(len, given)), limits.max_prompt_characters)
    if options.add_eos and not codec.spelling.ends:
        raise InvalidRequest(["add_eos"], "There is no end token to add. Leave `add_eos` out.")

    texts = {index: sequence for index, sequence in enumerate(given) if isinstance(sequence, str)}
    places = list(texts)
    spelt = iter(codec.spell(list(texts.values()), lambda index: ("sequences", places[index]), is_generated=False))
    end = [codec.end_token] if options.add_eos else []
    sequences = [
        [*(next(spelt) if isinstance(sequence, str) else codec.look_up(sequence, ("sequences", index))), *end]
        for index, sequence in enumerate(given)
    ]
    check_limit(["sequences"], "The count of tokens", sum(map(len, sequences)), limits.max_scored_tokens)
    return sequences
