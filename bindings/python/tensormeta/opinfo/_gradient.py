"""Whether autograd gives the same gradients through an executor as through eager."""

from __future__ import annotations

import operator
from collections.abc import Collection
from typing import Any

from ._closeness import Closeness
from ._info import OpInfo
from ._outcome import Call, Outcome, is_tensor, leaves, mapped, observe


def _is_inexact(leaf: Any) -> bool:
    return is_tensor(leaf) and (leaf.is_floating_point() or leaf.is_complex())


def _cotangent(like: Any, position: int) -> Any:
    """Uneven, never 0, and the same in every dtype."""
    import torch

    steps = torch.arange(position, position + like.numel(), device=like.device).view(like.shape)
    values = (steps * 7 % 11 - 4.5) / 4
    return (torch.complex(values, 1 - values) if like.is_complex() else values).to(like.dtype)


def _differentiated(call: Call, count: int, results: Collection[int], writes: bool) -> Call:
    """Gives the gradients of the first `count` inexact operands, through these results."""

    def gradients(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        import torch

        operands: list[torch.Tensor] = []

        def tracked(leaf: Any) -> Any:
            if not _is_inexact(leaf) or len(operands) == count:
                return leaf
            operands.append(leaf.detach().requires_grad_())
            return operands[-1].clone() if writes else operands[-1]

        with torch.enable_grad():
            outputs = {
                i: output
                for i, output in enumerate(leaves(call(*mapped((args, kwargs), tracked))))
                if i in results and is_tensor(output) and output.requires_grad
            }
        if not outputs:
            return [torch.zeros_like(operand) for operand in operands]
        cotangents = [_cotangent(output, i) for i, output in outputs.items()]
        found = torch.autograd.grad(list(outputs.values()), operands, cotangents, allow_unused=True)
        return [
            torch.zeros_like(operand) if grad is None else grad.to_dense()
            for operand, grad in zip(operands, found, strict=True)
        ]

    return gradients


def gradient_difference(
    info: OpInfo, actual: Outcome, expected: Outcome, results: Collection[int]
) -> str | None:
    ours, eagers = actual._replay, expected._replay
    operands = list(filter(_is_inexact, expected.inputs))
    if ours is None or eagers is None or not operands:
        return None
    if not all(storage.isfinite().all() for storage in eagers.storages() if _is_inexact(storage)):
        return None
    writes = info.name.endswith(("_", "setitem")) and not info.name.endswith("__")
    # Some ops refuse an operand that requires grad, such as a running mean.
    for count in dict.fromkeys((len(operands), 1)):
        want = observe(_differentiated(eagers.call, count, results, writes), eagers.arguments())
        if not want.error:
            break
    else:
        return None
    got = observe(_differentiated(ours.call, count, results, writes), ours.arguments())
    if got.error:
        return f"it raised {got.error!r:.300}"
    closeness = Closeness(info, want, derivative=True)
    for i, pair in enumerate(zip(got.results, want.results, strict=True)):
        pick = operator.itemgetter(i)
        if detail := closeness.difference(*pair, lambda outcome: pick(outcome.results)):  # noqa: B023
            return f"of floating operand {i}: {detail}"
    return None
