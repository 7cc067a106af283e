"""Decides what to call in place of each of torch's functions."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable
from typing import Any, NoReturn

import torch

from .. import _core
from .._errors import UnsupportedError
from .._proxies import tensor_api
from .._proxies.functions import FUNCTIONS
from . import autograd, control_flow, kernels, library, overloads, private, refusals
from .tensor import MODE, TracedTensor, format_tensor

Handler = Callable[..., Any]

# Where the Python functions of these modules are public.
_PYTHON_NAMESPACES = {
    "torch": "torch",
    "torch.functional": "torch",
    "torch.nn.functional": "torch.nn.functional",
}
_SIZE_QUERIES = ("size", "stride", "numel", "storage_offset", "dim", "is_contiguous")


def resolve(func: Any) -> Handler:
    """The handler for a function that reached __torch_function__."""
    handler = _find(func)
    name = getattr(func, "__name__", "").partition(".")[0]
    if name == "scaled_dot_product_attention":
        handler = kernels.under_sdpa_kernel(handler)
    if name == "arange" and private.ARANGE_COUNTS_IN_FLOATS and _is_native(func):
        handler = kernels.counting_in_floats(handler)
    # A closure may be new at each call, and must not be kept alive.
    if "<locals>" not in getattr(func, "__qualname__", "") or _public_path(func):
        _core.torch_handlers[func] = handler
    return handler


def _is_native(func: Any) -> bool:
    if isinstance(func, (private.OpOverload, private.OpOverloadPacket)):
        return private.qualified_name(func).startswith("aten::")
    return isinstance(func, types.BuiltinFunctionType)


def _find(func: Any) -> Handler:
    if isinstance(func, (private.OpOverload, private.OpOverloadPacket)):
        return _for_operator(func)
    if isinstance(func, private.HigherOrderOperator):
        if func.name() == "out_dtype":
            from .quantized import with_out_dtype

            return with_out_dtype
        return control_flow.HANDLERS.get(func.name()) or _missing(f"torch's {func.name()}")
    if isinstance(func, types.FunctionType) and func in autograd.HANDLERS:
        return autograd.HANDLERS[func]
    if func is private.has_compatible_type:
        return lambda *tensors: True  # Module.to() asks before it assigns to `.data`.
    if func is torch.device or func is private.parse_to:
        return _untraced(func, func.__name__)
    if isinstance(func, (types.MethodWrapperType, types.MethodType)) and func.__name__ in (
        "__get__",
        "__set__",
        "__delete__",
    ):
        return _for_attribute(func)
    name = _method_name(func)
    if name is not None:
        return _for_method(func, name)
    if isinstance(func, types.BuiltinFunctionType):
        return _for_builtin(func)
    path = _public_path(func)
    inside = functools.partial(_step_inside, func)
    return (path and _core.combine(path, [path], inside)) or inside


def _step_inside(func: Handler, /, *args: Any, **kwargs: Any) -> Any:
    """Runs a function that is written in Python, and traces what it calls."""
    private.push_mode(MODE)
    try:
        return private.redispatch(func, args, kwargs)
    finally:
        private.pop_mode()


def _untraced(func: Handler, path: str, takes: tuple[type, ...] = ()) -> Handler:
    """For what is not an op. It runs as in eager, but only on tensors of the classes `takes`."""

    def call(*args: Any, **kwargs: Any) -> Any:
        for value in filter(_core.is_tensor, (*args, *kwargs.values())):
            if isinstance(value, TracedTensor) or not isinstance(value, takes):
                _missing(path)()
        with private.without_modes():
            return func(*args, **kwargs)

    return call


def _missing(path: str) -> Handler:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        advice = refusals.reason_for(path) or "tensormeta has no such op"
        raise UnsupportedError(f"{path} is not supported: {advice}{_core.whereabouts()}")

    return refuse


def _public_path(func: Any) -> str | None:
    namespace = _PYTHON_NAMESPACES.get(getattr(func, "__module__", None) or "")
    own_name = getattr(func, "__name__", "")
    for name in (own_name.removeprefix("_"), own_name):
        if namespace is not None and getattr(sys.modules.get(namespace), name, None) is func:
            return f"{namespace}.{name}"
    return None


@functools.cache
def _tensor_members() -> dict[str, Any]:
    return {
        **tensor_api.members(object),
        "__deepcopy__": tensor_api.deep_copy,
        "__format__": format_tensor,
    }


@functools.cache
def _method_names() -> dict[int, str]:
    """By the id of each method of torch.Tensor, and of what it wraps."""
    names: dict[int, str] = {}
    for owner in (private.TensorBase, torch.Tensor):
        for name, member in vars(owner).items():
            names.setdefault(id(member), name)
    return names


def _method_name(func: Any) -> str | None:
    name = getattr(func, "__name__", None)
    if isinstance(func, (types.MethodDescriptorType, types.WrapperDescriptorType)):
        return name
    if getattr(func, "__qualname__", "").startswith(("Tensor.", "TensorBase.")):
        return name
    return _method_names().get(id(func))


def _for_method(func: Any, name: str) -> Handler:
    path = f"Tensor.{name}"
    is_python = isinstance(func, types.FunctionType)
    inside = functools.partial(_step_inside, func) if is_python else None
    if name in ("__repr__", "__hash__"):
        return _untraced(func, path, takes=(torch.Tensor,))
    member = _tensor_members().get(name)
    if member is not None and not isinstance(member, (_core.Function, property)):
        return member  # type: ignore[no-any-return]
    if isinstance(member, _core.Function) and name.startswith("__") and not is_python:
        return member
    sources = [path] if _core.has_function(path) or is_python else [f"aten.{name}"]
    return _core.combine(path, sources, inside) or inside or _spelled(name) or _missing(path)


def _for_attribute(access: Any) -> Handler:
    descriptor = access.__self__
    name = getattr(descriptor, "__name__", None) or descriptor.fget.__name__
    member = _tensor_members().get(name)
    if member is None:
        # A real tensor can answer for itself, and must not be changed.
        takes = (torch.Tensor,) if access.__name__ == "__get__" else ()
        return _untraced(access, f"Tensor.{name}", takes)
    return getattr(member, access.__name__)  # type: ignore[no-any-return]


def _for_builtin(func: Any) -> Handler:
    name = func.__name__
    if func.__module__ == private.STATE_MODULE:
        return _untraced(func, f"{func.__module__}.{name}")
    namespace, prefix = private.NATIVE_NAMESPACES.get(func.__module__, (func.__module__, ""))
    bare = name.removeprefix(prefix)
    path = f"{namespace}.{bare}"
    if path in FUNCTIONS:
        return FUNCTIONS[path]
    # Where torch has a Python function of the same name, that one's signature is its own.
    is_public = getattr(sys.modules.get(namespace), bare, None) is func
    sources = [path] if is_public and _core.has_function(path) else [f"aten.{name}", path]
    if name == "log_sigmoid":
        sources.append("torch.nn.functional.logsigmoid")
    handler = _core.combine(path, sources, None) or _spelled(name) or _missing(path)
    schema = private.aten_schema(name) if namespace == "torch.nn.functional" else None
    # The argument parser of these functions reads ATen's default, the mean, as no reduction.
    if schema and any(p.name == "reduction" and p.has_default_value() for p in schema.arguments):
        return _with_defaults(handler, schema, {"reduction": 0})
    return handler


def _with_defaults(handler: Handler, schema: Any, defaults: dict[str, Any]) -> Handler:
    if not defaults:
        return handler
    positional = [param.name for param in schema.arguments if not param.kwarg_only]

    def call(*args: Any, **kwargs: Any) -> Any:
        given = positional[: len(args)]
        missing = {name: value for name, value in defaults.items() if name not in given}
        return handler(*args, **(missing | kwargs))

    return call


def _telling_defaults(schema: Any, overloads: tuple[_core.Op, ...]) -> dict[str, Any]:
    """The defaults that set one of ATen's overloads apart: ours are chosen by arguments alone."""
    return {
        param.name: param.default_value
        for param in schema.arguments
        if param.default_value is not None
        and any(param.name in op.params for op in overloads)
        and any(op.defaults.get(param.name) != param.default_value for op in overloads)
        and isinstance(param.default_value, (bool, int, float, str))
        and param.name not in ("dtype", "layout", "memory_format")  # Schemas give these as numbers.
    }


