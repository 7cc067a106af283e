"""torch.ops.quantized_decomposed, whose kernels are Python functions on ordinary tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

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
