"""The operators of symbolic numbers, as functions of plain numbers and of torch's symbolic ones."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import torch

from .._proxies.values import is_symbolic


def divide(a: Any, b: Any) -> Any:
    """An expression follows IEEE 754 where Python would raise."""
    if not isinstance(a, complex) and not isinstance(b, complex) and b == 0:
        return a * math.copysign(math.inf, b)
    return a / b


def square_root(a: Any) -> Any:
    if isinstance(a, complex):
        return a**0.5
    return math.nan if isinstance(a, (int, float)) and a < 0 else torch.sym_sqrt(a)


def floor_divide(a: Any, b: Any) -> Any:
    """A divisor is 0 only in a part of an expression that is not chosen."""
    return a // b if b != 0 else 0


def remainder(a: Any, b: Any) -> Any:
    return a % b if b != 0 else 0


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    return if_true if condition else if_false


_SAME_NAME = "add sub mul floordiv mod pow neg eq ne lt le ge"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in _SAME_NAME.split()},
    **{name: getattr(math, name) for name in ("floor", "ceil", "trunc")},
    **{name: getattr(torch, f"sym_{name}") for name in ("min", "max", "not", "float")},
    "and": operator.and_,
    "or": operator.or_,
    "div": divide,
    "select": select,
    "sqrt": square_root,
}


def _may_be_zero(divisor: Any) -> bool:
    return is_symbolic(divisor) and (divisor.bounds[0] or 0) <= 0


def apply(number: Any, operands: list[Any], call: Callable[..., Any]) -> Any:
    """The root of `number` on other operands, through `call(function, arguments)`."""
    function = _FUNCTIONS[number.operator]
    if number.operator in ("floordiv", "mod") and _may_be_zero(number.operands[1]):
        function = floor_divide if number.operator == "floordiv" else remainder
    if number.operator in ("add", "mul", "min", "max", "and", "or"):
        return functools.reduce(lambda a, b: call(function, (a, b)), operands)
    return call(function, tuple(operands))


def evaluate(number: Any, values: dict[str, Any]) -> Any:
    """`number` with each symbol replaced by its value, of any type that has Python's operators."""
    if not is_symbolic(number):
        return number
    if number.operator == "symbol":
        return values[str(number)]
    operands = [evaluate(operand, values) for operand in number.operands]
    return apply(number, operands, lambda function, arguments: function(*arguments))
