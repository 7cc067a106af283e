"""The functions that compute an op on real tensors."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import tensormeta


def eager_function(path: str, is_property: bool = False) -> Callable[..., Any]:
    """What PyTorch calls by this path. Methods are looked up on their first argument."""
    import torch

    root, _, name = path.partition(".")
    if name.startswith("nested."):  # A trace sees these only if they are looked up inside it.
        return lambda *args, **kwargs: operator.attrgetter(name)(torch)(*args, **kwargs)
    if root != "Tensor":
        function: Callable[..., Any] = operator.attrgetter(name)(
            torch.ops.aten if root == "aten" else torch
        )
        return function
    if is_property:
        return operator.attrgetter(name)

    def method(tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = getattr(tensor, name)(*args, **kwargs)
        return tensor if name == "__setitem__" else result

    method.__name__ = name
    return method


def executor_function(op: Callable[..., Any]) -> Callable[..., Any]:
    """Traces `op` on real tensors and runs its prims on them."""

    def run(*args: Any, **kwargs: Any) -> Any:
        with tensormeta.data_dependent_shapes():
            trace = tensormeta.trace(op, *args, **kwargs)
        return trace.lower("prims").run(*args, **kwargs)

    return run
