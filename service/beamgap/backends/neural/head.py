"""The output layer: from hidden states to the entries of rows."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from beamgap import heap
from beamgap.backends import dense
from beamgap.backends.neural.linear import Layer, Packer
from beamgap.search.rows import Page, Query

_DIRECTIONS = 32
_PARTS = 8  # Packing needs a copy, and one of the whole layer would set the process's peak memory.
_RESCORED = 32
_MARGIN = 8
_ROUGH_ROWS = 32  # With more, arithmetic takes longer than reading the weights, and 16 bits gain nothing.
_ROUGH_DEPTH = 64  # The unlikely tokens' errors move a normaliser by a few 1e-6, and that adds up with length.


class Head:
    """Reading this layer is a third of a small model's step, so it is read in 16 bits where that is faster.

    If 16 bits change the weights, that rough layer only picks out the likely tokens, which are then scored in
    float32.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, samples: Tensor, packer: Packer) -> None:
        """`samples` are some hidden states."""
        self._rough: Layer | None = None
        if not packer.packs or packer.halves(weight) or len(weight) < 32 * _RESCORED:
            self._layer = packer.layer(weight, bias)
            return
        self._weight, self._bias = weight, torch.zeros(len(weight)) if bias is None else bias
        self._layer = packer.unpacked(weight, bias)
        # Hidden states are largest along a few directions. Extra inputs put back what rounding takes there,
        # scaled so that it does not vanish in 16 bits.
        directions = torch.linalg.svd(samples, full_matrices=False).Vh[:_DIRECTIONS].T
        parts = []
        for part, offset in zip(weight.chunk(_PARTS), self._bias.chunk(_PARTS), strict=True):
            heap.trim()
            lost = torch.cat([(rows - rows.half()) @ directions for rows in part.split(1024)])
            parts.append(packer.layer(torch.cat([part, lost * 256], 1), offset, half=True))

        def rough(hidden: Tensor) -> Tensor:
            inputs = torch.cat([hidden, hidden @ directions / 256], 1)
            return torch.cat([part(inputs) for part in parts], 1)

        self._rough = rough

    def pages(self, queries: Sequence[Query], hidden: Tensor, first_token: int | None) -> list[Page]:
        rough = (
            len(queries) <= _ROUGH_ROWS and all(query.node.depth < _ROUGH_DEPTH for query in queries) and self._rough
        )
        if rough:
            logits = rough(hidden)
            likely = logits.topk(_RESCORED, sorted=False).indices
            logits.scatter_(1, likely, self._rescore(hidden, likely))
        else:
            logits = self._layer(hidden)
        logprobs = logits.log_softmax(-1).cpu().numpy()
        dense.check(logprobs[:, 0])  # One NaN spreads to the whole row.
        return [
            self._rough_page(query, scores, logits[index], hidden[index], likely[index])
            if rough and (query.node.depth or first_token is None)
            else dense.page(query, scores, first_token)
            for index, (query, scores) in enumerate(zip(queries, logprobs, strict=True))
        ]

    def _rough_page(self, query: Query, scores: dense.Floats, logits: Tensor, hidden: Tensor, exact: Tensor) -> Page:
        """Any token that is wanted beyond the `exact` ones is rescored too, with a few that rank near it."""
        count, first, end = query.count, int(exact[0]), -1
        normaliser = float(logits[first]) - float(scores[first])
        if query.mask and query.mask.catch_all:
            end, going_on = query.mask.catch_all
            others = dense.without(scores, going_on)
            top = torch.from_numpy(others).topk(_RESCORED, sorted=False).indices.numpy()
            top = top[others[top] > -np.inf]
            others[top] = self._rescore(hidden[None], torch.from_numpy(top)[None])[0].numpy() - normaliser
            scores[end] = dense.log_sum(others)
        tokens, total = dense.best_tokens(query, scores, count + _MARGIN)
        values = scores[tokens]
        if not {end, *exact.tolist()}.issuperset(tokens[:count].tolist()):
            rescored = self._rescore(hidden[None], torch.from_numpy(tokens)[None])[0].numpy() - normaliser
            values = np.where(tokens == end, values, rescored)
            order = np.lexsort((tokens, -values))
            tokens, values = tokens[order], values[order]
        return Page(dense.entries(tokens[:count].tolist(), values[:count].tolist()), total)

    def _rescore(self, hidden: Tensor, tokens: Tensor) -> Tensor:
        rows = torch.embedding(self._weight, tokens)
        return torch.baddbmm(self._bias[tokens][:, :, None], rows, hidden[:, :, None])[:, :, 0]
