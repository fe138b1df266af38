"""Reads a Hugging Face checkpoint: all of it or nothing, and never its code."""

import os
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download, is_offline_mode, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from safetensors import safe_open
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING,
    MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING,
    AutoConfig,
    AutoFeatureExtractor,
    AutoTokenizer,
    GenerationConfig,
)

from beamgap.backends.neural.generation import check_supported

# Otherwise transformers downloads compute kernels and runs them, and asks a Hub service to convert `.bin` weights.
os.environ.update(USE_HUB_KERNELS="NO", DISABLE_SAFETENSORS_CONVERSION="1")

_TOKENIZER_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "chat_template.jinja")
_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")


class Checkpoint:
    def __init__(self, source: str, revision: str | None = None) -> None:
        """`source` is a folder or an id on the Hub, where `revision` is a branch, a tag or a commit."""
        self._source, self._revision = source, revision or "main"
        self._config = config = AutoConfig.from_pretrained(source, revision=self._revision, trust_remote_code=False)
        config._attn_implementation = config._experts_implementation = None  # Each can name code on the Hub.
        seq2seq = config.is_encoder_decoder
        classes = MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING if seq2seq else MODEL_FOR_CAUSAL_LM_MAPPING
        self.is_speech = config.model_type == "whisper"
        if self.is_speech:
            classes = MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING
        if type(config) not in classes:
            raise ValueError(f"a {config.model_type} model does not generate text")
        is_decoder = seq2seq or getattr(config, "is_decoder", False) or getattr(config, "causal", False)
        if type(config) in MODEL_FOR_MASKED_LM_MAPPING and not is_decoder:
            raise ValueError(f"{config.model_type} is a masked language model, which fills gaps and cannot generate")
        self._architecture: Any = classes[type(config)]

    def tokenizer(self) -> Any:
        for name in _TOKENIZER_SETTINGS:
            self._file(name)
        tokenizer = AutoTokenizer.from_pretrained(self._source, revision=self._revision, trust_remote_code=False)
        names = list(tokenizer.vocab_files_names.values())
        # With no files, transformers makes up an empty vocabulary. A tokenizer of bytes needs none.
        if names and not any(
            self._file(name) for name in ["tokenizer.json", *names] if name not in _TOKENIZER_SETTINGS
        ):
            raise ValueError("it has no tokenizer files. Save the tokenizer into the same folder as the model")
        return tokenizer

    def feature_extractor(self) -> Any:
        return AutoFeatureExtractor.from_pretrained(self._source, revision=self._revision, trust_remote_code=False)

    def model(self) -> Any:
        if self._file("generation_config.json"):
            settings = GenerationConfig.from_pretrained(self._source, revision=self._revision)
        else:  # Older checkpoints keep these settings beside the others.
            settings = GenerationConfig.from_pretrained(
                self._source, "config.json", revision=self._revision, _from_model_config=True
            )
        check_supported(settings)
        # transformers maps a checkpoint into memory, where all of it would stay beside the packed copy.
        # Tensors that are read in can be freed one by one.
        file = self._file("model.safetensors")
        model, report = self._architecture.from_pretrained(
            None if file else self._source,
            state_dict=file and _read_tensors(file),
            revision=self._revision,
            config=self._config,
            generation_config=settings,
            dtype=torch.float32,
            trust_remote_code=False,
            output_loading_info=True,
        )
        if missing := report["missing_keys"]:
            raise ValueError(f"the checkpoint lacks {min(missing)}, so it is not a text generator")
        return model.eval().requires_grad_(False)

    def _file(self, name: str) -> str | None:
        """A file's path, or None if there is no such file. transformers takes a failed download for that, too."""
        if (folder := Path(self._source)).is_dir():
            return str(folder / name) if (folder / name).is_file() else None
        try:
            return hf_hub_download(self._source, name, revision=self._revision)
        except (EntryNotFoundError, HfHubHTTPError) as error:
            answers = [cause.response for cause in (error, error.__cause__) if isinstance(cause, HfHubHTTPError)]
            if answers[0].status_code == 404 if answers else is_offline_mode() or self._is_cached():
                return None
            raise OSError(f"the Hub failed to deliver {name}") from error

    def _is_cached(self) -> bool:
        """The weights come last. With them at hand, a Hub that cannot be reached has nothing more to give."""
        found = (try_to_load_from_cache(self._source, name, revision=self._revision) for name in _WEIGHTS)
        return any(isinstance(path, str) for path in found)


def _read_tensors(file: str) -> dict[str, torch.Tensor]:
    with safe_open(file, framework="pt", backend="pread") as checkpoint:
        tensors = ((key, checkpoint.get_tensor(key)) for key in checkpoint.keys())  # noqa: SIM118
        return {key: tensor.float() if tensor.is_floating_point() else tensor for key, tensor in tensors}
