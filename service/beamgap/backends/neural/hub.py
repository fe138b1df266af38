"""A Hugging Face model: what it says about itself, and how it reads a prompt."""

from typing import Any, Literal

from beamgap.backends.base import Prompt, Traits
from beamgap.backends.neural import generation
from beamgap.backends.neural.languages import Languages
from beamgap.backends.neural.tokenizer import HubTokenizer
from beamgap.backends.text import Inputs, TextModel
from beamgap.errors import InvalidRequest, quote


class HubModel(TextModel):
    path: Literal["fast", "slow"]
    tokenizer: HubTokenizer

    def __init__(self, model: Any, tokenizer: HubTokenizer) -> None:
        config, settings = model.config, model.generation_config
        self.tokenizer = tokenizer
        self.description = (
            f"{'An encoder-decoder' if config.is_encoder_decoder else 'A decoder-only'} model ({config.model_type})."
        )
        text = config.get_text_config()
        sizes = (getattr(text, name, 0) for name in ("max_position_embeddings", "n_positions", "max_target_positions"))
        self.context = next((size for size in sizes if size and size > 0), tokenizer.context)
        self.suppressed = generation.suppressed(settings, tokenizer.spelling)
        self.traits = Traits(
            "causal",
            self.context,
            defaults=generation.defaults(settings),
            bad_runs=generation.bad_runs(settings, tokenizer.spelling),
            path=self.path,
            has_chat_template=bool(tokenizer.for_prompts.chat_template),
        )
        if config.is_encoder_decoder:
            start, first = settings.decoder_start_token_id, settings.forced_bos_token_id
            self.decoder_start = self._known(
                "decoder_start_token_id", settings.bos_token_id if start is None else start
            )
            self._first_token = None if first is None else self._known("forced_bos_token_id", first)
            self._languages = languages = Languages(tokenizer.for_prompts)
            self.traits = self.traits._replace(
                kind="seq2seq",
                source_languages=languages.sources,
                target_languages=languages.targets,
                needs_target_language=languages.needs_target,
            )

    def arrange(self, prompt: Prompt, tokens: list[int]) -> Inputs:
        # On a GPU, one index out of range would fail every later request too.
        if (token := max(tokens, default=0)) >= len(self.tokenizer.prompt_spelling.names):
            name = quote(self.tokenizer.for_prompts.convert_ids_to_tokens(token))
            detail = f"The tokenizer has a token for {name}, but the model has no embedding for it. Leave it out."
            raise InvalidRequest(["messages" if prompt.messages else "prompt"], detail)
        if not self.traits.has_encoder:
            return super().arrange(prompt, tokens)
        return self._languages.add_to(Inputs(tokens, [self.decoder_start], self._first_token), prompt)

    def sample_inputs(self, tokens: list[int]) -> Inputs:
        """Any inputs that the model can read, to try it out."""
        return Inputs(tokens, [self.decoder_start]) if self.traits.has_encoder else Inputs((), tokens)

    def _known(self, setting: str, token: int) -> int:
        if token not in range(size := len(self.tokenizer.spelling.names)):
            raise ValueError(f"its {setting} is {token}, and its tokens are 0 to {size - 1}")
        return token
