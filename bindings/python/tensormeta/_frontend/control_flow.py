"""torch's control-flow operators, as the Python branches and loops that they stand for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from . import private
from .tensor import MODE

Function = Callable[..., Any]


def _cond(pred: Any, true_fn: Function, false_fn: Function, operands: Sequence[Any]) -> Any:
    with MODE:
        return (true_fn if pred else false_fn)(*operands)


def _while_loop(
    cond_fn: Function, body_fn: Function, carried: Sequence[Any], additional: Sequence[Any]
) -> Any:
    with MODE:
        # With no steps, eager returns copies.
        state = tuple(x.clone() if isinstance(x, torch.Tensor) else x for x in carried)
        while cond_fn(*state, *additional):
            state = tuple(body_fn(*state, *additional))
        return state


def associative_scan(
    combine_fn: Function, xs: Any, dim: int, reverse: bool = False, combine_mode: str = "pointwise"
) -> Any:
    """Models such as Mamba choose it when they find that they are being compiled."""
    tensors, structure = private.tree_flatten(xs)
    steps = list(zip(*(tensor.unbind(dim) for tensor in tensors), strict=True))
    if not steps:
        return private.tree_unflatten([tensor.clone() for tensor in tensors], structure)
    order = slice(None, None, -1 if reverse else 1)
    totals = [steps[order][0]]
    for step in steps[order][1:]:
        operands = (private.tree_unflatten(part, structure) for part in (totals[-1], step))
        totals.append(private.tree_flatten(combine_fn(*operands))[0])
    stacked = [torch.stack(parts, dim) for parts in zip(*totals[order], strict=True)]
    return private.tree_unflatten(stacked, structure)


# By the name of the HigherOrderOperator.
HANDLERS: dict[str, Function] = {"cond": _cond, "while_loop": _while_loop}
