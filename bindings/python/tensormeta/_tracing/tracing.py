"""Calls a function on proxies, and records it."""

from __future__ import annotations

import functools
import operator
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from .. import _core, _errors, _hooks
from .._calls import caveats
from .._calls.boundary import (
    Argument,
    Boundary,
    Change,
    Weight,
    are_parameters,
    first_positions,
    mutable_objects,
)
from .._calls.objects import Keys, refill, take_apart
from .._calls.state import path_of
from .._calls.structure import Flattener, brief, build, leaf_names
from .._calls.subclasses import is_plain
from .._calls.watching import Watcher
from .._errors import MetaError, MetaTypeError
from .._proxies.switches import data_dependent_shapes
from .._traces.trace import Trace, finish


def trace(fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Trace:
    """Calls `fn` on proxies, and records what it does.

    Arguments may be proxies, real or meta tensors, Dims, NumberProxies, and containers and objects
    that hold them. The rest are constants. No real tensor is written to, and whatever `fn` reaches
    is left as it was.
    """
    if not callable(fn):
        raise MetaTypeError(f"trace() takes a function or a module, not a {type(fn).__name__}")
    torch = sys.modules.get("torch")
    with_torch = torch is not None
    if torch is not None and isinstance(fn, torch.fx.GraphModule):
        from .torch_symbols import declare_inputs

        args = declare_inputs(fn, args)
    return _core.record(functools.partial(_record, fn, args, kwargs, with_torch), with_torch)


def infer(fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """What `fn` would return, with proxies in place of tensors: `trace(...).outputs`."""
    return trace(fn, *args, **kwargs).outputs


def _record(
    fn: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], with_torch: bool
) -> Trace:
    call = _TracedCall(fn, args, kwargs, with_torch)
    made = finish(boundary := call.complete(_core.guaranteed(call.run, call.restore)))
    if boundary.state is not None and boundary.state.changes:
        from_data = _core.exchange_data_dependent_shapes(False)
        _core.exchange_data_dependent_shapes(from_data)
        made._retrace = functools.partial(_trace_again, fn, from_data)
    return made


def _trace_again(fn: Callable[..., Any], from_data: bool, /, *args: Any, **kwargs: Any) -> Trace:
    with data_dependent_shapes(from_data):
        return trace(fn, *args, **kwargs)


class _TracedCall:
    def __init__(
        self, fn: Any, args: tuple[Any, ...], kwargs: dict[str, Any], with_torch: bool
    ) -> None:
        self._fn = fn
        self._given = given = Flattener(of_results=False)
        names = _positional_names(fn, len(args))
        self._arguments = [
            *(Argument(i, names[i], given.flatten(value)) for i, value in enumerate(args)),
            *(Argument(key, key, given.flatten(value)) for key, value in kwargs.items()),
        ]
        self._name = _name_of(fn)
        self._watcher = Watcher()
        self._changed_arguments = _ChangedArguments([])
        self._refusals: list[MetaError] = []
        self._outer_refusals = _errors.refusals.get()
        self._scope = None
        if with_torch:
            from .._frontend import scope

            scope.adopt_modules(fn, given.opaque)
            self._scope = scope.Scope()

    def run(self) -> Boundary:
        """Calls the function. The boundary lacks what can be known only after `restore`."""
        watcher = self._watcher
        _errors.refusals.set(self._refusals)
        watcher.open()
        watcher.reached.add(self._fn, *self._given.opaque, *self._given.classes)
        declared = self._declare_inputs()
        stand_ins = (stand_in for _, stand_in in declared)
        values = [build(argument.structure, stand_ins) for argument in self._arguments]
        self._changed_arguments = _ChangedArguments(mutable_objects(self._arguments, values))

        pairs = list(zip(self._arguments, values, strict=True))
        args = tuple(value for argument, value in pairs if isinstance(argument.key, int))
        kwargs = {a.key: value for a, value in pairs if isinstance(a.key, str)}
        if self._scope is None:
            result = _core.run_traced(self._fn, args, kwargs)
        else:
            result = self._scope.call(self._fn, args, kwargs)
        watcher.watch.close()
        return self._describe(result, declared)

    def _declare_inputs(self) -> list[tuple[Any, Any]]:
        """For each input, its value in the trace and what the function is given."""
        names = (n for a in self._arguments for n in leaf_names(a.structure, a.name))
        declared = []
        first: dict[int, Any] = {}
        for position, (leaf, name) in enumerate(zip(self._given.leaves, names, strict=True)):
            value, stand_in = _core.declare_input(leaf)
            if not is_plain(type(leaf)):
                stand_in = _hooks.subclasses.with_class(stand_in, type(leaf))
            if _core.is_tensor(leaf):
                if self._watcher.reached.compares_identity:
                    stand_in = first.setdefault(id(leaf), stand_in)
                self._watcher.add_input(stand_in, position, leaf, name)
            declared.append((value, stand_in))
        return declared

    def _describe(self, result: Any, declared: list[tuple[Any, Any]]) -> Boundary:
        watcher, arguments = self._watcher, self._changed_arguments
        positions = {id(value): position for position, value in enumerate(arguments.objects)}

        def position_of(value: Any) -> int | None:
            number = watcher.watch.number_of(value)
            return positions.get(id(value), None if number is None else len(positions) + number)

        returned, further = Flattener(), Flattener(position_of)
        results = returned.flatten(result)
        changed = list(arguments.changed())
        # A run returns the caller's own object where the function did, and not a copy.
        returns_shared = any(
            watcher.is_state(value) or (changed and id(value) in positions)
            for value in returned.mutable
        )
        shared_results = further.flatten(result) if returns_shared else None
        changes = [
            Change(position, keys, tuple(map(further.flatten, parts)))
            for position, keys, parts in changed
        ]
        self._state_changes = watcher.finish(further.flatten)
        self._arrays = watcher.take_arrays()
        for value in filter(watcher.hides_traced, (*returned.opaque, *further.opaque)):
            watcher.refusals.append(
                f"it returns or stores {brief(value)} that hides traced values, which a run cannot "
                "make again: use a tuple, a list, a dict or a plain object"
            )
        watcher.caveats += caveats.swallowed(self._refusals)
        outputs = [_core.declare_output(leaf) for leaf in (*returned.leaves, *further.leaves)]

        handles = [(i, was, _core.as_proxy(now)) for i, (was, now) in _tensors_among(declared)]
        handles += [(len(declared) + i, was, now) for i, was, now in _core.changed_weights()]
        relaid = {position: now for position, was, now in handles if _moved(was, now)}
        stand_ins = [stand_in for _, stand_in in declared]
        asks_class = self._scope is not None and watcher.reached.names("Parameter")
        return Boundary(
            name=self._name,
            arguments=self._arguments,
            inputs=[value for value, _ in declared],
            weights=(),
            results=results,
            changes=changes,
            outputs=[*outputs, *relaid.values()],
            relaid=list(relaid),
            shared_results=shared_results,
            grad_flags=[
                (position, now.requires_grad)
                for position, was, now in handles
                if now.is_leaf and was.is_leaf and now.requires_grad != was.requires_grad
            ],
            identities=first_positions(stand_ins) if watcher.reached.compares_identity else None,
            parameters=are_parameters(stand_ins) if asks_class else None,
        )

    def restore(self) -> None:
        """It may be called again if it is interrupted."""
        self._changed_arguments.restore()
        self._watcher.restore()
        self._refusals.clear()  # Their frames may hold temporaries.
        _errors.refusals.set(self._outer_refusals)

    def complete(self, boundary: Boundary) -> Boundary:
        watcher, scope = self._watcher, self._scope
        number_of = watcher.watch.number_of
        weights = [
            tuple.__new__(Weight, (*fields, number_of(fields[2])))
            for fields in _core.captured_weights()
        ]
        if watcher.reached.has_subclass:
            weights = list(map(self._named_by_its_holder, weights))
        places = (weight.place for weight in weights if weight.place is not None)
        return boundary._replace(
            weights=weights,
            carried=watcher.carried(self._state_changes, places),
            state=watcher.take_state(self._state_changes, self._arrays),
            modes=scope.before if scope else None,
            modes_left=scope.left if scope else None,
            enables_grad=watcher.enables_grad,
            refusal=next(iter(watcher.refusals), None),
            caveats=caveats.report(watcher.caveats),
        )

    def _named_by_its_holder(self, weight: Weight) -> Weight:
        """A tensor inside a subclass's instance, such as "linear.weight.codes"."""
        origin = self._watcher.watch.origin
        holder = weight.place
        while holder is not None and (holder := origin(holder)[1]) >= 0:
            if _core.is_tensor(origin(holder)[0]):
                assert weight.place is not None
                path = path_of(origin, weight.place)
                return weight._replace(name=path.removeprefix(f"{type(self._fn).__name__}."))
        return weight


def _tensors_among(declared: list[tuple[Any, Any]]) -> Iterator[tuple[int, tuple[Any, Any]]]:
    """A tensor that was passed twice, and is one object to the function, counts once."""
    seen: set[int] = set()
    for position, (value, stand_in) in enumerate(declared):
        if isinstance(value, _core.TensorProxy) and id(stand_in) not in seen:
            seen.add(id(stand_in))
            yield position, (value, stand_in)


def _moved(was: Any, now: Any) -> bool:
    """Whether `t_`, setting `data` or the like has given a tensor another layout or storage."""
    if now.value_id == was.value_id:
        return False
    layouts = {str((x.dtype, x.shape, _core.layout_of(x))) for x in (was, now)}
    return len(layouts) > 1 or not now.shares_storage(was)


class _ChangedArguments:
    """Sees what the function does to the lists, dicts and objects among its arguments."""

    def __init__(self, objects: list[Any]) -> None:
        self.objects = objects
        self._before = [_parts(value) for value in objects]

    def changed(self) -> Iterator[tuple[int, Keys, list[Any]]]:
        """The position of each that has changed, and what it holds now."""
        for position, (keys, parts) in enumerate(self._before):
            keys_now, parts_now = _parts(self.objects[position])
            if keys_now != keys or not all(map(operator.is_, parts_now, parts)):
                yield position, keys_now, parts_now

    def restore(self) -> None:
        for position, _, _ in list(self.changed()):
            refill(self.objects[position], *self._before[position])
        self.objects, self._before = [], []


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
