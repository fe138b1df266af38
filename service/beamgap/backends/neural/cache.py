"""One request's keys and values. Each token has a slot, written once and never reordered."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from beamgap.search.node import Node

Slots = NDArray[np.int64]


class Shape(NamedTuple):
    layers: int
    kv_heads: int
    head_size: int
    width: int

    @property
    def slot_bytes(self) -> int:
        return 4 * (2 * self.layers * self.kv_heads * self.head_size + self.width)


class Chunk(NamedTuple):
    """The tokens that one pass adds to a cache, and what each may attend to."""

    cache: "KVCache"
    tokens: list[int]
    columns: Slots | None
    """The slots that the mask's columns stand for; None is all of them."""
    mask: NDArray[np.float32]
    """(tokens, columns): 0 for a token's ancestors and itself, else −inf."""


class KVCache:
    """The prompt fills the first slots. Its last token is the root's, and each later slot is a node's."""

    def __init__(self, shape: Shape, prompt: Sequence[int], expected_nodes: int, device: torch.device) -> None:
        self._prompt = prompt
        self._expected = len(prompt) + expected_nodes  # Taken at once, since growing a large cache stalls a pass.
        self._shared = len(prompt) - 1  # Slots that every node attends to.
        self.size = 0  # Slots that hold their keys and values. A pass moves this on once it has succeeded.
        self.slots: dict[Node, int] = {}
        self.keys_values = torch.empty(shape.layers, 2 * shape.kv_heads, 0, shape.head_size, device=device)
        self.hidden = torch.empty(0, shape.width, device=device)
        self.positions: Slots = np.empty(0, np.int64)
        self.source: list[tuple[Tensor, Tensor]] = []  # An encoder's keys and values, for each layer.
        self._lineages: dict[Node, Slots] = {}  # Of the last pass's nodes, whose children tend to be next.

    @property
    def unread(self) -> int:
        return max(0, self._shared - self.size)

    def holds(self, node: Node) -> bool:
        return self.slots.get(node, self.size) < self.size

    def plan(self, reading: int, nodes: list[Node]) -> Chunk:
        """Make room for `reading` more tokens of the prompt, then for `nodes`, parents before children."""
        start, shared = self.size, self._shared
        first_node, end = start + reading, start + reading + len(nodes)
        if end > len(self.positions):
            self._grow(max(end, self._expected, 2 * len(self.positions) - shared))
        self.positions[start:end] = [*range(start, first_node), *(shared + node.depth for node in nodes)]
        self.slots.update(zip(nodes, range(first_node, end), strict=True))
        tokens = [*self._prompt[start:first_node], *(node.token if node.depth else self._prompt[-1] for node in nodes)]
        lineages = self._trace(nodes)

        # In a large cache, most slots belong to other branches, and skipping them is worth a copy.
        columns = None
        if nodes and end > 2 * shared + 256:
            used = np.zeros(end, np.bool_)
            used[:shared] = used[np.concatenate(lineages)] = True
            if 3 * np.count_nonzero(used) < end:
                columns = np.flatnonzero(used)
                lineages = [columns.searchsorted(lineage) for lineage in lineages]
        mask = np.full((len(tokens), end if columns is None else len(columns)), -np.inf, np.float32)
        for row in range(reading):
            mask[row, : start + row + 1] = 0
        mask[reading:, :shared] = 0
        for row, lineage in enumerate(lineages, reading):
            mask[row, lineage] = 0
        return Chunk(self, tokens, columns, mask)

    def keep_only(self, path: list[Node]) -> None:
        kept, moved = [self.slots[node] for node in path], slice(self._shared, self._shared + len(path))
        with torch.inference_mode():
            self.keys_values[:, :, moved], self.hidden[moved] = self.keys_values[:, :, kept], self.hidden[kept]
        self.positions[moved] = self.positions[kept]
        self.slots = {node: slot for slot, node in enumerate(path, self._shared)}
        self.size, self._lineages = moved.stop, {}

    def _trace(self, nodes: list[Node]) -> list[Slots]:
        """Each node's slot and those of its ancestors."""
        known = self._lineages
        for node in nodes:
            known.pop(node, None)  # It may have had another slot, in a pass that failed.
            trail, at = [], node
            while at.depth >= 0 and at not in known:
                trail.append(self.slots[at])
                at = at.parent
            known[node] = np.array(trail) if at.depth < 0 else np.concatenate((known[at], trail))
        self._lineages = {node: known[node] for node in nodes} if nodes else known
        return [known[node] for node in nodes]

    def _grow(self, capacity: int) -> None:
        layers, heads, _, head_size = self.keys_values.shape
        keys_values = self.keys_values.new_empty(layers, heads, capacity, head_size)
        hidden = self.hidden.new_empty(capacity, self.hidden.shape[1])
        keys_values[:, :, : self.size], hidden[: self.size] = (
            self.keys_values[:, :, : self.size],
            self.hidden[: self.size],
        )
        self.keys_values, self.hidden, self.positions = keys_values, hidden, np.resize(self.positions, capacity)
