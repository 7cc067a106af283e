"""What takes the place of torch's own code while a process of a job traces."""

from __future__ import annotations

import contextvars
import functools
import sys
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from ... import _core
from ..._errors import UnsupportedError
from ..._proxies.autograd import notes
from .. import patches, private

Function = TypeVar("Function", bound=Callable[..., Any])
Kept = TypeVar("Kept")

# By "module:attribute.attribute".
STAND_INS: dict[str, Callable[..., Any]] = {}
# The paths that stand in inside `untraced` as well.
_UNTRACED_TOO: set[str] = set()
_is_untraced = contextvars.ContextVar("is_untraced", default=False)
# What else to switch on, with patches.replace.
SWITCHES: list[Callable[[], None]] = []


def stand_in(*paths: str, untraced_too: bool = False) -> Callable[[Function], Function]:
    """Has traced code call the decorated function, which takes torch's own before its arguments."""

    def register(function: Function) -> Function:
        STAND_INS.update(dict.fromkeys(paths, function))
        _UNTRACED_TOO.update(paths if untraced_too else ())
        return function

    return register


def skip(*paths: str) -> None:
    stand_in(*paths)(lambda *args, **kwargs: None)


def refuse(what: str, advice: str) -> NoReturn:
    raise UnsupportedError(f"{what} is not supported: {advice}{_core.whereabouts()}")


def refusal(what: str, advice: str, *paths: str) -> None:
    stand_in(*paths)(lambda *args, **kwargs: refuse(what, advice))


def refuse_run(reason: str) -> None:
    if (watcher := _core.current_watcher()) is not None:
        watcher.refusals.append(reason)


def untraced(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls torch's own bookkeeping, whose tensors are no part of the program."""

    def call() -> Any:
        _is_untraced.set(True)
        return function(*args, **kwargs)

    with private.without_modes():
        return _core.record(lambda: contextvars.copy_context().run(call), False)


def target_of_mesh(device_type: str) -> Any:
    """A laptop's mesh is of CPUs, and stands for the target's devices. None if it is itself."""
    return _core.target()[0] if device_type == "cpu" else None


def per_trace(kind: type[Kept]) -> Kept:
    """This trace's one instance of the class."""
    kept = notes().distributed
    if kind not in kept:
        kept[kind] = kind()
    found: Kept = kept[kind]
    return found


class AtEnd(list[Callable[[], None]]):
    """What to call when the traced function has returned."""


def only_inside(what: str) -> None:
    """Says that no backward pass but one in this trace has the communication that it needs."""
    notes().only_inside = (
        f"the backward pass of {what} communicates, which only a trace that holds it can do: "
        "trace the whole step, with its call to backward()"
    )


def place_of(path: str) -> tuple[Any, str] | None:
    """None if the module has not been imported, or this version of torch lacks the name."""
    module, _, attributes = path.partition(":")
    *owners, name = attributes.split(".")
    owner: Any = sys.modules.get(module)
    for step in owners:
        owner = getattr(owner, step, None)
    return (owner, name) if owner is not None and hasattr(owner, name) else None


def _either(traced: Callable[..., Any], original: Any, untraced_too: bool) -> Any:
    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        if _core.is_tracing() or (untraced_too and _is_untraced.get()):
            private.check_distributed()
            return traced(original, *args, **kwargs)
        return original(*args, **kwargs)

    vars(call)["stands_in"] = True
    return call


def install() -> None:
    """Until the last trace has ended."""
    for path, traced in STAND_INS.items():
        if (place := place_of(path)) is None or hasattr(original := getattr(*place), "stands_in"):
            continue
        owner, name = place
        is_static = isinstance(vars(owner).get(name), staticmethod) or name == "__new__"
        either = _either(traced, original, path in _UNTRACED_TOO)
        patches.replace(owner, name, staticmethod(either) if is_static else either)
    for switch in SWITCHES:
        switch()
