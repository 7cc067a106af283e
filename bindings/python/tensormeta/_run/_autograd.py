"""Gives torch's autograd the gradients that a program defined for itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from ._table import leaf


class _Replayed(torch.autograd.Function):
    """Takes the values, which are computed already, and then the operands."""

    @staticmethod
    def forward(ctx: Any, call: tuple[Any, ...], *operands: torch.Tensor) -> tuple[Any, ...]:
        values, saved, ctx.rule, ctx.numbers = call
        results = tuple(value.detach() for value in values)
        # A saved result needs this function's history, for a second derivative.
        own = {id(value): result for value, result in zip(values, results, strict=True)}
        own |= {id(operand): operand for operand in operands}
        ctx.save_for_backward(*(own.get(id(tensor), tensor) for tensor in saved))
        ctx.set_materialize_grads(False)
        return results

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[Any, ...]:
        return None, *ctx.rule.apply(cotangents, ctx.saved_tensors, ctx.numbers)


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
        a.register_hook(rule.apply)  # type: ignore[no-untyped-call]
