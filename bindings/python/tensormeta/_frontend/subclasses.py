"""Traces through tensor subclasses and function modes, down to plain tensors.

Traced tensors answer their methods natively, and the mode goes straight to each op. Both are
switched to torch's own, slower order of dispatch once a program shows that it needs it.
"""

from __future__ import annotations

import contextlib
import functools
import operator
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn, Protocol

import torch

from .. import _core
from .._calls.subclasses import Layout, Subclass, is_plain, is_sharded, subclass_of
from .._errors import MetaTypeError, UnsupportedError
from .._proxies.values import call, leaves
from . import patches, private
from .tensor import MODE, Mode, TracedTensor

_real_as_subclass = torch.Tensor.as_subclass
_enter_function_mode: Callable[[Any], Any] = torch.overrides.TorchFunctionMode.__enter__
_enter_dispatch_mode = private.TorchDispatchMode.__enter__


class Adapter(Protocol):
    """Traces a wrapper whose own dispatch is compiled, and gives it gradients."""

    def handler_for(self, func: Any) -> Callable[..., Any] | None:
        """What takes the place of one of torch's functions, if anything does."""

    def dispatch(self, op: Any, args: Any, kwargs: Any) -> Any:
        """As a __torch_dispatch__, but in the program's grad mode."""


# By the wrapper's class.
ADAPTERS: dict[type, Adapter] = {}


def _adapter_among(values: Iterable[Any]) -> Adapter | None:
    return next((a for x in values for kind, a in ADAPTERS.items() if isinstance(x, kind)), None)


def _is_op(member: Any) -> bool:
    return isinstance(member.fget if isinstance(member, property) else member, _core.Function)


def expose_methods() -> None:
    """Has the methods of traced tensors pass through __torch_function__, as a real tensor's do."""
    if "add" in vars(TracedTensor):
        for name, member in list(vars(TracedTensor).items()):
            if _is_op(member) and hasattr(torch.Tensor, name):
                patches.replace(TracedTensor, name, _core.ABSENT)


def _is_following() -> bool:
    return vars(Mode)["__torch_function__"] is _dispatch


def follow_subclasses() -> None:
    """Until the last trace has ended."""
    if _is_following():
        return
    expose_methods()
    patches.replace(torch.Tensor, "as_subclass", as_subclass)
    patches.replace(torch.Tensor, private.MAKE_SUBCLASS, staticmethod(_make_subclass))
    patches.replace(torch.Tensor, private.MAKE_WRAPPER, staticmethod(_make_wrapper))
    patches.replace(TracedTensor, "__torch_function__", classmethod(_dispatch))
    patches.replace(Mode, "__torch_function__", _dispatch)


def check_capture(real: Any) -> None:
    """Raises if a tensor is about to be taken for a plain one, and is not."""
    kind = subclass_of(type(real))
    if kind is Subclass.WRAPPER or (kind is Subclass.OVERRIDING and not _is_following()):
        raise UnsupportedError(
            f"a {type(real).__name__} has ops of its own, which cannot be followed here. Call "
            "torch's functions on it, and make it an argument or an attribute of a module"
            f"{_core.whereabouts()}"
        )


