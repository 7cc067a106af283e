"""What traced code, and the version of torch, say about the choice of kernels."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch

from .. import _core
from . import patches, private


def under_sdpa_kernel(attend: Callable[..., Any]) -> Callable[..., Any]:
    """`attend`, with the backends that torch.nn.attention.sdpa_kernel allows."""

    def call(*args: Any, **kwargs: Any) -> Any:
        enabled = [is_enabled() for is_enabled in private.attention_switches]
        try:
            _core.set_attention_backends(enabled, private.attention_priority())
            return attend(*args, **kwargs)
        finally:
            _core.reset_attention_backends()

    return call


def counting_in_floats(arange: Callable[..., Any]) -> Callable[..., Any]:
    """`arange`, with as many elements in int64 as in any other dtype."""

    def call(*args: Any, **kwargs: Any) -> Any:
        if (kwargs.get("dtype") or getattr(kwargs.get("out"), "dtype", None)) != torch.int64:
            return arange(*args, **kwargs)
        bounds = {"start": 0, "end": 0, "step": 1}
        names = ("end",) if len(args) == 1 and "end" not in kwargs else bounds
        options = dict(zip(names, args, strict=False)) | kwargs
        given = (options.pop(name, default) for name, default in bounds.items())
        start, end, step = (_core.read_scalar(x) if _core.is_tensor(x) else x for x in given)
        if all(isinstance(bound, int) for bound in (start, end, step)):
            return arange(start, end, step, **options)
        count = arange(start, end, step, dtype=torch.float64).shape[0]
        return arange(0, count, 1, **options).mul_(math.trunc(step)).add_(math.trunc(start))

    return call


@patches.patch(torch.nn.RNNBase, "flatten_parameters")
def _flatten_parameters(module: torch.nn.Module) -> None:
    """It only moves the weights into one buffer for cuDNN."""
