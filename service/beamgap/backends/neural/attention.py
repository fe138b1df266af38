"""Attention over the cache, where each token has its own list of slots to attend to.

The usual kernels want one rectangle for each request. For a few rows over a few dozen slots, such a call costs several
times its arithmetic. So on a CPU, the lists of all requests become one sparse matrix instead. A GPU copies
faster than it is called, so there each token gets a copy of its slots, and one call serves them all.

A request whose slots lie in one run is such a rectangle already, and is read in place if it is alone or large.
"""

from collections.abc import Iterable, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from beamgap.backends.neural.cache import SLOT, KVCache, Shape, Slots, as_array
from beamgap.backends.neural.sparse import sampled_product, sparse_matrix, weighted_sums

# From so many rows over so many shared slots, a dense product wins even though it must copy the slots first.
_DENSE_ROWS, _DENSE_SLOTS = 32, 128
_PRODUCTS_PER_CALL = 16_000  # Products of a query and a key that take as long as a call's overhead.
_DENSE_SPEEDUP = 7  # Of each product, once a slot has been read. Reading it takes about one sparse product's time.
_BYTES_PER_CALL = 2**26  # An estimate of what a GPU copies in that time.
_MOST_GATHERED_BYTES = 2**28
_ALIGNMENT = 8  # A GPU's kernel would copy a bias with any other row length, in every layer.

_Token = tuple[Slots, int]
"""The slots that it attends to, and its place in the batch."""


class Lists(NamedTuple):
    """What one request's tokens attend to."""

    rows: range
    """Their places in the batch."""
    shared: Slots
    own: Sequence[Slots]
    """For each token, the slots that follow the shared ones."""
    run: range | None
    """Slots that are all this request's. They start with the shared ones, and hold all the others."""

    @property
    def length(self) -> int:
        """Of all its tokens' lists together."""
        return (len(self.rows) * len(self.shared) + sum(map(len, self.own))) // SLOT


class Attention:
    """Planned once for a pass, and then used by every layer."""

    def __init__(self, requests: Sequence[Lists], cache: KVCache) -> None:
        self._parts: list[_Dense | _Sparse | _Gathered] = []
        tokens: list[_Token] = []
        kind = _Sparse if cache.is_cpu else _Gathered
        for request in requests:
            rows, shared, own, _ = request
            if cache.is_cpu and _is_faster_in_place(request, cache.shape, is_alone=len(requests) == 1):
                self._parts.append(_Dense(request, cache))
            elif kind.is_slower_than_dense(request, cache.shape):
                self._parts.append(_Dense(request._replace(run=None), cache))
            else:
                tokens += zip([shared + slots for slots in own], rows, strict=True)
        self._parts += [kind(group, cache) for group in kind.groups(tokens, cache.shape)]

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


def _is_faster_in_place(request: Lists, shape: Shape, is_alone: bool) -> bool:
    """Than as a sparse matrix. Alone, it saves that matrix's calls. In company, it adds one of its own."""
    if request.run is None:
        return False
    saving = shape.heads * (request.length - len(request.run) * (1 + len(request.rows) / _DENSE_SPEEDUP))
    return saving > (-_PRODUCTS_PER_CALL / 2 if is_alone else _PRODUCTS_PER_CALL)


def _by_length(tokens: list[_Token], slots_per_call: int) -> list[list[_Token]]:
    """A group's lists are padded to its longest. So much shorter ones get a group of their own."""
    groups: list[list[_Token]] = []
    longest_first, longest = sorted(tokens, key=lambda token: -len(token[0])), 0
    for done, token in enumerate(longest_first):
        saving = (longest - len(token[0])) // SLOT * (len(tokens) - done)
        if not groups or saving > slots_per_call:
            groups.append([])
            longest = len(token[0])
        groups[-1].append(token)
    return [tokens] if len(groups) == 1 else groups


