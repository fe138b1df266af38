"""A linear layer in 8-bit integers, which runs about three times as fast as one in float32."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
import torch
from torch import Tensor

_ZERO = 128  # Inputs are unsigned bytes, and this one stands for 0.


def layer(parts: Iterable[Tensor], bias: Tensor | None = None, aligns: bool = False) -> Callable[[Tensor], Tensor]:
    """`parts` are the weights, some outputs at a time.

    Each output's weights have a scale of their own, and so has each row of the input. So no row depends on the others
    in its pass. If it `aligns`, that scale leaves a row's rounding error at right angles to the row. Then the largest
    outputs, whose weights point the row's way, are not all too high or all too low together.
    """
    weights, steps = [], []
    for part in parts:
        steps.append(part.abs().amax(1).clamp_(min=1e-30) / _largest_weight())
        weights.append((part / steps[-1][:, None]).round_().to(torch.int8))
    multiply = _product(torch.cat(weights), torch.cat(steps))

    def run(x: Tensor) -> Tensor:
        scales = x.abs().amax(-1, keepdim=True).div_(127).clamp_(min=1e-30)
        # Converting to bytes truncates, hence the half. NumPy does it in half of torch's time.
        rounded = torch.from_numpy((x / scales).add_(_ZERO + 0.5).numpy().astype(np.uint8))
        if aligns:
            overlaps = ((rounded.float() - _ZERO) * x).sum(-1, keepdim=True)
            scales = x.square().sum(-1, keepdim=True) / overlaps.clamp_(min=1e-30)
        y = multiply(rounded)
        return y.mul_(scales) if bias is None else torch.addcmul(bias, y, scales, out=y)

    return run


def _product(weight: Tensor, scales: Tensor) -> Callable[[Tensor], Tensor]:
    packed = torch.ops.onednn.qlinear_prepack(weight.contiguous(), [128, weight.shape[1]])
    zeros, run = torch.zeros(len(weight), dtype=torch.int32), torch.ops.onednn.qlinear_pointwise.default
    return lambda x: run(x, 1.0, _ZERO, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], "")


@cache
def _largest_weight() -> int:
    """A processor without VNNI adds pairs of products in 16 bits, which overflow unless weights have only 7."""
    multiply = _product(torch.full((64, 64), 127, dtype=torch.int8), torch.ones(64))
    return 127 if multiply(torch.full((4, 64), 255, dtype=torch.uint8))[0, 0] == 64 * 127 * 127 else 63
