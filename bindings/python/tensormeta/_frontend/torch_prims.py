"""torch.ops.prims, which decomposed graphs hold. Each is traced as the calls that it makes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._errors import UnsupportedError
from .._proxies.values import call

_SAME_NAME = """abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_not bitwise_or
bitwise_xor ceil conj conj_physical cos cosh digamma eq erf erfc exp exp2 expm1 floor fmax fmin fmod
frexp gcd ge gt hypot igamma igammac imag isfinite le lgamma log log10 log1p log2 lt maximum minimum
mul ne neg nextafter pow real reciprocal remainder round rsqrt sign signbit sin sinh sqrt sub tan
tanh trunc cat clone empty empty_permuted empty_strided fill full full_like scalar_tensor where
as_strided as_strided_scatter"""
_SPECIAL = "bessel_j0 bessel_j1 erfcx ndtri spherical_bessel_j0 zeta"


def _div(a: Any, b: Any) -> Any:
    whole = not any(
        x.is_floating_point() or x.is_complex()
        if isinstance(x, torch.Tensor)
        else isinstance(x, (float, complex))
        for x in (a, b)
    )
    return torch.div(a, b, rounding_mode="trunc" if whole else None)


def _collapse(a: Any, start: int, end: int) -> Any:
    return a.flatten(start, end).clone(memory_format=torch.contiguous_format)


def _collapse_view(a: Any, start: int, end: int) -> Any:
    return a.view(*a.shape[:start], math.prod(a.shape[start : end + 1]), *a.shape[end + 1 :])


def _convert(a: Any, dtype: torch.dtype) -> Any:
    return a.to(dtype, copy=True)


def _iota(length: Any, *, start: Any, step: Any, **options: Any) -> Any:
    return torch.arange(start, start + length * step, step, **options)


def _normal(shape: Any, *, mean: Any, std: Any, generator: Any = None, **options: Any) -> Any:
    requires_grad = options.pop("requires_grad")
    drawn = torch.empty(shape, **options).normal_(mean, std, generator=generator)
    return drawn.requires_grad_(requires_grad)


def _uniform(
    shape: Any, *, low: Any, high: Any, stride: Any, generator: Any = None, **options: Any
) -> Any:
    return torch.empty_strided(shape, stride, **options).uniform_(low, high, generator=generator)


def _reduce(
    function: Callable[..., Any], inp: Any, dims: Sequence[int] | None, *, output_dtype: Any = None
) -> Any:
    if output_dtype is not None and output_dtype != inp.dtype:
        raise UnsupportedError("a reduction of torch.ops.prims must keep its operand's dtype")
    return function(inp, list(range(inp.ndim) if dims is None else dims))


def _product(a: Any, dims: list[int]) -> Any:
    return functools.reduce(torch.prod, sorted(dims, reverse=True), a) if dims else a.clone()


def _var(inp: Any, dims: Any, correction: Any = 1, *, output_dtype: Any = None) -> Any:
    variance = functools.partial(torch.var, correction=correction)
    return _reduce(variance, inp, dims, output_dtype=output_dtype)


def _fft_c2c(self: Any, *, dim: Any, forward: bool) -> Any:
    return torch.ops.aten._fft_c2c(self, dim, 0, forward)


def _limit(extreme: str, dtype: torch.dtype) -> Any:
    if dtype == torch.bool:
        return extreme == "max"
    is_inexact = dtype.is_floating_point or dtype.is_complex
    return getattr(torch.finfo(dtype) if is_inexact else torch.iinfo(dtype), extreme)


PRIMS: dict[str, Callable[..., Any]] = {
    **{name: getattr(torch, name) for name in _SAME_NAME.split()},
    **{name: getattr(torch.special, name) for name in _SPECIAL.split()},
    **{f"bessel_{name}": getattr(torch.special, name) for name in ("i0", "i0e", "i1", "i1e")},
    **{name: functools.partial(_reduce, getattr(torch, name)) for name in ("amax", "amin", "sum")},
    "broadcast_in_dim": lambda a, shape, broadcast_dimensions: call(
        "prims.broadcast_in_dim", a, shape, broadcast_dimensions
    ),
    "cbrt": lambda self: torch.copysign(self.abs() ** (1 / 3), self),
    "collapse": _collapse,
    "collapse_view": _collapse_view,
    "convert_element_type": _convert,
    "copy_strided": lambda a, stride: call("prims.copy", a, stride),
    "copy_to": lambda a, b: a.copy_(b),
    "device_put": lambda a, device, non_blocking=False: a.to(device),
    "div": _div,
    "erf_inv": torch.erfinv,
    "fft_c2c": _fft_c2c,
    "fft_c2r": lambda self, *, dim, last_dim_size: torch.ops.aten._fft_c2r(
        self, dim, 0, last_dim_size
    ),
    "fft_r2c": lambda self, *, dim, onesided: torch.ops.aten._fft_r2c(self, dim, 0, onesided),
    "iota": _iota,
    "item": lambda a: a.item(),
    "maximum_value": functools.partial(_limit, "max"),
    "minimum_value": functools.partial(_limit, "min"),
    "normal": _normal,
    "prod": functools.partial(_reduce, _product),
    "reshape": lambda a, shape: a.reshape(shape).clone(memory_format=torch.contiguous_format),
    "resize": lambda a, shape: a.resize_(shape),
    "rev": lambda a, dims: a.flip(dims),
    "shift_left": torch.bitwise_left_shift,
    "shift_right_arithmetic": torch.bitwise_right_shift,
    "split_dim": lambda a, dim, outer_length: a.unflatten(
        dim, (outer_length, a.size(dim) // outer_length)
    ),
    "squeeze": lambda a, dimensions: a.squeeze(tuple(dimensions)),
    "svd": lambda A, *, full_matrices: tuple(torch.linalg.svd(A, full_matrices)),
    "transpose": lambda a, permutation: a.permute(permutation),
    "uniform": _uniform,
    "var": _var,
    "view_of": lambda a: a.view(a.shape),
    "view_of_dtype": lambda a, dtype: a.view(dtype),
}
