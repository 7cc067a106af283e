"""Reads and functional updates at positions that tensors give."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from .._table import prim, prims

prims(gather=torch.gather, index_put=torch.index_put)


@prim("take")
def take(a: Tensor, dim: int, index: Tensor) -> Tensor:
    taken = a.index_select(dim, index.reshape(-1))
    return taken.reshape((*a.shape[:dim], *index.shape, *a.shape[dim + 1 :]))


@prim("scatter")
def scatter(a: Tensor, dim: int, index: Tensor, source: Tensor, combine: str) -> Tensor:
    if combine == "replace":
        return a.scatter(dim, index, source)
    if combine == "sum":
        return a.scatter_add(dim, index, source)
    return a.scatter_reduce(dim, index, source, combine)


@prim("index")
def index(a: Tensor, indices: Sequence[Tensor]) -> Tensor:
    return a[tuple(indices)]
