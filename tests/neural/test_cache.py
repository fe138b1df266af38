"""The key/value cache on its own: which slots each token may attend to."""

import numpy as np
import torch

from beamgap.backends.neural.cache import KVCache, Shape
from beamgap.search.node import Entry, Node


def child(parent, token):
    return Node(parent, Entry(token, 0.0, 0.0))


def empty(prompt):
    return KVCache(Shape(layers=1, kv_heads=1, head_size=1, width=1), prompt, 0, torch.device("cpu"))


def add(cache, nodes, prefill=0):
    """Writes each token's id where its key would go. Returns, for each token, the ids that it attends to."""
    chunk = cache.plan(prefill, nodes)
    start, cache.size = cache.size, cache.size + len(chunk.tokens)
    keys = cache.keys_values[0, 0, :, 0].numpy()
    keys[start : cache.size] = chunk.tokens
    slots = np.arange(cache.size) if chunk.columns is None else chunk.columns
    return [sorted(keys[slots[row == 0]].tolist()) for row in chunk.mask]


def test_a_prompt_may_be_read_in_parts():
    cache = empty([1, 2, 3, 4])
    assert add(cache, [], prefill=2) == [[1], [1, 2]]
    assert add(cache, [Node.root()], prefill=cache.unread) == [[1, 2, 3], [1, 2, 3, 4]]


def test_a_node_sees_its_ancestors_and_no_sibling_or_cousin():
    cache, root = empty([1]), Node.root()
    a, b = child(root, 10), child(root, 20)
    assert add(cache, [root, a, b]) == [[1], [1, 10], [1, 20]]
    assert add(cache, [child(b, 21), child(a, 11), child(root, 30)]) == [[1, 20, 21], [1, 10, 11], [1, 30]]
    assert cache.positions[: cache.size].tolist() == [0, 1, 1, 2, 2, 1]


def test_in_a_large_tree_other_branches_are_not_even_read():
    cache, root = empty([1]), Node.root()
    siblings = [child(root, token) for token in range(10, 1000)]
    add(cache, [root, *siblings])
    assert len(cache.plan(0, [child(siblings[5], 2000)]).columns) == 3
    assert add(cache, [child(siblings[7], 2000)]) == [[1, 17, 2000]]


def test_a_pass_that_failed_leaves_no_trace():
    cache, root = empty([1]), Node.root()
    add(cache, [root])
    cache.plan(0, [lost := child(root, 10)])
    assert not cache.holds(lost)
    assert add(cache, [child(root, 20), lost]) == [[1, 20], [1, 10]]


def test_keeping_one_path_frees_the_other_slots():
    cache, root = empty([1, 2]), Node.root()
    a, b = child(root, 10), child(root, 20)
    add(cache, [root, a, b], prefill=1)
    cache.keep_only([root, b])
    assert (cache.size, add(cache, [child(b, 21)])) == (3, [[1, 2, 20, 21]])
