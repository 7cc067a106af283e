"""Tensors from Python's numbers and sequences, and from NumPy's arrays."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from .. import _core, _hooks
from .._errors import MetaRuntimeError, MetaTypeError, MetaValueError, UnsupportedError
from .numbers import as_number
from .values import call

_MOST_DIMENSIONS = 64
# Nested lists that share rows can stand for far more elements than memory holds.
_MOST_ELEMENTS = 1 << 24
# A larger array is kept as a tensor, like a weight.
_LARGEST_LITERAL = 1024
_PLAIN_NUMBERS = frozenset((bool, int, float))
_NUMBERS = (int, float, complex, _core.NumberProxy)
_literal = _core.function("aten.tensor")


def _is_array(data: Any) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(data, (numpy.ndarray, numpy.generic))


def _array_dtype(array: Any) -> Any:
    if array.dtype.kind not in "biufc":
        raise MetaTypeError(f"an array of {array.dtype} cannot become a tensor")
    return _core.as_dtype(array.dtype.name)


class _Parser:
    """Flattens nested data, a level at a time."""

    def __init__(self, data: Any) -> None:
        self.shape: list[int] = []
        # Of the tensors and arrays among the elements.
        self.dtypes: set[Any] = set()
        self._kinds: dict[type, Any] = {}
        level = [self._open(data, outermost=True)]
        while level and isinstance(level[0], Sequence):
            level = self._descend(level)
        if any(isinstance(item, Sequence) for item in level):
            raise MetaTypeError(f"data has both numbers and sequences at depth {len(self.shape)}")
        self.values = level

    def _descend(self, rows: list[Any]) -> list[Any]:
        length, depth = len(rows[0]), len(self.shape)
        if depth == _MOST_DIMENSIONS:
            raise MetaValueError(f"data is nested more than {depth} deep, or contains itself")
        if length * len(rows) > _MOST_ELEMENTS:
            raise UnsupportedError(
                f"data may have up to {_MOST_ELEMENTS} elements: make the tensor before tracing"
            )
        for row in rows:
            if not isinstance(row, Sequence):
                raise MetaTypeError(f"data has both numbers and sequences at depth {depth}")
            if len(row) != length:
                raise MetaValueError(
                    f"data is ragged: dimension {depth} has the lengths {length} and {len(row)}"
                )
        self.shape.append(length)
        # Going down the first items alone finds a list that contains itself before it multiplies.
        first = rows[0]
        for _ in range(_MOST_DIMENSIONS + 1):
            if not isinstance(first, (list, tuple)) or not first:
                break
            first = first[0]
        else:
            raise MetaValueError("data is nested too deeply, or contains itself")
        return [self._open(item) for row in rows for item in row]

    def _open(self, item: Any, outermost: bool = False) -> Any:
        """A number or a sequence."""
        if type(item) in (list, tuple):
            return item
        if _is_array(item):
            self.dtypes.add(_array_dtype(item))
            return _Typed.wrap(item.tolist())
        if isinstance(item, _NUMBERS):
            self._kinds.setdefault(type(item), item)
            return item
        if isinstance(item, _Typed):
            return item.value
        if _core.is_tensor(item):
            if not _core.require(item.numel() == 1):
                raise MetaValueError("a tensor inside data must have one element: use stack()")
            self.dtypes.add(_core.as_dtype(item.dtype))
            return _core.read_scalar(item)
        if isinstance(item, (str, bytes)):
            error = MetaTypeError if outermost else MetaValueError
            raise error(f"a {type(item).__name__} cannot become a tensor")
        if isinstance(item, Sequence):
            return item
        if (number := as_number(item)) is None:
            raise MetaRuntimeError(f"a {type(item).__name__} cannot become a tensor's element")
        return self._open(number)

    def dtype(self) -> Any:
        """None if the numbers alone decide."""
        if not self.dtypes:
            return None
        first, *rest = *self.dtypes, *map(_core.result_type, self._kinds.values())
        for other in rest:
            first = _core.promote_types(first, other)
        return first


class _Typed:
    """A number from an array, which has no say in the dtype."""

    def __init__(self, value: Any) -> None:
        self.value = value

    @classmethod
    def wrap(cls, data: Any) -> Any:
        def mark(item: Any) -> Any:
            return [mark(inner) for inner in item] if isinstance(item, list) else cls(item)

        return mark(data) if isinstance(data, list) else data


def _from_array(array: Any) -> Any:
    """A tensor with the array's layout, as from_numpy gives, but on a copy of its data."""
    dtype = _array_dtype(array)
    if any(stride < 0 for stride in array.strides):
        raise MetaValueError("an array with a negative stride cannot become a tensor: copy() it")
    if array.size > _LARGEST_LITERAL and _core.is_tracing() and sys.modules.get("torch"):
        return call("torch.clone", _hooks.from_numpy(array.copy(order="K")))
    order = sorted(range(array.ndim), key=lambda dim: -array.strides[dim])
    if array.flags.c_contiguous:
        order.sort()
    dense = array.transpose(order) if order else array
    made = _literal(dense.ravel().tolist(), dense.shape, dtype=dtype, device="cpu")
    if order == sorted(order):
        return made
    return call("torch.permute", made, [order.index(dim) for dim in range(array.ndim)])


