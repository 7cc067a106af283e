"""Ops of torch.library, recorded as custom nodes whose results come from their fake functions."""

from __future__ import annotations

import functools
from typing import Any

import torch

from .. import _core
from .._errors import MetaTypeError, UnsupportedError
from .._proxies.values import call as call_op
from .._proxies.values import leaves
from . import private
from .tensor import MODE


class _FakeContext:
    """What torch.library.get_ctx() gives a fake function."""

    def new_dynamic_size(self, *, min: Any = 0, max: Any = None) -> Any:
        return _core.new_dynamic_size(min, max)

    create_unbacked_symint = new_dynamic_size


def _as_declared(value: Any) -> Any:
    return [_as_declared(item) for item in value] if type(value) is tuple else value


def _no_fake(overload: Any) -> UnsupportedError:
    return UnsupportedError(
        f"{overload} has no fake function to say what it returns: give it one with "
        "torch.library.register_fake"
    )


def _run_fake(overload: Any, *values: Any) -> Any:
    fake = private.fake_function(overload)
    params = private.schema_of(overload).arguments
    pairs = list(zip(params, map(_as_declared, values), strict=True))
    args = [value for param, value in pairs if not param.kwarg_only]
    kwargs = {param.name: value for param, value in pairs if param.kwarg_only}
    with MODE, private.fake_context_getter(_FakeContext):
        try:
            return fake(*args, **kwargs)
        except RuntimeError as error:
            # custom_op registers a stand-in that raises until it is given a real one.
            if str(error).startswith("There was no fake impl"):
                raise _no_fake(overload) from None
            raise


@functools.cache
def _define(overload: Any) -> _core.Op:
    schema = private.schema_of(overload)
    scope, _, name = schema.name.partition("::")
    return _core.define_library_op(
        scope,
        name,
        schema.overload_name,
        [param.name for param in schema.arguments],
        sum(not param.kwarg_only for param in schema.arguments),
        schema.is_mutable or not schema.returns,
        overload,
        functools.partial(_run_fake, overload),
    )


def bind(overload: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    params = private.schema_of(overload).arguments
    positional = [param.name for param in params if not param.kwarg_only]
    given = dict(zip(positional, args, strict=False))
    defaults = {param.name: param.default_value for param in params if param.has_default_value()}
    bound = defaults | given | kwargs
    names = {param.name for param in params}
    if len(args) > len(positional) or given.keys() & kwargs.keys() or bound.keys() != names:
        raise MetaTypeError(f"the arguments do not fit {private.schema_of(overload)}")
    return bound


def call(op: Any, /, *args: Any, **kwargs: Any) -> Any:
    is_packet = isinstance(op, private.OpOverloadPacket)
    overload = private.choose_overload(op, args, kwargs) if is_packet else op
    schema = private.schema_of(overload)
    if private.fake_function(overload) is None:
        if private.is_composite(overload):
            with MODE:
                return private.decompose(overload, args, kwargs)
        raise _no_fake(overload)
    if any(result.alias_info for result in schema.returns):
        raise UnsupportedError(f"{overload} returns an alias of an operand, which is not supported")

    bound = bind(overload, args, kwargs)
    result = _define(overload)(**bound)
    # Every write in a trace is a copy_, so that guards and passes know of it.
    for param in schema.arguments:
        if param.alias_info and param.alias_info.is_write:
            for target in filter(_core.is_tensor, leaves(bound[param.name])):
                call_op("prims.copy_", target, target)
    return _as_declared(result) if len(schema.returns) == 1 else result


def find_library_op(path: str, overload: str) -> _core.Op | None:
    """For a trace file, which names it. None unless this process has defined it."""
    scope, _, name = path.partition(".")
    if scope in ("aten", "prims", "prim") or not private.is_defined(f"{scope}::{name}", overload):
        return None
    return _define(getattr(getattr(getattr(torch.ops, scope), name), overload or "default"))
