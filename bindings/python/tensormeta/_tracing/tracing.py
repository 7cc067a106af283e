"""Calls a function on proxies, and records it."""

from __future__ import annotations

import contextlib
import functools
import operator
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from .. import _core
from .._calls.boundary import Argument, Boundary, Change, Weight, lost_backwards, mutable_objects
from .._calls.objects import Keys, refill, take_apart
from .._calls.structure import Flattener, Structure, build
from .._errors import MetaTypeError
from .._traces.trace import Trace, finish


def trace(fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Trace:
    """Calls `fn` on proxies, and records what it does.

    Arguments may be proxies, real or meta tensors, Dims, NumberProxies, and containers and objects
    that hold them. The rest are constants. No real tensor is written to, and modules and arguments
    are left as they were.
    """
    if not callable(fn):
        raise MetaTypeError(f"trace() takes a function or a module, not a {type(fn).__name__}")
    with_torch = sys.modules.get("torch") is not None
    body = functools.partial(_record, fn, args, kwargs, with_torch)
    return _core.record(body, with_torch)


def infer(fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """What `fn` would return, with proxies in place of tensors: `trace(...).outputs`."""
    return trace(fn, *args, **kwargs).outputs


def _record(
    fn: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], with_torch: bool
) -> Trace:
    given = Flattener(of_results=False)
    names = _positional_names(fn, len(args))
    arguments = [
        *(Argument(i, names[i], given.flatten(value)) for i, value in enumerate(args)),
        *(Argument(key, key, given.flatten(value)) for key, value in kwargs.items()),
    ]
    declared = [_core.declare_input(leaf) for leaf in given.leaves]
    stand_ins = (stand_in for _, stand_in in declared)
    values = [build(argument.structure, stand_ins) for argument in arguments]
    watch = _Watch(mutable_objects(arguments, values))

    scope: contextlib.AbstractContextManager[Any] = contextlib.nullcontext(fn)
    functions: list[str] = []
    token = lost_backwards.set(functions)
    try:
        if with_torch:
            from .._frontend import scope as frontend

            frontend.adopt_modules(fn, given.opaque)
            scope = frontend.tracing(fn)
        with scope as traced:
            keywords = dict(zip(kwargs, values[len(args) :], strict=True))
            result = _core.run_traced(traced, tuple(values[: len(args)]), keywords)
        outputs, results, shared_results, changes = _describe_result(result, watch)
        del result  # It may hold temporaries.
    finally:
        lost_backwards.reset(token)
        watch.restore()
        _core.restore_state()
    relaid = {i: _core.as_proxy(now) for i, (was, now) in enumerate(declared) if _moved(was, now)}
    boundary = Boundary(
        name=_name_of(fn),
        arguments=arguments,
        inputs=[proxy for proxy, _ in declared],
        weights=list(map(Weight._make, _core.captured_weights())),
        results=results,
        changes=changes,
        outputs=[*outputs, *relaid.values()],
        relaid=list(relaid),
        shared_results=shared_results,
        lost_backwards=functions,
    )
    return finish(boundary)


def _moved(declared: Any, stand_in: Any) -> bool:
    """Whether an op such as `t_` or `resize_` has given an input another layout or storage."""
    if not isinstance(declared, _core.TensorProxy):
        return False
    now = _core.as_proxy(stand_in)
    if now.value_id == declared.value_id:
        return False
    layouts = {str((x.dtype, x.shape, _core.layout_of(x))) for x in (declared, now)}
    return len(layouts) > 1 or not now.shares_storage(declared)


def _describe_result(
    result: Any, watch: _Watch
) -> tuple[list[Any], Structure, Structure | None, list[Change]]:
    returned = Flattener()
    results = returned.flatten(result)
    leaves, shared_results, changes = watch.changes(result)
    outputs = [_core.declare_output(leaf) for leaf in (*returned.leaves, *leaves)]
    return outputs, results, shared_results, changes


class _Watch:
    """Sees what the function does to the lists, dicts and objects among its arguments."""

    def __init__(self, objects: list[Any]) -> None:
        self._objects = objects
        self._before = [_parts(value) for value in objects]

    def _changed(self) -> Iterator[int]:
        for position, (keys, parts) in enumerate(self._before):
            keys_now, parts_now = _parts(self._objects[position])
            if keys_now != keys or not all(map(operator.is_, parts_now, parts)):
                yield position

    def changes(self, result: Any) -> tuple[list[Any], Structure | None, list[Change]]:
        """The further outputs, and how a run uses them to repeat the changes."""
        changed = list(self._changed())
        if not changed:
            return [], None, []
        flattener = Flattener(shared=self._objects)
        shared_results = flattener.flatten(result)
        changes = []
        for position in changed:
            keys, parts = _parts(self._objects[position])
            changes.append(Change(position, keys, tuple(map(flattener.flatten, parts))))
        return flattener.leaves, shared_results, changes

    def restore(self) -> None:
        for position in list(self._changed()):
            refill(self._objects[position], *self._before[position])


def _parts(value: Any) -> tuple[Keys, list[Any]]:
    return take_apart(value) or ((), [])


def _name_of(fn: Any) -> str:
    name = getattr(fn, "__name__", None)
    return name if isinstance(name, str) else type(fn).__name__


def _positional_names(fn: Any, count: int) -> list[str]:
    function = getattr(type(fn), "forward", fn)
    skipped = int(function is not fn or isinstance(fn, types.MethodType))
    for _ in range(10):
        function = getattr(function, "__wrapped__", function)
    code = getattr(function, "__code__", None)
    known = code.co_varnames[skipped : code.co_argcount] if isinstance(code, types.CodeType) else ()
    return [known[i] if i < len(known) else f"arg{i}" for i in range(count)]
