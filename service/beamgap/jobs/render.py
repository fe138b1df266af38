"""Nodes as the JSON of a reply: plain dicts, because a model object costs more than the search of a node."""

from collections.abc import Mapping
from math import exp, inf

from beamgap.backends.base import Session
from beamgap.jobs.task import Json
from beamgap.search.beam import Frontier
from beamgap.search.constraints.stop import Stop
from beamgap.search.node import Node, Ratio
from beamgap.search.scoring import Scorer
from beamgap.search.spelling import readable

_LONG = 10**400
_PREVIEW = 80
_PREVIEW_BYTES = 4 * (_PREVIEW + 1)  # So a character that this cuts in two is never shown.


def finite(value: float) -> float | None:
    return value if value > -inf else None


def fraction(ratio: Ratio | None) -> str | None:
    if ratio is None:
        return None
    top, bottom = ratio
    if bottom > _LONG and top.bit_length() + bottom.bit_length() > 3330:  # Writing it out would be slow, and in vain.
        return None
    text = f"{top}/{bottom}" if bottom > 1 else str(top)
    return text if len(text) <= 1000 else None


class Renderer:
    def __init__(self, session: Session, scorer: Scorer, stop: Stop | None = None) -> None:
        self._spelling = session.spelling
        self._has_ids = session.model.kind != "table"
        self._scorer = scorer
        self._stop = stop
        self._kept: dict[Node, tuple[int | None, bytes]] = {}  # The rank and the end of the text.

    def sequence(self, node: Node, ranks: Mapping[Node, int] | None = None) -> Json:
        path = node.path()
        tokens = [step.token for step in path]
        if self._stop and node.finish == "stop":
            text = self._stop.cut(tokens)
        else:
            text = self._spelling.data(tokens[:-1] if node.finish == "eos" else tokens)
        return {
            "text": readable(text),
            "tokens": [self._spelling.names[token] for token in tokens],
            "token_ids": tokens if self._has_ids else None,
            "token_logprobs": [finite(step.token_logprob) for step in path],
            "ranks": ranks and [ranks[step] for step in path],
            "logprob": finite(node.logprob),
            "probability": node.fraction[0] / node.fraction[1] if node.fraction else exp(node.logprob),
            "fraction": fraction(node.fraction),
            "score": finite(self._scorer.score(node)),
            "finish_reason": node.finish,
        }

    def frontier(self, frontier: Frontier) -> Json:
        """Call this for each step of one beam, in order."""
        spelling, parents = self._spelling, self._kept
        names, pieces, trim = spelling.names, spelling.pieces, spelling.trim
        self._kept, candidates = {}, []
        for rank, node, status in frontier.candidates:
            parent, text = parents.get(node.parent, (None, b""))
            token = node.token
            text += pieces[token] or (names[token].encode() if node.finish == "eos" else b"")
            if status == "kept":
                self._kept[node] = rank, text[-_PREVIEW_BYTES:]
            preview = spelling.text(node.tokens(_PREVIEW + 4)) if spelling.decode else readable(trim(text))
            candidates.append(
                {
                    "rank": rank,
                    "parent": parent,
                    "token": names[token],
                    "token_id": token if self._has_ids else None,
                    "preview": preview[-_PREVIEW:],
                    "token_logprob": node.token_logprob if node.token_logprob > -inf else None,
                    "token_fraction": fraction(node.ratio),
                    "logprob": node.logprob if node.logprob > -inf else None,
                    "fraction": fraction(node.fraction),
                    "status": status,
                }
            )
        return {"step": frontier.step, "candidate_count": frontier.candidate_count, "candidates": candidates}
