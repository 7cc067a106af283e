"""Symbolic numbers as torch wants them: instances of torch.SymInt, SymFloat and SymBool."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import torch

from .. import _core
from .._calls.caveats import note_text

# It takes its uncached path if a size cannot be hashed, as torch's own symbolic sizes cannot.
_EINOPS_LOOK_UP = ("einops.einops", "_apply_recipe")


class Node:
    """The interface through which torch's own code asks about a symbolic number."""

    constant = None
    _hint = None

    def __init__(self, value: Any) -> None:
        self.value = value

    def is_int(self) -> bool:
        return not self.is_bool() and isinstance(self.value, (int, _core.SymInt))

    def is_float(self) -> bool:
        return isinstance(self.value, (float, _core.SymFloat))

    def is_bool(self) -> bool:
        return isinstance(self.value, (bool, _core.SymBool))

    def is_nested_int(self) -> bool:
        return False

    def is_symbolic(self) -> bool:
        return isinstance(self.value, _core.NumberProxy)

    def is_constant(self) -> bool:
        return not self.is_symbolic()

    def maybe_as_int(self) -> int | None:
        return self.value if type(self.value) is int else None

    @property
    def hint(self) -> int | None:
        return _core.example(self.value) if self.is_int() else None

    def has_hint(self) -> bool:
        return self.hint is not None

    def _guarded(self, *location: Any) -> Any:
        return _core.guard(self.value)

    int_ = bool_ = guard_int = guard_float = guard_bool = guard_size_oblivious = _guarded

    def expect_true(self, *location: Any) -> bool:
        return _core.require(self.value)

    def statically_known_true(self, *location: Any) -> bool:
        return _core.provable(self.value)

    guard_or_false = statically_known_true

    def guard_or_true(self, *location: Any) -> bool:
        return not _core.provable(torch.sym_not(self.value))

    def _wrap(self, value: Any) -> Node:
        return Node(value)

    wrap_int = wrap_float = wrap_bool = _wrap

    def clone(self) -> Node:
        return self

    def sym_sum(self, nodes: tuple[Node, ...]) -> Node:
        return Node(sum(node.value for node in nodes))

    def sym_ite(self, if_true: Node, if_false: Node) -> Node:
        return Node(_select(self.value, if_true.value, if_false.value))

    def __repr__(self) -> str:
        return repr(self.value)

    # statically_known_true() asks a node's `shape_env` about its `expr`, and guard_or_false() asks
    # it about the node.
    @property
    def shape_env(self) -> Node:
        return self

    @property
    def expr(self) -> Any:
        return self.value

    def _maybe_evaluate_static(self, condition: Any) -> bool | None:
        if _core.provable(condition):
            return True
        return False if _core.provable(torch.sym_not(condition)) else None

    def evaluate_sym_node(self, node: Node, *, fallback_value: bool, **options: Any) -> bool:
        known = self._maybe_evaluate_static(node.value)
        return fallback_value if known is None else known

    _graph_repr = str = __repr__


def _select(condition: Any, if_true: Any, if_false: Any) -> Any:
    if Node(if_true).is_int() and Node(if_false).is_int():
        return _core.select(condition, if_true, if_false)
    return if_true if condition else if_false


def _install_arithmetic() -> None:
    def lifted(function: Callable[..., Any]) -> Callable[..., Node]:
        return lambda *nodes: Node(function(*(node.value for node in nodes)))

    same_name = ("add", "sub", "mul", "mod", "neg", "pos", "abs", "lshift", "rshift")
    groups: dict[Callable[..., Any], tuple[str, ...]] = {
        **{getattr(operator, n): (n,) for n in (*same_name, "eq", "ne", "lt", "le", "gt", "ge")},
        operator.truediv: ("truediv", "float_truediv", "int_truediv"),
        operator.floordiv: ("floordiv", "int_floordiv"),
        operator.pow: ("pow", "float_pow", "pow_by_natural"),
        operator.and_: ("sym_and", "and_", "bitwise_and"),
        operator.or_: ("sym_or", "or_", "bitwise_or"),
        **{getattr(math, name): (name,) for name in ("floor", "ceil", "trunc")},
        **{getattr(torch, n): (n,) for n in ("sym_min", "sym_max", "sym_not", "sym_float")},
    }
    for function, names in groups.items():
        for name in names:
            setattr(Node, name, lifted(function))


_install_arithmetic()


def _hash(self: Any) -> int:
    """A library may be about to use it as the key of a cache."""
    watcher, caller = _core.current_watcher(), sys._getframe(1)
    if watcher is not None and _core.is_tracing():
        if (caller.f_globals.get("__name__"), caller.f_code.co_name) == _EINOPS_LOOK_UP:
            raise TypeError("a symbolic size is not hashable")
        watcher.reached.add_caches(caller.f_code, caller.f_globals)
    return _core.NumberProxy.__hash__(self)


def _text(self: Any) -> str:
    text = _core.NumberProxy.__repr__(self)
    note_text(text)
    return text


def _format(self: Any, spec: str) -> str:
    if spec and not isinstance(self, _core.SymInt):
        return format(_core.guard(self), spec)
    text = _core.NumberProxy.__repr__(self)
    note_text(text)
    return text


# Our class comes first, so arithmetic is native. isinstance() also asks `__class__`.
class TracedInt(_core.SymInt, torch.SymInt):  # type: ignore[misc]
    __class__ = property(lambda _: int)
    node = property(Node)


class TracedFloat(_core.SymFloat, torch.SymFloat):
    __class__ = property(lambda _: float)
    node = property(Node)

    def is_integer(self) -> Any:
        return self == math.floor(self)


class TracedBool(_core.SymBool, torch.SymBool):
    __class__ = property(lambda _: bool)
    node = property(Node)

    def __sym_ite__(self, if_true: Any, if_false: Any) -> Any:
        return _select(self, if_true, if_false)


def _install_pythons_interface() -> None:
    """NumPy's functions call the method of their own name."""

    def guarded(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return lambda self: function(_core.guard(self))

    functions = ("log", "log2", "log10", "log1p", "exp", "sin", "cos", "tan", "tanh")
    shared = {
        **{"__hash__": _hash, "__repr__": _text, "__str__": _text, "__format__": _format},
        **{name: guarded(getattr(math, name)) for name in functions},
        "sqrt": vars(_core.NumberProxy)["__sym_sqrt__"],
        "rint": guarded(lambda value: float(round(value))),
        "real": property(lambda self: self),
        "conjugate": lambda self: self,
    }
    for kind in (TracedInt, TracedFloat, TracedBool):
        for name, member in shared.items():
            setattr(kind, name, member)
    TracedInt.bit_length = guarded(int.bit_length)  # type: ignore[method-assign, assignment]


_install_pythons_interface()
