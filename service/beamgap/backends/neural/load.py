"""Loads a Hugging Face model onto the fast path, if that proves right for it, or else onto the slow one."""

import gc
import logging
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
import torch

from beamgap import heap
from beamgap.backends.base import Share
from beamgap.backends.dense import Floats
from beamgap.backends.neural.checkpoint import Checkpoint
from beamgap.backends.neural.fast import FastModel, FastRows
from beamgap.backends.neural.hub import HubModel
from beamgap.backends.neural.linear import Packer
from beamgap.backends.neural.module import last_logprobs
from beamgap.backends.neural.slow import SlowModel
from beamgap.backends.neural.tokenizer import HubTokenizer
from beamgap.backends.text import Inputs
from beamgap.search.node import Entry, Node
from beamgap.search.rows import NO_TOKENS, Query
from beamgap.settings import Precision
lazy from beamgap.backends.neural import whisper  # It brings FFmpeg, which other models can do without.

log = logging.getLogger(__name__)

# The check reads ordinary text: on nonsense, two right float32 passes can differ by more than 1e-3.
_TEXT = "The bus was about to leave, and a boy ran after it with a bag"
_PROMPT = 5
# Its small tree, by places in that text: two passes, with siblings, cousins, and a parent beside its child.
_PASSES: list[list[tuple[int, ...]]] = [[(), (5,), (7,)], [(7, 8), (5, 6), (5, 8), (5, 6, 7)]]
_COMPARED = 16  # The likeliest tokens of each row.


def load(
    source: str,
    device: str = "cpu",
    precision: Precision = "float32",
    threads: int | None = None,
    revision: str | None = None,
) -> HubModel:
    if threads:
        torch.set_num_threads(threads)
    packer = Packer(torch.empty(0, device=device).device, precision)
    if precision == "int8" and not packer.packs:
        raise ValueError("`--precision int8` needs an x86 processor with AVX2, and `--device cpu`")
    checkpoint = Checkpoint(source, revision)
    try:
        return _load_speech(checkpoint, packer) if checkpoint.is_speech else _load_text(checkpoint, packer, source)
    finally:
        _collect()


def _load_text(checkpoint: Checkpoint, packer: Packer, name: str) -> HubModel:
    theirs, model = checkpoint.tokenizer(), checkpoint.model()
    tokenizer = HubTokenizer(model, theirs)
    slow = SlowModel(model, tokenizer)
    text = _ordinary_text(tokenizer)
    inputs = slow.sample_inputs(text[:_PROMPT])
    expected = _plain_rows(partial(slow.logprobs, inputs=[inputs] * sum(map(len, _PASSES))), inputs, text)
    if not slow.traits.has_encoder:
        _check_causal(model, text)
    del slow
    try:
        return _checked(FastModel(model, tokenizer, packer), inputs, text, expected, packer.tolerance)
    except Exception as error:
        log.warning("%s runs on the slow path, in float32 and with no cache: %s", name, error)
    del model
    _collect()
    return SlowModel(checkpoint.model().to(packer.device), tokenizer)


def _load_speech(checkpoint: Checkpoint, packer: Packer) -> HubModel:
    """It has no slow path."""
    theirs, extractor, model = checkpoint.tokenizer(), checkpoint.feature_extractor(), checkpoint.model()
    tokenizer = whisper.WhisperTokenizer(model, theirs)
    inputs, text = whisper.sample_inputs(model.generation_config.decoder_start_token_id), _ordinary_text(tokenizer)

    def logprobs(prefixes: list[list[int]]) -> Floats:
        states = model.get_encoder()(whisper.spectrograms(extractor, [inputs]))[0]

        def forward(ids: torch.Tensor, _: object) -> Any:
            return model(encoder_outputs=(states.expand(len(ids), -1, -1),), decoder_input_ids=ids, use_cache=False)

        return last_logprobs(forward, prefixes, [()] * len(prefixes), model.device)

    expected = _plain_rows(logprobs, inputs, text)
    return _checked(whisper.WhisperModel(model, tokenizer, packer, extractor), inputs, text, expected, packer.tolerance)


def _collect() -> None:
    """transformers' weights are packed or spent by now, but its modules hold reference cycles."""
    gc.collect()
    heap.trim()


def _ordinary_text(tokenizer: HubTokenizer) -> list[int]:
    tokens = tokenizer.for_prompts(_TEXT, add_special_tokens=False)["input_ids"]
    return [token % tokenizer.shared_size for token in tokens * 9][:9]


def _plain_rows(logprobs: Callable[[list[list[int]]], Floats], inputs: Inputs, text: list[int]) -> Floats:
    try:
        rows = logprobs([[*inputs.history, *(text[at] for at in places)] for batch in _PASSES for places in batch])
    except Exception as error:
        raise ValueError(f"its first forward pass raised {type(error).__name__}: {error}") from error
    if np.isnan(rows).any():
        raise ValueError("its first forward pass gave NaN")
    return rows


@torch.inference_mode()
def _check_causal(model: Any, text: list[int]) -> None:
    """A model that looks ahead, as XLNet does, has no probability of the next token to give."""
    other = next((token for token in text if token != text[-1]), text[-1])
    rows = model(input_ids=torch.tensor([text, [*text[:-1], other]]), use_cache=False).logits[:, :-1].log_softmax(-1)
    if (rows[0] - rows[1]).nan_to_num().abs().max() > 2e-3:
        raise ValueError(f"a {model.config.model_type} model reads ahead, so it cannot generate from left to right")


@torch.inference_mode()
def _checked(model: FastModel, inputs: Inputs, text: list[int], expected: Floats, tolerance: float) -> FastModel:
    nodes: dict[tuple[int, ...], Node] = {}
    with closing(FastRows(model, inputs, 0)) as rows:
        model.evaluate([Share(rows, rows.unread, ())])
        for batch in _PASSES:
            for places in batch:
                nodes[places] = Node(nodes[places[:-1]], Entry(text[places[-1]], 0.0, 0.0)) if places else Node.root()
            model.decode([(rows, 0, [nodes[places] for places in batch])])
        hidden = model.hidden(b"".join(map(rows.cache.slot, nodes.values())))
    wanted = [(Query(node, None, (), _COMPARED), NO_TOKENS) for node in nodes.values()]
    for page, reference in zip(model.head.pages(wanted, hidden, False), expected, strict=True):
        error = max(abs(entry.logprob - reference[entry.token]) for entry in page.entries)
        if not error <= tolerance:
            raise ArithmeticError(f"the fast path differs from a plain forward pass by {error:.2g}")
    return model
