"""Plain containers that stand for what an object holds out of the watch's sight.

The watch guards such a copy and notes its changes as it does any other's. Each run takes a new one.
"""

from __future__ import annotations

import _thread
import contextlib
import contextvars
import functools
import operator
import os
import sys
import types
import weakref
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from .. import _core

_VIEWS: tuple[type, ...] = type({}.keys()), type({}.values()), type({}.items())


class Mirror(NamedTuple):
    label: str
    read: Callable[[], Any]
    # None if the program cannot change the object, or if `read` gives the object's own dict.
    write: Callable[[Any], object] | None = None

    def refresh(self, copy: Any) -> None:
        if self.write is not None:
            _core.refill(copy, _core.items_of(self.read()))

    def store(self, copy: Any) -> None:
        if self.write is None:
            return
        now, wanted = _core.items_of(self.read()), _core.items_of(copy)
        if len(now) != len(wanted) or not all(map(operator.is_, now, wanted)):
            self.write(copy)


def _read_variable(variable: contextvars.ContextVar[Any]) -> dict[str, Any]:
    with contextlib.suppress(LookupError):
        return {"value": variable.get()}
    return {}


def _write_variable(variable: contextvars.ContextVar[Any], copy: dict[str, Any]) -> None:
    if copy:  # Only the token of its first `set` could empty it again.
        variable.set(copy["value"])


def _replace_items(container: Any, copy: Any) -> None:
    container.clear()
    container.update(copy)


def mirror_of(value: Any) -> Mirror | None:
    kind = type(value)
    label = kind.__name__
    if issubclass(kind, _thread._local):
        return Mirror(f"vars({label})", functools.partial(vars, value))
    if kind is contextvars.ContextVar:
        read, write = (functools.partial(f, value) for f in (_read_variable, _write_variable))
        return Mirror(f"{label}({value.name!r})", read, write)
    if issubclass(kind, (weakref.WeakKeyDictionary, weakref.WeakValueDictionary)):
        return Mirror(label, lambda: dict(value.items()), functools.partial(_replace_items, value))
    if issubclass(kind, weakref.WeakSet):
        return Mirror(label, lambda: set(value), functools.partial(_replace_items, value))
    # A class's own dict has the hooks in it while a trace is recorded.
    if kind is types.MappingProxyType and "__module__" not in value:
        return Mirror(label, lambda: dict(value))
    return Mirror(label, lambda: list(value)) if issubclass(kind, _VIEWS) else None


def mirror_of_environment(names: Collection[str]) -> Mirror:
    def read() -> dict[str, str | None]:
        # os.environ makes a new string at each look.
        return {name: (text := os.getenv(name)) and sys.intern(text) for name in names}

    def write(copy: dict[str, str | None]) -> None:
        for name, text in copy.items():
            if text is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = text

    return Mirror("os.environ", read, write)
