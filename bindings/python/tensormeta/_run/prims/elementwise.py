"""Functions of single elements."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._table import prim, prims
from .copies import number_tensor

_UNARY = """abs neg bitwise_not ceil floor round trunc sign acos acosh asin asinh atan atanh cos
cosh exp exp2 expm1 log log10 log1p log2 reciprocal rsqrt sigmoid sin sinh sqrt tan tanh erf erfc
erfinv lgamma digamma signbit"""
_OF_TENSORS = """fmod remainder maximum minimum atan2 hypot nextafter gcd bitwise_and bitwise_or
bitwise_xor complex"""


def as_tensor(operand: Any, like: Tensor) -> Tensor:
    return (
        operand if isinstance(operand, Tensor) else number_tensor(operand, like.dtype, like.device)
    )


def of_tensors(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`function`, taking numbers too."""

    def call(*operands: Any) -> Tensor:
        like = next(operand for operand in operands if isinstance(operand, Tensor))
        return function(*(as_tensor(operand, like) for operand in operands))

    call.__name__ = call.__qualname__ = function.__name__
    return call


@prim("sub")
def sub(a: Any, b: Any) -> Tensor:
    return torch.sub(*(int(x) if isinstance(x, bool) else x for x in (a, b)))


@prim("where")
def where(condition: Tensor, a: Any, b: Any) -> Tensor:
    like = a if isinstance(a, Tensor) else b
    return torch.where(condition, as_tensor(a, like), as_tensor(b, like))


prims(**{name: getattr(torch, name) for name in _UNARY.split()})
prims(**{name: of_tensors(getattr(torch, name)) for name in _OF_TENSORS.split()})
prims(bessel_i0=torch.i0)
prims(shift_left=torch.bitwise_left_shift, shift_right=torch.bitwise_right_shift)
# These take a number as it is, which in a narrow dtype is more precise than a tensor.
prims(add=torch.add, mul=torch.mul, div=torch.div, pow=torch.pow)


@prim("floor_divide")
def floor_divide(a: Any, b: Any) -> Tensor:
    return torch.div(a, b, rounding_mode="floor")  # Unlike torch.floor_divide, it has a gradient.


prims(**{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")})
