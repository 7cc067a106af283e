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
from . import patches, private, vmap  # noqa: F401  The last adds its patches.
from .tensor import MODE

# How far to look for modules: enough for `lambda x: pipeline.stages["encoder"](x)`.
_DEEPEST_SEARCH = 3
_MOST_SEARCHED = 200
_ATOMS = frozenset((type(None), bool, int, float, str, type, types.ModuleType))


@contextlib.contextmanager
def tracing(fn: Any) -> Iterator[Any]:
    """Gives the function to call for `fn`.

    Leaves the modes and the grad mode as it found them, however the traced function ends.
    """
    grad_enabled = torch.is_grad_enabled()
    try:
        patches.apply()
        private.push_mode(MODE)
        try:
            yield patches.in_place_of(fn)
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
    """Names the modules in sight, and saves their state. Others are met at their first op."""
    found = [("", fn, 0), *((type(value).__name__, value, 0) for value in arguments)]
    for path, value, depth in found:
        if isinstance(value, torch.nn.Module):
            _core.adopt_module(value, path)
        elif depth < _DEEPEST_SEARCH and len(found) < _MOST_SEARCHED and not _is_torchs(value):
            for name, inner in list(itertools.islice(_referents(value), _MOST_SEARCHED)):
                if type(inner) not in _ATOMS and isinstance(name, (str, int)):
                    found.append((f"{path}.{name}".strip("."), inner, depth + 1))
