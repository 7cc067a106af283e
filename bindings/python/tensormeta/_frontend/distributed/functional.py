"""The ops behind the functional collectives, and those that FSDP2 copies with."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import library, patches, private
from ..tensor import TracedTensor
from .groups import Group, fill
from .stand_ins import SWITCHES, refuse, stand_in

Handler = Callable[..., Any]


def _all_reduce(a: Any, reduction: str, group: Any) -> Any:
    return Group.of(group).call("all_reduce", a, reduction)


def _all_gather(a: Any, size: int, group: Any) -> Any:
    return Group.of(group).all_gather(a)


def _reduce_scatter(a: Any, reduction: str, size: int, group: Any) -> Any:
    return Group.of(group).call("reduce_scatter", a, reduction)


def _all_to_all(a: Any, received: Sequence[Any], sent: Sequence[Any], name: Any) -> Any:
    group = Group.of(name)
    if not received and not sent:
        received = sent = group.equal_parts(a)
    return group.all_to_all(a, received, sent)


def _broadcast(a: Any, root: int, group: Any) -> Any:
    return Group.of(group).call("broadcast_from", a, root)


def _move_shards(a: Any, gather_dim: int, shard_dim: int, name: Any) -> Any:
    group = Group.of(name)
    ones = [1] * group.size
    parts = a.unflatten(shard_dim, (group.size, -1)).movedim(shard_dim, 0)
    return torch.cat(group.all_to_all(parts, ones, ones).unbind(), gather_dim)


def _for_each(handler: Handler) -> Handler:
    return lambda tensors, *rest: [handler(tensor, *rest) for tensor in tensors]


def _in_place(handler: Handler) -> Handler:
    return lambda a, *rest: _into(handler)(a, *rest, a)


def _into(handler: Handler) -> Handler:
    def call(*args: Any) -> Any:
        with torch.no_grad():
            fill(args[-1], handler(*args[:-1]))
        return args[-1]

    return call


def _copy_in(parts: Any, output: Any, sizes: Any, count: int, rank: int) -> tuple[Any, Any]:
    return torch.cat(parts), output


def _split_into(a: Any, sizes: Any, dim: int, out: Any) -> None:
    for target, part in zip(out, a.split_with_sizes(sizes, dim), strict=True):
        target.copy_(part)


def _chunk_into(tensors: Any, dim: int, count: int, out: Any) -> None:
    out.copy_(torch.ops.aten._chunk_cat(tensors, dim, count))


# Each takes all its arguments by position.
_COLLECTIVES: dict[str, Handler] = {
    "all_reduce": _all_reduce,
    "all_reduce_": _in_place(_all_reduce),
    "all_reduce_coalesced": _for_each(_all_reduce),
    "all_reduce_coalesced_": _for_each(_in_place(_all_reduce)),
    "all_gather_into_tensor": _all_gather,
    "all_gather_into_tensor_out": _into(_all_gather),
    "all_gather_into_tensor_coalesced": _for_each(_all_gather),
    "reduce_scatter_tensor": _reduce_scatter,
    "reduce_scatter_tensor_out": _into(_reduce_scatter),
    "reduce_scatter_tensor_coalesced": _for_each(_reduce_scatter),
    "all_to_all_single": _all_to_all,
    "broadcast": _broadcast,
    "broadcast_": _in_place(_broadcast),
    # A prim's result is ready when it is read.
    "wait_tensor": lambda a: a,
    "_wrap_tensor_autograd": lambda a: a,
}
_FSDP_COPIES: dict[str, Handler] = {
    "all_gather_copy_in": _copy_in,
    "split_with_sizes_copy": _split_into,
    "chunk_cat": _chunk_into,
}
_HANDLERS: dict[str, dict[str, Handler]] = {
    "_c10d_functional": _COLLECTIVES,
    "_c10d_functional_autograd": _COLLECTIVES,
    "_dtensor": {"shard_dim_alltoall": _move_shards},
    "fsdp": _FSDP_COPIES,
}


def _call(handler: Handler, overload: Any, /, *args: Any, **kwargs: Any) -> Any:
    bound = library.bind(overload, args, kwargs)
    return handler(*(bound[param.name] for param in private.schema_of(overload).arguments))


def handler_for(op: Any, scope: str, name: str) -> Handler:
    if handler := _HANDLERS.get(scope, {}).get(name):
        return functools.partial(_call, handler, getattr(op, "default", op))
    advice = "call the function of torch.distributed that does the same"
    return lambda *args, **kwargs: refuse(f"torch.ops.{scope}.{name}", advice)


@stand_in("torch.distributed._functional_collectives:_maybe_wrap_tensor")
def _leave_unwrapped(_: Any, result: Any) -> Any:
    return result


def _add_waiting() -> None:
    """In eager a functional collective gives a subclass with these methods."""
    for name in ("wait", "trigger_wait"):
        patches.replace(TracedTensor, name, lambda self: self)


SWITCHES.append(_add_waiting)
