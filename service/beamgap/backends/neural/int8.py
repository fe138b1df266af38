"""A linear layer in 8-bit integers: three times as fast as float32 with VNNI, and at most twice without it."""

import warnings
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
import torch
from torch import Tensor

from beamgap import heap

Product = Callable[[Tensor], Tensor]
"""Its inputs lie between −127 and 127. It rounds them, and may overwrite them."""

_ZERO = 128  # The kernels take unsigned bytes, and this one stands for 0.


def layer(parts: Iterable[Tensor], bias: Tensor | None = None, aligns: bool = False) -> Callable[[Tensor], Tensor]:
    """`parts` are the weights, some outputs at a time.

    Each output's weights have a scale of their own, and so has each row of the input. So no row depends on the others
    in its pass. If it `aligns`, that scale leaves a row's rounding error at right angles to the row. Then the largest
    outputs, whose weights point the row's way, are not all too high or all too low together.
    """
    largest, product = (127, _by_onednn) if has_vnni() else (63, _by_fbgemm)
    weights, steps = map(torch.cat, zip(*(_quantised(part, largest) for part in parts), strict=True))
    heap.trim()  # Packing makes more copies, which would set the process's peak memory.
    multiply = product(weights, steps)

    def run(x: Tensor) -> Tensor:
        scales = x.abs().amax(-1, keepdim=True).div_(127).clamp_(min=1e-30)
        scaled = x / scales
        if aligns:
            overlaps = (scaled.round_() * x).sum(-1, keepdim=True)
            scales = x.square().sum(-1, keepdim=True) / overlaps.clamp_(min=1e-30)
        y = multiply(scaled)
        return y.mul_(scales) if bias is None else torch.addcmul(bias, y, scales, out=y)

    return run


def _quantised(weight: Tensor, largest: int) -> tuple[Tensor, Tensor]:
    """Integers up to `largest`, and for each output what one of them stands for."""
    steps = weight.abs().amax(1).clamp_(min=1e-30) / largest
    return (weight / steps[:, None]).round_().to(torch.int8), steps


def _by_onednn(weight: Tensor, scales: Tensor) -> Product:
    packed = torch.ops.onednn.qlinear_prepack(weight.contiguous(), [128, weight.shape[1]])
    zeros, run = torch.zeros(len(weight), dtype=torch.int32), torch.ops.onednn.qlinear_pointwise.default

    def multiply(x: Tensor) -> Tensor:
        # Converting to bytes truncates, hence the half. NumPy does it in half of torch's time.
        rounded = torch.from_numpy(x.add_(_ZERO + 0.5).numpy().astype(np.uint8))
        y: Tensor = run(rounded, 1.0, _ZERO, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], "")
        return y

    return multiply


def _by_fbgemm(weight: Tensor, scales: Tensor) -> Product:
    """Without VNNI, oneDNN takes up to six times as long as this for a few rows."""
    with warnings.catch_warnings(action="ignore"):  # Deprecated, with no successor on such a processor.
        zeros = torch.zeros(len(weight), dtype=torch.int64)
        packed = torch.ops.quantized.linear_prepack(
            torch._make_per_channel_quantized_tensor(weight, scales.double(), zeros, 0), None
        )
    run = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default._op
    return lambda x: run(x, 1.0, _ZERO, packed)


@cache
def has_vnni() -> bool:
    """A processor without it adds pairs of products in 16 bits, which overflow unless weights have only 7."""
    multiply = _by_onednn(torch.full((64, 64), 127, dtype=torch.int8), torch.ones(64))
    return bool(multiply(torch.full((4, 64), 127.0))[0, 0] == 64 * 127 * 127)
