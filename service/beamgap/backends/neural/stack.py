"""A transformer's forward pass, written once for the decoders and encoders of every family."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor, view_as_complex

from beamgap.backends.neural.batch import DecoderBatch, EncoderBatch
from beamgap.backends.neural.cache import Shape
from beamgap.backends.neural.linear import Layer


class Network(Protocol):
    """A model up to its output layer."""

    @property
    def shape(self) -> Shape: ...

    def __call__(self, batch: DecoderBatch) -> Tensor:
        """The last hidden states, (tokens, width)."""

    def encode(self, batch: EncoderBatch) -> Iterator[Tensor]:
        """For each layer, the keys and values that its cross-attention reads."""


@dataclass
class Sublayer:
    """norm → into → attention or activation → out, around a residual connection."""

    norm: Layer
    into: Layer
    out: Layer


@dataclass
class Block:
    attention: Sublayer
    mlp: Sublayer
    scale: float
    cross: Sublayer | None = None
    cross_keys_values: Layer | None = None


@dataclass
class Stack:
    shape: Shape
    embed: Callable[[Tensor, Tensor], Tensor]
    """From inputs and positions."""
    blocks: list[Block]
    activation: Layer
    final_norm: Layer | None = None
    """A stack without one normalises after each sublayer, not before."""
    rotation: Layer | None = None
    """From positions to rotary angles, as complex numbers."""
    by_distance: Tensor | None = None
    """A bias on attention, by how far a key is from its query."""
    encoder: Stack | None = None

    def __call__(self, batch: DecoderBatch | EncoderBatch) -> Tensor:
        x = self.embed(batch.inputs, batch.positions)
        _, heads, kv_heads, size, _ = self.shape
        rotation = self.rotation and self.rotation(batch.positions)
        for layer, block in enumerate(self.blocks):
            projected = self._enter(block.attention, x)
            if rotation is not None:
                view_as_complex(projected.view(len(x), -1, size // 2, 2))[:, : heads + kv_heads].mul_(rotation)
            queries, keys_values = self._by_head(projected).split_with_sizes((heads, 2 * kv_heads))
            attended = batch.attend(layer, queries, keys_values, block.scale, self.by_distance)
            x = self._leave(block.attention, x, attended)
            if block.cross and isinstance(batch, DecoderBatch):
                queries = self._by_head(self._enter(block.cross, x))
                x = self._leave(block.cross, x, batch.attend_source(layer, queries, block.scale))
            x = self._leave(block.mlp, x, self.activation(self._enter(block.mlp, x)))
        return self.final_norm(x) if self.final_norm else x

    def encode(self, batch: EncoderBatch) -> Iterator[Tensor]:
        assert self.encoder
        states = self.encoder(batch)
        return (self._by_head(block.cross_keys_values(states)) for block in self.blocks if block.cross_keys_values)

    def _enter(self, sublayer: Sublayer, x: Tensor) -> Tensor:
        return sublayer.into(sublayer.norm(x) if self.final_norm else x)

    def _leave(self, sublayer: Sublayer, x: Tensor, inner: Tensor) -> Tensor:
        x = sublayer.out(inner).add_(x)
        return x if self.final_norm else sublayer.norm(x)

    def _by_head(self, x: Tensor) -> Tensor:
        """(tokens, heads × size) as (heads, tokens, size)."""
        count, width = x.shape
        size = self.shape.head_size
        return x.as_strided((width // size, count, size), (size, width, 1))
