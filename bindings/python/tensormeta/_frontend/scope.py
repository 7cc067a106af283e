"""What is switched on for the length of a trace."""

from __future__ import annotations

import contextlib
import functools
import types
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from .. import _core
from . import patches, private
from .tensor import MODE


@contextlib.contextmanager
def tracing() -> Iterator[None]:
    """Leaves the modes and the grad mode as it found them, however the traced function ends."""
    grad_enabled = torch.is_grad_enabled()
    try:
        patches.apply()
        private.push_mode(MODE)
        try:
            yield
        finally:
            _remove_mode()
            torch.set_grad_enabled(grad_enabled)
    finally:
        patches.revert()


def _remove_mode() -> None:
    """Modes that the function entered and never left stay, as they would in eager."""
    above = []
    while private.mode_count() and (mode := private.pop_mode()) is not MODE:
        above.append(mode)
    for mode in reversed(above):
        private.push_mode(mode)


def _reachable(fn: Any) -> Iterator[tuple[str, Any]]:
    """Objects that a function can be seen to refer to, by name."""
    if isinstance(fn, functools.partial):
        yield from _reachable(fn.func)
        yield from (("", value) for value in fn.args)
        yield from fn.keywords.items()
    elif isinstance(fn, types.MethodType):
        yield "", fn.__self__
    elif isinstance(fn, types.FunctionType):
        for name, cell in zip(fn.__code__.co_freevars, fn.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):
                yield name, cell.cell_contents
        for name in fn.__code__.co_names:
            yield name, fn.__globals__.get(name)
    else:
        yield "", fn


def adopt_modules(fn: Any, arguments: Iterable[Any]) -> None:
    """Names the modules in sight, and saves their state. Others are met at their first op."""
    for name, value in (*_reachable(fn), *((type(x).__name__, x) for x in arguments)):
        if isinstance(value, torch.nn.Module):
            _core.adopt_module(value, name)
