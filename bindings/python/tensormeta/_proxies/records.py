"""Named tuples for ops whose results have names."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, cast

from .. import _hooks


@cache
def record_maker(
    name: str, fields: tuple[str, ...], with_torch: bool
) -> Callable[[Iterable[Any]], tuple[Any, ...]]:
    """What makes a record from its items: torch's own class if that is wanted and there is one."""
    if with_torch:
        theirs = getattr(_hooks.api.return_types, name, None)
        if theirs is not None and theirs.n_fields == len(fields):
            return theirs  # type: ignore[no-any-return]
    record = cast(Any, namedtuple(name, fields))
    record.__reduce__ = lambda self: (_make, (name, fields, tuple(self)))
    return record._make  # type: ignore[no-any-return]


def _make(name: str, fields: tuple[str, ...], items: tuple[Any, ...]) -> tuple[Any, ...]:
    return record_maker(name, fields, False)(items)


_make.__module__ = "tensormeta._records"  # As pickles name it.