def _map_tensors(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return function(value)
    if type(value) is dict:
        return {key: _map_tensors(function, item) for key, item in value.items()}
    if type(value) in (list, tuple) or hasattr(type(value), "n_fields"):
        return type(value)([_map_tensors(function, item) for item in value])
    return value


@contextlib.contextmanager
def _traced() -> Iterator[None]:
    private.push_mode(MODE)
    try:
        yield
    finally:
        private.pop_mode()


def _dispatch(self: Any, func: Any, kinds: Any, args: Any = (), kwargs: Any = None) -> Any:
    kwargs = kwargs or {}
    operands = leaves((args, kwargs))
    others = tuple(kind for kind in kinds if _has_own_function(kind))
    if others and private.subclasses_are_enabled():
        for kind in others:
            owner = next((value for value in operands if type(value) is kind), kind)
            with _traced():
                result = owner.__torch_function__(func, others, args, kwargs)
            if result is not NotImplemented:
                return result
        names = ", ".join(kind.__name__ for kind in others)
        raise MetaTypeError(f"{func.__name__} is not implemented for {names}{_core.whereabouts()}")
    found = {subclass_of(type(value)) for value in operands}
    if Subclass.WRAPPER in found:
        if (adapter := _adapter_among(operands)) and (handler := adapter.handler_for(func)):
            with _traced():
                return handler(*args, **kwargs)
        return _call_on_wrappers(func, args, kwargs)
    if Subclass.OVERRIDING in found:
        return _call_as_plain(func, args, kwargs)
    return _core.torch_function(self, func, kinds, args, kwargs)


def _has_own_function(kind: type) -> bool:
    if issubclass(kind, torch.Tensor):
        return not is_plain(kind)
    return not kind.__module__.startswith("tensormeta")


def _call_as_plain(func: Any, args: Any, kwargs: Any) -> Any:
    # By the id of each: it, the traced tensor that takes its place, and the value that they had.
    swapped: dict[int, tuple[Any, Any, Any]] = {}

    def swap(tensor: Any) -> Any:
        if is_plain(type(tensor)):
            return tensor
        if id(tensor) not in swapped:
            swapped[id(tensor)] = tensor, _core.as_current(tensor), _core.as_proxy(tensor)
        return swapped[id(tensor)][1]

    result = _core.torch_function(MODE, func, (), *_map_tensors(swap, (args, kwargs)))
    for tensor, traced, before in swapped.values():
        if _core.as_proxy(traced).value_id != before.value_id:
            _core.rebind(tensor, _core.as_proxy(traced))
        if result is traced:
            result = tensor
    return result


def with_class(value: Any, kind: type[torch.Tensor]) -> Any:
    """An instance of `kind` for the same value as a real or traced tensor."""
    if type(value) is kind or isinstance(value, _core.TensorProxy):
        return value
    if not isinstance(value, TracedTensor):
        is_parameter = issubclass(kind, torch.nn.Parameter)
        with private.without_modes():
            if is_parameter:
                return private.make_subclass(kind, value, value.requires_grad)
            return _real_as_subclass(value, kind)
    if is_plain(kind):
        if issubclass(kind, torch.nn.Parameter):
            vars(value)[private.IS_PARAMETER] = True
        return value
    with private.without_modes():
        made = private.make_subclass(kind, torch.empty(0, device="meta"))
    _core.stand_for(made, _core.as_proxy(value))
    return made


def as_subclass(self: Any, cls: type[torch.Tensor]) -> Any:
    if not _core.is_tracing():
        return _real_as_subclass(self, cls)
    if not is_plain(cls):
        follow_subclasses()
    if subclass_of(cls) is Subclass.WRAPPER:
        _refuse_own_data(cls)
    return with_class(call("aten.alias", _core.as_current(self)), cls)


@functools.wraps(private.make_subclass)  # Dynamo checks its signature, if a trace imports Dynamo.
def _make_subclass(cls: Any, data: Any, require_grad: bool = False, **options: Any) -> Any:
    if not _core.is_tracing():
        return private.make_subclass(cls, data, require_grad, **options)
    if subclass_of(cls) is Subclass.WRAPPER:
        _refuse_own_data(cls)
    detached = call("torch.detach", _core.as_current(data))
    return with_class(call("Tensor.requires_grad_", detached, require_grad), cls)


def _refuse_own_data(kind: type) -> NoReturn:
    raise UnsupportedError(
        f"{kind.__name__} has a __torch_dispatch__ that works on its own data, which cannot be "
        f"traced through: only one that wraps other tensors can{_core.whereabouts()}"
    )


def _make_wrapper(cls: Any, size: Any, strides: Any = None, *args: Any, **kwargs: Any) -> Any:
    """torch holds a wrapper's sizes, so symbolic ones are guarded."""
    if _core.is_tracing():
        size = tuple(map(operator.index, size))
        strides = strides and tuple(map(operator.index, strides))
    with private.without_modes():
        return private.make_wrapper_subclass(cls, size, strides, *args, **kwargs)


def new_wrapper(kind: type, layout: Layout) -> Any:
    shape, strides, offset, dtype, device, requires_grad = layout
    options = {"dtype": dtype, "device": device, "requires_grad": requires_grad}
    made = _make_wrapper(kind, shape, strides, operator.index(offset), **options)
    if requires_grad and is_sharded(kind) and not _core.current_watcher():
        made.register_hook(_refuse_gradient)
    return made


def _refuse_gradient(gradient: Any) -> NoReturn:
    raise UnsupportedError(
        "a DTensor that a run gives has no history: trace the whole step, with its backward()"
    )


class _Shadow(torch.Tensor):
    """A traced tensor as torch's dispatcher must see it: with its true sizes and dtype."""

    traced: Any
    __torch_function__ = torch.nn.Parameter.__torch_function__

    @classmethod
    def __torch_dispatch__(cls, func: Any, *rest: Any, **named: Any) -> NoReturn:  # type: ignore[override]
        raise UnsupportedError(f"{func} was called on a traced tensor from compiled code")


class _Dispatcher:
    """A dispatch mode. It gets the ops that torch makes of one call, as a wrapper would."""

    def __init__(self) -> None:
        self._grad_enabled = torch.is_grad_enabled()
        self._shadows: dict[int, _Shadow] = {}
        if _core.target()[0] is not None:
            private.keep_devices_asleep(self)

    def shadow(self, tensor: Any) -> Any:
        if subclass_of(type(tensor)) is Subclass.WRAPPER:
            return tensor
        if id(tensor) not in self._shadows:
            value = _core.as_proxy(tensor)
            strides, offset, _ = _core.layout_of(value)
            place = _core.to_torch(value.dtype), _core.to_torch(value.device)
            made = new_wrapper(_Shadow, Layout(value.shape, strides, offset, *place, False))
            made.traced = tensor
            self._shadows[id(tensor)] = made
        return self._shadows[id(tensor)]

    @staticmethod
    def traced(tensor: Any) -> Any:
        return tensor.traced if type(tensor) is _Shadow else tensor

    def __torch_dispatch__(self, func: Any, kinds: Any, args: Any = (), kwargs: Any = None) -> Any:
        adapter = _adapter_among(leaves((args, kwargs)))
        if adapter and private.is_composite(func):  # Autograd, which would take it apart, is off.
            private.push_dispatch_mode(self)
            try:
                return func.decompose(*args, **(kwargs or {}))
            finally:
                private.pop_dispatch_mode(None)
        args, kwargs = _map_tensors(self.traced, (args, kwargs or {}))
        wrappers = [x for x in leaves((args, kwargs)) if subclass_of(type(x)) is Subclass.WRAPPER]
        kinds = tuple(dict.fromkeys(map(type, wrappers)))
        with (
            private.with_modes(),
            private.without_subclasses(),
            _traced(),
            torch.set_grad_enabled(self._grad_enabled),
        ):
            if adapter:
                return _map_tensors(self.shadow, adapter.dispatch(func, args, kwargs))
            result = NotImplemented if kinds else func(*args, **kwargs)
            for wrapper in wrappers:
                if not any(map(_core.is_tensor, leaves(vars(wrapper)))):
                    _refuse_own_data(type(wrapper))
                if result is NotImplemented:
                    result = wrapper.__torch_dispatch__(func, kinds, args, kwargs)
        return _map_tensors(self.shadow, result)


def _naming_the_index(func: Any, args: Any, kwargs: Any) -> tuple[Any, Any, Any]:
    """For a move to a target, whose driver torch would otherwise ask for the current device."""
    current = _core.to_torch(_core.target()[1])

    def indexed(value: Any) -> Any:
        is_bare = isinstance(value, (str, torch.device)) and str(value) == current.type
        return current if is_bare else value

    if func is torch.Tensor.cuda:
        options = dict(zip(("device", "non_blocking"), args[1:], strict=False)) | kwargs
        device = options.get("device")
        options["device"] = f"cuda:{device}" if isinstance(device, int) else device or "cuda"
        args, kwargs = args[:1], options
    return torch.Tensor.to, tuple(map(indexed, args)), {k: indexed(v) for k, v in kwargs.items()}


def _call_on_wrappers(func: Any, args: Any, kwargs: Any) -> Any:
    if isinstance(func, types.FunctionType):
        with _traced():
            return private.redispatch(func, args, kwargs)
    if func in (torch.Tensor.to, torch.Tensor.cuda) and _core.target()[0] is not None:
        func, args, kwargs = _naming_the_index(func, args, kwargs)
    dispatcher = _Dispatcher()
    args, kwargs = _map_tensors(dispatcher.shadow, (args, kwargs))
    depth = private.dispatch_mode_count()
    # A wrapper's attributes say what it holds, and must not be changed for good.
    if getattr(func, "__name__", "") in ("__set__", "__delete__"):
        raise UnsupportedError(
            f"Tensor.{func.__self__.__name__} of a wrapper subclass cannot be set in a trace"
            f"{_core.whereabouts()}"
        )

    def run() -> Any:
        private.push_dispatch_mode(dispatcher)
        with private.without_modes(), torch.no_grad():
            return func(*args, **kwargs)

    def leave() -> None:
        while private.dispatch_mode_count() > depth:
            private.pop_dispatch_mode(None)

    return _map_tensors(dispatcher.traced, _core.guaranteed(run, leave))


TracedTensor.as_subclass = as_subclass  # type: ignore[method-assign]


@patches.patch(torch.overrides.TorchFunctionMode, "__enter__")
def _enter_users_function_mode(mode: Any) -> Any:
    if mode is not MODE:
        expose_methods()
    return _enter_function_mode(mode)


@patches.patch(private.TorchDispatchMode, "__enter__")
def _enter_users_dispatch_mode(mode: Any) -> Any:
    watcher = _core.current_watcher()
    # torch's own, such as that of selective checkpointing, change no value.
    if watcher is not None and not type(mode).__module__.startswith("torch."):
        watcher.refusals.append(
            f"it enters the dispatch mode {type(mode).__name__}, which sees no op while tracing"
        )
    return _enter_dispatch_mode(mode)


@patches.patch(type(torch.FloatTensor), "__instancecheck__")
def _is_of_legacy_type(kind: Any, value: Any) -> bool:
    if not isinstance(value, torch.Tensor):
        return False
    place = kind.__module__.removeprefix("torch").removeprefix(".") or "cpu"
    return bool((value.dtype, value.layout, value.device.type) == (kind.dtype, kind.layout, place))
