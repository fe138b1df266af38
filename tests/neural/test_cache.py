"""The key/value cache on its own, and attention over it."""

from random import Random

import pytest
import torch

from beamgap.backends.neural import attention, batch
from beamgap.backends.neural.cache import KVCache, RequestCache, Shape, as_array, as_run
from beamgap.backends.neural.linear import Packer
from beamgap.search.node import Entry, Node


def child(parent, token):
    return Node(parent, Entry(token, 0.0, 0.0))


@pytest.fixture
def cache():
    return KVCache(Shape(layers=1, heads=4, kv_heads=2, head_size=8, width=1), torch.device("cpu"))


def plan(cache, request, nodes, prefill=0):
    slots = cache.take(prefill + len(nodes))
    return slots, request.plan(prefill, nodes, slots)


@torch.inference_mode()
def add(cache, request, nodes, prefill=0):
    """Writes each token's id into its slot. Returns, for each token, the ids that it attends to."""
    slots, chunk = plan(cache, request, nodes, prefill)
    ids = cache.layers[0][0, :, 0].numpy()
    ids[as_array(slots)] = chunk.tokens
    request.add(chunk)
    return [ids[as_array(chunk.shared + own)].tolist() for own in chunk.own]


def test_a_prompt_may_be_read_in_parts(cache):
    request, root = RequestCache(cache, [1, 2, 3, 4]), Node.root()
    assert add(cache, request, [], prefill=2) == [[1], [1, 2]]
    assert add(cache, request, [root], prefill=request.unread) == [[1, 2, 3], [1, 2, 3, 4]]
    assert add(cache, request, [child(root, 5)]) == [[1, 2, 3, 4, 5]]


def test_a_node_sees_its_ancestors_and_no_sibling_cousin_or_stranger(cache):
    request, root = RequestCache(cache, [1]), Node.root()
    a, b = child(root, 10), child(root, 20)
    assert add(cache, request, [root, a, b]) == [[1], [1, 10], [1, 20]]
    add(cache, RequestCache(cache, [7]), [Node.root()])
    assert add(cache, request, [child(b, 21), child(a, 11), child(root, 30)]) == [[1, 20, 21], [1, 10, 11], [1, 30]]


def test_a_pass_that_failed_leaves_no_trace(cache):
    request, root = RequestCache(cache, [1]), Node.root()
    add(cache, request, [root])
    cache.free(plan(cache, request, [lost := child(root, 10)])[0])
    assert not request.holds(lost)
    assert add(cache, request, [child(root, 20), lost]) == [[1, 20], [1, 10]]


def test_keeping_one_path_frees_the_other_slots(cache):
    request, root = RequestCache(cache, [1, 2]), Node.root()
    a, b = child(root, 10), child(root, 20)
    add(cache, request, [root, a, b], prefill=1)
    freed = request.slot(a)
    request.keep_only([root, b])
    assert add(cache, request, [later := child(b, 21)]) == [[1, 2, 20, 21]]
    assert request.slot(later) == freed


def test_a_run_of_slots_never_holds_another_requests(cache):
    add(cache, RequestCache(cache, [7]), [Node.root()])
    request, root = RequestCache(cache, [1, 2]), Node.root()
    add(cache, request, [root], prefill=1)
    slots, chunk = plan(cache, request, [child(root, 10), child(root, 20)])
    assert chunk.run == range(1, 5)
    cache.free(slots)
    add(cache, RequestCache(cache, [7]), [Node.root()])
    assert plan(cache, request, [child(root, 10)])[1].run is None


def test_slots_that_were_freed_end_a_run(cache):
    request, root = RequestCache(cache, [1]), Node.root()
    add(cache, request, [root, child(root, 10), kept := child(root, 20)])
    request.keep_only([root, kept])
    add(cache, RequestCache(cache, [7]), [Node.root()])
    assert plan(cache, request, [child(kept, 21)])[1].run is None


def test_it_grows_and_shrinks_around_a_request_that_goes_on(cache):
    small, large, root, other = RequestCache(cache, [1]), RequestCache(cache, [2]), Node.root(), Node.root()
    add(cache, small, [root])
    first = cache.capacity
    add(cache, large, [other, *(child(other, 9) for _ in range(3 * first))])
    assert cache.capacity > 3 * first
    large.close()
    assert (cache.capacity, add(cache, small, [child(root, 5)])) == (first, [[1, 5]])


@pytest.mark.parametrize(
    ("is_cpu", "limits"),
    [
        *((True, {"_DENSE_ROWS": rows, "_DENSE_SLOTS": 0, "_PRODUCTS_PER_CALL": 200}) for rows in (1, 5, 99)),
        (True, {"_PRODUCTS_PER_CALL": -(10**6)}),  # Each run is read in place.
        *((False, {"_BYTES_PER_CALL": size, "_MOST_GATHERED_BYTES": size}) for size in (1, 2**14, 2**15, 2**30)),
    ],
)
@pytest.mark.parametrize("bias", [None, torch.arange(20.0).view(4, 5).sin(), torch.arange(5.0)[None].sin()])
@torch.inference_mode()
def test_attention_of_any_mix_of_requests_equals_the_formula(cache, monkeypatch, is_cpu, limits, bias):
    cache.is_cpu = is_cpu
    for name, value in limits.items():
        monkeypatch.setattr(attention, name, value)
    random, requests, strangers = Random(0), [], b""
    for size in (1, 6, 3, 9):
        start, paths = requests[-1].rows.stop if requests else 0, [b""]
        held = shared = cache.take(random.randint(1, 60))
        for _ in range(size):
            strangers += cache.take(1) if size == 3 else b""
            held += cache.take(1) + (slot := cache.take(1))  # The first is of a prefix that was pruned.
            paths.append(random.choice(paths) + slot)
        requests.append(attention.Lists(range(start, start + size), shared, paths[1:], as_run(held)))
    assert [request.run is None for request in requests] == [False, False, True, False]
    stored, queries = cache.layers[0].normal_(), torch.randn(4, 19, 8)
    stored[:, as_array(strangers).tolist()] = torch.nan
    output = attention.Attention(requests, cache)(queries, stored, 0.3, bias).view(19, 4, 8)
    for rows, shared, paths, _ in requests:
        for row, own in zip(rows, paths, strict=True):
            keys, values = stored[:, as_array(shared + own).tolist()].repeat_interleave(2, 0).chunk(2)
            scores = 0.3 * (keys @ queries[:, row, :, None])[..., 0]
            scores += 0 if bias is None else bias[:, torch.arange(keys.shape[1]).flip(0).clamp(max=4)]
            torch.testing.assert_close(output[row], (scores.softmax(1)[:, None] @ values)[:, 0])


@pytest.mark.parametrize("is_intel", [False, True])
@torch.inference_mode()
def test_attention_within_a_long_source_equals_the_formula_on_any_processor(monkeypatch, is_intel):
    monkeypatch.setattr(batch, "_is_intel", lambda: is_intel)
    sizes, (queries, keys, values) = [1100, 7], torch.randn(3, 2, 1107, 16)
    sources = batch.EncoderBatch(torch.zeros(1107), sizes, Packer(torch.device("cpu")))
    output = sources.attend(0, queries, torch.cat([keys, values]), 0.3, None)
    parts = zip(*(tensor.split(sizes, 1) for tensor in (queries, keys, values)), strict=True)
    expected = torch.cat([(0.3 * query @ key.mT).softmax(2) @ value for query, key, value in parts], 1)
    torch.testing.assert_close(output, expected.transpose(0, 1).flatten(1))
