"""Changes to torch that last while any thread traces, for what no mode can see."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable
from typing import Any

import torch

from .. import _core
from .._errors import UnsupportedError
from .._proxies import data
from . import custom_gradients, private

_lock = threading.Lock()
_active_traces = 0
_undo = contextlib.ExitStack()
# Each is an owner, an attribute's name, and what makes the new value from the old.
_PATCHES: list[tuple[Any, str, Callable[[Any], Any]]] = [(*private.COMPILING_FLAG, lambda _: True)]


def patch(owner: Any, name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Has traced code call the decorated function in place of torch's. Other code does not."""

    def register(traced: Callable[..., Any]) -> Callable[..., Any]:
        def replace(original: Any) -> Callable[..., Any]:
            return wrap(getattr(original, "__func__", original))

        @functools.lru_cache(maxsize=1)
        def wrap(function: Any) -> Callable[..., Any]:
            @functools.wraps(function)
            def either(*args: Any, **kwargs: Any) -> Any:
                return (traced if _core.is_tracing() else function)(*args, **kwargs)

            return either

        _PATCHES.append((owner, name, replace))
        return traced

    return register


def in_place_of(function: Any) -> Any:
    """What a trace calls for `function`, which was looked up before anything was patched."""
    for owner, name, _ in _PATCHES:
        current = vars(owner)[name]
        if getattr(current, "__wrapped__", None) is function:
            return current
    return function


def apply() -> None:
    """Each call needs one of `revert`, even if it raises."""
    global _active_traces
    with _lock:
        _active_traces += 1
        if _active_traces > 1:
            return
        for owner, name, replace in _PATCHES:
            original = vars(owner)[name]
            _undo.callback(setattr, owner, name, original)
            setattr(owner, name, replace(original))
        private.FunctionParent.apply = classmethod(custom_gradients.apply)
        _undo.callback(delattr, private.FunctionParent, "apply")
        if private.has_compiler():
            _undo.enter_context(torch.compiler.set_stance("force_eager"))


def revert() -> None:
    global _active_traces
    with _lock:
        _active_traces -= 1
        if _active_traces == 0:
            _undo.close()


patch(torch, "from_numpy")(data.from_numpy)
for _path in _core.function_paths():
    if _path.startswith("torch.nested."):
        patch(torch.nested, _path.rpartition(".")[2])(_core.function(_path))
# torch leaves `weight` out of the arguments that it hands to a mode.
patch(torch.nn.functional, "l1_loss")(_core.function("torch.nn.functional.l1_loss"))
# torch drops its out= on the way to a mode.
patch(torch, "chain_matmul")(_core.function("torch.chain_matmul"))
# It never reaches a mode.
patch(torch, "range")(_core.function("torch.range"))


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
