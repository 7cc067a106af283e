"""Fourier transforms. Each `norm` is the one that leaves its direction unscaled."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .._table import prim


def _resized(a: Tensor, dim: int, size: int, dtype: torch.dtype) -> Tensor:
    """The result for an empty batch, which torch's FFT library rejects."""
    return a.new_empty((*a.shape[:dim], size, *a.shape[dim + 1 :]), dtype=dtype)


@prim("fft")
def fft(a: Tensor, dims: tuple[int, ...], inverse: bool) -> Any:
    if a.numel() == 0:
        return a.clone()
    return torch.fft.ifftn(a, dim=dims, norm="forward") if inverse else torch.fft.fftn(a, dim=dims)


@prim("rfft")
def rfft(a: Tensor, dim: int) -> Any:
    if a.numel() == 0:
        return _resized(a, dim, a.shape[dim] // 2 + 1, a.dtype.to_complex())
    return torch.fft.rfft(a, dim=dim)


@prim("irfft")
def irfft(a: Tensor, dim: int, size: int) -> Any:
    if a.numel() == 0:
        return _resized(a, dim, size, a.dtype.to_real())
    return torch.fft.irfft(a, size, dim, norm="forward")
