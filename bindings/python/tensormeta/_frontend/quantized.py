"""torch.ops.quantized_decomposed, whose kernels are Python functions, and out_dtype."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from .. import _core
from .._errors import UnsupportedError
from .._proxies.values import is_torch_constant
from . import library, private
from .tensor import MODE


def _as_torchs(value: Any) -> Any:
    if isinstance(value, _core.TensorProxy):
        return _core.as_current(value)
    return _core.to_torch(value) if is_torch_constant(value) else value


@functools.cache
def _traced(overload: Any) -> Callable[..., Any]:
    """Takes every argument by position."""
    schema = private.schema_of(overload)
    scope, _, name = schema.name.partition("::")
    kernel = private.quantized_kernel(name, schema.overload_name)
    if kernel is None:
        raise UnsupportedError(f"{overload} is not supported: its kernel is not a Python function")
    keywords = [param.name for param in schema.arguments if param.kwarg_only]

    def body(*values: Any) -> Any:
        args = list(map(_as_torchs, values))
        kwargs = {keyword: args.pop() for keyword in reversed(keywords)}
        with MODE:
            return kernel(*args, **kwargs)

    if "quantize" not in name:
        return body
    # A backend looks for these by name, so each is a node with a decomposition.
    params = [(param.name, "", True, False) for param in schema.arguments]
    return _core.define_op(scope, name, params, body, False, False, False)[0]


def call(op: Any, /, *args: Any, **kwargs: Any) -> Any:
    is_packet = isinstance(op, private.OpOverloadPacket)
    overload = private.choose_overload(op, args, kwargs) if is_packet else op
    bound = library.bind(overload, args, kwargs)
    return _traced(overload)(
        *(bound[param.name] for param in private.schema_of(overload).arguments)
    )


def with_out_dtype(op: Any, dtype: torch.dtype, *args: Any) -> Any:
    """`op`, computed in a dtype that holds both its operands and `dtype`."""
    with MODE:
        tensors = list(filter(_core.is_tensor, args))
        is_bytes = all(a.is_cuda and a.dtype == torch.int8 for a in tensors)
        if is_bytes and op is torch.ops.aten.mm.default and dtype == torch.int32:
            return torch.ops.aten._int_mm(*args)
        wide = dtype
        # Numbers and 0-d tensors come last, since they count only if they are of a higher kind.
        for operand in sorted(args, key=lambda a: getattr(a, "ndim", 0) == 0):
            if isinstance(operand, (float, complex, torch.Tensor)):
                wide = torch.result_type(_core.as_current(_core.TensorProxy((1,), wide)), operand)
        wide = torch.float32 if wide in (torch.float16, torch.bfloat16) else wide
        return op(*(a.to(wide) if _core.is_tensor(a) else a for a in args)).to(dtype)