def _padded(tokens: Sequence[_Token], multiple: int = 1) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Their slots, and how far each is from its token. Padding repeats a list's last slot, at a negative distance."""
    sizes = [len(slots) // SLOT for slots, _ in tokens]
    length = max(sizes) + -max(sizes) % multiple
    padded = b"".join([slots + slots[-SLOT:] * (length - len(slots) // SLOT) for slots, _ in tokens])
    return as_array(padded), np.array(sizes)[:, None] - np.arange(1, length + 1)


class _Sparse:
    """Scores are a sampled product, and the weighted sum of values is a bag of embeddings. No slot is copied."""

    @staticmethod
    def is_slower_than_dense(request: Lists, shape: Shape) -> bool:
        return len(request.rows) >= _DENSE_ROWS and len(request.shared) >= _DENSE_SLOTS * SLOT

    @staticmethod
    def groups(tokens: list[_Token], shape: Shape) -> Iterable[Sequence[_Token]]:
        return _by_length(tokens, _PRODUCTS_PER_CALL // shape.heads)

    def __init__(self, tokens: Sequence[_Token], cache: KVCache) -> None:
        heads, kv_heads = cache.shape.heads, cache.shape.kv_heads
        self.rows = torch.from_numpy(np.array([row for _, row in tokens]))
        padded, self._distances = _padded(tokens)
        self._length = self._distances.shape[1]
        # A layer is read as one matrix, with a row for each head's each slot.
        capacity = cache.layers[0].shape[1]
        first_rows = np.arange(heads, dtype=np.int32) // (heads // kv_heads) * capacity
        self._columns = torch.from_numpy((first_rows[:, None] + padded).ravel())
        self._starts = torch.arange(0, len(self._columns) + 1, self._length, dtype=torch.int32)
        self._size = heads * len(tokens), kv_heads * capacity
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


class _Gathered:
    """Each token is a batch of its own, over a copy of its slots."""

    @staticmethod
    def is_slower_than_dense(request: Lists, shape: Shape) -> bool:
        return request.length * shape.layer_bytes > _BYTES_PER_CALL

    @staticmethod
    def groups(tokens: list[_Token], shape: Shape) -> Iterable[Sequence[_Token]]:
        for group in _by_length(tokens, _BYTES_PER_CALL // shape.layer_bytes):
            token_bytes = max(len(slots) for slots, _ in group) // SLOT * shape.layer_bytes
            yield from batched(group, _MOST_GATHERED_BYTES // token_bytes, strict=False)

    def __init__(self, tokens: Sequence[_Token], cache: KVCache) -> None:
        slots, distances = _padded(tokens, _ALIGNMENT)
        rows = [row for _, row in tokens]
        numbers = torch.from_numpy(np.concatenate([slots, distances.ravel(), rows], dtype=np.int32)).to(cache.device)
        self._slots, flat, places = numbers.split_with_sizes([len(slots), len(slots), len(rows)])
        self.rows, self._distances = places.long(), flat.view(len(rows), 1, -1)
        self._biases: dict[Tensor | None, Tensor] = {None: torch.where(self._distances < 0, -torch.inf, 0.0)[None]}

    def __call__(self, queries: Tensor, stored: Tensor, scale: float, by_distance: Tensor | None) -> Tensor:
        kv_heads, (_, count, size) = len(stored) // 2, queries.shape

        def by_key(x: Tensor) -> Tensor:
            """The heads that share their keys take the place of a sequence of queries."""
            return torch.unflatten(x, 0, (min(kv_heads, len(x)), -1)).transpose(1, 2)

        if by_distance is not None and by_distance not in self._biases:
            bias = by_distance[:, self._distances[:, 0].clamp(0, by_distance.shape[1] - 1)]
            self._biases[by_distance] = (by_key(bias) + self._biases[None]).contiguous()
        keys, values = stored.index_select(1, self._slots).view(2, kv_heads, count, -1, size).unbind()
        output = scaled_dot_product_attention(by_key(queries), keys, values, self._biases[by_distance], scale=scale)
        return output.transpose(1, 2).flatten(0, 1)


class _Dense:
    """One request's tokens, with a mask: over its run of slots, or else over a copy of those that they attend to."""

    def __init__(self, request: Lists, cache: KVCache) -> None:
        self.rows = torch.arange(request.rows.start, request.rows.stop, device=cache.device)
        shared, own = len(request.shared) // SLOT, as_array(b"".join(request.own))
        self._slots: slice | Tensor
        column: NDArray[np.integer]
        if run := request.run:
            self._slots, width, column = slice(run.start, run.stop), len(run), own - run.start
        else:
            others, places = np.unique(own, return_inverse=True)
            self._slots = torch.from_numpy(np.concatenate([as_array(request.shared), others])).to(cache.device)
            width, column = shared + len(others), shared + places
        lengths, positions = np.array([len(slots) // SLOT for slots in request.own]), np.arange(width)
        row = np.repeat(np.arange(len(lengths)), lengths)
        positions[column] = shared + np.arange(len(own)) - (lengths.cumsum() - lengths)[row]
        mask = np.zeros((len(lengths), width), np.float32)
        mask[:, shared:] = -np.inf
        mask[row, column] = 0
        self._distances = shared - 1 + lengths[:, None] - positions
        self._biases: dict[Tensor | None, Tensor] = {None: torch.from_numpy(mask).to(cache.device)}

    def __call__(self, queries: Tensor, stored: Tensor, scale: float, by_distance: Tensor | None) -> Tensor:
        if by_distance is not None and by_distance not in self._biases:
            distances = torch.from_numpy(self._distances.clip(0, by_distance.shape[1] - 1)).to(by_distance.device)
            self._biases[by_distance] = (by_distance[:, distances] + self._biases[None])[None]
        read = stored[:, self._slots] if isinstance(self._slots, slice) else stored.index_select(1, self._slots)
        keys, values = read[None].chunk(2, 1)
        bias = self._biases[by_distance]
        return scaled_dot_product_attention(queries[None], keys, values, bias, scale=scale, enable_gqa=True)[0]
