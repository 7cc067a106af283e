"""The symbolic sizes of torch.compile and torch.export, as Dims with their names and ranges."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx

from .. import _core
from .._errors import UnsupportedError
from .._frontend import private

_COMBINE: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "Pow": operator.pow,
    "PowByNatural": operator.pow,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Max": lambda a, b: _core.extreme(a, b, True),
    "Min": lambda a, b: _core.extreme(a, b, False),
}


def is_foreign(value: Any) -> bool:
    """Whether it is one of torch's own symbolic numbers."""
    is_number = isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool))
    return is_number and not isinstance(value, _core.NumberProxy)


def _bound(limit: Any) -> int | None:
    return int(limit) if math.isfinite(limit) and abs(limit) < 2**62 else None


class TorchSymbols:
    """Converts torch's values to ours, and remembers which of its symbols each Dim stands for."""

    def __init__(self, ranges: Mapping[Any, Any] | None = None) -> None:
        self._ranges = ranges
        self.originals: dict[str, Any] = {}

    def number(self, number: Any) -> Any:
        if not is_foreign(number):
            return number
        expression, ranges, examples = private.symbolic_parts(number)
        if expression.is_Symbol:
            self.originals[expression.name] = number
        if not isinstance(number, torch.SymInt):
            if not expression.is_Symbol:
                raise UnsupportedError(
                    f"cannot declare the input {expression}, which is not a size"
                )
            kind = "float64" if isinstance(number, torch.SymFloat) else "bool"
            return _core.NumberProxy(kind, expression.name)

        def convert(part: Any) -> Any:
            if part.is_Integer:
                return int(part)
            if part.is_Symbol:
                bounds = (self._ranges or {}).get(part) or ranges[part]
                example = int(examples[part]) if part in examples else None
                return _core.Dim(part.name, _bound(bounds.lower), _bound(bounds.upper), example)
            if type(part).__name__ not in _COMBINE:
                raise UnsupportedError(f"cannot declare the size {part}: pass the inputs")
            return functools.reduce(_COMBINE[type(part).__name__], map(convert, part.args))

        return convert(expression)

    def tensor(self, tensor: torch.Tensor) -> _core.TensorProxy:
        return _core.TensorProxy(
            list(map(self.number, tensor.shape)),
            tensor.dtype,
            tensor.device,
            strides=list(map(self.number, tensor.stride())),
            storage_offset=self.number(tensor.storage_offset()),
            requires_grad=tensor.requires_grad,
        )

    def inputs(self, graph: fx.GraphModule, given: Sequence[Any]) -> list[Any]:
        """What to trace a graph on. A real tensor stays, unless its placeholder has symbols."""
        declared = []
        for value, example in zip(given, examples_of(graph, given), strict=True):
            if isinstance(example, torch.Tensor) and _has_symbols(example):
                proxy = self.tensor(example)
                declared.append(proxy if value.is_leaf else _core.as_non_leaf(proxy))
            else:
                declared.append(self.number(example) if is_foreign(example) else value)
        return declared


def declare_inputs(graph: fx.GraphModule, given: tuple[Any, ...]) -> tuple[Any, ...]:
    """Converts the arguments if they are the symbolic examples that a backend is given."""
    for module in graph.modules():
        getattr(module, "code", None)  # Dynamo's graphs write their `forward` on first use.
    is_dynamic = any(
        is_foreign(x) or (isinstance(x, torch.Tensor) and _has_symbols(x)) for x in given
    )
    fits = is_dynamic and len(graph.graph.find_nodes(op="placeholder")) == len(given)
    return tuple(TorchSymbols().inputs(graph, given)) if fits else given


def examples_of(graph: fx.GraphModule, given: Sequence[Any]) -> list[Any]:
    """Dynamo gives real tensors, and keeps their symbolic sizes on the placeholders."""
    pairs = zip(graph.graph.find_nodes(op="placeholder"), given, strict=True)
    return [node.meta.get(private.DYNAMO_EXAMPLE, value) for node, value in pairs]


def _has_symbols(tensor: torch.Tensor) -> bool:
    if tensor.layout != torch.strided or tensor.is_nested:
        return False
    return any(map(is_foreign, (*tensor.shape, *tensor.stride(), tensor.storage_offset())))
