"""Views. For an input that is laid out otherwise than when traced, some must copy: the executor
notices if a write would make that visible."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from .._table import prim, prims

prims(
    reshape=torch.reshape,
    squeeze=torch.squeeze,
    transpose=torch.permute,
    unfold=torch.Tensor.unfold,
    as_strided=torch.as_strided,
    conj_view=torch.conj,
)


@prim("broadcast_in_dim")
def broadcast_in_dim(a: Tensor, shape: Sequence[int], dims: Sequence[int]) -> Tensor:
    return a[tuple(slice(None) if dim in dims else None for dim in range(len(shape)))].expand(shape)


@prim("slice")
def slice_dim(a: Tensor, dim: int, start: int, stop: int, step: int) -> Tensor:
    # A step beyond the end may be too large for torch to multiply by a stride.
    step = step if step < 2**31 else max(min(step, stop - start), 1)
    return a[(*[slice(None)] * dim, slice(start, stop, step))]


@prim("diagonal")
def diagonal(a: Tensor, dim1: int, dim2: int) -> Tensor:
    return a.diagonal(0, dim1, dim2)


def _packed(a: Tensor) -> Tensor:
    return a.clone(memory_format=torch.contiguous_format)


@prim("bitcast")
def bitcast(a: Tensor, dtype: torch.dtype) -> Tensor:
    try:
        return a.view(dtype)
    except RuntimeError:
        return _packed(a).view(dtype)


@prim("view_as_real")
def view_as_real(a: Tensor) -> Tensor:
    return torch.view_as_real(a.resolve_conj())


@prim("view_as_complex")
def view_as_complex(a: Tensor) -> Tensor:
    try:
        return torch.view_as_complex(a)
    except RuntimeError:
        return torch.view_as_complex(_packed(a))


@prim("neg_view")
def neg_view(a: Tensor) -> Tensor:
    view: Tensor = torch.ops.aten._neg_view(a)
    return view


@prim("detach")
def detach(a: Tensor, requires_grad: bool) -> Tensor:
    return a.detach().requires_grad_(requires_grad)
