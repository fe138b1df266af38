"""Loads a Hugging Face model onto the fast path, if that proves right for it, or else onto the slow one."""

import gc
import logging
from typing import Any

import numpy as np
import torch

from beamgap import heap
from beamgap.backends.base import Prompt, Share
from beamgap.backends.dense import Floats
from beamgap.backends.neural.checkpoint import Checkpoint
from beamgap.backends.neural.fast import FastModel
from beamgap.backends.neural.hub import HubModel, SlowModel, hub_tokenizer
from beamgap.backends.neural.linear import Packer
from beamgap.search.node import Entry, Node
from beamgap.search.rows import Page, Query
from beamgap.search.yields import Ledger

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
    checkpoint = Checkpoint(source)
    tokenizer, model = checkpoint.tokenizer(), checkpoint.model()
    text = (tokenizer(_TEXT, add_special_tokens=False)["input_ids"] * 9)[:9]
    vocabulary = hub_tokenizer(model, tokenizer)
    slow = SlowModel(model, vocabulary)
    expected = _plain_rows(slow, text)
    if slow.traits.kind == "causal":
        _check_causal(model, text)
    del slow
    try:
        fast = FastModel(model, vocabulary, packer)
        _check(fast, text, expected, 0.25 if packer.lossy else 1e-3)
    except Exception as error:
        log.warning("%s runs on the slow path, in float32 and with no cache: %s", source, error)
    else:
        return fast
    finally:
        del model  # Its weights are packed or spent, and modules hold reference cycles.
        gc.collect()
        heap.trim()
    return SlowModel(Checkpoint(source).model().to(packer.device), vocabulary)


def _plain_rows(model: SlowModel, text: list[int]) -> Floats:
    opened: Any = model.open(Prompt(token_ids=text[:_PROMPT])).open_rows(0, Ledger())
    prefixes = [[*opened.history, *(text[place] for place in places)] for batch in _PASSES for places in batch]
    try:
        rows = model.logprobs(prefixes, [opened.source] * len(prefixes))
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


def _check(model: FastModel, text: list[int], expected: Floats, tolerance: float) -> None:
    rows: Any = model.open(Prompt(token_ids=text[:_PROMPT])).open_rows(8, Ledger())
    nodes: dict[tuple[int, ...], Node] = {}
    pages: list[Page] = []
    for batch in _PASSES:
        for places in batch:
            nodes[places] = Node(nodes[places[:-1]], Entry(text[places[-1]], 0.0, 0.0)) if places else Node.root()
        pages += model.evaluate([Share(rows, rows.unread, [Query(nodes[at], None, (), 16) for at in batch])])[0]
    for node, page, reference in zip(nodes.values(), pages, expected, strict=True):
        if node.depth or model.first_token is None:
            error = max(abs(entry.logprob - reference[entry.token]) for entry in page.entries)
            if not error <= tolerance:
                raise ArithmeticError(f"the fast path differs from a plain forward pass by {error:.2g}")
