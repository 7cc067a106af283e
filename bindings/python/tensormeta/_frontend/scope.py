"""What is switched on for the length of a trace."""

from __future__ import annotations

import contextlib
import functools
import itertools
import types
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from .. import _core
from .._calls.modes import Modes
from . import distributed, generators, patches, private, subclasses, vmap  # noqa: F401  Some only add patches.
from .tensor import MODE

# How far to look for modules: enough for `lambda x: pipeline.stages["encoder"](x)`.
_DEEPEST_SEARCH = 3
_MOST_SEARCHED = 200
_ATOMS = frozenset((type(None), bool, int, float, str, type, types.ModuleType))


def _mode_stack() -> list[Any]:
    return [private.mode_at(position) for position in range(private.mode_count())]


class Scope:
    """Leaves torch's modes as it found them, however the traced function ends."""

    def __init__(self) -> None:
        self.before = Modes.current()
        # As the function left them.
        self.left = self.before
        self._stack = _mode_stack()
        self._device_context = private.default_device_context()
        self._had_overrides = private.subclasses_are_enabled()

    def call(self, fn: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        def body() -> Any:
            patches.apply(self)
            if (watcher := _core.current_watcher()) and watcher.reached.has_subclass:
                subclasses.follow_subclasses()
            private.push_mode(MODE)
            result = _core.run_traced(distributed.followed(patches.in_place_of(fn)), args, kwargs)
            self._note_modes_left()
            return result

        return _core.guaranteed(body, self._leave)

    def _note_modes_left(self) -> None:
        self.left = Modes.current()
        is_same = self.left.autocast == self.before.autocast and _mode_stack() == [
            *self._stack,
            MODE,
        ]
        if not is_same and (watcher := _core.current_watcher()) is not None:
            watcher.refusals.append(
                "it leaves autocast, the default device or a function mode switched, which a run "
                "does not repeat: switch it in a `with` block"
            )

    def _leave(self) -> None:
        """It may be called again if it is interrupted."""
        # In Python 3.14, an interrupt can come between an `__enter__` and its `with` block.
        if self._had_overrides and not private.subclasses_are_enabled():
            private.without_modes().__exit__(None, None, None)
        while private.mode_count():
            private.pop_mode()
        for mode in self._stack:
            private.push_mode(mode)
        before, now = self.before, Modes.current()
        private.set_default_device_context(self._device_context)
        if now != before:
            torch.set_grad_enabled(before.grad_enabled)
            torch.set_default_dtype(before.default_dtype)
            for kind in now.autocast.keys() | before.autocast.keys():
                torch.set_autocast_enabled(kind, kind in before.autocast)
            for kind, dtype in before.autocast.items():
                torch.set_autocast_dtype(kind, dtype)
        patches.revert(self)


_enter_enable_grad = torch.enable_grad.__enter__


@patches.patch(torch.enable_grad, "__enter__")
def _enable_grad(self: Any) -> None:
    if (watcher := _core.current_watcher()) is not None:
        watcher.enables_grad = True
    _enter_enable_grad(self)


@patches.patch(private.LazyTensor, "materialize")
def _materialize(tensor: Any, shape: Any, device: Any = None, dtype: Any = None) -> None:
    """A lazy module's weight gets its shape for the length of the trace."""
    watcher = _core.current_watcher()
    watcher.refusals.append("it initializes a lazy module: call that once before tracing")
    watcher.undo.append(functools.partial(object.__setattr__, tensor, "__class__", type(tensor)))
    tensor.__class__ = tensor.cls_to_become
    tensor.data = torch.empty(shape, device=device or tensor.device, dtype=dtype or tensor.dtype)


def _referents(value: Any) -> Iterable[tuple[Any, Any]]:
    """What can be seen to be held by a function, a container or an object, by name."""
    if isinstance(value, functools.partial):
        return [("", value.func), *(("", arg) for arg in value.args), *value.keywords.items()]
    if isinstance(value, types.MethodType):
        return [("", value.__self__)]
    if isinstance(value, types.FunctionType):
        return _variables(value)
    if type(value) in (list, tuple):
        return enumerate(value)
    if type(value) is dict:
        return value.items()
    if isinstance(value, (type, types.ModuleType, torch.Tensor)):
        return ()
    return vars(value).items() if type(value).__dictoffset__ else ()


def _variables(function: types.FunctionType) -> Iterator[tuple[str, Any]]:
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            yield name, cell.cell_contents
    for name in code.co_names:
        if name in function.__globals__:
            yield name, function.__globals__[name]


def _is_torchs(value: Any) -> bool:
    is_function = isinstance(value, types.FunctionType)
    return is_function and not value.__closure__ and f"{value.__module__}.".startswith("torch.")


def adopt_modules(fn: Any, arguments: Iterable[Any]) -> None:
    """Names the modules in sight. Others are named after their classes, at their first op."""
    found = [("", fn, 0), *((type(value).__name__, value, 0) for value in arguments)]
    for path, value, depth in found:
        if isinstance(value, torch.nn.Module):
            _core.adopt_module(value, path)
        elif depth < _DEEPEST_SEARCH and len(found) < _MOST_SEARCHED and not _is_torchs(value):
            for name, inner in list(itertools.islice(_referents(value), _MOST_SEARCHED)):
                if type(inner) not in _ATOMS and isinstance(name, (str, int)):
                    found.append((f"{path}.{name}".strip("."), inner, depth + 1))
