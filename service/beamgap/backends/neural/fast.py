"""The fast path: the prompt runs once, each prefix costs one token, and requests share their passes."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from beamgap.backends.neural.batch import Batch
from beamgap.backends.neural.borrowed import Borrowed
from beamgap.backends.neural.families import FAMILIES
from beamgap.backends.neural.head import Head
from beamgap.backends.neural.hub import HubModel
from beamgap.backends.neural.linear import Packer
from beamgap.backends.neural.pool import Piece, Pool
from beamgap.backends.neural.stack import Network
from beamgap.backends.neural.tokenizer import HubTokenizer
from beamgap.backends.text import TextSession
from beamgap.search.node import Node
from beamgap.search.rows import Row, Share
from beamgap_schemas import Message

_ENCODED_PER_PASS = 128  # Tokens of sources after which other sources wait for the next pass.


class FastModel(HubModel):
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
        self.network: Network = FAMILIES.get(model.config.model_type, Borrowed)(model, packer)

        sample = self.open([(262 + 37 * n) % len(weight) for n in range(min(64, self.context - 1))], None)
        sample.encode()
        states = self._forward([sample.pool.plan(sample.pool.unread, [Node.root()])])
        self._head = Head(weight, None if bias is None else bias.detach().flatten(), states, packer)

    def open(self, prompt: str | list[int] | None, messages: list[Message] | None) -> "FastSession":
        return FastSession(self, prompt, messages)

    @torch.inference_mode()
    def evaluate(self, shares: Sequence[Share]) -> None:
        pieces: list[Piece] = []
        due: list[tuple[Pool, list[Row]]] = []
        encoded = 0
        for session, rows, quota in shares:
            if session.unencoded and encoded >= _ENCODED_PER_PASS:
                continue
            encoded += session.encode()
            pool = session.pool
            reading = min(quota, pool.unread)
            rows = [row for row in rows[: quota - reading] if row.short]
            # A row that was looked at before needs only the output layer again.
            if (fresh := [row.node for row in rows if not pool.holds(row.node)]) or reading:
                pieces.append(pool.plan(reading, fresh))
            if rows:
                due.append((pool, rows))
        if pieces:
            self._forward(pieces)
        if due:
            hidden = torch.cat([pool.hidden[[pool.slots[row.node] for row in rows]] for pool, rows in due])
            self._head.fill([row for _, rows in due for row in rows], hidden, self.first_token)

    def _forward(self, pieces: list[Piece]) -> Tensor:
        batch = Batch(pieces, self.device)
        hidden = self.network(batch)
        for (pool, tokens, _, _), states in zip(pieces, hidden.split_with_sizes(batch.sizes), strict=True):
            pool.hidden[pool.size : pool.size + len(tokens)] = states
            pool.size += len(tokens)
        return hidden


class FastSession(TextSession):
    model: FastModel

    def __init__(self, model: FastModel, prompt: str | list[int] | None, messages: list[Message] | None) -> None:
        super().__init__(model, prompt, messages)
        self.unencoded = len(self.source)
        self.node_bytes = model.network.shape.slot_bytes
        self.prompt_bytes = self.node_bytes * (len(self.source) + len(self.history))

    @property
    def evaluator(self) -> FastModel:
        return self.model

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.model.network.shape, self.history, self.expected_nodes, self.model.device)

    def encode(self) -> int:
        """Run the encoder, if that is still to do. Returns the tokens that it read."""
        count = self.unencoded
        if count:
            self.pool.source = self.model.network.encode(torch.tensor(self.source, device=self.model.device))
            self.unencoded = 0
        return count

    def cost(self, rows: list[Row]) -> int:
        return self.unencoded + self.pool.unread + len(rows)

    def keep_only(self, nodes: list[Node]) -> None:
        self.pool.keep_only(nodes)

    def close(self) -> None:
        vars(self).pop("pool", None)
