"""One call of an op, as proxies and as real tensors."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import tensormeta

if TYPE_CHECKING:
    import torch

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class TensorSpec(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    dtype: str
    device: str
    base: int | None
    """The position of the tensor whose storage this one shares."""
    requires_grad: bool
    conj: bool


class Sample:
    """One call. `args` and `kwargs` hold proxies, and `materialize()` gives real tensors."""

    def __init__(self, spec: Any, *, symbolic: bool = False) -> None:
        self._spec = spec
        self._symbolic = symbolic

    @property
    def args(self) -> tuple[Any, ...]:
        return self._proxies[0]

    @property
    def kwargs(self) -> dict[str, Any]:
        return self._proxies[1]

    @property
    def variant(self) -> str:
        """How it was made: "written", "permuted", "empty", "random" and so on."""
        return str(self._spec.variant)

    @property
    def sizes(self) -> list[int]:
        """The sizes that `symbolic` and `resized` act on. Equal numbers are one size."""
        return list(self._spec.sizes())

    def symbolic(self) -> Sample:
        """The same call with a `Dim` for each size: 4 becomes `Dim("n4", min=0, example=4)`."""
        return Sample(self._spec, symbolic=True)

    def resized(self, sizes: Mapping[int, int]) -> Sample | None:
        """The call with each size replaced, or None if its values are valid only as it stands."""
        if any(size < 0 for size in sizes.values()):
            raise ValueError(f"sizes cannot be negative: {dict(sizes)}")
        spec = self._spec.resized(dict(sizes))
        return None if spec is None else Sample(spec)

    def materialize(self) -> Arguments:
        """`(args, kwargs)` with new real tensors of the same strides, offsets and aliasing."""
        storages = {i: self._storage(i) for i in self._data}
        tensors = []
        for i, spec in enumerate(self._tensors):
            storage = storages[i if spec.base is None else spec.base]
            tensor = storage.as_strided(spec.shape, spec.strides, spec.offset)
            if spec.conj:
                tensor = tensor.conj()
            # Like a proxy, it is no view as far as autograd knows.
            tensors.append(tensor.detach().requires_grad_(spec.requires_grad))
        return self._around(tensors, _nest_tensors)

    def __str__(self) -> str:
        return str(self._spec)

    def __repr__(self) -> str:
        return f"Sample({self})"

    def _storage(self, position: int) -> torch.Tensor:
        flat = self._data[position].to(self._tensors[position].device, copy=True)
        size = self._spec.storage_size(position)
        if len(flat) < size:  # One period of it.
            flat = flat.repeat(size // len(flat) + 1)[:size]
        return flat

    def _around(self, tensors: list[Any], nest: Callable[[list[Any], str], Any]) -> Arguments:
        """The arguments for torch, with these objects in place of the tensors."""
        arguments: Arguments = self._spec.arguments(tensors, nest, True, False)
        return arguments

    @functools.cached_property
    def _proxies(self) -> Arguments:
        proxies = self._spec.proxies(self._symbolic)
        arguments: Arguments = self._spec.arguments(proxies, _nest_proxies, False, self._symbolic)
        return arguments

    @functools.cached_property
    def _tensors(self) -> list[TensorSpec]:
        return [TensorSpec(*fields) for fields in self._spec.specs()]

    @functools.cached_property
    def _data(self) -> dict[int, torch.Tensor]:
        """The contents of each storage, by the position of the tensor that owns it."""
        return {
            i: _flat_tensor(self._spec.storage(i), spec.dtype)
            for i, spec in enumerate(self._tensors)
            if spec.base is None
        }


@dataclasses.dataclass(frozen=True)
class ErrorInput:
    """A call that `info.op` rejects with `error_type`, and with `match` in the message."""

    sample: Sample
    error_type: type[Exception]
    match: str


def _nest_proxies(components: list[Any], layout: str) -> Any:
    return tensormeta.torch.nested.nested_tensor(components, layout=layout)


def _nest_tensors(components: list[Any], layout: str) -> Any:
    import torch

    return torch.nested.nested_tensor(components, layout=getattr(torch, layout))


def _flat_tensor(numbers: bytearray, name: str) -> torch.Tensor:
    import torch

    dtype: torch.dtype = getattr(torch, name)
    if not numbers:
        return torch.empty(0, dtype=dtype, device="cpu")
    if dtype == torch.int64:
        return torch.frombuffer(numbers, dtype=dtype)
    values = torch.frombuffer(
        numbers, dtype=torch.complex128 if dtype.is_complex else torch.float64
    )
    if name == "float4_e2m1fn_x2":  # Nothing converts to it.
        return values.abs().to(torch.uint8).view(dtype)
    return values.to(dtype)
