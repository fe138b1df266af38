"""From a row of log-probabilities to its best entries, as on a CPU and as on another device."""

from itertools import product

import numpy as np
import pytest
import torch

from beamgap.backends import dense
from beamgap.backends.neural import sparse
from beamgap.backends.neural.rows import CpuRows, DeviceRows
from beamgap.backends.neural.top import top_k
from beamgap.search.node import Entry, Node
from beamgap.search.rows import Mask, Query, Repetition


def test_a_tensor_is_restricted_as_an_array_is():
    mask = Mask(np.arange(6), {2}, (0, np.arange(1, 6)), Repetition(2.0, np.array([3, 3])))
    query = Query(Node(Node.root(), Entry(4, 0.0, 0.0)), mask, [Entry(5, 0.0, 0.0)], 3)
    array, tensor = np.log(np.full(10, 0.1)), torch.full([10], 0.1, dtype=torch.float64).log()
    dense.restrict(query, array, np.array([1]))
    dense.restrict(query, tensor, np.array([1]), torch.exp)
    assert np.exp(array).tolist() == pytest.approx([0.5, 0, 0, 0.01, 0.01, 0, 0, 0, 0, 0]) == tensor.exp().tolist()


def test_rows_taken_all_at_once_end_up_as_those_taken_one_by_one(device):
    masks = [
        None,
        Mask(never={2, 7}),
        Mask(np.arange(6), {2}),
        Mask(np.arange(3), allows_suppressed=True),
        Mask(catch_all=(0, np.arange(1, 6))),
        Mask(never=[9], repetition=Repetition(2.0, np.array([3, 3]))),
    ]
    node, cases = Node(Node.root(), Entry(4, 0.0, 0.0)), product(masks, ([], [Entry(5, 0.0, 0.0)]), ([], [1, 8]))
    wanted = [(Query(node, mask, loaded, 3), np.array(suppressed, np.intp)) for mask, loaded, suppressed in cases]
    logits = torch.randn(len(wanted), 10, generator=torch.Generator().manual_seed(0)).log_softmax(1)
    apart, together, places = CpuRows(logits.clone()), DeviceRows(logits.to(device)), [*range(1, len(wanted))]
    for rows in (apart, together):
        rows.rule_out([np.arange(6, 6 + place % 3) for place in range(len(wanted))])
        rows.restrict(wanted)
    np.testing.assert_allclose([*together.arrays(places)], [*apart.arrays(places)], atol=1e-6)
    assert together.count_left(places) == apart.count_left(places)


@pytest.mark.parametrize("size", [9, 4096, 5001])
def test_top_k_equals_a_sort(size):
    rows = torch.randn(7, size, generator=torch.Generator().manual_seed(size))
    rows[0, -3:], rows[1, 64:70], rows[2, 5:] = 9, 9, -torch.inf
    values, places = top_k(rows, 8)
    assert np.array_equal(np.sort(values), rows.sort().values[:, -8:])
    assert np.array_equal(np.take_along_axis(rows.numpy(), places, 1), values)
    assert all(len(set(row)) == 8 for row in places.tolist())


def test_a_sparse_layer_equals_a_dense_one():
    torch.manual_seed(0)
    weight, bias, rows = torch.randn(5, 37), torch.randn(5), torch.randn(4, 37).sub(1).relu()
    rows[[0, 3]] = 0
    torch.testing.assert_close(sparse.layer(weight, bias)(rows), rows @ weight.T + bias)
