"""One forward pass: tokens from many requests go through the weights together, and attend apart."""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from beamgap.backends.neural.attention import Attention, Lists
from beamgap.backends.neural.cache import SLOT, Chunk, KVCache, Slots, as_array, as_run
from beamgap.backends.neural.linear import Packer

_LONG_SOURCE = 500


@cache
def _is_intel() -> bool:
    """torch's own attention runs on Intel's matrix library. There it is twice as fast as ours, and on AMD slower."""
    return "Intel" in torch.cpu.get_capabilities().get("cpu_name", "")


def as_index(slots: Slots, device: torch.device) -> Tensor:
    return torch.from_numpy(as_array(slots).astype(np.int64)).to(device)


class DecoderBatch:
    def __init__(self, chunks: Sequence[Chunk], cache: KVCache) -> None:
        tokens = [token for chunk in chunks for token in chunk.tokens]
        positions = [(len(chunk.shared) + len(own)) // SLOT - 1 for chunk in chunks for own in chunk.own]
        self.inputs, self.positions = torch.from_numpy(np.array([tokens, positions])).to(cache.device)
        self.slots = as_index(b"".join([chunk.slots for chunk in chunks]), cache.device)
        self._cache = cache
        edges = pairwise(accumulate((len(chunk.tokens) for chunk in chunks), initial=0))
        self._chunks = [(range(*edge), chunk) for edge, chunk in zip(edges, chunks, strict=True)]
        self._own = Attention([Lists(rows, chunk.shared, chunk.own, chunk.run) for rows, chunk in self._chunks], cache)

    def attend(self, layer: int, queries: Tensor, keys_values: Tensor, scale: float, bias: Tensor | None) -> Tensor:
        """Store the keys and values, and attend to each token's ancestors. `bias` is by distance.

        Inputs are (heads, tokens, head size), the keys' heads before the values'. Returns (tokens, width).
        """
        stored = self._cache.layers[layer].index_copy_(1, self.slots, keys_values)
        return self._own(queries, stored, scale, bias)

    def attend_source(self, layer: int, queries: Tensor, scale: float) -> Tensor:
        return self._cross(queries, self._cache.layers[layer], scale)

    @cached_property
    def _cross(self) -> Attention:
        lists = [Lists(rows, chunk.source, [b""] * len(rows), as_run(chunk.source)) for rows, chunk in self._chunks]
        return Attention(lists, self._cache)


class EncoderBatch:
    """Whole sources, one after another with no padding. Each token attends to all of its own source."""

    def __init__(self, inputs: Tensor, sizes: list[int], packer: Packer) -> None:
        self.inputs = inputs.to(packer.device)
        self.positions = torch.cat([torch.arange(size) for size in sizes]).to(packer.device)
        self._sizes, self._packer = sizes, packer
        self._bias: Tensor | None = None

    def attend(self, layer: int, queries: Tensor, keys_values: Tensor, scale: float, bias: Tensor | None) -> Tensor:
        """As a decoder's, but the columns of `bias` run from the furthest key before a query to the furthest after."""
        if bias is not None and self._bias is None:
            places, far = torch.arange(max(self._sizes), device=bias.device), bias.shape[1] // 2
            self._bias = bias[None, :, (places - places[:, None]).clamp_(-far, far) + far]
        output = queries.new_empty(queries.shape[1], len(queries), queries.shape[2])
        parts = (tensor.split_with_sizes(self._sizes, 1) for tensor in (output.transpose(0, 1), queries, keys_values))
        for size, into, query, both in zip(self._sizes, *parts, strict=True):
            key, value = both.chunk(2)
            if size >= _LONG_SOURCE and bias is None and self._packer.packs and not _is_intel():
                self._attend_by_head(query * scale, key, value, into)
            else:
                mask = None if self._bias is None else self._bias[:, :, :size, :size]
                into[:] = scaled_dot_product_attention(query[None], key[None], value[None], mask, scale=scale)[0]
        return output.flatten(1)

    def _attend_by_head(self, queries: Tensor, keys: Tensor, values: Tensor, into: Tensor) -> None:
        """With the keys and values as packed weights, a long source takes two thirds of the time."""
        for query, key, value, output in zip(queries, keys, values, into, strict=True):
            score, mix = self._packer.float32(key), self._packer.float32(value.T)
            blocks = len(query) // _LONG_SOURCE  # So that the scores stay in the processor's cache.
            for block, place in zip(query.chunk(blocks), output.chunk(blocks), strict=True):
                scores = score(block)
                place[:] = mix(torch.softmax(scores, 1, out=scores))
