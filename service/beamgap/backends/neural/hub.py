"""What a Hugging Face model says about itself, and the plain forward pass that is always right."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from beamgap.backends.base import Traits
from beamgap.backends.dense import Floats
from beamgap.backends.neural.module import last_logprobs
from beamgap.backends.neural.tokenizer import HubTokenizer
from beamgap.backends.plain import PlainModel
from beamgap.backends.text import TextModel
from beamgap.rules.rules import Suppressed
from beamgap.spelling import Spelling

_EARLY_STOPPING = {True: True, False: "heuristic", "never": False}  # From transformers' names to ours.


class HubModel(TextModel):
    def __init__(self, model: Any, tokenizer: HubTokenizer) -> None:
        config, settings = model.config, model.generation_config
        self.tokenizer = tokenizer
        self.description = (
            f"{'An encoder-decoder' if config.is_encoder_decoder else 'A decoder-only'} model ({config.model_type})."
        )
        positions = getattr(config.get_text_config(), "max_position_embeddings", None) or getattr(
            config, "n_positions", 0
        )
        self.context = positions if positions and positions > 0 else tokenizer.context
        if config.is_encoder_decoder:
            start = settings.decoder_start_token_id
            self.decoder_start = self._known(
                "decoder_start_token_id", settings.bos_token_id if start is None else start
            )
            if settings.forced_bos_token_id is not None:
                self.first_token = self._known("forced_bos_token_id", settings.forced_bos_token_id)
        self.traits = Traits(
            "seq2seq" if config.is_encoder_decoder else "causal",
            self.context,
            defaults=_defaults(settings),
            suppressed=_suppressed(settings, tokenizer.spelling),
        )

    def _known(self, setting: str, token: int) -> int:
        if token not in range(size := len(self.tokenizer.spelling.names)):
            raise ValueError(f"its {setting} is {token}, and its tokens are 0 to {size - 1}")
        return token


def _defaults(settings: Any) -> dict[str, Any]:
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
    return {name: value for name, value in defaults.items() if value is not None}


def _suppressed(settings: Any, spelling: Spelling) -> Suppressed:
    """A token that the model does not have is left out, since it is never generated anyway."""
    tokens = range(len(spelling.names))
    bad = [word[0] for word in settings.bad_words_ids or () if len(word) == 1 and word[0] not in spelling.ends]
    return Suppressed(
        [token for token in (*(settings.suppress_tokens or ()), *bad) if token in tokens],
        [token for token in settings.begin_suppress_tokens or () if token in tokens],
    )


class SlowModel(HubModel, PlainModel):
    """Runs every prefix from its first token."""

    batch_size = 32

    def __init__(self, model: Any, tokenizer: HubTokenizer) -> None:
        super().__init__(model, tokenizer)
        self._model = model

    def logprobs(self, prefixes: list[list[int]], sources: list[Sequence[int]]) -> Floats:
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
