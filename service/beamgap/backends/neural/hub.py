"""What a Hugging Face model says about itself, and the plain forward pass that is always right."""

from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from beamgap.backends.dense import Floats
from beamgap.backends.neural.module import last_logprobs
from beamgap.backends.neural.tokenizer import HubTokenizer
from beamgap.backends.plain import PlainModel
from beamgap.backends.text import TextModel


class HubModel(TextModel):
    def __init__(self, model: Any, tokenizer: Any) -> None:
        config, settings = model.config, model.generation_config
        seq2seq = bool(config.is_encoder_decoder)
        self.kind = "seq2seq" if seq2seq else "causal"
        self.description = f"{'An encoder-decoder' if seq2seq else 'A decoder-only'} model ({config.model_type})."
        ends = settings.eos_token_id if settings.eos_token_id is not None else tokenizer.eos_token_id
        ends = [ends] if isinstance(ends, int) else list(ends or ())
        start = next(
            (token for token in (settings.bos_token_id, tokenizer.bos_token_id, *ends) if token is not None), None
        )
        size = config.get_text_config(decoder=True).vocab_size
        self.tokenizer = text = HubTokenizer(tokenizer, size, [end for end in ends if end < size], start, seq2seq)
        self.spelling = text.spelling
        positions = getattr(config.get_text_config(), "max_position_embeddings", None) or getattr(
            config, "n_positions", None
        )
        self.context = positions or (tokenizer.model_max_length if tokenizer.model_max_length < 10**9 else 2048)
        if seq2seq:
            self.decoder_start = decoder_start(settings)
            self.first_token = settings.forced_bos_token_id
        alone = [word[0] for word in settings.bad_words_ids or () if len(word) == 1 and word[0] not in ends]
        self.suppressed = [*(settings.suppress_tokens or ()), *alone]
        self.suppressed_at_start = settings.begin_suppress_tokens or ()
        defaults = {
            "beam_width": settings.num_beams if (settings.num_beams or 1) > 1 else None,
            "length_penalty": settings.length_penalty,
            "early_stopping": settings.early_stopping is True or None,
            "no_repeat_ngram_size": settings.no_repeat_ngram_size or None,
            "min_tokens": settings.min_new_tokens,
            "max_tokens": settings.max_new_tokens,
            "min_length": settings.min_length,  # These two count the prompt, or the decoder's start token.
            "max_length": settings.max_length,
        }
        self.defaults = {name: value for name, value in defaults.items() if value is not None}


class SlowModel(HubModel, PlainModel):
    """Runs every prefix from its first token."""

    batch_size = 32

    def __init__(self, model: Any, tokenizer: Any, device: torch.device) -> None:
        super().__init__(model, tokenizer)
        self._model, self._device = model.to(device), device

    def logprobs(self, prefixes: list[list[int]], sources: list[list[int]]) -> Floats:
        return plain_logprobs(self._model, prefixes, sources, self._device)


def decoder_start(settings: Any) -> int:
    return int(settings.bos_token_id if settings.decoder_start_token_id is None else settings.decoder_start_token_id)


def plain_logprobs(model: Any, prefixes: list[list[int]], sources: list[list[int]], device: torch.device) -> Floats:
    encoded: dict[tuple[int, ...], Tensor] = {}

    def forward(ids: Tensor, source: tuple[int, ...]) -> Any:
        if not source:
            return model(input_ids=ids, use_cache=False)
        if source not in encoded:
            encoded[source] = model.get_encoder()(input_ids=torch.tensor([source], device=device))[0]
        states: Any = encoded[source].expand(len(ids), -1, -1)
        return model(encoder_outputs=BaseModelOutput(states), decoder_input_ids=ids, use_cache=False)

    return last_logprobs(forward, prefixes, [tuple(source) for source in sources], device)
