"""Creation, copies and writes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._table import prim, prims

prims(
    item=Tensor.item,
    convert_element_type=Tensor.to,
    device_put=Tensor.to,
    cat=torch.cat,
    flip=torch.flip,
    copy_=Tensor.copy_,
)


def number_tensor(values: Any, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Numbers as a tensor. As in a cast, integers wrap and floats overflow to infinity."""
    if dtype.is_complex or dtype.is_floating_point:
        wide = torch.complex128 if dtype.is_complex else torch.float64
    else:
        wide = torch.int64
        try:
            return torch.tensor(values, dtype=wide).to(device, dtype)
        except (OverflowError, RuntimeError, ValueError):
            wide = torch.uint64
    return torch.tensor(values, dtype=wide).to(device, dtype)


@prim("empty")
def empty(
    shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype, device: torch.device
) -> Tensor:
    return torch.empty_strided(shape, strides, dtype=dtype, device=device)


@prim("full")
def full(shape: Sequence[int], value: Any, dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.empty(shape, dtype=dtype, device=device).copy_(number_tensor(value, dtype, device))


@prim("iota")
def iota(length: int, device: torch.device) -> Tensor:
    return torch.arange(length, device=device)


@prim("constant")
def constant(values: Any, shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
    return number_tensor(values, dtype, device).view(shape)


@prim("copy")
def copy(a: Tensor, strides: Sequence[int]) -> Tensor:
    repeated = [size > 1 and stride == 0 for size, stride in zip(a.shape, strides, strict=True)]
    result = a.new_empty_strided(a.shape, strides)
    if not any(repeated):
        return result.copy_(a)
    once = tuple(slice(1 if repeats else None) for repeats in repeated)
    result[once].copy_(a[once])
    return result


@prim("pad")
def pad(a: Tensor, low: Sequence[int], high: Sequence[int], value: Any) -> Tensor:
    triples = list(zip(low, a.shape, high, strict=True))
    result = full([sum(triple) for triple in triples], value, a.dtype, a.device)
    result[tuple(slice(before, before + size) for before, size, _ in triples)] = a
    return result


@prim("resize_")
def resize_(target: Tensor, shape: Sequence[int], strides: Sequence[int]) -> Tensor:
    last = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    return target.resize_(last + 1 if all(shape) else 0).as_strided_(shape, strides)
