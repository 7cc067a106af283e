"""The prims that draw random numbers, from torch's default generator."""

from __future__ import annotations

import torch

from .._table import prim


@prim("uniform")
def uniform(shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    return torch.rand(shape, dtype=dtype, device=device)


@prim("normal")
def normal(shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype, device=device)


@prim("randint")
def randint(shape: tuple[int, ...], low: int, high: int, device: torch.device) -> torch.Tensor:
    return torch.randint(low, high, shape, device=device)
