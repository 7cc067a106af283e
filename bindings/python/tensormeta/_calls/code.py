"""Whose a piece of Python code is, and which names it uses."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
import sys
import types
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .. import _core
from .._hooks import PACKAGE_FOLDER

if TYPE_CHECKING:
    from dis import Instruction

Origin = Literal["user", "library", "python", "ours"]

_PYTHON_FOLDER = os.path.dirname(os.__file__) + os.sep
_CELL_LOADS = ("LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF")
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM")


@functools.lru_cache(maxsize=4096)
def origin_of_file(path: str | None) -> Origin:
    if path is None:
        return "user"  # As in a notebook.
    if path.startswith(PACKAGE_FOLDER):
        return "ours"
    if {"site-packages", "dist-packages"} & {*path.split(os.sep)}:
        return "library"
    return "python" if path.startswith((_PYTHON_FOLDER, "<frozen")) else "user"


def origin_of_module(name: Any) -> Origin:
    package = str(name).partition(".")[0]
    if package in ("tensormeta", "torch"):
        return "ours" if package == "tensormeta" else "library"
    path = getattr(sys.modules.get(package), "__dict__", {}).get("__file__")
    if path is None and package in sys.stdlib_module_names:
        return "python"
    return origin_of_file(path or getattr(sys.modules.get(name), "__dict__", {}).get("__file__"))


def is_torchs_or_ours(frame: types.FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] in ("tensormeta", "torch")


def users_line(frame: types.FrameType | None) -> _core.Source | None:
    """The line of the innermost frame, from this one outwards, that is not torch's or ours."""
    while frame is not None and is_torchs_or_ours(frame):
        frame = frame.f_back
    if frame is None:
        return None
    return _core.Source(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)


class Usage(NamedTuple):
    """What a function does with names, in its own code and in the functions that it defines."""

    # Of globals and of variables in cells.
    loaded: frozenset[str]
    stored: frozenset[str]
    # Attributes, and the strings that could name one.
    attributes: frozenset[str]
    stored_attributes: frozenset[str]
    # Names of either kind that are loaded only to add to, as in `n.append(x)` or `n[key] = x`, and
    # those that are loaded for more than that.
    added_to: frozenset[str]
    looked_into: frozenset[str]
    # The modules that it imports, a relative one with its dots.
    imports: frozenset[str]
    # Whether it may ask if two tensors are one object.
    compares_identity: bool


def _instructions(code: types.CodeType) -> Iterator[Instruction]:
    import dis

    yield from (i for i in dis.get_instructions(code) if i.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def _only_adds(following: list[Instruction]) -> bool:
    first, second = following
    if first.opname in _ATTRIBUTE_LOADS:
        return first.argval in ("append", "extend", "__setitem__")
    return first.opname.startswith("LOAD_") and second.opname == "STORE_SUBSCR"


def _is_fixed(preceding: list[Instruction]) -> bool:
    """Whether the right side of an `is` is the like of None, int or torch.float32."""
    first, last = preceding
    if last.opname == "LOAD_GLOBAL":
        return hasattr(sys.modules["builtins"], last.argval)
    return last.opname == "LOAD_CONST" or (first.opname, last.opname) == (
        "LOAD_GLOBAL",
        "LOAD_ATTR",
    )


@functools.lru_cache(maxsize=4096)
def usage_of(code: types.CodeType) -> Usage:
    loaded, stored, attributes, stored_attributes, added_to, looked_into, imports = (
        set[str]() for _ in range(7)
    )
    compares_identity = False
    steps = list(_instructions(code))
    for position, step in enumerate(steps):
        action, name = step.opname, step.argval
        if action in ("LOAD_GLOBAL", "LOAD_NAME", *_CELL_LOADS, *_ATTRIBUTE_LOADS):
            (attributes if action in _ATTRIBUTE_LOADS else loaded).add(name)
            following = steps[position + 1 : position + 3]
            (added_to if len(following) == 2 and _only_adds(following) else looked_into).add(name)
        elif action in ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_DEREF", "DELETE_DEREF"):
            stored.add(name)
        elif action in ("STORE_ATTR", "DELETE_ATTR"):
            stored_attributes.add(name)
        elif action == "LOAD_CONST" and isinstance(name, str) and name.isidentifier():
            attributes.add(name)
        elif action == "IMPORT_NAME":
            level = steps[position - 2].argval
            imports |= {"." * level + name} if level else {name, name.partition(".")[0]}
        elif action == "IS_OP" and position >= 2:
            compares_identity |= not _is_fixed(steps[position - 2 : position])
    sets = (loaded, stored, attributes, stored_attributes, added_to, looked_into, imports)
    a, b, c, d, e, f, g = map(frozenset, sets)
    return Usage(a, b, c, d, e, f, g, compares_identity or "id" in loaded)


def imported_by(usage: Usage, package: str | None) -> list[types.ModuleType]:
    """Those of its modules that have been loaded."""
    found = []
    for name in sorted(usage.imports):
        with contextlib.suppress(ImportError, KeyError):
            found.append(sys.modules[importlib.util.resolve_name(name, package)])
    return found


def line_that_names(code: types.CodeType, names: frozenset[str]) -> _core.Source | None:
    line = code.co_firstlineno
    for step in _instructions(code):
        positions = getattr(step, "positions", None)
        line = (positions.lineno if positions else step.starts_line) or line
        if step.opname != "LOAD_CONST" and isinstance(step.argval, str) and step.argval in names:
            return _core.Source(code.co_filename, line, code.co_name)
    return None
