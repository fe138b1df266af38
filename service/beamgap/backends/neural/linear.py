"""Linear layers, packed for the few rows of a decoding step.

The packed operators are private to torch and exist on x86 alone, so they stay in this file.
"""

import logging
import platform
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.pytorch_utils import Conv1D

from beamgap import heap

log = logging.getLogger(__name__)

Layer = Callable[[Tensor], Tensor]

_HALF_STEP = 2.0**-25  # Half of float16's smallest step. Only weights near 0 are rounded by less.
_HALF_RANGE = 60_000


@dataclass(frozen=True)
class Packer:
    device: torch.device
    lossy: bool = False
    """Store every weight in 16 bits, even where that changes it."""

    @cached_property
    def packs(self) -> bool:
        on_x86 = self.device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")
        if not on_x86 or torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
            return False
        try:
            weight = torch.eye(8)
            layers = (
                self._packed(weight, None, True),
                self._packed(weight, None, False),
                self.unpacked(weight, None),
            )
            return all(torch.equal(layer(weight), weight) for layer in layers)
        except (AttributeError, RuntimeError, TypeError) as error:
            log.warning("this torch cannot pack weights, so they stay plain float32: %s", error)
            return False

    def halves(self, weight: Tensor) -> bool:
        bound = 32.0 if self.lossy else _HALF_STEP  # Even a lossy weight must not overflow.
        return all(bool((part.half() - part).abs().max() <= bound) for part in weight.split(1024))

    def layer(self, weight: Tensor, bias: Tensor | None, half: bool | None = None) -> Layer:
        """`weight` is (outputs, inputs). Arithmetic is float32, unless lossy on a device that does not pack."""
        bias = None if bias is None else bias.detach().to(self.device)
        weight = weight.detach()
        if half is None:
            half = self.halves(weight)
        if self.packs:
            return self._packed(weight, bias, half)
        if half and self.lossy and weight.norm(dim=1).max() < _HALF_RANGE:
            return _in_half(weight.to(self.device, torch.float16), bias)
        weight = weight.to(self.device)
        return lambda x: functional.linear(x, weight, bias)

    def _packed(self, weight: Tensor, bias: Tensor | None, half: bool) -> Layer:
        if half:
            with warnings.catch_warnings(action="ignore"):  # Deprecated, with no successor for float16.
                packed = torch.ops.quantized.linear_prepack_fp16(weight.contiguous(), bias)
            run_half = torch.ops.quantized.linear_dynamic_fp16.default
            return lambda x: run_half(x, packed)
        return self.unpacked(torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 8), bias)

    def unpacked(self, weight: Tensor, bias: Tensor | None) -> Layer:
        """oneDNN on the weight itself. That is slower than on a packed copy, but takes no more memory."""
        run = torch.ops.mkldnn._linear_pointwise.default
        return lambda x: run(x, weight, bias, "none", [], "")

    def take(self, *modules: nn.Module) -> Layer:
        """One layer with the outputs of all `modules`, which give up their weights."""
        heap.trim()  # Of the weights taken before, or the peak would hold both copies.
        weights = [module.get_parameter("weight") for module in modules]
        rows = [weight.T if isinstance(modules[0], Conv1D) else weight for weight in weights]
        biases = [module.get_parameter("bias") for module in modules if module.bias is not None]
        for module in modules:
            del module.weight
        return self.layer(rows[0] if len(rows) == 1 else torch.cat([*rows]), torch.cat([*biases]) if biases else None)

    def swap(self, module: nn.Module) -> None:
        """Pack the linear layers inside a module of transformers' own."""
        for child in module.modules():
            if type(child) in (nn.Linear, Conv1D):
                child.forward = self.take(child)
                child.weight = nn.Parameter(torch.empty(0))  # Some modules ask for its type.
        module.to(self.device)

    def embedding(self, module: nn.Module) -> Layer:
        weight = module.get_parameter("weight").detach()
        table = weight.to(self.device, torch.float16 if self.packs and self.halves(weight) else torch.float32)
        return lambda ids: table[ids].float()


def _in_half(weight: Tensor, bias: Tensor | None) -> Layer:
    """T5's activations overflow float16. With each input scaled to length 1, no output exceeds its weights' length."""

    def layer(x: Tensor) -> Tensor:
        length = torch.linalg.vector_norm(x, dim=-1, keepdim=True).clamp_(min=1e-30)
        y = functional.linear((x / length).half(), weight).float().mul_(length)
        return y if bias is None else y.add_(bias)

    return layer
