"""Speculative decoding: which tokens are drafted, and that no result depends on them."""

import pytest
import torch

from beamgap.backends.neural import drafts as drafting
from beamgap.backends.neural.cache import KVCache, RequestCache, Shape, as_array
from beamgap.backends.neural.drafts import Drafts
from beamgap.backends.neural.load import load
from beamgap.search.node import Entry, Node
from beamgap.search.rows import Page
from tests.neural import tiny_models
from tests.support.local import decode

SOURCE = [1, 2, 3, 4, 5, 6, 7, 8, 9]


class Decoding:
    """One request's steps, with no model: a slot holds its token's id."""

    def __init__(self, prompt=(0,), source=SOURCE, vocabulary_size=10, context=99):
        self.shared = KVCache(Shape(1, 1, 1, 1, 1), torch.device("cpu"))
        self.cache = RequestCache(self.shared, prompt)
        self.drafts = Drafts(self.cache, source, vocabulary_size, context)
        self.ids, self.nodes = {}, {"": Node.root()}
        self.step("")

    def node(self, digits):
        if digits not in self.nodes:
            self.nodes[digits] = Node(self.node(digits[:-1]), Entry(int(digits[-1]), 0.0, 0.0))
        return self.nodes[digits]

    def step(self, *prefixes, fails=False):
        """The prefixes that its pass reads, as the digits of the slots that each attends to after the prompt."""
        nodes, cache = [*map(self.node, prefixes)], self.cache
        self.drafts.settle(nodes)
        if not (new := [node for node in nodes + self.drafts.extend(nodes) if not cache.holds(node)]) or fails:
            return []
        chunk = cache.plan(cache.unread, new, self.shared.take(cache.slots_lacking(cache.unread + len(new))))
        self.ids |= dict(zip(as_array(chunk.slots).tolist(), map(str, chunk.tokens), strict=True))
        cache.add(chunk)
        self.run = chunk.run
        read = ["".join(map(self.ids.get, as_array(chunk.shared + own).tolist())) for own in chunk.own]
        return [each[len(cache.prompt) :] for each in read[-len(new) :]]


@pytest.fixture
def decoding(monkeypatch):
    monkeypatch.setattr(drafting, "FULL_PASS", 6)
    decoding = Decoding()
    assert decoding.step("1", "4") == ["1", "4"]
    return decoding


def test_steps_that_were_drafted_need_no_pass(decoding):
    assert decoding.step("12", "45") == ["12", "45", "123", "456", "1234", "4567"]
    assert decoding.step("123", "456") == decoding.step("1234", "4567") == []
    assert decoding.step("12345", "45678")[:2] == ["12345", "45678"]


def test_wrong_drafts_give_their_slots_to_the_next_pass(decoding):
    decoding.step("12", "45")
    run = decoding.run
    assert decoding.step("129", "458") == ["129", "458"]
    assert decoding.step("1291", "4587") == ["1291", "4587"]
    assert decoding.run == run


def test_a_right_draft_is_kept_and_goes_on_beside_a_wrong_one(decoding):
    decoding.step("12", "45")
    assert decoding.step("123", "124") == ["124"]
    assert decoding.step("1234", "1245") == ["1245", "12345", "12456", "123456", "124567"]


def test_one_prefix_with_no_guess_stops_all_drafts(decoding):
    assert decoding.step("12", "41") == ["12", "41"]


def test_a_row_teaches_what_follows_its_last_tokens(decoding):
    decoding.drafts.learn([decoding.node("941")], [Page([Entry(7, 0.0, 0.0)], 10)])
    assert decoding.step("12", "41") == ["12", "41", "123", "417"]


def test_the_drafts_of_a_pass_that_failed_are_forgotten(decoding):
    decoding.step("12", "45", fails=True)
    assert decoding.step("12", "45") == ["12", "45", "123", "456", "1234", "4567"]


def test_closing_frees_the_slots_of_drafts_too(decoding):
    decoding.step("12", "45")
    decoding.step("123", "124")
    decoding.cache.close()
    assert as_array(decoding.shared.take(20)).tolist() == list(range(20))


@pytest.mark.parametrize("limit", [{"vocabulary_size": 5}, {"context": 5}])
def test_no_draft_is_one_that_the_decoder_cannot_read(limit):
    decoding = Decoding(prompt=[0, 1], **limit)
    assert decoding.step("2") == ["2", "23", "234"]


@pytest.mark.parametrize("name", tiny_models.FAST)
def test_drafts_save_passes_and_change_no_step(tiny, name, passes, monkeypatch):
    pair = tiny(name)
    prompt = "ab a b ab a"

    def steps(width):
        reply = decode(pair.ours, prompt=prompt, beam_width=width, min_tokens=30, max_tokens=30, include=["frontiers"])
        assert reply["best"]["logprob"] == pytest.approx(pair.logprob(prompt, reply["best"]["token_ids"]), abs=1e-3)
        return [[(c["parent"], c["token_id"]) for c in each["candidates"]] for each in reply["frontiers"]]

    passes.clear()
    with_drafts = [steps(1), steps(2)]
    assert len(passes) < 60
    passes.clear()
    monkeypatch.setattr(drafting, "FULL_PASS", 0)
    assert ([steps(1), steps(2)], len(passes)) == (with_drafts, 60)


def test_drafts_stop_at_the_models_last_position(tmp_path, device):
    kind, sizes = tiny_models.CONFIGS["gpt2"]
    model = load(tiny_models.save((kind, sizes | {"max_position_embeddings": 40}), tmp_path), device)
    reply = decode(model, prompt=[3, 4], beam_width=1, min_tokens=38, max_tokens=38, include=[])
    assert reply["usage"]["completion_tokens"] == 38
