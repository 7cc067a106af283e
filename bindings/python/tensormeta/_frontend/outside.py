"""The autograd state of real tensors, which are a trace's weights and example inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _core
from .._errors import UnsupportedError
from . import private

grad_mode = torch.set_grad_enabled


def grad_of(real: torch.Tensor) -> Any:
    with private.without_modes():
        return real.grad if real.is_leaf or real.retains_grad else None


def set_grad(real: torch.Tensor, gradient: Any) -> None:
    raise UnsupportedError(
        f"the grad of a real tensor cannot be set: use torch.autograd.grad{_core.whereabouts()}"
    )


def hooks_of(real: torch.Tensor) -> Sequence[Callable[..., Any]]:
    return private.hooks_of(real, private.GRADIENT_HOOKS)


def hooks_after_accumulating(real: torch.Tensor) -> Sequence[Callable[..., Any]]:
    return private.hooks_of(real, private.ACCUMULATION_HOOKS)
