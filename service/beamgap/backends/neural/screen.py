"""An output layer that does less work, for the same result.

This layer is a third of a small model's step, yet few of its tokens matter. So a rounded copy of it estimates every
logit, and only the tokens that matter are computed again in float32: the likely ones, and any that a search is given.
The errors of the unlikely rest average out, and move a log-probability by about 1e-5.
"""

from collections.abc import Callable, Iterable, Sequence
from math import inf

import numpy as np
import torch
from torch import Tensor

from beamgap import heap
from beamgap.backends import dense
from beamgap.backends.neural.linear import Layer, Packer
from beamgap.backends.neural.sparse import products, where_true
from beamgap.backends.neural.top import top_k
from beamgap.search.rows import Query, Tokens

Rounding = Callable[[Iterable[Tensor], Tensor], Layer]
"""Makes a layer from its weights, some outputs at a time, and its bias."""

_PART = 5120  # Tokens. A copy of all weights at once would set the process's peak memory.
_MARGIN = 8  # Tokens to look at past a page's end, in case their estimates are too low.
_LARGEST_SHARE = 1e-3  # Of the probability, for a token that is only estimated.
_ERROR = 1e-4  # A token's estimate may move the normaliser by so much × √(its probability).
_DEVIATIONS = 7  # No estimate is off by more than so many times the typical error of the roughest token.


