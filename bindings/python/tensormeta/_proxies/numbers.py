"""What symbolic numbers have beyond arithmetic, and other objects that count as numbers."""

from __future__ import annotations

import math
import operator
import sys

from .. import _core, _hooks
from .._errors import MetaRuntimeError, MetaTypeError, UnsupportedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def as_number(value: Any) -> Any:
    """The Python or symbolic number that an object of another library stands for, or None."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool)):
        if isinstance(value.node, _hooks.Node):
            return value.node.value
        raise UnsupportedError(f"{value} is another tracer's symbol: use a tensormeta.Dim")
    if type(value).__module__ == "numpy":
        is_scalar = getattr(value, "shape", None) == () and value.dtype.kind in "biufc"
        item = value.item() if is_scalar else None
        return item if isinstance(item, (int, float, complex)) else None
    return operator.index(value) if hasattr(type(value), "__index__") else None


def check(condition: Any, message: str | Callable[[], str] | None = None) -> None:
    """States a fact about sizes or run-time numbers, as `torch._check` does.

    The trace learns from it and asserts it at run time. Raises RuntimeError if it is false.
    """
    if _core.is_tensor(condition):
        raise MetaTypeError("check() takes a bool, not a tensor: call item() on it")
    if not _core.require(condition):
        text = message() if callable(message) else message
        raise MetaRuntimeError(text or f"check({condition}): the condition does not hold")


def _round(self: Any, ndigits: int | None = None) -> Any:
    """Halves go to the even neighbour, as in Python."""
    if isinstance(self, _core.SymInt):
        if ndigits is None or ndigits >= 0:
            return self
        if ndigits >= -17:  # Three units still fit in 64 bits.
            unit = 10**-ndigits
            units, rest = divmod(self, unit)
            return (units + (2 * rest + units % 2 + unit - 1) // (2 * unit)) * unit
    elif isinstance(self, _core.SymFloat) and ndigits is None:
        below, halves = math.floor(self), math.floor(self * 2)
        goes_up = _core.extreme(math.ceil(self * 2) - halves, below % 2, True)
        return below + _core.extreme(halves - 2 * below, goes_up, False)
    return round(_core.guard(self), ndigits)


def _format(self: Any, spec: str) -> str:
    return format(_core.guard(self), spec) if spec else repr(self)


def _reduce(self: Any) -> Any:
    if isinstance(self, _core.Dim):
        return _core.Dim, (self.name, self.min, self.max, self.example)
    raise UnsupportedError(
        f"the expression {self} cannot be pickled: pickle its Dims, or what evaluate() gives"
    )


def _free_symbols(self: Any) -> frozenset[str]:
    return frozenset(map(repr, _core.free_symbols(self)))


def install() -> None:
    methods: dict[str, Callable[..., Any]] = {
        "__round__": _round,
        "__divmod__": lambda self, other: (self // other, self % other),
        "__rdivmod__": lambda self, other: (other // self, other % self),
        "__complex__": lambda self: complex(_core.guard(self)),
        "__format__": _format,
        "__copy__": lambda self: self,
        "__deepcopy__": lambda self, memo: self,
        "__reduce__": _reduce,
        "__sym_max__": lambda self, other: _core.extreme(self, other, True),
        "__sym_min__": lambda self, other: _core.extreme(self, other, False),
    }
    for name, method in methods.items():
        setattr(_core.NumberProxy, name, method)
    for owner, name, read, doc in (
        (_core.NumberProxy, "free_symbols", _free_symbols, "The names of the symbols in it."),
        (_core.NumberProxy, "operator", _core.operator_of, "The root of its tree, such as 'add'."),
        (_core.NumberProxy, "operands", _core.operands_of, "Those of `operator`."),
        (
            _core.SymInt,
            "bounds",
            _core.bounds_of,
            "A least and a greatest value, or None for each.",
        ),
    ):
        setattr(owner, name, property(read, doc=doc))
