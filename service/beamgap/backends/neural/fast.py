"""The fast path: the prompt runs once, each prefix costs one token, and requests share their passes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from beamgap.backends import dense
from beamgap.backends.base import Batched, Prompt, Share
from beamgap.backends.neural.batch import Batch
from beamgap.backends.neural.cache import Chunk, KVCache
from beamgap.backends.neural.families import FAMILIES
from beamgap.backends.neural.generic import GenericDecoder
from beamgap.backends.neural.head import Head
from beamgap.backends.neural.hub import HubModel
from beamgap.backends.neural.linear import Packer
from beamgap.backends.neural.stack import Network
from beamgap.backends.neural.tokenizer import HubTokenizer
from beamgap.search.node import Node
from beamgap.search.rows import Page, Query
from beamgap.search.yields import Ledger

_ENCODED_PER_PASS = 128  # Tokens of sources after which other sources wait for the next pass.


class FastModel(HubModel):
    may_hang = False

    @torch.inference_mode()
    def __init__(self, model: Any, tokenizer: HubTokenizer, packer: Packer) -> None:
        """Consumes `model`'s weights."""
        super().__init__(model, tokenizer)
        rope = getattr(model.config, "rope_parameters", None) or {}
        if rope.get("rope_type") in ("dynamic", "longrope"):
            raise NotImplementedError("its rotary angles change with the length of the text")
        self.device = packer.device
        self.batch_size = 128 if self.device.type == "cpu" else 1024
        output = model.get_output_embeddings()
        weight, bias = output.weight.detach(), getattr(model, "final_logits_bias", output.bias)
        self.network: Network = FAMILIES.get(model.config.model_type, GenericDecoder)(model, packer)

        tokens = [(262 + 37 * n) % len(weight) for n in range(min(64, self.context - 1))]
        sample: Any = self.open(Prompt(token_ids=tokens)).open_rows(1, Ledger())
        sample.encode()
        states = self._forward([sample.cache.plan(sample.cache.unread, [Node.root()])])
        self._head = Head(weight, None if bias is None else bias.detach().flatten(), states, packer)

    def open_rows(self, source: Sequence[int], history: Sequence[int], expected_nodes: int, ledger: Ledger) -> Batched:
        return FastRows(self, source, history, expected_nodes)

    @torch.inference_mode()
    def evaluate(self, shares: Sequence[Share]) -> list[list[Page]]:
        chunks: list[Chunk] = []
        served: list[tuple[KVCache, Sequence[Query]]] = []
        encoded = 0
        for rows, prefill, queries in shares:
            if rows.unencoded and encoded >= _ENCODED_PER_PASS:
                served.append((rows.cache, ()))
                continue
            encoded += rows.encode()
            cache = rows.cache
            prefill = min(prefill, cache.unread)
            # A row that was asked for before needs only the output layer again.
            if (fresh := [query.node for query in queries if not cache.holds(query.node)]) or prefill:
                chunks.append(cache.plan(prefill, fresh))
            served.append((cache, queries))
        if chunks:
            self._forward(chunks)
        states = [cache.hidden[[cache.slots[query.node] for query in queries]] for cache, queries in served if queries]
        asked = [query for _, queries in served for query in queries]
        pages = iter(self._head.pages(asked, torch.cat(states), self.first_token) if asked else ())
        return [[next(pages) for _ in queries] for _, queries in served]

    def _forward(self, chunks: list[Chunk]) -> Tensor:
        batch = Batch(chunks, self.device)
        hidden = self.network(batch)
        for (cache, tokens, _, _), states in zip(chunks, hidden.split_with_sizes(batch.sizes), strict=True):
            cache.hidden[cache.size : cache.size + len(tokens)] = states
            cache.size += len(tokens)
        return hidden


class FastRows(Batched):
    def __init__(self, model: FastModel, source: Sequence[int], history: Sequence[int], expected_nodes: int) -> None:
        self.evaluator = self._model = model
        self.cache = KVCache(model.network.shape, history, expected_nodes, model.device)
        self.unencoded = source
        slot_bytes = model.network.shape.slot_bytes
        self.footprint = dense.FOOTPRINT._replace(row=dense.FOOTPRINT.row + slot_bytes)
        self.prompt_bytes = slot_bytes * (len(source) + len(history))

    @property
    def unread(self) -> int:
        return len(self.unencoded) + self.cache.unread

    def encode(self) -> int:
        """Run the encoder, if that is still to do. Returns the tokens that it read."""
        if count := len(self.unencoded):
            self.cache.source = self._model.network.encode(torch.tensor(self.unencoded, device=self._model.device))
            self.unencoded = ()
        return count

    def keep_only(self, path: list[Node]) -> None:
        self.cache.keep_only(path)

    def close(self) -> None:
        del self.cache