class Rounded:
    """An output layer with rounded weights. All logits of a row are off by `left_out`, which a softmax does not see.

    Hidden states and weights both vary far more in some directions than in others, which would waste their bits. So
    both are first centred, evened out against each other, and turned at random. On T5-small, errors shrink tenfold.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, samples: Tensor, rounding: Rounding) -> None:
        """`samples` are some hidden states."""
        self._mean_state, self._mean_weight = samples.mean(0), weight.mean(0)
        basis = _even_basis(weight, samples)
        pack = Packer(weight.device).float32
        self._turn, turn_weights = pack(torch.linalg.inv(basis.double()).float()), pack(basis.T)
        lengths = []

        def parts() -> Iterable[Tensor]:
            for part in weight.split(_PART):
                turned = turn_weights(part - self._mean_weight)
                heap.trim()
                lengths.append(turned.norm(dim=1))
                yield turned

        offsets = weight @ self._mean_state - self.left_out(self._mean_state)
        self.layer = rounding(parts(), offsets if bias is None else offsets + bias)
        self.lengths = torch.cat(lengths)
        """Of each token's weights. An estimate's error is in proportion to that, and to the length of its input."""

    def __call__(self, hidden: Tensor) -> Tensor:
        return self.layer(self.inputs(hidden))

    def inputs(self, hidden: Tensor) -> Tensor:
        return self._turn(hidden - self._mean_state)

    def left_out(self, hidden: Tensor) -> Tensor:
        return hidden @ self._mean_weight


def _even_basis(weight: Tensor, samples: Tensor) -> Tensor:
    """Each component shares its range with its weights, as in SmoothQuant. Then the weights are half whitened."""
    covariance = weight[:: max(1, len(weight) // (8 * weight.shape[1]))].T.cov()  # A sample of tokens is enough.
    scales = ((samples.var(0) + 1e-12) / (covariance.diagonal() + 1e-12)) ** 0.25
    variances, axes = torch.linalg.eigh(covariance * scales * scales[:, None])
    turn = torch.linalg.qr(torch.randn(axes.shape, generator=torch.Generator().manual_seed(0))).Q
    basis: Tensor = (scales[:, None] * axes * variances.clamp(min=float(variances[-1]) * 1e-6) ** -0.25) @ turn
    return basis


class Screen:
    def __init__(self, weight: Tensor, bias: Tensor | None, samples: Tensor, rounding: Rounding) -> None:
        self.weight, self.bias = weight, torch.zeros(len(weight)) if bias is None else bias
        self.rounded = rounded = Rounded(weight, bias, samples, rounding)
        heap.trim()
        errors = rounded(samples).add_(rounded.left_out(samples)[:, None])
        errors.sub_(Packer(weight.device).unpacked(weight, self.bias)(samples)).nan_to_num_(0)
        errors /= rounded.inputs(samples).norm(dim=1, keepdim=True)
        # Both are for an input of length 1.
        self.typical_error = float(errors.square_().mean().sqrt())
        roughest = float(rounded.lengths.max() / rounded.lengths.square().mean().sqrt())
        self.largest_error = _DEVIATIONS * self.typical_error * roughest


class Estimate:
    """One pass through a screen. Call `normalise`, restrict the rows of `logits`, and then ask for the `best`."""

    def __init__(self, screen: Screen, queries: Sequence[Query], hidden: Tensor) -> None:
        self._screen, self._queries, self._hidden = screen, queries, hidden
        inputs = screen.rounded.inputs(hidden)
        self._lengths = inputs.norm(dim=1).numpy()
        self._errors = screen.typical_error * self._lengths + 1e-12
        self.logits = screen.rounded.layer(inputs)

    def normalise(self) -> None:
        """Turn `logits` into log-probabilities, but for a small shift, and make the likely ones exact."""
        rows = self.logits.numpy()
        anchors = np.arange(len(rows)), rows[:, :_PART].argmax(1)  # Any token will do that is not suppressed.
        before = rows[anchors]
        torch.log_softmax(self.logits, 1, out=self.logits)
        dense.check(rows[anchors])
        self._normalisers = before - rows[anchors] + self._screen.rounded.left_out(self._hidden).numpy()

        places = self._likely(rows)
        owners, tokens = np.divmod(places, rows.shape[1])
        estimates, exact = rows.ravel()[places], self._logprobs(owners, tokens)
        rows.ravel()[places] = exact
        estimated, true = (np.bincount(owners, np.exp(each, dtype=float), len(rows)) for each in (estimates, exact))
        rest = (1 - estimated) * np.exp(-(self._errors**2) / 2)  # Errors in logs raise the mean of their exponentials.
        self._shifts = np.log(true + rest)[:, None]

    def best(self, count: int) -> tuple[dense.Floats, Tokens]:
        """Each row's best objectives, and those tokens. It is −inf where another token might really be better."""
        estimates, tokens = top_k(self.logits, min(count + _MARGIN, self.logits.shape[1]))
        owners = np.arange(len(tokens)).repeat(tokens.shape[1])
        exact = self._logprobs(owners, tokens.ravel()).reshape(tokens.shape) - self._shifts
        slack = self._screen.largest_error * self._lengths + abs(self._shifts[:, 0])
        for index, query in enumerate(self._queries):
            if query.mask and query.mask.repetition:
                exact[index] *= dense.factors(query, tokens[index])
                slack[index] *= max(query.mask.repetition.factor, 1)
            if query.mask and query.mask.catch_all:
                is_end = tokens[index] == query.mask.catch_all[0]
                exact[index, is_end] = estimates[index, is_end] - self._shifts[index]
        is_sure = (estimates > -inf) & (exact >= (estimates.min(1) + slack)[:, None])
        return np.where(is_sure, exact, -inf), tokens

    def _likely(self, rows: dense.Floats) -> Tokens:
        """The places, in all rows together, of the tokens whose errors would show in a sum."""
        thresholds = np.log(np.minimum((_ERROR / self._errors) ** 2, _LARGEST_SHARE), dtype=np.float32)
        is_likely = rows > thresholds[:, None]
        for index, query in enumerate(self._queries):
            if query.mask and query.mask.catch_all:  # The end of a pattern is a sum of its own.
                others = rows[index].copy()
                others[query.mask.catch_all[1]] = -inf
                is_likely[index] |= others > thresholds[index] + dense.log_sum(others)
        return where_true(is_likely)

    def _logprobs(self, owners: Tokens, tokens: Tokens) -> dense.Floats:
        """Of each token in its owner's row, in float32. The owners ascend."""
        weight, offsets = self._screen.weight, self._screen.bias.numpy()[tokens] - self._normalisers[owners]
        if len(tokens) < len(weight) // 4:
            return products(self._hidden, owners, weight, tokens, offsets)
        # Rows share many of their tokens. In the tokens' order, each one's weights come from memory once.
        order = tokens.astype(np.min_scalar_type(len(weight))).argsort(kind="stable")
        logprobs: dense.Floats = np.empty_like(offsets)
        logprobs[order] = products(weight, tokens[order], self._hidden, owners[order], offsets[order])
        return logprobs
