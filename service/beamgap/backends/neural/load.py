"""Loads a Hugging Face model onto the fast path, if that proves right for it, or else onto the slow one."""

import gc
import logging
from contextlib import suppress
from typing import Any

import torch
from safetensors import safe_open
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING,
    AutoConfig,
    AutoTokenizer,
    GenerationConfig,
)
from transformers.utils.hub import cached_file

from beamgap import heap
from beamgap.backends.dense import Floats
from beamgap.backends.neural.fast import FastModel
from beamgap.backends.neural.hub import HubModel, SlowModel, decoder_start, plain_logprobs
from beamgap.backends.neural.linear import Packer
from beamgap.search.node import Node
from beamgap.search.rows import Row, Share

log = logging.getLogger(__name__)

# The check reads ordinary text: on nonsense, two right float32 passes can differ by more than 1e-3.
_TEXT = "The bus was about to leave, and a boy ran after it with a bag"
_PROMPT = 5
# Its small tree, by places in that text: two passes, with siblings, cousins, and a parent beside its child.
_PASSES: list[list[tuple[int, ...]]] = [[(), (5,), (7,)], [(7, 8), (5, 6), (5, 8), (5, 6, 7)]]


def load(source: str, device: str = "cpu", precision: str = "float32", threads: int | None = None) -> HubModel:
    if threads:
        torch.set_num_threads(threads)
    packer = Packer(torch.empty(0, device=device).device, lossy=precision == "float16")
    model = _read(source)
    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    text = (tokenizer(_TEXT, add_special_tokens=False)["input_ids"] * 9)[:9]
    try:
        expected = _plain_rows(model, text)
        fast = FastModel(model, tokenizer, packer)
        _check(fast, text, expected, 0.25 if packer.lossy else 1e-3)
    except Exception as error:
        log.warning("%s runs on the slow path, in float32 and with no cache: %s", source, error)
    else:
        return fast
    finally:
        del model  # Its weights are packed or spent, and modules hold reference cycles.
        gc.collect()
        heap.trim()
    return SlowModel(_read(source), tokenizer, packer.device)


def _read(source: str) -> Any:
    config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    classes = MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING if config.is_encoder_decoder else MODEL_FOR_CAUSAL_LM_MAPPING
    if type(config) not in classes:
        raise ValueError(f"a {config.model_type} model does not generate text")
    architecture: Any = classes[type(config)]
    name: str | None = source
    options: dict[str, Any] = {"config": config, "dtype": torch.float32, "trust_remote_code": False}
    # transformers maps a checkpoint into memory, where all of it would stay beside the packed copy.
    # Tensors that are read in can be freed one by one.
    with suppress(OSError):
        if file := cached_file(source, "model.safetensors"):
            options["generation_config"] = GenerationConfig.from_pretrained(source)
            name, options["state_dict"] = None, _read_tensors(file)
    model, report = architecture.from_pretrained(name, output_loading_info=True, **options)
    if missing := report["missing_keys"]:
        raise ValueError(f"the checkpoint lacks {min(missing)}, so it is not a text generator")
    return model.eval().requires_grad_(False)


def _read_tensors(file: str) -> dict[str, torch.Tensor]:
    with safe_open(file, framework="pt", backend="pread") as checkpoint:
        tensors = ((key, checkpoint.get_tensor(key)) for key in checkpoint.keys())  # noqa: SIM118
        return {key: tensor.float() if tensor.is_floating_point() else tensor for key, tensor in tensors}


def _plain_rows(model: Any, text: list[int]) -> Floats:
    prompt, seq2seq = text[:_PROMPT], model.config.is_encoder_decoder
    history = [decoder_start(model.generation_config)] if seq2seq else prompt
    prefixes = [[*history, *(text[place] for place in places)] for batch in _PASSES for places in batch]
    return plain_logprobs(model, prefixes, [prompt if seq2seq else []] * len(prefixes), torch.device("cpu"))


def _check(model: FastModel, text: list[int], expected: Floats, tolerance: float) -> None:
    session, rows = model.open(text[:_PROMPT], None), []
    nodes: dict[tuple[int, ...], Node] = {}
    for batch in _PASSES:
        for places in batch:
            nodes[places] = Node(nodes[places[:-1]], text[places[-1]], 0.0, None) if places else Node.root()
            rows.append(Row(nodes[places], lambda _: None))
            rows[-1].wanted = 16
        model.evaluate([Share(session, rows[-len(batch) :], model.batch_size)])
    for row, reference in zip(rows, expected, strict=True):
        if row.node.depth or model.first_token is None:
            error = max(abs(logprob - reference[token]) for token, logprob, _ in row.entries)
            if not error <= tolerance:
                raise ArithmeticError(f"the fast path differs from a plain forward pass by {error:.2g}")
