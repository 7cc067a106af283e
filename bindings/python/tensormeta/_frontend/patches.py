"""Changes to torch that last while any thread traces, for what no mode can see."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any

import torch

from .. import _core, _data
from .._errors import UnsupportedError
from . import private

_lock = threading.Lock()
_active_traces = 0
# Each is an owner, an attribute's name, and what makes the new value from the old.
_PATCHES: list[tuple[Any, str, Callable[[Any], Any]]] = [(*private.COMPILING_FLAG, lambda _: True)]
_originals: list[tuple[Any, str, Any]] = []


def patch(owner: Any, name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Has traced code call the decorated function in place of one of torch's. Other code does not."""

    def register(traced: Callable[..., Any]) -> Callable[..., Any]:
        @functools.lru_cache(maxsize=1)
        def replace(original: Any) -> Callable[..., Any]:
            @functools.wraps(original)
            def either(*args: Any, **kwargs: Any) -> Any:
                return (traced if _core.is_tracing() else original)(*args, **kwargs)

            return either

        _PATCHES.append((owner, name, replace))
        return traced

    return register


def apply() -> None:
    global _active_traces
    with _lock:
        _active_traces += 1
        if _active_traces == 1:
            for owner, name, replace in _PATCHES:
                original = getattr(owner, name)
                _originals.append((owner, name, original))
                setattr(owner, name, replace(original))


def revert() -> None:
    global _active_traces
    with _lock:
        _active_traces -= 1
        while _active_traces == 0 and _originals:
            setattr(*_originals.pop())


patch(torch, "from_numpy")(_data.from_numpy)


@patch(private.ScriptFunction, "__call__")
def _call_script_function(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    source = private.script_source(function)
    if source is None:
        raise UnsupportedError(f"the TorchScript function {function.name} has no Python to trace")
    return source(*args, **kwargs)


@patch(private.ScriptMethod, "__call__")
def _call_script_method(method: Any, /, *args: Any, **kwargs: Any) -> Any:
    raise UnsupportedError(
        f"{method.name}() belongs to a TorchScript module: trace the module it was made from"
    )
