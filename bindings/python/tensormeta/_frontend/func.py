"""torch.func.grad, vjp and jacrev. Torch's own Python handles containers and checks arguments.

Eager wraps each input for one level of differentiation. Here it gets a value of its own, and what
leaves a level is detached unless something outside that level still wants its gradient.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch

from .. import _core
from .._proxies import autograd
from .._proxies.values import call
from . import private
from .patches import patch


class _Level:
    def __init__(self) -> None:
        self.outer_grad = torch.is_grad_enabled()
        self.is_open = True
        self.is_watched = False


class _Transforms:
    def __init__(self) -> None:
        self.open: list[_Level] = []
        # By value id, the leaves that a level has made, each with that level.
        self.leaves: dict[int, tuple[Any, _Level]] = {}

    def is_watched(self, tensors: Iterable[Any], ending: _Level | None) -> bool:
        """Whether they depend on a leaf other than those of past levels, and of `ending`."""
        behind = (autograd.id_of(leaf) for leaf, _ in _core.leaves_behind(list(tensors), False))
        owners = (self.leaves[leaf][1] if leaf in self.leaves else None for leaf in behind)
        return any(level is None or (level.is_open and level is not ending) for level in owners)


def _transforms() -> _Transforms:
    notes = autograd.notes()
    notes.transforms = notes.transforms or _Transforms()
    found: _Transforms = notes.transforms
    return found


@patch(*private.func_step("grad_increment_nesting"))
@contextlib.contextmanager
def _nested() -> Iterator[_Level]:
    transforms, level = _transforms(), _Level()
    transforms.open.append(level)
    try:
        yield level
    finally:
        level.is_open = False
        transforms.open.pop()


@patch(*private.func_step("_wrap_for_grad"))
def _wrap(tensor: Any, level: _Level) -> Any:
    return call("aten.alias" if level.outer_grad else "torch.detach", tensor)


@patch(*private.func_step("_set_tensor_requires_grad"))
def _make_differentiable(tensor: Any) -> Any:
    if not tensor.requires_grad:
        transforms, leaf = _transforms(), _core.as_proxy(tensor.requires_grad_())
        transforms.leaves[leaf.value_id] = leaf, transforms.open[-1]
        autograd.notes().skipped = "torch.func.grad, vjp or jacrev"
    return tensor


@patch(*private.func_step("_unwrap_for_grad"))
def _unwrap(tensor: Any, level: _Level) -> Any:
    if not tensor.requires_grad:
        return tensor
    if level.outer_grad and not level.is_watched:
        level.is_watched = _transforms().is_watched([tensor], level)
    return tensor if level.is_watched else tensor.detach()


@patch(*private.func_step("_autograd_grad"))
def _gradients(
    outputs: Sequence[Any],
    inputs: Sequence[Any],
    grad_outputs: Sequence[Any] | None = None,
    retain_graph: bool = False,
    create_graph: bool = True,
) -> tuple[Any, ...]:
    kept = [i for i, output in enumerate(outputs) if output.requires_grad]
    roots = [outputs[i] for i in kept]
    cotangents = [grad_outputs[i] for i in kept] if grad_outputs else []
    # grad() asks from inside its level, and the function from vjp() after its own has ended.
    transforms = _transforms()
    level = transforms.open[-1] if grad_outputs is None else None
    create_graph = create_graph and (level is None or level.outer_grad)
    create_graph = create_graph and transforms.is_watched([*roots, *cotangents], level)
    found = autograd.pull_back(roots, list(inputs), cotangents, True, create_graph)
    return tuple(
        torch.zeros_like(tensor) if gradient is None else gradient
        for tensor, gradient in zip(inputs, found, strict=True)
    )
