"""The output layer: from hidden states to the entries of rows."""

import numpy as np
import torch
from torch import Tensor

from beamgap.backends import dense
from beamgap.backends.neural.linear import Packer
from beamgap.search.rows import Row

_RESCORED = 32
_MARGIN = 8


class Head:
    """Reading this layer is a third of a small model's step, so it is read in 16 bits where that is faster.

    If 16 bits change the weights, they only pick out the likely tokens, which are then scored in float32.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, typical: Tensor, packer: Packer) -> None:
        """`typical` is a typical hidden state."""
        self._exact: tuple[Tensor, Tensor] | None = None
        if not packer.packs or packer.halves(weight) or len(weight) < 32 * _RESCORED:
            self._layer = packer.layer(weight, bias)
            return
        bias = torch.zeros(len(weight)) if bias is None else bias
        self._exact = weight, bias
        # Rounding errors scale with the weights and the state, so what all rows or all states share is
        # taken out first. That only shifts a row's logits, and on GPT-2 it cuts the error 15-fold.
        self._mean = weight.mean(0)
        centred = weight - self._mean
        layer = packer.layer(centred, centred @ typical + bias, half=True)
        self._layer = lambda hidden: layer(hidden - typical)

    def fill(self, rows: list[Row], hidden: Tensor, first_token: int | None) -> None:
        logits = self._layer(hidden)
        if self._exact:
            rough, likely = logits.topk(_RESCORED, sorted=False)
            logits.scatter_(1, likely, self._rescore(hidden, likely))
        logprobs = logits.log_softmax(-1).cpu().numpy()
        dense.check(logprobs[:, 0])  # One NaN spreads to the whole row.
        if self._exact:
            shifts = logits[:, 0].numpy() - logprobs[:, 0]
            floors = rough.amin(1).numpy() - shifts
        for index, (row, scores) in enumerate(zip(rows, logprobs, strict=True)):
            if first_token is not None and not row.node.depth:
                dense.force(scores, first_token)
                dense.fill(row, scores)
                continue
            count = row.wanted - len(row.entries)
            tokens, row.total = dense.best_tokens(row, scores, count + (_MARGIN if self._exact else 0))
            values = scores[tokens]
            if self._exact and (values[:count] <= floors[index] + 1e-4).any():
                values = self._rescore(hidden[index, None], torch.from_numpy(tokens)[None])[0].numpy() - shifts[index]
                order = np.lexsort((tokens, -values))
                tokens, values = tokens[order], values[order]
            dense.append(row, tokens[:count].tolist(), values[:count].tolist())

    def _rescore(self, hidden: Tensor, tokens: Tensor) -> Tensor:
        assert self._exact
        weight, bias = self._exact
        rows = torch.embedding(weight, tokens).sub_(self._mean)
        return torch.baddbmm(bias[tokens][:, :, None], rows, hidden[:, :, None])[:, :, 0]
