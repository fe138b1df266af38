"""The fast path: the prompt runs once, each prefix costs one token, and requests share their passes."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor

from beamgap.backends import dense
from beamgap.backends.base import Batched, Share
from beamgap.backends.neural.batch import DecoderBatch, EncoderBatch, as_index
from beamgap.backends.neural.cache import SLOT, KVCache, RequestCache, Slots
from beamgap.backends.neural.drafts import FULL_PASS, Drafts, is_small_step
from beamgap.backends.neural.families import FAMILIES
from beamgap.backends.neural.generic import GenericDecoder
from beamgap.backends.neural.head import Head
from beamgap.backends.neural.hub import HubModel
from beamgap.backends.neural.linear import Packer
from beamgap.backends.neural.stack import Network
from beamgap.backends.neural.tokenizer import HubTokenizer
from beamgap.backends.text import Inputs
from beamgap.search.node import Entry, Node
from beamgap.search.rows import Page
from beamgap.search.yields import Ledger

_ENCODED_PER_PASS = 512  # Tokens of sources after which other sources wait for the next pass.
_SAMPLE_TOKENS = 64


class FastRows(Batched):
    def __init__(self, model: FastModel, inputs: Inputs, expected_nodes: int) -> None:
        self.evaluator = model
        self.inputs = inputs
        self.cache = RequestCache(model.cache, inputs.history)
        self.drafts = Drafts(self.cache, inputs.source, model.tokenizer.shared_size, model.context)
        self.unencoded = model.source_length(inputs)
        self.expected_slots = self.unencoded + len(inputs.history) + expected_nodes
        slot_bytes = model.cache.shape.slot_bytes
        path_bytes = SLOT * min(model.context, expected_nodes) // 2
        self.footprint = dense.FOOTPRINT._replace(row=dense.FOOTPRINT.row + slot_bytes + path_bytes)
        self.prompt_bytes = slot_bytes * (self.unencoded + len(inputs.history) + FULL_PASS)

    @property
    def unread(self) -> int:
        return self.unencoded + self.cache.unread

    def keep_only(self, path: list[Node]) -> None:
        self.cache.keep_only(path)

    def close(self) -> None:
        self.cache.close()


class FastModel(HubModel):
    path = "fast"
    may_hang = False

    @property
    def is_peaked(self) -> bool:
        """Whether few tokens of a row are likely, as where a source nearly fixes the output."""
        return self.traits.has_encoder

    @torch.inference_mode()
    def __init__(self, model: Any, tokenizer: HubTokenizer, packer: Packer) -> None:
        """Consumes `model`'s weights."""
        super().__init__(model, tokenizer)
        rope = getattr(model.config, "rope_parameters", None) or {}
        if rope.get("rope_type") in ("dynamic", "longrope"):
            raise NotImplementedError("its rotary angles change with the length of the text")
        self._packer = packer
        self.batch_size = 128 if packer.is_cpu else 1024
        output = model.get_output_embeddings()
        weight, bias = output.weight.detach(), getattr(model, "final_logits_bias", output.bias)
        if self.is_peaked and packer.has_fast_8_bits and packer.precision != "int8":
            # The screen needs these weights in float32, so embeddings that share them need no copy in 16 bits.
            packer.tables[output.weight] = weight
        elif not packer.is_cpu and packer.precision == "float32":  # Or they would go there twice.
            packer.tables[output.weight] = weight = weight.to(packer.device)
        self.network: Network = FAMILIES.get(model.config.model_type, GenericDecoder)(model, packer)
        self.cache = KVCache(self.network.shape, packer.device)
        bias = None if bias is None else bias.detach().flatten()
        self.head = Head(weight, bias, self._sample_states(), packer, self.is_peaked)

    def open_rows(self, inputs: Inputs, expected_nodes: int, ledger: Ledger) -> Batched:
        return FastRows(self, inputs, expected_nodes)

    def source_length(self, inputs: Inputs) -> int:
        return len(inputs.source)

    def encoder_inputs(self, inputs: list[Inputs]) -> Tensor:
        return torch.tensor([token for each in inputs for token in each.source])

    def begin(self, rows: FastRows) -> None:
        """A chance to complete the decoder's prompt, once the encoder has run and before any of that is read."""

    @torch.inference_mode()
    def evaluate(self, shares: Sequence[Share]) -> list[list[Page]]:
        new: list[FastRows] = []
        for share in shares:
            if share.source.unencoded and sum(rows.unencoded for rows in new) < _ENCODED_PER_PASS:
                new.append(share.source)
        if new:
            self.encode(new)
        shares = [Share(share.source, 0, ()) if share.source.unencoded else share for share in shares]
        for rows, prefill, _ in shares:
            if prefill:
                self.begin(rows)
        work = [(rows, prefill, [query.node for query in queries]) for rows, prefill, queries in shares]
        for rows, _, nodes in work:
            rows.drafts.settle(nodes)
        if len(work) == 1 and is_small_step(work[0][2]):
            return [self._evaluate_with_drafts(shares[0])]
        self.decode(work)
        return self._pages(shares)

    def _evaluate_with_drafts(self, share: Share) -> list[Page]:
        rows, nodes = share.source, [query.node for query in share.queries]
        self.decode([(rows, share.prefill, nodes + rows.drafts.extend(nodes))])
        [pages] = self._pages([share])
        rows.drafts.learn(nodes, pages)
        return pages

    def _pages(self, shares: Sequence[Share]) -> list[list[Page]]:
        asked = [(rows, query) for rows, _, queries in shares for query in queries]
        forced = [dense.forced_page(query, rows.inputs.first_token) for rows, query in asked]
        asked = [pair for pair, page in zip(asked, forced, strict=True) if page is None]
        hidden = self.hidden(b"".join([rows.cache.slot(query.node) for rows, query in asked]))
        wanted = [(query, self.suppressed.after(query, rows.inputs.first_token)) for rows, query in asked]
        computed = iter(self.head.pages(wanted, hidden, self.suppressed.renormalises))
        pages = (page or next(computed) for page in forced)
        return [[next(pages) for _ in share.queries] for share in shares]

    def encode(self, requests: list[FastRows]) -> None:
        """Run the encoder, and store the keys and values that the decoder reads from it."""
        sizes = [rows.unencoded for rows in requests]
        batch = EncoderBatch(self.encoder_inputs([rows.inputs for rows in requests]), sizes, self._packer)
        with self._new_slots(sum(sizes), requests) as slots:
            index = as_index(slots, self.cache.device)
            for stored, keys_values in zip(self.cache.layers, self.network.encode(batch), strict=True):
                stored.index_copy_(1, index, keys_values)
        for rows, own in zip(requests, _split(slots, sizes), strict=True):
            rows.cache.source, rows.unencoded = own, 0

    def decode(self, work: list[tuple[FastRows, int, list[Node]]]) -> None:
        """For each request, run the decoder on so many more tokens of its prompt, and on those nodes that are new."""
        work = [
            (
                rows,
                min(prefill, rows.cache.unread),
                [node for node in dict.fromkeys(nodes) if not rows.cache.holds(node)],
            )
            for rows, prefill, nodes in work
        ]
        if not (work := [each for each in work if each[1] or each[2]]):
            return
        requests = [rows for rows, _, _ in work]
        sizes = [rows.cache.slots_lacking(prefill + len(nodes)) for rows, prefill, nodes in work]
        with self._new_slots(sum(sizes), requests) as slots:
            shares = zip(work, _split(slots, sizes), strict=True)
            chunks = [rows.cache.plan(prefill, nodes, own) for (rows, prefill, nodes), own in shares]
            batch = DecoderBatch(chunks, self.cache)
            self.cache.hidden.index_copy_(0, batch.slots, self.network(batch))
        for rows, chunk in zip(requests, chunks, strict=True):
            rows.cache.add(chunk)

    def hidden(self, slots: Slots) -> Tensor:
        return self.cache.hidden.index_select(0, as_index(slots, self.cache.device))

    @contextmanager
    def _new_slots(self, count: int, requests: list[FastRows]) -> Iterator[Slots]:
        slots = self.cache.take(count, sum(rows.expected_slots for rows in requests))
        try:
            yield slots
        except BaseException:
            self.cache.free(slots)
            raise

    def _sample_states(self) -> Tensor:
        """Hidden states over arbitrary tokens, which show the output layer what it will be given."""
        size = self.tokenizer.shared_size
        tokens, nodes = [(262 + 37 * n) % size for n in range(min(_SAMPLE_TOKENS, self.context - 8))], [Node.root()]
        for token in tokens:
            nodes.append(Node(nodes[-1], Entry(token, 0.0, 0.0)))
        with closing(FastRows(self, self.sample_inputs(tokens if self.traits.has_encoder else tokens[:1]), 0)) as rows:
            if rows.unencoded:
                self.encode([rows])
            self.decode([(rows, rows.unread, nodes)])
            return self.hidden(b"".join(map(rows.cache.slot, nodes)))


def _split(slots: Slots, sizes: list[int]) -> list[Slots]:
    return [slots[start * SLOT : stop * SLOT] for start, stop in pairwise(accumulate(sizes, initial=0))]
