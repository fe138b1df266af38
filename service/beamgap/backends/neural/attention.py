"""Attention over the cache, where each token has its own list of slots to attend to.

The usual kernels want one rectangle for each request. For a few rows over a few dozen slots, such a call costs several
times its arithmetic. So on a CPU, the lists of all requests become one sparse matrix instead.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from beamgap.backends.neural.cache import SLOT, KVCache, Slots, as_array
from beamgap.backends.neural.sparse import sampled_product, sparse_matrix, weighted_sums

# From so many rows over so many shared slots, a dense product wins even though it must copy the slots first.
_DENSE_ROWS, _DENSE_SLOTS = 32, 128
_PRODUCTS_PER_CALL = 16_000  # Products of a query and a key that take as long as a call's overhead.


class Lists(NamedTuple):
    """What one request's tokens attend to."""

    rows: range
    """Their places in the batch."""
    shared: Slots
    own: Sequence[Slots]
    """For each token, the slots that follow the shared ones."""


class Attention:
    """Planned once for a pass, and then used by every layer."""

    def __init__(self, requests: Sequence[Lists], cache: KVCache) -> None:
        self._parts: list[_Dense | _Sparse] = []
        tokens: list[tuple[Slots, int]] = []
        for request in requests:
            rows, shared, own = request
            if cache.device.type != "cpu" or (len(rows) >= _DENSE_ROWS and len(shared) >= _DENSE_SLOTS * SLOT):
                self._parts.append(_Dense(request, cache))
            else:
                tokens += zip([shared + slots for slots in own], rows, strict=True)
        self._parts += [_Sparse(group, cache) for group in _by_length(tokens, cache.shape.heads)]

    def __call__(self, queries: Tensor, stored: Tensor, scale: float, by_distance: Tensor | None = None) -> Tensor:
        """From queries (heads, tokens, head size) and a layer of the cache, to (tokens, heads × head size).

        `by_distance` is a bias, (heads or 1, distances), whose last column stands for all greater distances.
        """
        heads, count, size = queries.shape
        if len(self._parts) == 1:
            return self._parts[0](queries, stored, scale, by_distance).transpose(0, 1).reshape(count, -1)
        output = queries.new_empty(count, heads, size)
        for part in self._parts:
            attended = part(queries.index_select(1, part.rows), stored, scale, by_distance)
            output.index_copy_(0, part.rows, attended.transpose(0, 1))
        return output.view(count, -1)


def _by_length(tokens: list[tuple[Slots, int]], heads: int) -> list[list[tuple[Slots, int]]]:
    """A group's lists are padded to its longest. So much shorter ones get a group of their own."""
    groups: list[list[tuple[Slots, int]]] = []
    longest_first, longest = sorted(tokens, key=lambda token: -len(token[0])), 0
    for done, token in enumerate(longest_first):
        saving = (longest - len(token[0])) // SLOT * (len(tokens) - done) * heads
        if not groups or saving > _PRODUCTS_PER_CALL:
            groups.append([])
            longest = len(token[0])
        groups[-1].append(token)
    return [tokens] if len(groups) == 1 else groups


class _Sparse:
    """Scores are a sampled product, and the weighted sum of values is a bag of embeddings. No slot is copied."""

    def __init__(self, tokens: list[tuple[Slots, int]], cache: KVCache) -> None:
        heads, kv_heads, lists = cache.shape.heads, cache.shape.kv_heads, [slots for slots, _ in tokens]
        longest = max(map(len, lists))
        self.rows = torch.from_numpy(np.array([row for _, row in tokens]))
        self._length = longest // SLOT
        # Padding repeats a list's last slot, and has a negative distance.
        padded = as_array(b"".join([slots + slots[-SLOT:] * ((longest - len(slots)) // SLOT) for slots in lists]))
        self._distances = np.array([len(slots) // SLOT - 1 for slots in lists])[:, None] - np.arange(self._length)
        # A layer is read as one matrix, with a row for each head's each slot.
        capacity = cache.layers[0].shape[1]
        first_rows = np.arange(heads, dtype=np.int32) // (heads // kv_heads) * capacity
        self._columns = torch.from_numpy((first_rows[:, None] + padded).ravel())
        self._starts = torch.arange(0, len(self._columns) + 1, self._length, dtype=torch.int32)
        self._size = heads * len(lists), kv_heads * capacity
        self._biases: dict[Tensor | None, Tensor] = {}

    def __call__(self, queries: Tensor, stored: Tensor, scale: float, by_distance: Tensor | None) -> Tensor:
        size = queries.shape[2]
        keys, values = stored.view(2, -1, size).unbind()
        scores = sampled_product(self._bias(by_distance), queries.reshape(-1, size), keys, scale)
        weights = scores.view(-1, self._length).softmax(1).view(-1)
        return weighted_sums(values, self._starts, self._columns, weights).view(queries.shape)

    def _bias(self, by_distance: Tensor | None) -> Tensor:
        if by_distance not in self._biases:
            table = np.zeros((1, 1), np.float32) if by_distance is None else by_distance.numpy()
            bias = np.empty((len(self._columns) // self._distances.size, *self._distances.shape), np.float32)
            bias[:] = np.where(self._distances < 0, -np.inf, table.take(self._distances, axis=1, mode="clip"))
            self._biases[by_distance] = sparse_matrix(self._starts, self._columns, bias.ravel(), self._size)
        return self._biases[by_distance]


class _Dense:
    """One request's tokens over every slot that any of them attends to, with a mask."""

    def __init__(self, request: Lists, cache: KVCache) -> None:
        shared, lengths = len(request.shared) // SLOT, [len(slots) // SLOT for slots in request.own]
        others, column = np.unique(as_array(b"".join(request.own)), return_inverse=True)
        row, positions = np.repeat(np.arange(len(lengths)), lengths), np.arange(shared + len(others))
        positions[shared + column] = shared + np.concatenate([np.arange(length) for length in lengths])
        mask = np.zeros((len(lengths), len(positions)), np.float32)
        mask[:, shared:] = -np.inf
        mask[row, shared + column] = 0

        self.rows = torch.arange(request.rows.start, request.rows.stop, device=cache.device)
        self._slots = torch.from_numpy(np.concatenate([as_array(request.shared), others])).to(cache.device)
        self._distances = shared - 1 + np.array(lengths)[:, None] - positions
        self._biases: dict[Tensor | None, Tensor] = {None: torch.from_numpy(mask).to(cache.device)}

    def __call__(self, queries: Tensor, stored: Tensor, scale: float, by_distance: Tensor | None) -> Tensor:
        if by_distance is not None and by_distance not in self._biases:
            distances = torch.from_numpy(self._distances.clip(0, by_distance.shape[1] - 1)).to(by_distance.device)
            self._biases[by_distance] = (by_distance[:, distances] + self._biases[None])[None]
        keys, values = stored.index_select(1, self._slots)[None].chunk(2, 1)
        bias = self._biases[by_distance]
        return scaled_dot_product_attention(queries[None], keys, values, bias, scale=scale, enable_gqa=True)[0]
