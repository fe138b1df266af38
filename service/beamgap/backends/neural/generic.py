"""Any other decoder-only model: transformers' own modules, with our attention and packed weights."""

from collections.abc import Iterator
from contextvars import ContextVar
from functools import cache
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from beamgap.backends.neural.batch import DecoderBatch, EncoderBatch
from beamgap.backends.neural.cache import Shape
from beamgap.backends.neural.linear import Packer

_batch: ContextVar[DecoderBatch] = ContextVar("batch")


class GenericDecoder:
    def __init__(self, model: Any, packer: Packer) -> None:
        config = model.config
        if config.is_encoder_decoder or not model._supports_attention_backend:
            raise NotImplementedError("its attention cannot be replaced")
        if not {"full_attention", "sliding_attention"}.issuperset(getattr(config, "layer_types", None) or ()):
            raise NotImplementedError("it has layers other than plain attention")
        heads = config.num_attention_heads
        self.shape = Shape(
            config.num_hidden_layers,
            heads,
            getattr(config, "num_key_value_heads", None) or heads,
            getattr(config, "head_dim", None) or config.hidden_size // heads,
            model.get_output_embeddings().in_features,
        )
        AttentionInterface.register("beamgap", _attend)
        config._attn_implementation = "beamgap"
        self._body = model.base_model
        packer.swap(self._body)

    def __call__(self, batch: DecoderBatch) -> Tensor:
        previous = _batch.set(batch)
        try:
            output = self._body(input_ids=batch.inputs[None], position_ids=batch.positions[None], use_cache=False)
        finally:
            _batch.reset(previous)
        hidden: Tensor = output.last_hidden_state[0]
        return hidden

    def encode(self, batch: EncoderBatch) -> Iterator[Tensor]:
        raise NotImplementedError("it has no encoder")


def _attend(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any) -> tuple[Tensor, None]:
    # The check at load sees only short prefixes, so what matters only in long ones is refused by name.
    window = options.get("sliding_window")
    if options.get("softcap") or options.get("s_aux") is not None:
        raise NotImplementedError("its attention caps its scores or has sinks")
    if "sliding_window" not in options and getattr(module.config, "sliding_window", None):
        raise NotImplementedError("its attention has a window that only its mask knows")
    bias = _band(window, query.device) if window else None
    scale = options.get("scaling") or query.shape[3] ** -0.5
    output = _batch.get().attend(module.layer_idx, query[0], torch.cat((key[0], value[0])), scale, bias)
    return output.view(1, len(output), query.shape[1], -1), None


@cache
def _band(window: int, device: torch.device) -> Tensor:
    return torch.tensor([[0.0] * window + [-torch.inf]], device=device)
