"""Finds the process group that a collective names by its ranks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist

from .. import _hooks
from .._core import Recording, collectives
from .._errors import GuardError
from .._proxies.values import ranks_text

Membership = tuple[tuple[int, ...], int]


def process_group(group: Sequence[int], rank: int, device: torch.device | None = None) -> Any:
    """The oldest with those ranks that serves the device. None for a process that is alone."""
    if not (dist.is_available() and dist.is_initialized()):
        if tuple(group) == (0,):
            return None
        raise _mismatch(group, rank, "this process has not called init_process_group()")
    if dist.get_rank() != group[rank]:
        raise _mismatch(group, rank, f"this is rank {dist.get_rank()}. Each rank traces for itself")
    for found, ranks, device_types in _hooks.process_groups():
        if ranks == tuple(group) and (device is None or device.type in device_types):
            return found
    on_device = f" for {device.type} tensors" if device else ""
    raise _mismatch(
        group, rank, f"this job of {dist.get_world_size()} processes has no such group{on_device}"
    )


def _mismatch(group: Sequence[int], rank: int, reason: str) -> GuardError:
    return GuardError(
        f"the trace is of rank {group[rank]} in the group of the ranks {ranks_text(group)}, and "
        f"{reason}"
    )


def memberships(recording: Recording) -> set[Membership]:
    """The groups that a trace communicates in, each with this process's position."""
    return {node.args[-2:] for node in collectives(recording)}