def _for_operator(op: Any) -> Handler:
    namespace, _, name = private.qualified_name(op).partition("::")
    if namespace == "profiler":
        return op  # type: ignore[no-any-return]
    if namespace == "quantized_decomposed":
        from . import quantized

        return functools.partial(quantized.call, op)
    if namespace in private.DISTRIBUTED_SCOPES:
        from .distributed import functional

        return _in_mode(functional.handler_for(op, namespace, name))
    if namespace not in ("aten", "prims", "prim"):
        return functools.partial(library.call, op)
    path = f"torch.ops.{namespace}.{name}"
    if namespace != "aten":
        from .torch_prims import PRIMS

        return _in_mode(PRIMS[name]) if namespace == "prims" and name in PRIMS else _missing(path)
    if name.removeprefix("sym_") in _SIZE_QUERIES:
        return _tensor_members()[name.removeprefix("sym_")]  # type: ignore[no-any-return]
    if name in ("item", "_local_scalar_dense"):
        return _core.read_scalar
    found = _core.combine(path, [f"aten.{name}"], overloads.Respelling(op, path, f"aten.{name}"))
    if found and isinstance(op, private.OpOverload):
        schema = private.schema_of(op)
        return _with_defaults(found, schema, _telling_defaults(schema, found.overloads))
    return found or FUNCTIONS.get(f"torch.{name}") or _spelled(name) or _missing(path)


def _in_mode(function: Handler) -> Handler:
    def call(*args: Any, **kwargs: Any) -> Any:
        with MODE:
            return function(*args, **kwargs)

    return call


def _spelled(name: str) -> Handler | None:
    from .spellings import SPELLINGS

    return overloads.with_outs(_in_mode(SPELLINGS[name]), name) if name in SPELLINGS else None
