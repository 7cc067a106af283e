"""Reductions, scans and matrix products."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor

from .._table import prim, prims

prims(argmax=torch.argmax, argmin=torch.argmin)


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


@prim("cumprod")
def cumprod(a: Tensor, dim: int) -> Tensor:
    return a.cumprod(dim, dtype=a.dtype)


@prim("cummax")
def cummax(a: Tensor, dim: int) -> Tensor:
    return a.cummax(dim).values


@prim("cummin")
def cummin(a: Tensor, dim: int) -> Tensor:
    return a.cummin(dim).values


@prim("matmul")
def matmul(a: Tensor, b: Tensor) -> Tensor:
    # Torch has no batched product for float8.
    narrow = a.is_floating_point() and a.itemsize == 1
    return (a.float() @ b.float()).to(a.dtype) if narrow else a @ b


@prim("grouped_matmul")
def grouped_matmul(a: Tensor, b: Tensor, ends: Tensor) -> Tensor:
    groups = [slice(*bounds) for bounds in itertools.pairwise([0, *ends.tolist()])]
    batch = (len(groups),) if a.ndim == b.ndim else ()
    result = a.new_zeros(*batch, a.shape[-2], b.shape[-1])
    for i, group in enumerate(groups):
        if a.ndim == b.ndim:
            result[i] = a[:, group] @ b[group]
        elif a.ndim == 2:
            result[group] = a[group] @ b[i]
        else:
            result[:, group] = a[i] @ b[:, group]
    return result
