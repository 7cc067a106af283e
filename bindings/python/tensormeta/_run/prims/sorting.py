"""Ordering and searching."""

from __future__ import annotations

import torch
from torch import Tensor

from .._table import prim, prims

prims(topk=torch.topk)


@prim("sort")
def sort(a: Tensor, dim: int, descending: bool) -> tuple[Tensor, Tensor]:
    return a.sort(stable=True, dim=dim, descending=descending)


@prim("searchsorted")
def searchsorted(sequence: Tensor, values: Tensor, right: bool) -> Tensor:
    return torch.searchsorted(sequence.contiguous(), values.contiguous(), right=right)
