"""Nodes as JSON. Plain dicts go straight to orjson, because a pydantic object costs more than searching its node.

orjson writes −inf, the log of probability 0, as null.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from math import exp
from typing import Any

import orjson

from beamgap.decoding.plan import output_text
from beamgap.decoding.results import Comparison, Frontier
from beamgap.notices import Notice
from beamgap.rules.rules import Rules
from beamgap.search import cut
from beamgap.search.exact import Ratio
from beamgap.search.node import Node
from beamgap.search.proof import Proof
from beamgap.search.scoring import Scorer
from beamgap.search.yields import PAUSE, Ledger, Search, aside
from beamgap.spelling import Spelling, readable

Json = dict[str, Any]
Part = Json | orjson.Fragment

_LONGEST_FRACTION = 1000
_BITS_IN_LONGEST_FRACTION = 3330
_PREVIEW = 80
_PREVIEW_BYTES = 4 * (_PREVIEW + 1)  # So a character that this cuts in two is never shown.
_SHORT_REPLY = 128  # Tokens and candidates. So many are cheaper to serialise with the rest.


class Renderer:
    """Each part is serialised as soon as it is made, so a long reply is never one long piece of work."""

    def __init__(self, spelling: Spelling, has_ids: bool, scorer: Scorer, rules: Rules | None, ledger: Ledger) -> None:
        self._spelling, self._has_ids, self._scorer, self._ledger = spelling, has_ids, scorer, ledger
        self._stop, self._guide = (rules.stop, rules.guide) if rules else (None, None)
        self._kept: dict[Node, tuple[int | None, bytes]] = {}  # From the last frontier: the rank, and the text's end.
        self._sequences: dict[Node, Json] = {}  # The winner is often greedy's and the optimum too.
        self._items = 0

    def sequence(self, node: Node, ranks: Sequence[int] | None = None, **more: Any) -> Search[Part]:
        if (fields := self._sequences.get(node)) is None:
            fields = (
                (yield from aside(partial(self._sequence, node))) if self._spelling.decode else self._sequence(node)
            )
            if len(self._sequences) < 4:
                self._sequences[node] = fields
        part = {**fields, "ranks": ranks, **more} if ranks or more else fields
        self._items += node.depth + 1
        return part if self._items <= _SHORT_REPLY else (yield from self._serialise(part))

    def frontier(self, frontier: Frontier) -> Search[Part]:
        """Call this for each step of one beam, in order."""
        step, count, candidates = frontier
        parents, self._kept = self._kept, {}
        if self._spelling.joins:
            rendered = self._candidates(candidates, parents)
        else:
            rendered = yield from aside(partial(self._candidates, candidates, parents))
        part = {"step": step, "candidate_count": count, "candidates": rendered}
        self._items += len(rendered)
        return part if self._items <= _SHORT_REPLY else (yield from self._serialise(part))

    def proof(self, proof: Proof) -> Search[Json]:
        return {
            "sequence": proof.best and (yield from self.sequence(proof.best)),
            "proven": proof.is_proven,
            "stopped": stopped(proof),
            **progress(proof),
        }

    def comparison(self, comparison: Comparison) -> Search[Json]:
        proof, step = comparison.proof, comparison.lost_at
        fields = yield from self.proof(proof)
        sequences = [fields["sequence"]] if proof.sequences else []
        for node in proof.sequences[1:]:
            sequences.append((yield from self.sequence(node)))
        return fields | {
            "sequences": sequences,
            "proven_count": proof.proven_count,
            "matches_beam": comparison.matches_beam,
            "gap": comparison.gap,
            "lost_at": step and {"step": step, "rank": comparison.ranks[step - 1]},
            "ranks": comparison.ranks,
        }

    def _serialise(self, part: Json) -> Search[Part]:
        data = orjson.dumps(part)
        self._ledger.bytes += 2 * len(data)  # Once here, and once in the whole reply.
        yield PAUSE
        return orjson.Fragment(data)

    def _sequence(self, node: Node) -> Json:
        path = node.path()
        tokens = [step.token for step in path]
        ratio = node.fraction
        return {
            "text": readable(output_text(self._spelling, self._stop, tokens, node.finish)),
            "tokens": [self._spelling.names[token] for token in tokens],
            "token_ids": tokens if self._has_ids else None,
            "token_logprobs": [step.entry.logprob for step in path],
            "ranks": None,
            "logprob": node.logprob,
            "penalty": _penalty(node),
            "probability": ratio[0] / ratio[1] if ratio else exp(node.logprob),
            "fraction": ratio and _fraction(ratio),
            "score": self._scorer.score(node),
            "finish_reason": node.finish,
        }

    def _candidates(self, candidates: cut.Frontier, parents: dict[Node, tuple[int | None, bytes]]) -> list[Json]:
        spelling, has_ids, guide, rendered = self._spelling, self._has_ids, self._guide, []
        names, pieces, lead, trail = spelling.names, spelling.pieces, spelling.lead, spelling.trail
        for node, rank, status in candidates:
            parent, text = parents.get(node.parent, (None, b""))
            token, token_logprob, _, token_fraction = node.entry
            text += pieces[token] or (names[token].encode() if node.finish == "eos" else b"")
            if status == "kept":
                self._kept[node] = rank, text[-_PREVIEW_BYTES:]
            if spelling.joins:
                preview = text.removeprefix(lead).removesuffix(trail).decode("utf-8", "backslashreplace")
            else:
                preview = spelling.text(node.tokens(_PREVIEW + 4))
            rendered.append(
                {
                    "rank": rank,
                    "parent": parent,
                    "token": names[token],
                    "token_id": token if has_ids else None,
                    "preview": preview[-_PREVIEW:],
                    "token_logprob": token_logprob,
                    "token_fraction": token_fraction and _fraction(token_fraction),
                    "logprob": node.logprob,
                    "penalty": _penalty(node) if has_ids else 0.0,
                    "fraction": node.fraction and _fraction(node.fraction),
                    "progress": guide and guide.progress(node).level,
                    "status": status,
                }
            )
        return rendered


def stopped(proof: Proof) -> str:
    """On the wire, this speaks of the first sequence alone."""
    return "proven" if proof.is_proven else proof.stopped


def progress(proof: Proof) -> Json:
    return {"nodes": proof.nodes, "upper_bound": proof.upper_bound, "proven_up_to": proof.proven_up_to}


def _penalty(node: Node) -> float:
    return 0.0 if node.objective == node.logprob else node.objective - node.logprob  # Both may be −inf.


def warnings(notices: Iterable[Notice]) -> list[Json]:
    return [notice._asdict() for notice in notices]


@lru_cache(maxsize=1024)  # A table has few distinct values, and a frontier shows them again and again.
def _fraction(ratio: Ratio) -> str | None:
    top, bottom = ratio
    if bottom.bit_length() > _BITS_IN_LONGEST_FRACTION:  # Writing it out would be slow, and in vain.
        return None
    text = f"{top}/{bottom}" if bottom > 1 else str(top)
    return text if len(text) <= _LONGEST_FRACTION else None
