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

_lock = threading.RLock()
_traces: set[object] = set()
_originals: dict[tuple[Any, str], Any] = {}
# Each is an owner, an attribute's name, and what makes the new value from the old.
_PATCHES: list[tuple[Any, str, Callable[[Any], Any]]] = [
    (*private.COMPILING_FLAG, lambda _: True),
    (torch.nn.functional, "handle_torch_function", _core.handling_directly),
]


def patch(owner: Any, name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Has traced code call the decorated function in place of torch's. Other code does not."""

    def register(traced: Callable[..., Any]) -> Callable[..., Any]:
        def make(original: Any) -> Callable[..., Any]:
            return wrap(getattr(original, "__func__", original))

        @functools.lru_cache(maxsize=1)
        def wrap(function: Any) -> Callable[..., Any]:
            @functools.wraps(function)
            def either(*args: Any, **kwargs: Any) -> Any:
                return (traced if _core.is_tracing() else function)(*args, **kwargs)

            return either

        _PATCHES.append((owner, name, make))
        return traced

    return register


def in_place_of(function: Any) -> Any:
    """What a trace calls for `function`, which was looked up before anything was patched."""
    for owner, name, _ in _PATCHES:
        current = vars(owner)[name]
        if getattr(current, "__wrapped__", None) is function:
            return current
    return function


def replace(owner: Any, name: str, value: Any) -> None:
    """Sets an attribute, or with _core.ABSENT deletes it, until the last trace has ended."""
    _originals.setdefault((owner, name), vars(owner).get(name, _core.ABSENT))
    _core.write_place(owner, name, value)


def apply(trace: object) -> None:
    """It needs a `revert`, even if it raises."""
    with _lock:
        _traces.add(trace)
        if _originals:
            return
        for owner, name, make in _PATCHES:
            replace(owner, name, make(vars(owner)[name]))
        replace(private.APPLY_OWNER, "apply", classmethod(custom_gradients.apply))
        if private.APPLY_IS_NATIVE:
            replace(private.FunctionContext, "__init__", custom_gradients.note_context)
            replace(private.FunctionMeta, "__getattribute__", custom_gradients.function_attribute)
        if (stance := private.eager_stance()) is not None:
            replace(*stance)


def revert(trace: object) -> None:
    """It may be called again if it is interrupted."""
    with _lock:
        _traces.discard(trace)
        if not _traces:
            for (owner, name), original in _originals.items():
                _core.write_place(owner, name, original)
            _originals.clear()
    # An interrupt at the edge of a `with` block may have left it held.
    with contextlib.suppress(RuntimeError):
        while True:
            _lock.release()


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
