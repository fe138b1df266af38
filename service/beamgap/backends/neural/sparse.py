"""Matrix products that read only the rows that they need, and copy none."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from beamgap.backends.dense import Floats
from beamgap.search.rows import Tokens


def sparse_matrix(starts: Tensor, columns: Tensor, values: Floats, size: Sequence[int]) -> Tensor:
    """Row r has the `columns` from `starts[r]` up to `starts[r + 1]`. They may be in any order, and may repeat."""
    _hear_torchs_notice()
    return torch.sparse_csr_tensor(starts, columns, torch.from_numpy(values), tuple(size), check_invariants=False)


def sampled_product(wanted: Tensor, left: Tensor, right: Tensor, scale: float = 1) -> Tensor:
    """For each entry (r, c) of the sparse matrix `wanted`, in order: its value + `scale` × left[r] · right[c]."""
    values: Tensor = torch.sparse.sampled_addmm(wanted, left, right.T, alpha=scale).values()
    return values


def products(left: Tensor, left_rows: Tokens, right: Tensor, right_rows: Tokens, offsets: Floats) -> Floats:
    """For each pair of rows, its offset + their dot product. `left_rows` ascend."""
    starts = np.bincount(left_rows + 1, minlength=len(left) + 1).cumsum()
    wanted = sparse_matrix(torch.from_numpy(starts), torch.from_numpy(right_rows), offsets, (len(left), len(right)))
    return sampled_product(wanted, left, right).numpy()


def weighted_sums(table: Tensor, starts: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """Sum s is that of the table's `rows` from `starts[s]` up to `starts[s + 1]`, each times its weight."""
    return torch.embedding_bag(table, rows, starts, False, 0, False, weights, True)[0]


def layer(weight: Tensor, bias: Tensor | None) -> Callable[[Tensor], Tensor]:
    """A linear layer for inputs that are nearly all 0."""
    table = weight.T.contiguous()

    def run(x: Tensor) -> Tensor:
        values = x.numpy().ravel()
        places = where_true(values != 0)
        starts = places.searchsorted(np.arange(0, len(values) + 1, len(table)))
        y = weighted_sums(table, *map(torch.from_numpy, (starts, places % len(table), values[places])))
        return y if bias is None else y.add_(bias)

    return run


def where_true(flags: NDArray[np.bool_]) -> Tokens:
    """`np.flatnonzero`, which on a few percent of flags mispredicts a branch for each. Eight at a time, it has none."""
    groups = np.packbits(flags)
    some = np.flatnonzero(groups != 0)
    bits = np.flatnonzero(np.unpackbits(groups[some]).view(np.bool_))
    places: Tokens = some[bits >> 3] * 8 + (bits & 7)
    return places


@cache
def _hear_torchs_notice() -> None:
    """It warns once that its sparse matrices are in beta. Each model's check at load tries them out."""
    with warnings.catch_warnings(action="ignore"):
        torch.eye(1).to_sparse_csr()
