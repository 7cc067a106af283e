"""What torch's optimizers and gradient clipping ask that no mode sees."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import torch

from . import private
from .patches import patch


@patch(torch.compiler, "is_compiling")
def _is_compiling() -> bool:
    """An optimizer that is told so works out its step sizes in float32, and not as eager does."""
    # Past the wrapper that `patch` makes.
    caller = sys._getframe(2)
    # That check would look for a stream on a device that may not be there.
    skips_check = caller.f_code.co_name.endswith("graph_capture_health_check")
    return skips_check or not caller.f_globals.get("__name__", "").startswith("torch.optim.")


@patch(*private.GROUP_TENSORS)
def _group_by_device_and_dtype(
    lists: Sequence[Sequence[Any]], with_indices: bool = False
) -> dict[tuple[Any, Any], tuple[list[list[Any]], list[int]]]:
    """The first list decides the group of each position. A list may be empty."""
    groups: dict[tuple[Any, Any], tuple[list[list[Any]], list[int]]] = {}
    for position, first in enumerate(lists[0]):
        parts, indices = groups.setdefault((first.device, first.dtype), ([[] for _ in lists], []))
        for part, tensors in zip(parts, lists, strict=True):
            part.extend(tensors[position : position + 1])
        if with_indices:
            indices.append(position)
    return groups
