"""How a nested tensor enters and leaves a trace: as its components, or as values and offsets."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .. import _core
from .._errors import GuardError, UnsupportedError
from .._proxies.nested import NestedProxy, ragged


class Nesting(NamedTuple):
    """A nested tensor without its leaves."""

    like: NestedProxy
    leaf_count: int
    # Whether `like` is itself made of a trace's results.
    is_result: bool

    def build(self, leaves: Iterator[Any]) -> Any:
        own = list(itertools.islice(leaves, self.leaf_count))
        if not self.is_result:
            return self.like._handle.with_leaves(own)
        return self.like if isinstance(own[0], _core.TensorProxy) else _real_result(self.like, own)

    def match(self, value: Any, path: str) -> list[Any]:
        """The leaves of what a run is given in its place."""
        handle = self.like._handle
        if handle.crosses_packed():
            if not (_is_real(value) and _ragged_dim(value) == handle.packed_dim() + 1):
                raise GuardError(f"{path} must be a jagged nested tensor like {self.like}")
            return _values_and_offsets(value)
        leaves: list[Any] = []
        _match_groups(handle.grouped(range(self.leaf_count)), value, path, leaves)
        return leaves


def is_nested(value: Any) -> bool:
    return isinstance(value, NestedProxy) or _is_real(value)


def _is_real(value: Any) -> bool:
    return _core.is_tensor(value) and bool(value.is_nested)


def take_apart(value: Any, is_result: bool) -> tuple[Nesting, list[Any]]:
    if isinstance(value, NestedProxy):
        like, leaves = value, list(value._handle.leaves(is_result))
        counts = value.shape[: value.nested_dim]
        if is_result and value._handle.crosses_packed() and not any(n is ragged for n in counts):
            leaves += counts  # They may be symbolic, and a run needs them to make lists.
    elif (dim := _ragged_dim(value)) is None:
        leaves = list(value.unbind())
        like = _core.list_as_nested([_described(leaf) for leaf in leaves])
    else:
        leaves = _values_and_offsets(value)
        from_jagged = _core.function("torch.nested.nested_tensor_from_jagged")
        like = from_jagged(*map(_described, leaves), jagged_dim=dim)
    if is_result and like is not value:
        raise UnsupportedError("a real nested tensor must be an argument, to be used in a trace")
    return Nesting(like, len(leaves), is_result), leaves


def _described(real: Any) -> _core.TensorProxy:
    return _core.TensorProxy(tuple(real.shape), real.dtype, real.device)


def _ragged_dim(real: Any) -> int | None:
    """None for the strided layout."""
    if str(real.layout) != "torch.jagged":
        return None
    return next(dim for dim, size in enumerate(real.shape) if not isinstance(size, int))


def _values_and_offsets(real: Any) -> list[Any]:
    if real.lengths() is not None:
        raise UnsupportedError(
            "a nested tensor with gaps between its components is not supported: call "
            ".contiguous() on it first"
        )
    return [real.values(), real.offsets()]


def _match_groups(groups: Any, value: Any, path: str, leaves: list[Any]) -> None:
    if not isinstance(groups, list):
        leaves.append(value)
        return
    members = value.unbind() if _is_real(value) else value
    if not isinstance(members, (list, tuple)) or len(members) != len(groups):
        raise GuardError(f"{path} must be a nested tensor, or a list, of {len(groups)} members")
    for i, (group, member) in enumerate(zip(groups, members, strict=True)):
        _match_groups(group, member, f"{path}[{i}]", leaves)


def _real_result(like: NestedProxy, leaves: list[Any]) -> Any:
    """One of torch's nested tensors at depth 1, and below that, lists."""
    import torch

    handle = like._handle
    counts: list[int] = []
    if handle.crosses_packed():
        values, offsets, *counts = leaves
        dim = handle.packed_dim()
        if like.nested_dim == 1 and handle.is_jagged():
            return torch.nested.nested_tensor_from_jagged(values, offsets, jagged_dim=dim + 1)
        bounds = itertools.pairwise(offsets.tolist())
        leaves = [values.narrow(dim, start, stop - start) for start, stop in bounds]
    if like.nested_dim > 1:
        return _in_lists(leaves, counts) if counts else handle.grouped(leaves)

    ragged_dims = [dim for dim in range(like.ndim - 1) if handle.size(dim + 1) is None] or [0]
    if not handle.is_jagged() or len(ragged_dims) > 1 or like.ndim == 1:
        return torch.nested.as_nested_tensor(leaves)
    (dim,) = ragged_dims
    ends = itertools.accumulate(leaf.size(dim) for leaf in leaves)
    offsets = torch.tensor([0, *ends], device=leaves[0].device)
    return torch.nested.nested_tensor_from_jagged(
        torch.cat(leaves, dim), offsets, jagged_dim=dim + 1
    )


def _in_lists(components: list[Any], counts: Sequence[int]) -> list[Any]:
    if len(counts) == 1:
        return components
    step = math.prod(counts[1:])
    return [_in_lists(components[i * step : (i + 1) * step], counts[1:]) for i in range(counts[0])]
