"""Parametrizes a pytest test over ops and dtypes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from ._info import OpInfo, dtype_name, get, select, select_dtypes
from ._native import generator

Test = TypeVar("Test", bound=Callable[..., Any])
Reasons = Mapping[str | tuple[str, object], str]


def parametrize(
    ops: Iterable[str | OpInfo] | None = None,
    dtypes: Iterable[object] | None = None,
    *,
    forms: bool = False,
    skip: Reasons | None = None,
    xfail: Reasons | None = None,
) -> Callable[[Test], Test]:
    """Runs a test that takes `info` and `dtype` for each op and dtype, with ids like `add-float32`.

    `ops`, `dtypes` and `forms` are as in `sweep`. `skip` and `xfail` map a name, or a pair of a
    name and a dtype, to the reason. An expected failure that passes fails the test. The order is
    the same in every process, as pytest-xdist needs.
    """
    import pytest

    skips, xfails = _by_case(skip), _by_case(xfail)
    dtypes_of = select_dtypes(dtypes)
    cases = []
    for info in sorted(select(ops, forms), key=lambda info: info.name):
        for dtype in dtypes_of(info):
            keys = ((info.name, dtype_name(dtype)), (info.name, None))
            marks = [pytest.mark.skip(reason=skips[key]) for key in keys if key in skips]
            marks += [
                pytest.mark.xfail(reason=xfails[key], strict=True) for key in keys if key in xfails
            ]
            cases.append(pytest.param(info, dtype, id="-".join(keys[0]), marks=marks))
    decorator: Callable[[Test], Test] = pytest.mark.parametrize(("info", "dtype"), cases)
    return decorator


def _by_case(reasons: Reasons | None) -> dict[tuple[str, str | None], str]:
    """Checks the names, so that a misspelt one does not silently match nothing."""
    cases: dict[tuple[str, str | None], str] = {}
    for key, reason in (reasons or {}).items():
        if isinstance(key, str):
            cases[get(key).name, None] = reason
        else:
            cases[get(key[0]).name, dtype_name(generator.dtype(key[1]))] = reason
    return cases
