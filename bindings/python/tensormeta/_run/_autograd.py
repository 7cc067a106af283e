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
        a.register_hook(rule.apply)  # type: ignore[no-untyped-call]
