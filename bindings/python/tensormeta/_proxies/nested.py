"""Nested tensors without data."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from .. import _core, _types
from .._errors import MetaRuntimeError, MissingOpError, UnsupportedError


class Ragged:
    """The size of a dimension along which components differ."""

    def __repr__(self) -> str:
        return "ragged"

    __module__ = "tensormeta._nested"  # As pickles name it.

    def __reduce__(self) -> str:
        return "ragged"


ragged = Ragged()


class NestedProxy:
    """Tensors of different sizes, grouped in one or more levels. See tensormeta.torch.nested.

    Its first `nested_dim` dimensions are the levels, and the rest are the components'.
    """

    __module__ = "tensormeta"
    __slots__ = ("__weakref__", "_handle")
    __torch_function__ = classmethod(_core.torch_function)
    __hash__ = object.__hash__
    is_nested = True

    def __init__(self, handle: _core.NestedHandle) -> None:
        self._handle = handle

    @property
    def nested_dim(self) -> int:
        """How many levels it has."""
        return self._handle.depth()

    @property
    def ndim(self) -> int:
        return self._handle.rank()

    @property
    def shape(self) -> tuple[Any, ...]:
        """A size for each dimension, or `tensormeta.ragged`."""
        sizes = map(self._handle.size, range(self.ndim))
        return tuple(ragged if size is None else size for size in sizes)

    @property
    def dtype(self) -> Any:
        return self._handle.dtype()

    @property
    def device(self) -> Any:
        return self._handle.device()

    @property
    def layout(self) -> Any:
        return _types.jagged if self._handle.is_jagged() else _types.strided

    @property
    def requires_grad(self) -> bool:
        return self._handle.requires_grad()

    @property
    def is_cuda(self) -> bool:
        return bool(self.device.type == "cuda")

    def nested_size(self) -> list[Any]:
        """The shape of each component, in lists that follow the levels."""
        return self._handle.grouped(self._handle.component_shapes())

    def shares_storage(self, other: Any) -> bool:
        return self._handle.shares_storage(other)

    def dim(self) -> int:
        return self.ndim

    def size(self, dim: int | None = None) -> Any:
        if dim is None:
            return self.shape
        size = self._handle.size(dim)
        return ragged if size is None else size

    def numel(self) -> Any:
        return self._handle.numel()

    def is_floating_point(self) -> bool:
        return bool(self.dtype.is_floating_point)

    def is_complex(self) -> bool:
        return bool(self.dtype.is_complex)

    def __len__(self) -> int:
        return int(self.size(0))

    def __iter__(self) -> Iterator[Any]:
        components: tuple[Any, ...] = self.unbind()
        return iter(components)

    def __bool__(self) -> NoReturn:
        raise MetaRuntimeError("a nested tensor has no truth value: reduce it with any() or all()")

    def __repr__(self) -> str:
        return f"NestedProxy({str(self._handle).removeprefix('nested ')})"

    def __copy__(self) -> NestedProxy:
        return NestedProxy(self._handle)

    def __reduce__(self) -> NoReturn:
        raise UnsupportedError("a NestedProxy cannot be pickled: pickle its nested_size()")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not _core.has_function(f"Tensor.{name}"):
            raise MissingOpError(f"Tensor.{name} is not supported for nested tensors")
        method = functools.partial(_method(name), self)
        overloads = _core.function(f"Tensor.{name}").overloads
        return method() if overloads and "property" in overloads[0].traits else method


@functools.cache
def _method(name: str) -> Callable[..., Any]:
    function = _core.function(f"Tensor.{name}")
    in_place = bool(function.overloads) and "mutates" in function.overloads[0].traits

    def method(self: NestedProxy, /, *args: Any, **kwargs: Any) -> Any:
        result = function(self, *args, **kwargs)
        if not in_place:
            return result
        self._handle = result._handle
        return self

    return method


def _install() -> None:
    for path in _core.function_paths():
        name = path.removeprefix("Tensor.")
        if name.startswith("__") and name not in vars(NestedProxy):
            setattr(NestedProxy, name, _method(name))
    _core.set_nested_classes(NestedProxy, ragged)


_install()
