"""Torch's autograd through a run: it gets the program's own gradients, and those of lowered ops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

import torch
from torch.autograd import forward_ad

from .. import _core
from .._core import Node, Recording, TensorProxy
from .._errors import UnsupportedError
from .._proxies.values import is_symbolic, leaves, map_leaves
from ._table import leaf


class _Replayed(torch.autograd.Function):
    """Takes the values, which are computed already, and then the operands."""

    @staticmethod
    def forward(ctx: Any, call: tuple[Any, ...], *operands: torch.Tensor) -> tuple[Any, ...]:
        values, saved, ctx.rule, ctx.numbers = call
        ctx.shapes = [operand.shape for operand in operands]
        results = tuple(value.detach() for value in values)
        # A saved result needs this function's history, for a second derivative.
        own = {id(value): result for value, result in zip(values, results, strict=True)}
        own |= {id(operand): operand for operand in operands}
        ctx.save_for_backward(*(own.get(id(tensor), tensor) for tensor in saved))
        ctx.set_materialize_grads(False)
        return results

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[Any, ...]:
        return None, *_apply(ctx.rule, cotangents, ctx.saved_tensors, ctx.numbers, ctx.shapes)


def _apply(
    rule: Any,
    cotangents: Sequence[Any],
    saved: Sequence[Any],
    numbers: Sequence[Any],
    shapes: Sequence[Sequence[int]],
) -> Sequence[Any]:
    """Under vmap, `rule` is that of one example, and which operands and saved tensors differ."""
    if not isinstance(rule, tuple):
        return rule.apply(cotangents, saved, numbers)  # type: ignore[no-any-return]
    inner, operands_differ, saved_differ = rule
    own = [shape[differs:] for shape, differs in zip(shapes, operands_differ, strict=True)]

    def of_example(cotangents: list[Any], saved: list[Any]) -> dict[int, torch.Tensor]:
        gradients = enumerate(_apply(inner, cotangents, saved, numbers, own))
        return {i: g.sum_to_size(own[i]) for i, g in gradients if g is not None}

    in_dims = (
        [None if c is None else 0 for c in cotangents],
        [0 if d else None for d in saved_differ],
    )
    found = torch.vmap(of_example, in_dims)(list(cotangents), list(saved))
    return [found.get(i) for i in range(len(shapes))]  # Autograd sums those of shared operands.


@leaf("autograd.function")
def function(
    values: Sequence[torch.Tensor],
    operands: Sequence[torch.Tensor],
    saved: Sequence[torch.Tensor],
    rule: Any,
    numbers: Sequence[Any],
) -> Any:
    return _Replayed.apply((values, saved, rule, numbers), *operands)  # type: ignore[no-untyped-call]


@leaf("autograd.hook")
def hook(a: torch.Tensor, rule: Any) -> None:
    if a.requires_grad and rule.function is not None:
        a.register_hook(rule.apply)


class _ByRule(torch.autograd.Function):
    """Gives the results of a decomposition the gradient of the op that it stands for."""

    @staticmethod
    def forward(ctx: Any, call: tuple[Any, ...], *operands: torch.Tensor) -> tuple[Any, ...]:
        ctx.graft, values, ctx.numbers = call
        results = tuple(value.detach() for value in values)
        ctx.save_for_backward(*operands, *results)
        ctx.mark_non_differentiable(*(r for r, v in zip(results, ctx.graft.varying) if not v))  # noqa: B905
        ctx.set_materialize_grads(False)
        return results

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[Any, ...]:
        needed = ctx.needs_input_grad[1:]
        given = [cotangent for cotangent in cotangents if cotangent is not None]
        if not given:
            return (None,) * (1 + len(needed))
        arrived = tuple(cotangent is not None for cotangent in cotangents)
        program = ctx.graft.rule(arrived, needed, torch.is_grad_enabled())
        found = iter(program.run([*ctx.saved_tensors, *given, *ctx.numbers]))
        return None, *(next(found) if wanted else None for wanted in needed)


class Graft:
    """Runs after the nodes that one call was lowered to, on its operands and result."""

    def __init__(
        self, recording: Recording, call: Node, prepare: Callable[[Recording], Any]
    ) -> None:
        self._recording, self._call, self._prepare = recording, call, prepare
        results = [value for value in call.outputs if isinstance(value, TensorProxy)]
        self._passed = [any(r.value_id == t.value_id for t in call.operands) for r in results]
        # If it was traced without grad, nothing says which results have none but their types.
        was_differentiated = any(result.requires_grad for result in results)
        self.varying = [r.requires_grad or not was_differentiated for r in results]
        numbers = leaves((call.args, [(t.shape, t.stride()) for t in (*call.operands, *results)]))
        symbols = (s for n in numbers if is_symbolic(n) for s in _core.free_symbols(n))
        self.symbols = tuple({str(symbol): symbol for symbol in symbols}.values())
        self._rules: dict[tuple[Any, ...], Any] = {}

    def rule(self, arrived: tuple[bool, ...], needed: tuple[bool, ...], create_graph: bool) -> Any:
        key = arrived, needed, create_graph
        if key not in self._rules:
            recorded = _core.record_rule(self._recording, self._call, *key, self.symbols)
            self._rules[key] = self._prepare(recorded)
        return self._rules[key]

    def __call__(
        self, operands: Sequence[torch.Tensor], result: Any, numbers: Sequence[Any]
    ) -> Any:
        if not (torch.is_grad_enabled() and any(operand.requires_grad for operand in operands)):
            return result
        values = [value for value in leaves(result) if isinstance(value, torch.Tensor)]
        made = _ByRule.apply((self, values, numbers), *operands)  # type: ignore[no-untyped-call]
        chosen = iter([v if p else m for v, m, p in zip(values, made, self._passed, strict=True)])
        return map_leaves(lambda x: next(chosen) if isinstance(x, torch.Tensor) else x, result)


class _Tied(torch.autograd.Function):
    """Gives a leaf a history, so that torch.autograd.grad passes it on the way to the operands."""

    @staticmethod
    def forward(ctx: Any, leaf: torch.Tensor, *operands: torch.Tensor) -> torch.Tensor:
        ctx.mark_dirty(leaf)
        return leaf


def forbid_backward(reason: str, outputs: Iterable[Any], given: Sequence[Any]) -> None:
    """Makes a backward pass from a run's outputs raise, since it would miss some gradients."""

    def refuse(gradient: Any) -> NoReturn:
        raise UnsupportedError(reason)

    callers = set(map(id, given))
    varying = [value for value in given if getattr(value, "requires_grad", False)]
    for output in outputs:
        if getattr(output, "requires_grad", False) and id(output) not in callers:
            if varying and torch.is_grad_enabled() and output.is_leaf and not output._is_view():
                _Tied.apply(output.requires_grad_(False), *varying)  # type: ignore[no-untyped-call]
            output.register_hook(refuse)


def check_no_tangents(given: Iterable[Any], differs: str) -> None:
    tensors = (value for value in given if isinstance(value, torch.Tensor))
    if any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors):
        raise UnsupportedError(
            f"forward-mode differentiation of a run is not supported, since it holds {differs}: "
            "call the function itself"
        )
