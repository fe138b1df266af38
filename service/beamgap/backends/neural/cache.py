"""The key/value cache. Each token of each request has a slot, which is written once and never reordered."""

from collections.abc import Sequence
from sys import byteorder
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from beamgap.search.node import Node

Slots = bytes
"""Slot numbers, as int32 one after another. A pass joins hundreds of such lists, and bytes join fastest."""
SLOT = 4

_SMALLEST_BYTES = 2**26


def as_array(slots: Slots) -> NDArray[np.int32]:
    return np.frombuffer(slots, np.int32)


def as_run(slots: Slots) -> range | None:
    """Slots that ascend, as a range, if they have no gap."""
    run = range(int.from_bytes(slots[:SLOT], byteorder), int.from_bytes(slots[-SLOT:], byteorder) + 1)
    return run if len(run) * SLOT == len(slots) else None


class Shape(NamedTuple):
    layers: int
    heads: int
    kv_heads: int
    head_size: int
    width: int

    @property
    def layer_bytes(self) -> int:
        """Of one slot's keys and values in one layer."""
        return 4 * 2 * self.kv_heads * self.head_size

    @property
    def slot_bytes(self) -> int:
        return self.layers * self.layer_bytes + 4 * self.width


class KVCache:
    """All of a model's requests share it, so that one call can compute the attention of them all."""

    def __init__(self, shape: Shape, device: torch.device) -> None:
        self.shape = shape
        self.device = device
        self.is_cpu = device.type == "cpu"
        self.layers = [torch.empty(2 * shape.kv_heads, 0, shape.head_size, device=device) for _ in range(shape.layers)]
        """Each is (the keys' heads and then the values', slots, head size)."""
        self.hidden = torch.empty(0, shape.width, device=device)
        """Each token's last hidden state, from which more of its row can be had later."""
        self._is_taken = np.zeros(0, np.bool_)
        self._in_memory = 0  # Slots. On a CPU, those that were never written take none.
        self._smallest = min(_SMALLEST_BYTES // shape.slot_bytes, 4096)

    @property
    def capacity(self) -> int:
        return len(self._is_taken)

    def take(self, count: int, expected: int = 0) -> Slots:
        """The lowest free slots. If the cache must grow, it makes room for `expected` more, since growing copies it."""
        if len(free := np.flatnonzero(~self._is_taken)) < count:
            self._resize(max(2 * self.capacity, self.capacity + count + expected, self._smallest))
            free = np.flatnonzero(~self._is_taken)
        self._is_taken[taken := free[:count]] = True
        written = int(taken.max(initial=-1)) + 1 if self.is_cpu else self.capacity
        self._in_memory = max(self._in_memory, written)
        return taken.astype(np.int32).tobytes()

    def free(self, slots: Slots) -> None:
        self._is_taken[as_array(slots)] = False
        if self._in_memory > self._smallest and not self._is_taken[self._in_memory // 8 :].any():
            self._resize(max(2 * self._extent(), self._smallest))
            if not self.is_cpu:  # Or torch would keep the memory from every other process.
                torch.get_device_module(self.device).empty_cache()

    def _extent(self) -> int:
        return int(np.flatnonzero(self._is_taken).max(initial=-1)) + 1

    @torch.inference_mode()
    def _resize(self, capacity: int) -> None:
        """A layer at a time, so that the cache is never held twice."""
        used = self._in_memory = self._extent()
        self._is_taken = self._is_taken[:capacity]  # Should memory run out below, no layer is smaller than this.
        for index, old in enumerate(self.layers):
            self.layers[index] = new = old.new_empty(len(old), capacity, old.shape[2])
            new[:, :used] = old[:, :used]
        hidden = self.hidden.new_empty(capacity, self.shape.width)
        hidden[:used] = self.hidden[:used]
        self.hidden, self._is_taken = hidden, np.pad(self._is_taken, (0, capacity - self.capacity))


class Chunk(NamedTuple):
    """The tokens that one pass adds for one request: some of its prompt, and then some nodes."""

    tokens: list[int]
    nodes: Sequence[Node]
    slots: Slots
    """One for each token."""
    source: Slots
    """What they all attend to in an encoder's output."""
    shared: Slots
    """What they all attend to in the decoder: the prompt so far."""
    own: list[Slots]
    """What each attends to after that, in order, up to and with itself."""
    run: range | None
    """All of the request's slots in the decoder, if they lie in one run, as they do while it runs alone."""


class RequestCache:
    """The slots of one request. The prompt's last token is the root's, and each later token is a node's."""

    def __init__(self, cache: KVCache, prompt: Sequence[int]) -> None:
        self.prompt = prompt
        self.source: Slots = b""
        self._cache = cache
        self._read: Slots = b""  # The prompt's, so far.
        self._paths: dict[Node, Slots] = {}  # From the root to each node.
        self._spare: Slots = b""  # Those of dropped nodes. To use them again keeps the run whole.
        self._run: range | None = range(0)

    @property
    def unread(self) -> int:
        return len(self.prompt) - 1 - len(self._read) // SLOT

    def holds(self, node: Node) -> bool:
        return node in self._paths

    def slot(self, node: Node) -> Slots:
        return self._paths[node][-SLOT:]

    def slots_lacking(self, tokens: int) -> int:
        return max(0, tokens - len(self._spare) // SLOT)

    def plan(self, prefill: int, nodes: Sequence[Node], taken: Slots) -> Chunk:
        """For `prefill` more tokens of the prompt, and then `nodes`, parents first. Nothing changes until `add`.

        `taken` are the slots that were lacking.
        """
        slots = self._spare[: (prefill + len(nodes)) * SLOT] + taken
        new_slots = (slots[at : at + SLOT] for at in range(0, len(slots), SLOT))
        start, own, read = len(self._read) // SLOT, [], b""
        for _ in range(prefill):
            read += next(new_slots)
            own.append(read)
        planned: dict[Node, Slots] = {}
        for node in nodes:
            above = (planned.get(node.parent) or self._paths[node.parent]) if node.depth else read
            planned[node] = above + next(new_slots)
        tokens = [*self.prompt[start : start + prefill], *[n.token if n.depth else self.prompt[-1] for n in nodes]]
        run = self._run_with(taken) if taken else self._run
        return Chunk(tokens, nodes, slots, self.source, self._read, [*own, *planned.values()], run)

    def _run_with(self, slots: Slots) -> range | None:
        old, new = self._run, as_run(slots)
        if old is None or new is None or (old and old.stop != new.start):
            return None
        return range(new.start - len(old), new.stop)

    def add(self, chunk: Chunk) -> None:
        """Call this once the chunk's pass has succeeded."""
        prefill, self._run = len(chunk.tokens) - len(chunk.nodes), chunk.run
        self._read += chunk.own[prefill - 1] if prefill else b""
        self._spare = self._spare[len(chunk.slots) :]
        for node, path in zip(chunk.nodes, chunk.own[prefill:], strict=True):
            self._paths[node] = path[prefill * SLOT :]

    def replace(self, old: Node, new: Node) -> None:
        """Both have the same tokens."""
        self._paths[new] = self._paths.pop(old)

    def drop(self, nodes: Sequence[Node]) -> None:
        self._spare += b"".join([self._paths.pop(node)[-SLOT:] for node in nodes])

    def keep_only(self, path: Sequence[Node]) -> None:
        kept = {node: self._paths.pop(node) for node in path}
        self._cache.free(b"".join(map(self.slot, self._paths)))
        self._paths, self._run = kept, None

    def close(self) -> None:
        if held := self.source + self._read + self._spare + b"".join(map(self.slot, self._paths)):
            self._cache.free(held)
        self.source, self._read, self._spare, self._paths = b"", b"", b"", {}
