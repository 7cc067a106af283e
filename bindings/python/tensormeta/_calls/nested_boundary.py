"""How a nested tensor enters and leaves a trace: as its components, or as values and offsets."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .. import _core, _hooks
from .._errors import GuardError, UnsupportedError
from .._proxies.nested import NestedProxy, ragged

# By torch::PaddedLength::Kind.
_LONGEST, _GIVEN, _ALL_ROWS = range(3)


class Nesting(NamedTuple):
    """A nested tensor without its leaves."""

    like: NestedProxy
    leaf_count: int
    # Whether `like` is itself made of a trace's results.
    is_result: bool
    # Whether the example of a jagged argument had no max_seqlen.
    lacked_length: bool = False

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
            self._match_padded_length(value, path)
            return _values_and_offsets(value)
        leaves: list[Any] = []
        _match_groups(handle.grouped(range(self.leaf_count)), value, path, leaves)
        return leaves

    def _match_padded_length(self, real: Any, path: str) -> None:
        """Eager's `to_padded_tensor` goes by the max_seqlen that a tensor carries, if any."""
        _, given, used = self.like._handle.padded_length()
        if not any(used):
            return
        carried = _hooks.max_seqlen_of(real)
        longest = _longest(real.offsets())
        holds = {
            _LONGEST: carried == longest or (carried is None and self.lacked_length),
            _GIVEN: carried == given,
            _ALL_ROWS: carried is None,
        }
        traced = {_LONGEST: f"the longest length, {longest}", _GIVEN: given, _ALL_ROWS: None}
        for kind, is_used in enumerate(used):
            if is_used and not holds[kind]:
                raise GuardError(
                    f"{path} has max_seqlen {carried}, and the trace pads it as one that has "
                    f"{traced[kind]}: give to_padded_tensor an output_size, or trace again"
                )


def _longest(offsets: Any) -> int:
    return max(offsets.diff().tolist(), default=0)


def _padding_as(like: NestedProxy, carried: int | None, real: Any) -> NestedProxy:
    if carried is None:
        kind = _ALL_ROWS
    else:
        kind = _LONGEST if carried == _longest(real.offsets()) else _GIVEN
    padding: NestedProxy = like._handle.padding_to(kind, carried or 0)
    return padding


def is_nested(value: Any) -> bool:
    return isinstance(value, NestedProxy) or _is_real(value)


def _is_real(value: Any) -> bool:
    return _core.is_tensor(value) and bool(value.is_nested)


def take_apart(value: Any, is_result: bool) -> tuple[Nesting, list[Any]]:
    lacked_length = False
    if isinstance(value, NestedProxy):
        like, leaves = value, list(value._handle.leaves(is_result))
        if not is_result and value._handle.crosses_packed():
            # It stands for a real tensor, which most often knows its longest component.
            kind, given, _ = value._handle.padded_length()
            like = value._handle.padding_to(_GIVEN if kind == _GIVEN else _LONGEST, given)
        counts = value.shape[: value.nested_dim]
        if is_result and value._handle.crosses_packed() and not any(n is ragged for n in counts):
            leaves += counts  # They may be symbolic, and a run needs them to make lists.
        if is_result and _is_torchs_jagged(value):
            kind, given, _ = value._handle.padded_length()
            leaves += [given] if kind == _GIVEN else []
    elif (dim := _ragged_dim(value)) is None:
        leaves = list(value.unbind())
        like = _core.list_as_nested([_described(leaf) for leaf in leaves])
    else:
        leaves = _values_and_offsets(value)
        from_jagged = _core.function("torch.nested.nested_tensor_from_jagged")
        carried = _hooks.max_seqlen_of(value)
        like = _padding_as(from_jagged(*map(_described, leaves), jagged_dim=dim), carried, value)
        lacked_length = carried is None
    if is_result and like is not value:
        raise UnsupportedError("a real nested tensor must be an argument, to be used in a trace")
    return Nesting(like, len(leaves), is_result, lacked_length), leaves


def _is_torchs_jagged(like: NestedProxy) -> bool:
    """Whether a run returns its values and offsets as they are, in one of torch's tensors."""
    return like._handle.crosses_packed() and like.nested_dim == 1 and like._handle.is_jagged()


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
        if _is_torchs_jagged(like):
            kind, _, _ = handle.padded_length()
            length = leaves[-1] if kind == _GIVEN else None
            if kind == _LONGEST and not offsets.is_meta:
                length = _longest(offsets)
            return torch.nested.nested_tensor_from_jagged(
                values, offsets, jagged_dim=dim + 1, max_seqlen=length
            )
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
        torch.cat(leaves, dim),
        offsets,
        jagged_dim=dim + 1,
        max_seqlen=max(leaf.size(dim) for leaf in leaves),
    )


def _in_lists(components: list[Any], counts: Sequence[int]) -> list[Any]:
    if len(counts) == 1:
        return components
    step = math.prod(counts[1:])
    return [_in_lists(components[i * step : (i + 1) * step], counts[1:]) for i in range(counts[0])]
