"""Reductions, scans and the matrix product."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from ._table import prim, prims

prims(matmul=torch.matmul, argmax=torch.argmax, argmin=torch.argmin)


@prim("sum")
def sum_dims(a: Tensor, dims: Sequence[int]) -> Tensor:
    return a.sum(tuple(dims), dtype=a.dtype) if dims else a


@prim("prod")
def prod(a: Tensor, dims: Sequence[int]) -> Tensor:
    if not dims:
        return a
    ends = range(-len(dims), 0)
    return a.movedim(tuple(dims), tuple(ends)).flatten(ends[0]).prod(-1, dtype=a.dtype)


@prim("amax")
def amax(a: Tensor, dims: Sequence[int]) -> Tensor:
    return a.amax(tuple(dims)) if dims else a


@prim("amin")
def amin(a: Tensor, dims: Sequence[int]) -> Tensor:
    return a.amin(tuple(dims)) if dims else a


@prim("cumsum")
def cumsum(a: Tensor, dim: int) -> Tensor:
    return a.cumsum(dim, dtype=a.dtype)
