"""Calls that follow ATen's schemas to the letter, as graphs do, and fit none of our signatures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _core
from .._proxies.values import call, leaves
from . import private

Handler = Callable[..., Any]

_MISFIT = object()


def _bind(schema: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any] | None:
    """The arguments by name, in order, without those that have their defaults."""
    positional = [param.name for param in schema.arguments if not param.kwarg_only]
    given = dict(zip(positional, args, strict=False))
    if len(args) > len(positional) or given.keys() & kwargs.keys():
        return None
    given |= kwargs
    bound = {}
    for param in schema.arguments:
        if param.name in given:
            value = given.pop(param.name)
            if not _is_default(value, param):
                bound[param.name] = value
        elif not param.has_default_value():
            return None
    return None if given else bound


def _is_default(value: Any, param: Any) -> bool:
    if value is None and param.name in ("dtype", "layout", "device", "pin_memory", "generator"):
        return True
    # Our defaults are those of torch's functions, which need not be those of each overload.
    return value is None and param.has_default_value() and param.default_value is None


def _write_outs(result: Any, outs: Sequence[Any]) -> Any:
    results = leaves(list(result) if isinstance(result, tuple) else result)
    for out, value in zip(leaves(list(outs)), results, strict=True):
        if not _core.can_cast(value.dtype, out.dtype):
            raise _core.MetaRuntimeError(
                f"a result of {value.dtype} cannot be stored in {out.dtype}"
            )
        if out.ndim != value.ndim or out.shape != value.shape:
            call("Tensor.resize_", out, value.shape)
        call("Tensor.copy_", out, value)
    if any(isinstance(out, (list, tuple)) for out in outs):
        return None
    return outs[0] if len(outs) == 1 else tuple(outs)


class Respelling:
    """Tries the call again as each of ATen's schemas reads it."""

    def __init__(self, op: Any, path: str, source: str) -> None:
        self._op = op
        self._try: Any = _core.combine(path, [source], lambda *_args, **_kwargs: _MISFIT)
        self._refuse: Any = _core.combine(path, [source], None)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        for schema in private.schemas_of(self._op):
            bound = _bind(schema, args, kwargs)
            if bound is not None and (result := self._call(schema, bound)) is not _MISFIT:
                return result
        if str(self._op).endswith(".quantized"):
            raise _core.UnsupportedError(f"{self._op} is not supported: descale its operands first")
        return self._refuse(*args, **kwargs)

    def _call(self, schema: Any, bound: dict[str, Any]) -> Any:
        outs = [bound.pop(param.name) for param in schema.arguments if param.is_out]
        if outs:
            out = outs[0] if len(outs) == 1 else tuple(outs)
            result = self._by_name(schema, bound | {"out": out})
            if result is not _MISFIT:
                return result
        result = self._by_name(schema, bound)
        return _write_outs(result, outs) if outs and result is not _MISFIT else result

    def _by_name(self, schema: Any, bound: dict[str, Any]) -> Any:
        """Passes fewer and fewer by position, and then does so again without other defaults."""
        defaults = {p.name: p.default_value for p in schema.arguments if p.has_default_value()}
        plain = (bool, int, float, str, list)
        telling = {
            name: value
            for name, value in bound.items()
            if not (type(value) in plain and name in defaults and defaults[name] == value)
        }
        names = [param.name for param in schema.arguments if not param.kwarg_only]
        for given in (bound, telling):
            leading = next((i for i, name in enumerate(names) if name not in given), len(names))
            for count in range(leading, -1, -1):
                keywords = {key: value for key, value in given.items() if key not in names[:count]}
                result = self._try(*(given[name] for name in names[:count]), **keywords)
                if result is not _MISFIT:
                    return result
        return _MISFIT


def with_outs(function: Handler, name: str) -> Handler:
    """`function`, taking the out= arguments of ATen's op of that name too."""
    schemas = private.schemas_of(getattr(torch.ops.aten, name))
    outs = list(dict.fromkeys(p.name for s in schemas for p in s.arguments if p.is_out))

    def call_with_outs(*args: Any, **kwargs: Any) -> Any:
        targets = [kwargs.pop(out) for out in outs if out in kwargs]
        result = function(*args, **kwargs)
        return _write_outs(result, targets) if targets else result

    return call_with_outs
