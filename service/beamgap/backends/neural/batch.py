"""One forward pass: tokens from many requests go through the weights together, and attend apart."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from beamgap.backends.neural.cache import Chunk


class _Window:
    """One chunk's views of its cache, made once so that each layer costs two calls."""

    def __init__(self, chunk: Chunk) -> None:
        cache, device = chunk.cache, chunk.cache.keys_values.device
        end, heads = cache.size + len(chunk.tokens), cache.keys_values.shape[1] // 2
        stored = cache.keys_values[:, None, :, :end]
        self.source = cache.source
        self.positions = torch.from_numpy(cache.positions[:end]).to(device)
        self.own_positions = self.positions[cache.size :]
        self.writes = stored[:, :, :, cache.size :].unbind()
        self.keys, self.values = stored[:, :, :heads].unbind(), stored[:, :, heads:].unbind()
        self.columns = None if chunk.columns is None else torch.from_numpy(chunk.columns).to(device)
        self._masks: dict[Tensor | None, Tensor] = {None: torch.from_numpy(chunk.mask).to(device)}

    def mask(self, by_distance: Tensor | None) -> Tensor:
        if by_distance is not None and by_distance not in self._masks:
            seen = self.positions if self.columns is None else self.positions[self.columns]
            distance = (self.own_positions[:, None] - seen).clamp_(0, by_distance.shape[1] - 1)
            self._masks[by_distance] = (by_distance[:, distance] + self._masks[None])[None]
        return self._masks[by_distance]


class Batch:
    def __init__(self, chunks: Sequence[Chunk], device: torch.device) -> None:
        self._windows = [_Window(chunk) for chunk in chunks]
        self.sizes = [len(chunk.tokens) for chunk in chunks]
        self.tokens = torch.tensor([token for chunk in chunks for token in chunk.tokens], device=device)
        self.positions = torch.cat([window.own_positions for window in self._windows])

    def attend(
        self, layer: int, queries: Tensor, keys_values: Tensor, scale: float | None, by_distance: Tensor | None = None
    ) -> Tensor:
        """Store the keys and values, and attend to each token's ancestors.

        Inputs are (1, heads, tokens, head size), the keys' heads before the values'. `by_distance` is a bias,
        (heads or 1, distances), whose last column stands for all greater distances. Returns (tokens, width).
        """
        outputs = []
        for window, query, new in zip(self._windows, self._split(queries), self._split(keys_values), strict=True):
            window.writes[layer].copy_(new)
            keys, values = window.keys[layer], window.values[layer]
            if window.columns is not None:
                keys, values = keys.index_select(2, window.columns), values.index_select(2, window.columns)
            mask = window.mask(by_distance)
            outputs.append(scaled_dot_product_attention(query, keys, values, mask, scale=scale, enable_gqa=True))
        return _join(outputs)

    def attend_source(self, layer: int, queries: Tensor, scale: float) -> Tensor:
        pairs = zip(self._windows, self._split(queries), strict=True)
        return _join(
            [scaled_dot_product_attention(query, *window.source[layer], scale=scale) for window, query in pairs]
        )

    def _split(self, tensor: Tensor) -> Sequence[Tensor]:
        return (tensor,) if len(self.sizes) == 1 else tensor.split_with_sizes(self.sizes, 2)


def _join(outputs: list[Tensor]) -> Tensor:
    joined = outputs[0] if len(outputs) == 1 else torch.cat(outputs, 2)
    return joined.transpose(1, 2).reshape(joined.shape[2], -1)
