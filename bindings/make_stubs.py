"""Writes the type stubs of the ops from the registry. Run it after adding or changing an op.

python bindings/make_stubs.py
"""

from __future__ import annotations

import ast
import inspect
import keyword
from collections.abc import Iterator
from pathlib import Path

import tensormeta as tm
from tensormeta import _core
from tensormeta._proxies import namespace as _namespace
from tensormeta._proxies.functions import FUNCTIONS

PACKAGE = Path(__file__).parent / "python" / "tensormeta"

# Ops are named int, bool and complex, so the built-in types go by other names.
HEADER = """\
# Written by bindings/make_stubs.py.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="misc, overload-cannot-match, overload-overlap, override"
import builtins as _b
from collections.abc import Sequence as _Sequence
from typing import Any as _Any, TypeAlias as _Alias, overload as _overload

from tensormeta._core import NumberProxy as _NumberProxy, SymBool as _SymBool, SymInt as _SymInt
from tensormeta._core import TensorProxy as _Tensor

_Scalar: _Alias = _b.complex | _NumberProxy | _Tensor
_Size: _Alias = _b.int | _SymInt | _Tensor
_Sizes: _Alias = _Size | _Sequence[_Size]
"""
PARAM_TYPES = {
    "Tensor": "_Tensor",
    "Tensor[]": "_Sequence[_Tensor]",
    **dict.fromkeys(("Tensor|Scalar", "Scalar", "float"), "_Scalar"),
    **dict.fromkeys(("(Tensor|Scalar)[]", "Scalar[]", "float[]"), "_Sequence[_Scalar]"),
    **dict.fromkeys(("SymInt", "int"), "_Size"),
    **dict.fromkeys(("SymInt[]", "int[]"), "_Sizes"),
    "bool": "_b.bool",
    "SymBool": "_b.bool | _SymBool",
    "str": "_b.str",
}
OPTIONS = "dtype: _Any = None, device: _Any = None, requires_grad: _b.bool = False"


def result_type(op: tm.Op) -> str:
    result = _core.cpp_type(op).removeprefix("tensormeta::Op<").partition(" (")[0]
    if op.fields:
        return "_Any"
    if result == "tensormeta::Tensor" or "mutates" in op.traits:
        return "_Tensor"
    if result.startswith(("std::vector<tensormeta::Tensor", "std::tuple<tensormeta::Tensor")):
        return "_b.tuple[_Tensor, ...]"
    return "_Any"


def parameters(op: tm.Op, is_method: bool) -> Iterator[str]:
    needs_star, after_default = True, False
    for position, (name, kind) in enumerate(zip(op.params, op.param_types, strict=True)):
        is_positional = position < op.positional_count
        if not is_positional and needs_star:
            needs_star = False
            yield "*"
        if kind == "Options":
            yield OPTIONS
            continue
        annotation = PARAM_TYPES.get(kind.removesuffix("?"), "_Any") + " | None" * ("?" in kind)
        default = ""
        if name in op.defaults or (after_default and is_positional):
            after_default = True
            value = op.defaults.get(name, ...)
            is_literal = type(value) in (type(None), bool, int, str)
            default = f" = {value!r}" if is_literal else " = ..."
        spelled = "input" if name == "self" else name + "_" * keyword.iskeyword(name)
        if is_method and position == 0:
            yield "self"
        elif op.variadic and position == op.positional_count - 1:
            needs_star = False
            yield f"*{spelled}: {annotation}"
        else:
            yield f"{spelled}: {annotation}{default}"


def declare(name: str, function: tm.Function, is_method: bool) -> Iterator[str]:
    signatures = dict.fromkeys(
        f"def {name}({', '.join(parameters(op, is_method))}) -> {result_type(op)}: ..."
        for op in function.overloads
    )
    is_property = is_method and any("property" in op.traits for op in function.overloads)
    for signature in signatures:
        if is_property or len(signatures) > 1:
            yield "@_b.property" if is_property else "@_overload"
        yield signature


def declare_python(name: str, path: str) -> str:
    try:
        params = inspect.signature(FUNCTIONS[path]).parameters.values()
    except ValueError:
        return f"def {name}(*args: _Any) -> _Any: ..."
    plain = [
        param.replace(annotation=inspect.Parameter.empty, default=inspect.Parameter.empty)
        for param in params
    ]
    texts = [
        f"{bare}: _Any{'' if param.default is param.empty else ' = ...'}"
        for bare, param in zip(plain, params, strict=True)
    ]
    return f"def {name}({', '.join(texts)}) -> _Any: ..."


def names_in(prefix: str) -> Iterator[tuple[str, str]]:
    for path in sorted({*_core.function_paths(), *FUNCTIONS}):
        scope, _, name = path.rpartition(".")
        if scope == prefix and not keyword.iskeyword(name):
            yield name, path


def module_stub(prefix: str) -> Iterator[str]:
    for name in _namespace.SUBMODULES.get(prefix, ()):
        yield f"from . import {name} as {name}"
    for name, path in names_in(prefix):
        if path in FUNCTIONS:
            yield declare_python(name, path)
        else:
            yield from declare(name, _core.function(path), is_method=False)
    if prefix == "torch":
        yield "def __getattr__(name: _b.str) -> _Any: ..."


def methods_stub() -> Iterator[str]:
    yield "class TensorOps:"
    for name, path in names_in("Tensor"):
        if isinstance(inspect.getattr_static(tm.TensorProxy, name), (tm.Function, property)):
            yield from (f"    {line}" for line in declare(name, _core.function(path), True))


def stubs() -> dict[Path, str]:
    prefixes = ["prims", "clang", "torch"]
    for prefix in prefixes:
        prefixes += [f"{prefix}.{name}" for name in _namespace.SUBMODULES.get(prefix, ())]
    files = {PACKAGE / "_tensor_ops.pyi": methods_stub()}
    for prefix in prefixes:
        stem = PACKAGE.joinpath(*prefix.split("."))
        path = stem / "__init__.pyi" if stem.is_dir() else stem.with_suffix(".pyi")
        files[path] = module_stub(prefix)
    return {path: "\n".join((HEADER, *lines, "")) for path, lines in files.items()}


if __name__ == "__main__":
    for path, text in stubs().items():
        ast.parse(text, path)
        path.write_text(text)
