"""What a Hugging Face model says about itself, and the plain forward pass that is always right."""

from typing import Any

import torch
from torch import Tensor

from beamgap.backends.dense import Floats
from beamgap.backends.neural.module import last_logprobs
from beamgap.backends.neural.tokenizer import HubTokenizer
from beamgap.backends.plain import PlainModel
from beamgap.backends.text import TextModel

_EARLY_STOPPING = {True: True, False: "heuristic", "never": False}  # From transformers' names to ours.


class HubModel(TextModel):
    def __init__(self, model: Any, tokenizer: HubTokenizer) -> None:
        config, settings = model.config, model.generation_config
        seq2seq = bool(config.is_encoder_decoder)
        self.kind = "seq2seq" if seq2seq else "causal"
        self.description = f"{'An encoder-decoder' if seq2seq else 'A decoder-only'} model ({config.model_type})."
        self.tokenizer, self.spelling = tokenizer, tokenizer.spelling
        positions = getattr(config.get_text_config(), "max_position_embeddings", None) or getattr(
            config, "n_positions", None
        )
        self.context = positions if positions and positions > 0 else tokenizer.context
        size = len(self.spelling.names)
        if seq2seq:
            start = settings.decoder_start_token_id
            self.decoder_start = settings.bos_token_id if start is None else start
            self.first_token = settings.forced_bos_token_id
            for name, token in (
                ("decoder_start_token_id", self.decoder_start),
                ("forced_bos_token_id", self.first_token or 0),
            ):
                if token not in range(size):
                    raise ValueError(f"its {name} is {token}, and its tokens are 0 to {size - 1}")
        alone = [
            word[0] for word in settings.bad_words_ids or () if len(word) == 1 and word[0] not in self.spelling.ends
        ]
        # A token that the model does not have is never generated anyway.
        self.suppressed = [token for token in (*(settings.suppress_tokens or ()), *alone) if 0 <= token < size]
        self.suppressed_at_start = [token for token in settings.begin_suppress_tokens or () if 0 <= token < size]
        defaults = {
            "beam_width": settings.num_beams if (settings.num_beams or 1) > 1 else None,
            "length_penalty": settings.length_penalty,
            "early_stopping": _EARLY_STOPPING.get(settings.early_stopping),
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

    def __init__(self, model: Any, tokenizer: HubTokenizer) -> None:
        super().__init__(model, tokenizer)
        self._model = model

    def logprobs(self, prefixes: list[list[int]], sources: list[list[int]]) -> Floats:
        model, encoded = self._model, {}

        def forward(ids: Tensor, source: tuple[int, ...]) -> Any:
            if not source:
                return model(input_ids=ids, use_cache=False)
            if source not in encoded:
                encoded[source] = model.get_encoder()(input_ids=torch.tensor([source], device=model.device))
            # Of the encoder's own type, since a mixture of experts looks for more fields in it.
            states = type(encoded[source])(last_hidden_state=encoded[source][0].expand(len(ids), -1, -1))
            return model(encoder_outputs=states, decoder_input_ids=ids, use_cache=False)

        return last_logprobs(forward, prefixes, [tuple(source) for source in sources], model.device)


def hub_tokenizer(model: Any, tokenizer: Any) -> HubTokenizer:
    settings, size = model.generation_config, model.config.get_text_config(decoder=True).vocab_size
    ends = settings.eos_token_id if settings.eos_token_id is not None else tokenizer.eos_token_id
    ends = [end for end in ([ends] if isinstance(ends, int) else ends or ()) if 0 <= end < size]
    starts = (settings.bos_token_id, tokenizer.bos_token_id, *ends)
    start = next((token for token in starts if token in range(size)), None)
    return HubTokenizer(tokenizer, size, ends, start, model.config.is_encoder_decoder)
