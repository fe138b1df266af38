"""The slow path: transformers' plain forward pass on every prefix, from its first token. It is always right."""

from typing import Any

import torch
from torch import Tensor

from beamgap.backends.dense import Floats
from beamgap.backends.neural.hub import HubModel
from beamgap.backends.neural.module import last_logprobs
from beamgap.backends.neural.tokenizer import HubTokenizer
from beamgap.backends.plain import PlainModel
from beamgap.backends.text import Inputs


class SlowModel(HubModel, PlainModel):
    path = "slow"
    batch_size = 32

    def __init__(self, model: Any, tokenizer: HubTokenizer) -> None:
        super().__init__(model, tokenizer)
        self._model = model

    def logprobs(self, prefixes: list[list[int]], inputs: list[Inputs]) -> Floats:
        model, encoded = self._model, {}

        def forward(ids: Tensor, source: tuple[int, ...]) -> Any:
            if not source:
                return model(input_ids=ids, use_cache=False)
            if source not in encoded:
                encoded[source] = model.get_encoder()(input_ids=torch.tensor([source], device=model.device))
            # Of the encoder's own type, since a mixture of experts looks for more fields in it.
            states = type(encoded[source])(last_hidden_state=encoded[source][0].expand(len(ids), -1, -1))
            return model(encoder_outputs=states, decoder_input_ids=ids, use_cache=False)

        return last_logprobs(forward, prefixes, [tuple(each.source) for each in inputs], model.device)
