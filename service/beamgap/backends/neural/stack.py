"""A transformer decoder's forward pass, written once for GPT-2, Llama, T5 and BART."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor, nn, view_as_complex

from beamgap.backends.neural.batch import Batch
from beamgap.backends.neural.cache import Shape
from beamgap.backends.neural.linear import Layer


class Network(Protocol):
    """A model up to its output layer."""

    @property
    def shape(self) -> Shape: ...

    def __call__(self, batch: Batch) -> Tensor:
        """The last hidden states, (tokens, width)."""

    def encode(self, source: Tensor) -> list[tuple[Tensor, Tensor]]:
        """The keys and values that each layer's cross-attention reads."""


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
    heads: int
    embed: Callable[[Tensor, Tensor], Tensor]
    """From tokens and positions."""
    blocks: list[Block]
    activation: Layer
    final_norm: Layer | None = None
    """A stack without one normalises after each sublayer, not before."""
    rotation: Layer | None = None
    """From positions to rotary angles, as complex numbers."""
    by_distance: Tensor | None = None
    encoder: nn.Module | None = None

    def __call__(self, batch: Batch) -> Tensor:
        x = self.embed(batch.tokens, batch.positions)
        count, heads, size = len(x), self.heads, self.shape.head_size
        rotation = self.rotation and self.rotation(batch.positions)
        for layer, block in enumerate(self.blocks):
            projected = self._enter(block.attention, x)
            if rotation is not None:
                view_as_complex(projected.view(count, -1, size // 2, 2))[:, : heads + self.shape.kv_heads].mul_(
                    rotation
                )
            queries, keys_values = self._by_head(projected).split_with_sizes((heads, 2 * self.shape.kv_heads), 1)
            x = self._leave(
                block.attention, x, batch.attend(layer, queries, keys_values, block.scale, self.by_distance)
            )
            if block.cross:
                queries = self._by_head(self._enter(block.cross, x))
                x = self._leave(block.cross, x, batch.attend_source(layer, queries, block.scale))
            x = self._leave(block.mlp, x, self.activation(self._enter(block.mlp, x)))
        return self.final_norm(x) if self.final_norm else x

    def encode(self, source: Tensor) -> list[tuple[Tensor, Tensor]]:
        assert self.encoder
        states = self.encoder(source[None]).last_hidden_state[0]
        layers = (self._by_head(b.cross_keys_values(states)).contiguous() for b in self.blocks if b.cross_keys_values)
        return [(both[:, : self.heads], both[:, self.heads :]) for both in layers]

    def _enter(self, sublayer: Sublayer, x: Tensor) -> Tensor:
        return sublayer.into(sublayer.norm(x) if self.final_norm else x)

    def _leave(self, sublayer: Sublayer, x: Tensor, inner: Tensor) -> Tensor:
        x = sublayer.out(inner).add_(x)
        return x if self.final_norm else sublayer.norm(x)

    def _by_head(self, x: Tensor) -> Tensor:
        """(tokens, heads × size) as (1, heads, tokens, size)."""
        count, width = x.shape
        size = self.shape.head_size
        return x.as_strided((1, width // size, count, size), (count * width, size, width, 1))
