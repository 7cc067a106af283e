"""What Python's own objects hold, in places where a program cannot put another."""

from __future__ import annotations

import contextlib
import enum
import gc
import weakref
from collections.abc import Iterable
from typing import Any


def held_by(value: Any) -> Iterable[Any] | None:
    """None if it is not such an object."""
    kind = type(value)
    if issubclass(kind, (weakref.ref, *weakref.ProxyTypes)):
        return [_referent_of(value)]
    if issubclass(kind, enum.Enum):
        return [value._value_]
    if kind is memoryview:
        return [value.obj]
    return value if kind is frozenset else None


def _referent_of(reference: Any) -> Any:
    if issubclass(type(reference), weakref.ref):
        return reference()
    with contextlib.suppress(ReferenceError):
        return getattr(reference.__sizeof__, "__self__", None)  # A proxy gives bound methods.
    return None


def results_in(cache: Any) -> list[Any]:
    """What an lru_cache has kept, among the other things that it holds."""
    held = [value for value in gc.get_referents(cache) if value is not vars(cache)]
    if cache.cache_parameters()["maxsize"] is None:
        return [value for table in held if type(table) is dict for value in table.values()]
    # The table of a bounded cache has links, and shows their results itself.
    return [value for value in held if not _is_table(value)]


def _is_table(value: Any) -> bool:
    return type(value) is dict and any(type(v).__name__ == "_lru_list_elem" for v in value.values())
