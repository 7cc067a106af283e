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

