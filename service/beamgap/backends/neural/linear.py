"""Linear layers, packed for the few rows of a decoding step.

The packed operators are private to torch and exist on x86 alone, so they stay in this file and `int8`.
"""

import logging
import platform
import threading
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.weak import WeakTensorKeyDictionary
from transformers.pytorch_utils import Conv1D

from beamgap import heap
from beamgap.backends.neural import int8, sparse
from beamgap.settings import Precision

log = logging.getLogger(__name__)

Layer = Callable[[Tensor], Tensor]

_HALF_STEP = 2.0**-25  # Half of float16's smallest step. Only weights near 0 are rounded by less.
_HALF_RANGE = 60_000
_CACHED_WEIGHTS = 2**22
_SPARSE_SHARE = 0.06
# How far a token's log-probability may be from a plain forward pass, in the check at load.
_TOLERANCES: dict[Precision, float] = {"float32": 1e-3, "float16": 0.25, "int8": 4.0}


@dataclass(frozen=True)
class Packer:
    device: torch.device
    precision: Precision = "float32"
    tables: WeakTensorKeyDictionary = field(default_factory=WeakTensorKeyDictionary)
    """The stored form of each embedding's weights."""

    @property
    def tolerance(self) -> float:
        return _TOLERANCES[self.precision]

    @property
    def is_cpu(self) -> bool:
        return self.device.type == "cpu"

    @cached_property
    def packs(self) -> bool:
        on_x86 = self.is_cpu and platform.machine().lower() in ("x86_64", "amd64")
        if not on_x86 or torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
            return False
        try:
            weight = torch.eye(8)
            layers = self.float16(weight), self.float32(weight), self.unpacked(weight), int8.layer([weight])
            return all(torch.allclose(layer(weight), weight) for layer in layers)
        except (AttributeError, RuntimeError, TypeError) as error:
            log.warning("this torch cannot pack weights, so they stay plain float32: %s", error)
            return False

    @property
    def has_fast_8_bits(self) -> bool:
        """Whether products in 8 bits beat those in 16 by enough to pay for correcting them."""
        return self.packs and int8.has_vnni()

    def fits_16_bits(self, weight: Tensor) -> bool:
        bound = _HALF_STEP if self.precision == "float32" else 32.0  # Even a rounded weight must not overflow.
        return all(bool(part.half().float().sub_(part).abs_().max() <= bound) for part in weight.split(256))

    def layer(self, weight: Tensor, bias: Tensor | None) -> Layer:
        """In the form that is fastest at this precision. `weight` is (outputs, inputs)."""
        bias = None if bias is None else bias.detach().to(self.device)
        weight = weight.detach()
        if self.precision == "int8":
            return int8.layer([weight], bias)
        if self.packs:
            return self.float16(weight, bias) if self.fits_16_bits(weight) else self.float32(weight, bias)
        if self.precision == "float16" and weight.norm(dim=1).max() < _HALF_RANGE:
            return _in_half(weight.to(self.device, torch.float16), bias)
        weight = weight.to(self.device)
        return lambda x: functional.linear(x, weight, bias)

    def float16(self, weight: Tensor, bias: Tensor | None = None) -> Layer:
        """Only the weights have 16 bits. The arithmetic is float32."""
        if weight.numel() > 2 * _CACHED_WEIGHTS:
            return self.float16_in_parts(weight.split(_CACHED_WEIGHTS // weight.shape[1] // 64 * 64), bias)
        packing = self._half_packer.submit(weight.contiguous(), bias)
        run = torch.ops.quantized.linear_dynamic_fp16.default._op  # Its wrapper searches the arguments, for 10 µs.
        return lambda x: run(x, packing.result())

    @cached_property
    def _half_packer(self) -> _HalfPacker:
        return _HalfPacker(torch.get_num_threads())

    def float16_in_parts(self, parts: Iterable[Tensor], bias: Tensor | None) -> Layer:
        """The kernel reads all its weights again for every few rows, which is quick only from the processor's cache."""
        layers, start = [], 0
        for part in parts:
            layers.append(self.float16(part, None if bias is None else bias[start : start + len(part)]))
            start += len(part)
        return lambda x: torch.cat([layer(x) for layer in layers], -1)

    def float32(self, weight: Tensor, bias: Tensor | None = None) -> Layer:
        return self.unpacked(torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 8), bias)

    def unpacked(self, weight: Tensor, bias: Tensor | None = None) -> Layer:
        """oneDNN on the weight itself. That is slower than on a packed copy, but takes no more memory."""
        run = torch.ops.mkldnn._linear_pointwise.default
        return lambda x: run(x, weight, bias, "none", [], "")

    def take(self, *modules: Any) -> Layer:
        """One layer with the outputs of all `modules`, which give up their weights."""
        heap.trim()  # Gives back the weights that were taken before, or the peak would hold both copies.
        rows = [module.weight.T if isinstance(module, Conv1D) else module.weight for module in modules]
        bias = None
        if any(module.bias is not None for module in modules):
            parts = zip(modules, rows, strict=True)
            bias = torch.cat([torch.zeros(len(own)) if module.bias is None else module.bias for module, own in parts])
        for module in modules:
            del module.weight
        return self.layer(rows[0] if len(rows) == 1 else torch.cat(rows), bias)

    def take_after(self, activation: str, module: Any) -> Layer:
        """The layer that reads an activation. After a ReLU, a trained model's inputs are often 95% zeros.

        Skipping those is exact, and takes two thirds of the time. The first input, at load, shows if it pays.
        """
        if activation != "relu" or self.precision == "int8" or not self.packs:
            return self.take(module)
        chosen: list[Layer] = []
        modules = [module]

        def run(x: Tensor) -> Tensor:
            if not chosen:
                is_sparse, own = x.count_nonzero() < _SPARSE_SHARE * x.numel(), modules.pop()
                chosen.append(sparse.layer(own.weight.detach(), own.bias) if is_sparse else self.take(own))
                own.weight = None
            return chosen[0](x)

        return run

    def swap(self, module: nn.Module) -> None:
        """Pack the linear layers inside a module of transformers' own."""
        for child in module.modules():
            if type(child) in (nn.Linear, Conv1D):
                child.forward = self.take(child)
                child.weight = nn.Parameter(torch.empty(0))  # Some modules ask for its type.
        module.to(self.device)

    def embedding(self, module: nn.Module) -> Layer:
        """An encoder and a decoder often share theirs, and then so do these."""
        weight = module.get_parameter("weight")
        if weight not in self.tables:
            kind = torch.float16 if self.packs and self.fits_16_bits(weight) else torch.float32
            self.tables[weight] = weight.detach().to(self.device, kind)
        table = self.tables[weight]
        return lambda ids: table[ids].float()


class _HalfPacker:
    """Packing into 16 bits is most of a large model's loading, and torch gives it one core. So layers overlap."""

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._room = threading.Semaphore(threads)  # Each layer that waited would hold a copy of its weights.
        with warnings.catch_warnings(action="ignore"):  # It warns once that it is deprecated. It has no successor.
            torch.ops.quantized.linear_prepack_fp16(torch.eye(1), None)

    def submit(self, weight: Tensor, bias: Tensor | None) -> Future[Any]:
        self._room.acquire()
        packing = self._pool.submit(torch.ops.quantized.linear_prepack_fp16, weight, bias)
        packing.add_done_callback(lambda _: self._room.release())
        return packing


def _in_half(weight: Tensor, bias: Tensor | None) -> Layer:
    """T5's activations overflow float16. With each input scaled to length 1, no output exceeds its weights' length."""

    def layer(x: Tensor) -> Tensor:
        length = torch.linalg.vector_norm(x, dim=-1, keepdim=True).clamp_(min=1e-30)
        y = functional.linear((x / length).half(), weight).float().mul_(length)
        return y if bias is None else y.add_(bias)

    return layer
