"""Fills tensormeta.prims, .clang and .torch from the registry, a name at a time."""

from __future__ import annotations

import sys

from .. import _core, _types
from .._errors import MetaError, MissingOpError
from .overload_positions import overload_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SUBMODULES = {
    "torch": ("fft", "linalg", "nested", "nn", "special"),
    "torch.nn": ("functional",),
}
_TYPES = (
    *("channels_last", "channels_last_3d", "contiguous_format", "preserve_format"),
    *("strided", "jagged", "device", "dtype", "layout", "memory_format"),
)


def find(path: str, overload: str | int | None = None) -> Any:
    """The function with that path, or one of its overloads. Pickles refer to this."""
    function = _core.function(path)
    if overload is None:
        return function
    if isinstance(overload, int):
        if function.overloads[0].layer == "custom":
            return function.overloads[overload]
        overload = overload_at(path, overload)
    for op in function.overloads:
        if (op.path, op.overload) == (path, overload):
            return op
    raise MissingOpError(f"{path} has no overload named {overload!r}")


def _python_function(path: str) -> Any:
    from .functions import FUNCTIONS

    return FUNCTIONS.get(path)


def _look_up(prefix: str, name: str) -> Any:
    path = f"{prefix}.{name}"
    if name in SUBMODULES.get(prefix, ()):
        __import__(f"tensormeta.{path}")
        return sys.modules[f"tensormeta.{path}"]
    if _core.has_function(path):
        return _python_function(path) or _core.function(path)
    if function := _python_function(path):
        return function
    if path == "torch.Tensor":
        return _core.TensorProxy
    if prefix == "torch" and name in _TYPES:
        return getattr(_types, name)
    if prefix == "torch":
        try:
            return _core.as_dtype(name)
        except MetaError:
            pass
    raise MissingOpError(f"{path} is not supported: tensormeta has no such op")


def namespace(module_name: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """`__getattr__` and `__dir__` for the module that mirrors a part of the registry."""
    prefix = module_name.removeprefix("tensormeta.")

    def get(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        found = _look_up(prefix, name)
        setattr(sys.modules[module_name], name, found)
        return found

    def names() -> list[str]:
        from .functions import FUNCTIONS

        split = (path.rpartition(".") for path in (*_core.function_paths(), *FUNCTIONS))
        own = {name for scope, _, name in split if scope == prefix}
        return sorted(own.union(SUBMODULES.get(prefix, ())))

    return get, names
