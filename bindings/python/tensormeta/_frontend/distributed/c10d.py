"""The methods of a ProcessGroup, in which all of c10d's calls end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist

from ..._errors import MetaValueError
from ..._proxies.values import call, leaves, type_text
from .groups import Group, fill, require
from .stand_ins import per_trace, refuse, skip, stand_in
from .work import Transfers, Work

_CLASS = "torch.distributed:ProcessGroup"
_REDUCTIONS = ("sum", "avg", "product", "min", "max", "band", "bor", "bxor")


def _method(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The decorated function takes a Group, and its results are its first argument."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        @stand_in(*(f"{_CLASS}.{name}" for name in names))
        def traced(_: Any, group: Any, /, *args: Any, timeout: Any = None, **kwargs: Any) -> Work:
            with torch.no_grad():
                return function(Group.of(group), *args, **kwargs) or Work(args[:1])

        return function

    return register


def _only(tensors: Any) -> Any:
    (tensor,) = leaves(tensors)
    return tensor


def _reduced(group: Group, prim: str, a: Any, options: Any) -> Any:
    """`options` is a ReduceOp, or holds one."""
    op: Any = getattr(options, "reduceOp", options) or dist.ReduceOp.SUM
    if op == dist.ReduceOp.PREMUL_SUM:
        return group.call(prim, call("torch.mul", a, op.factor), "sum")
    name = next(name for name in _REDUCTIONS if op == getattr(dist.ReduceOp, name.upper()))
    return group.call(prim, a, name)


def _root(group: Group, options: Any) -> int:
    root: int = getattr(options, "rootRank", options or 0)
    if not 0 <= root < group.size:
        raise MetaValueError(f"the rank {root} is outside the group, whose size is {group.size}")
    return root


def _joined(tensors: Sequence[Any]) -> Any:
    return call("torch.cat", [call("torch.flatten", tensor) for tensor in tensors])


def _fill_each(targets: Sequence[Any], flat: Any) -> None:
    parts = call("torch.split_with_sizes", flat, [target.numel() for target in targets])
    for target, part in zip(targets, parts, strict=True):
        fill(target, part)


def _one_for_each(group: Group, tensors: Any, like: Any = None) -> list[Any]:
    listed = leaves(tensors)
    require(
        len(listed) == group.size,
        f"the list must have a tensor for each of the {group.size} processes, not {len(listed)}",
    )
    for tensor in listed if like is not None else ():
        require(
            tensor.numel() == like.numel(),
            f"each tensor of the list must be as large as the {type_text(like)}, unlike a "
            f"{type_text(tensor)}: pad them",
        )
    return listed


@_method("allreduce", "allreduce_coalesced")
def _all_reduce(group: Group, tensors: Any, opts: Any = None, *, op: Any = None) -> None:
    for tensor in leaves(tensors):
        fill(tensor, _reduced(group, "all_reduce", tensor, op or opts))


@_method("reduce")
def _reduce(group: Group, tensors: Any, opts: Any = None, op: Any = None) -> None:
    root = _root(group, opts)
    total = _reduced(group, "all_reduce", _only(tensors), op if isinstance(opts, int) else opts)
    if root == group.rank:
        fill(_only(tensors), total)


@_method("broadcast")
def _broadcast(group: Group, tensors: Any, opts: Any = None, *, root: Any = None) -> None:
    broadcast(group, _only(tensors), _root(group, root or opts))


def broadcast(group: Group, tensor: Any, root: int) -> None:
    with torch.no_grad():
        received = group.call("broadcast_from", tensor, root)
    if root != group.rank:
        fill(tensor, received)


@_method("allgather")
def _all_gather_list(group: Group, outputs: Any, inputs: Any, opts: Any = None) -> None:
    tensor = _only(inputs)
    targets = _one_for_each(group, outputs, tensor)
    gathered = group.all_gather(call("torch.unsqueeze", tensor, 0))
    for target, part in zip(targets, gathered.unbind(), strict=True):
        fill(target, part)


@_method("allgather_coalesced")
def _all_gather_lists(group: Group, outputs: Any, inputs: Any, opts: Any = None) -> None:
    for position, tensor in enumerate(inputs):
        _all_gather_list(group, [of_rank[position] for of_rank in outputs], tensor)


@_method("all_gather_single", "_allgather_base")
@_method("all_gather_single_coalesced", "allgather_into_tensor_coalesced")
def _all_gather(group: Group, outputs: Any, inputs: Any, opts: Any = None) -> None:
    for output, tensor in zip(leaves(outputs), leaves(inputs), strict=True):
        fill(output, group.all_gather(tensor))


@_method("reduce_scatter")
def _reduce_scatter_list(
    group: Group, outputs: Any, inputs: Any, opts: Any = None, *, op: Any = None
) -> None:
    output = _only(outputs)
    _reduce_scatter(group, output, _joined(_one_for_each(group, inputs, output)), op or opts)


@_method("reduce_scatter_single", "_reduce_scatter_base")
@_method("reduce_scatter_single_coalesced", "reduce_scatter_tensor_coalesced")
def _reduce_scatter(group: Group, outputs: Any, inputs: Any, opts: Any = None) -> None:
    for output, tensor in zip(leaves(outputs), leaves(inputs), strict=True):
        fill(output, _reduced(group, "reduce_scatter", tensor, opts))


@_method("all_to_all_single", "alltoall_base")
def _all_to_all(
    group: Group, output: Any, tensor: Any, received: Any, sent: Any, opts: Any = None
) -> None:
    if not received and not sent:
        received = sent = group.equal_parts(tensor)
    sizes = received or group.equal_parts(output), sent or group.equal_parts(tensor)
    fill(output, group.all_to_all(tensor, *sizes))


@_method("alltoall")
def _all_to_all_lists(group: Group, outputs: Any, inputs: Any, opts: Any = None) -> None:
    sizes = ([t.numel() for t in _one_for_each(group, side)] for side in (outputs, inputs))
    _fill_each(outputs, group.all_to_all(_joined(inputs), *sizes))


def _only_at(group: Group, root: int, size: Any) -> list[Any]:
    return [size if position == root else 0 for position in range(group.size)]


@_method("gather")
def _gather(group: Group, outputs: Any, inputs: Any, opts: Any = None) -> None:
    tensor, root = _only(inputs), _root(group, opts)
    targets = _one_for_each(group, outputs, tensor) if root == group.rank else []
    received = [tensor.numel() if targets else 0] * group.size
    flat = group.all_to_all(_joined([tensor]), received, _only_at(group, root, tensor.numel()))
    if targets:
        _fill_each(targets, flat)


@_method("scatter")
def _scatter(group: Group, outputs: Any, inputs: Any, opts: Any = None) -> None:
    output, root = _only(outputs), _root(group, opts)
    if root == group.rank:
        flat, each = _joined(_one_for_each(group, inputs, output)), output.numel()
    else:
        flat, each = call("Tensor.new_empty", output, (0,)), 0
    fill(output, group.all_to_all(flat, _only_at(group, root, output.numel()), [each] * group.size))


@_method("barrier", "monitored_barrier")
def _barrier(group: Group, opts: Any = None, wait_all_ranks: bool = False) -> Work:
    group.call("barrier")
    return Work()


@_method("send")
def _send(group: Group, tensors: Any, peer: int, tag: int) -> Work:
    return per_trace(Transfers).send(group, _only(tensors), peer, tag)


@_method("recv")
def _receive(group: Group, tensors: Any, peer: int, tag: int) -> Work:
    return per_trace(Transfers).receive(group, _only(tensors), peer, tag)


@_method("recv_anysource")
def _receive_from_any(*args: Any) -> None:
    refuse("recv or irecv from any source", "a trace holds its peers, so pass `src`")


# Its Functions are traced like any other.
skip("torch.distributed.nn.functional:_not_supported_under_compile")


@stand_in(f"{_CLASS}._start_coalescing")
def _start_batch(*args: Any) -> None:
    per_trace(Transfers).start_batch()


@stand_in(f"{_CLASS}._end_coalescing")
def _end_batch(_: Any, group: Any, device: torch.device) -> Work:
    return per_trace(Transfers).end_batch(device)
