"""The collective prims, through torch.distributed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from ... import _core, _hooks
from ..._errors import UnsupportedError
from .._table import prim
from ..groups import process_group

Group = Sequence[int]

# By group, the sends that have begun.
_sending: dict[Any, list[Any]] = {}


def _group(group: Group, rank: int, device: torch.device | None = None) -> Any:
    if _core.current_watcher() is not None:
        raise UnsupportedError("an example cannot be computed from what other processes send")
    return process_group(group, rank, device)


def _functional(
    name: str, a: Tensor, arguments: tuple[Any, ...], group: Group, rank: int
) -> Tensor:
    """torch's functional collectives have the prims' gradients, which c10d's calls lack."""
    found = _group(group, rank, a.device)
    if found is None:
        return a.clone(memory_format=torch.contiguous_format)
    ops = _hooks.functional_collectives()
    plain = a.resolve_conj().resolve_neg().contiguous()
    given = torch.view_as_real(plain) if a.is_complex() else plain
    result: Tensor = ops.wait_tensor(getattr(ops, name)(given, *arguments, found.group_name))
    return torch.view_as_complex(result) if a.is_complex() else result


@prim("all_reduce")
def all_reduce(a: Tensor, reduction: str, group: Group, rank: int) -> Tensor:
    return _functional("all_reduce", a, (reduction,), group, rank)


@prim("all_gather")
def all_gather(a: Tensor, group: Group, rank: int) -> Tensor:
    return _functional("all_gather_into_tensor", a, (len(group),), group, rank)


@prim("reduce_scatter")
def reduce_scatter(a: Tensor, reduction: str, group: Group, rank: int) -> Tensor:
    return _functional("reduce_scatter_tensor", a, (reduction, len(group)), group, rank)


@prim("all_to_all")
def all_to_all(
    a: Tensor, received: Sequence[int], sent: Sequence[int], group: Group, rank: int
) -> Tensor:
    return _functional("all_to_all_single", a, (list(received), list(sent)), group, rank)


@prim("broadcast_from")
def broadcast_from(a: Tensor, root: int, group: Group, rank: int) -> Tensor:
    return _functional("broadcast", a, (root,), group, rank)


@prim("barrier")
def barrier(group: Group, rank: int) -> None:
    if (found := _group(group, rank)) is not None:
        dist.barrier(found)


@prim("send")
def send(a: Tensor, peer: int, tag: int, group: Group, rank: int) -> None:
    found = _group(group, rank, a.device)
    # Later nodes may write to `a` while this is under way.
    elements = a.detach().clone(memory_format=torch.contiguous_format)
    _sending.setdefault(tuple(group), []).append(dist.isend(elements, group[peer], found, tag))


@prim("receive")
def receive(
    shape: Sequence[int],
    dtype: torch.dtype,
    device: torch.device,
    peer: int,
    tag: int,
    group: Group,
    rank: int,
) -> Tensor:
    result = torch.empty(shape, dtype=dtype, device=device)
    dist.recv(result, group[peer], _group(group, rank, device), tag)
    return result


@prim("wait_for_sends")
def wait_for_sends(group: Group, rank: int) -> None:
    _group(group, rank)
    for work in _sending.pop(tuple(group), ()):
        work.wait()
