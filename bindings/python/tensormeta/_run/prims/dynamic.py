"""The prims whose positions or sizes are known only at run time."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from .._table import prim, prims

prims(nonzero=torch.nonzero)


@prim("dynamic_slice")
def dynamic_slice(a: torch.Tensor, starts: Sequence[int], sizes: Sequence[int]) -> torch.Tensor:
    for dim, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        a = a.narrow(dim, start, size)
    return a


@prim("dynamic_update_slice")
def dynamic_update_slice(
    a: torch.Tensor, update: torch.Tensor, starts: Sequence[int]
) -> torch.Tensor:
    result = a.clone(memory_format=torch.contiguous_format)
    dynamic_slice(result, starts, update.shape).copy_(update)
    return result


@prim("unique")
def unique(a: torch.Tensor, consecutive: bool) -> tuple[torch.Tensor, ...]:
    function = torch.unique_consecutive if consecutive else torch.unique
    dim = None if a.ndim == 1 else 0
    return tuple(function(a, return_inverse=True, return_counts=True, dim=dim))