def _convert(source: Any, dtype: Any, device: Any, copy: bool) -> Any:
    return call("Tensor.to", source, device=device, dtype=dtype, copy=copy)


def tensor(
    data: Any,
    *,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    **options: Any,
) -> Any:
    """A new tensor that holds `data`, whose numbers may be symbolic."""
    options.update(dtype=dtype, device=device, requires_grad=requires_grad)
    if type(data) in _PLAIN_NUMBERS:
        return _literal((data,), (), **options)
    if type(data) is list and _PLAIN_NUMBERS.issuperset(map(type, data)):
        return _literal(data, (len(data),), **options)
    if _core.is_tensor(data):
        made = _convert(call("torch.detach", data), dtype, device, copy=True)
    elif _is_array(data):
        place = _core.default_device() if device is None else device
        made = _convert(_from_array(data), dtype, place, copy=False)
    else:
        parsed = _Parser(data)
        options.update(dtype=parsed.dtype() if dtype is None else dtype)
        return _literal(parsed.values, parsed.shape, **options)
    return call("Tensor.requires_grad_", made, True) if requires_grad else made


def as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Any:
    """`data` itself if it is a tensor of that dtype and device, and otherwise a new one."""
    if _core.is_tensor(data):
        return _convert(data, dtype, device, copy=False)
    return tensor(data, dtype=dtype, device=device)


def asarray(
    obj: Any,
    *,
    dtype: Any = None,
    device: Any = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Any:
    """Like `as_tensor`. With `copy`, a copy is made always (True) or never (False)."""
    if not _core.is_tensor(obj):
        if copy is False and not _is_array(obj):
            raise MetaValueError("asarray(copy=False): a sequence cannot be used without a copy")
        return tensor(obj, dtype=dtype, device=device, requires_grad=bool(requires_grad))
    made = _convert(obj, dtype, device, copy=bool(copy))
    if copy is False and made is not obj:
        raise MetaValueError("asarray(copy=False): another dtype or device needs a copy")
    if requires_grad is None or requires_grad == made.requires_grad:
        return made
    if made.is_leaf:
        return call("Tensor.requires_grad_", made, requires_grad)
    return call("torch.detach", made)


def from_numpy(ndarray: Any) -> Any:
    """A tensor that holds what the array does now. Writes to it do not reach the array."""
    if not _is_array(ndarray):
        raise MetaTypeError(f"from_numpy() takes an array, not a {type(ndarray).__name__}")
    return _from_array(ndarray)


def index_tensor(data: Any) -> Any:
    """The tensor that a list or an array between brackets stands for."""
    if _is_array(data):
        made = _from_array(data)
        keeps_dtype = data.dtype.name in ("bool", "uint8")
        return made if keeps_dtype else _convert(made, "int64", None, copy=False)
    parsed = _Parser(data)
    is_mask = parsed.values and all(isinstance(x, (bool, _core.SymBool)) for x in parsed.values)
    dtype = "bool" if is_mask else "int64"
    return _literal(parsed.values, parsed.shape, dtype=dtype, device="cpu")
