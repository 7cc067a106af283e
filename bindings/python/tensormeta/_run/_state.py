"""The values of one run, and the checks on what enters it."""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from .. import _core
from .._core import SymbolTable, SymBool, SymFloat, SymInt, TensorProxy, free_symbols, to_torch
from .._errors import GuardError, UnsupportedError
from .._proxies.values import is_symbolic, type_text


def _plain_number(value: Any, declared: Any, name: str) -> bool | int | float | complex:
    kinds = {SymBool: bool, SymInt: int, SymFloat: float}
    wanted = next((kind for cls, kind in kinds.items() if isinstance(declared, cls)), complex)
    abstract = {bool: bool, numbers.Integral: int, numbers.Real: float, numbers.Complex: complex}
    given = next((kind for cls, kind in abstract.items() if isinstance(value, cls)), None)
    if given is not wanted:
        raise GuardError(f"{name} must be of type {wanted.__name__}, not {type(value).__name__}")
    number: bool | int | float | complex = wanted(value)
    return number


def _same_view(a: torch.Tensor, b: torch.Tensor) -> bool:
    return a is b or (a.is_set_to(b) and a.is_conj() == b.is_conj() and a.is_neg() == b.is_neg())


def _layout_pairs(proxy: TensorProxy, tensor: torch.Tensor) -> Iterator[tuple[Any, int]]:
    yield from zip(proxy.stride(), tensor.stride(), strict=True)
    yield proxy.storage_offset(), int(tensor.storage_offset())


class State:
    """Real tensors by value id, and the values of symbols."""

    def __init__(self) -> None:
        self.tensors: dict[int, torch.Tensor] = {}
        self.symbols = SymbolTable()

    def number(self, expression: Any) -> Any:
        """The value of a constant or an expression."""
        if not is_symbolic(expression):
            return expression
        value = self.symbols.evaluate(expression)
        if is_symbolic(value):
            names = ", ".join(map(str, free_symbols(value)))
            raise UnsupportedError(
                f"the inputs do not determine {names}: when tracing, pass it as an argument, or "
                "make it a whole size of an input"
            )
        return value

    def numbers(self, expressions: Sequence[Any]) -> tuple[int, ...]:
        return tuple([n if type(n) is int else self.number(n) for n in expressions])

    def realize(self, value: Any) -> Any:
        """`value` with real tensors and numbers in place of the trace's."""
        return _core.realize(self, value)

    def explain(self, *expressions: Any) -> str:
        """Such as " for batch=2, seq=7"."""
        symbols = itertools.chain.from_iterable(map(free_symbols, expressions))
        values = {str(symbol): self.symbols.evaluate(symbol) for symbol in symbols}
        known = [f"{name}={value}" for name, value in values.items() if not is_symbolic(value)]
        return f" for {', '.join(known)}" if known else ""

    def bind_inputs(self, declarations: Sequence[tuple[str, Any]], values: Sequence[Any]) -> None:
        """Takes (name, declared) pairs. Raises GuardError if a value does not fit."""
        inputs = [
            (name, declared, real)
            for (name, declared), real in zip(declarations, values, strict=True)
            if not _core.is_as_declared(real, declared)
            or self.tensors.setdefault(declared.value_id, real) is not real
        ]
        equations: list[tuple[Any, Any]] = []
        layouts: list[tuple[Any, Any]] = []
        for name, declared, real in inputs:
            if isinstance(declared, TensorProxy):
                self._bind_tensor(name, declared, real)
                equations += zip(declared.shape, real.shape, strict=True)
                layouts += _layout_pairs(declared, real)
            else:
                equations.append((declared, _plain_number(real, declared, name)))
        self._solve(equations)
        # A symbol that only a stride or an offset mentions. Sizes never come from these.
        sized = {str(s) for declared, _ in equations for s in free_symbols(declared)}
        self._solve([(d, n) for d, n in layouts if is_symbolic(d) and str(d) not in sized])
        for name, declared, real in inputs:
            self._check_sizes(name, declared, real)

    def _bind_tensor(self, name: str, proxy: TensorProxy, real: Any) -> None:
        if not isinstance(real, torch.Tensor):
            raise GuardError(f"{name} must be a torch.Tensor, not {type(real).__name__}")
        if real.layout != torch.strided or real.is_nested:
            raise GuardError(f"{name} must be a dense tensor")
        declared = (proxy.ndim, to_torch(proxy.dtype), to_torch(proxy.device))
        if (real.ndim, real.dtype, real.device) != declared:
            raise GuardError(f"{name} is {type_text(real)}, but was traced as {type_text(proxy)}")
        if not _same_view(self.tensors.setdefault(proxy.value_id, real), real):
            raise GuardError(f"{name} was the same tensor as another input when traced, and is not")

    def _solve(self, equations: list[tuple[Any, Any]]) -> None:
        pending = [pair for pair in equations if is_symbolic(pair[0])]
        # Whole symbols go first, so that a mismatch is blamed on the expression.
        pending.sort(key=lambda pair: not str(pair[0]).isidentifier())
        while pending:
            for expression, actual in pending:
                self.symbols.solve(expression, actual)
            unsolved = [pair for pair in pending if is_symbolic(self.symbols.evaluate(pair[0]))]
            if len(unsolved) == len(pending):
                return
            pending = unsolved

    def _check_sizes(self, name: str, declared: Any, real: Any) -> None:
        if isinstance(declared, TensorProxy):
            if self.numbers(declared.shape) != real.shape:
                raise GuardError(
                    f"{name} is {type_text(real)}, but was traced as {type_text(declared)}"
                    f"{self.explain(*declared.shape)}"
                )
        elif self.number(declared) != real and real == real:  # NaN is a value like any other.
            raise GuardError(
                f"{name} is {real}, but was traced as {declared}{self.explain(declared)}"
            )
