"""torch.Tensor's interface, for TensorProxy and for the tensors that traced code sees.

Ops come from the registry and the busiest accessors are native. What is left is here, written
against either kind of tensor.
"""

from __future__ import annotations

from .. import _core, _hooks, _types
from .._errors import DataDependentError, MetaRuntimeError, MetaTypeError, UnsupportedError
from . import autograd
from .values import call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, NoReturn, TypeVar

    Number = TypeVar("Number")

_ARITHMETIC = (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
    *("and", "or", "xor", "lshift", "rshift"),
)
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
# The most elements that tolist() turns into run-time numbers, each of which costs two nodes.
_MOST_LISTED = 1 << 16
_LEGACY_TYPES = {
    "bool": "Bool",
    "uint8": "Byte",
    "int8": "Char",
    "int16": "Short",
    "int32": "Int",
    "int64": "Long",
    "float16": "Half",
    "bfloat16": "BFloat16",
    "float32": "Float",
    "float64": "Double",
    "complex64": "ComplexFloat",
    "complex128": "ComplexDouble",
}


def describe(tensor: Any) -> str:
    return _core.describe(_core.as_proxy(tensor))


def _needs_data(what: str) -> Callable[..., NoReturn]:
    def refuse(self: Any, *args: Any, **kwargs: Any) -> NoReturn:
        raise DataDependentError(
            f"{what} needs the data of {describe(self)}, which has none. Keep to torch's "
            "functions, or wrap the code in a torch.library custom op"
        )

    return refuse


def _needs_sparse(self: Any, *args: Any, **kwargs: Any) -> NoReturn:
    raise UnsupportedError("sparse tensors are not supported: keep the tensor dense")


def _read_as(kind: Callable[[Any], Number], tensor: Any) -> Number:
    try:
        return kind(_core.read_scalar(tensor))
    except DataDependentError:
        raise DataDependentError(
            f"{kind.__name__}({describe(tensor)}) needs the tensor's value. Trace with real "
            "tensors as examples, which records a guard, or call item() in a trace for a run-time "
            f"number{_core.whereabouts()}"
        ) from None


def _nest(flat: list[Any], shape: list[int]) -> Any:
    if not shape:
        return flat[0]
    step = len(flat) // shape[0] if shape[0] else 0
    return [_nest(flat[i * step : (i + 1) * step], shape[1:]) for i in range(shape[0])]


def _list_elements(tensor: Any) -> Any:
    if tensor.ndim == 0:
        return _core.read_scalar(tensor)
    return [_list_elements(row) for row in _Methods.__iter__(tensor)]


class _Methods:
    """Never instantiated: its members are copied to the tensor classes."""

    def __len__(self: Any) -> int:
        if self.ndim == 0:
            raise MetaTypeError("a tensor with no dimensions has no len()")
        return int(self.shape[0])

    def __iter__(self: Any) -> Iterator[Any]:
        if self.ndim == 0:
            raise MetaTypeError("a tensor with no dimensions cannot be iterated over")
        rows: tuple[Any, ...] = call("torch.unbind", self, 0)
        return iter(rows)

    def __reversed__(self: Any) -> Any:
        return self if self.ndim == 0 else call("torch.flip", self, (0,))

    def __contains__(self: Any, element: Any) -> bool:
        return bool(call("torch.any", call("torch.eq", self, element)))

    def __bool__(self: Any) -> bool:
        if not _core.require(self.numel() == 1):
            raise MetaRuntimeError(
                f"bool({describe(self)}) is ambiguous: only a tensor with one element is true or "
                "false. Use any() or all()"
            )
        return _read_as(bool, self)

    def __int__(self: Any) -> int:
        return _read_as(int, self)

    def __float__(self: Any) -> float:
        return _read_as(float, self)

    def __complex__(self: Any) -> complex:
        return _read_as(complex, self)

    def __index__(self: Any) -> int:
        if self.is_floating_point() or self.is_complex() or not self.numel() == 1:
            raise MetaTypeError(f"{describe(self)} is not an index: that takes one integer")
        return _read_as(int, self)

    def __hash__(self) -> int:
        return id(self)

    def __format__(self: Any, spec: str) -> str:
        return format(_core.read_scalar(self), spec) if spec and self.ndim == 0 else repr(self)

    def is_nonzero(self: Any) -> bool:
        return _Methods.__bool__(self)

    def item(self: Any) -> Any:
        """The one element: a run-time number, unless it is known."""
        return _core.read_scalar(self)

    def tolist(self: Any) -> Any:
        """The elements in nested lists: run-time numbers, unless they are known."""
        shape = [int(size) for size in self.shape]
        count = 1
        for size in shape:
            count *= size
            if count > _MOST_LISTED:
                raise UnsupportedError(
                    f"{describe(self)}.tolist(): at most {_MOST_LISTED} elements can be listed"
                )
        known = _core.known_elements(self)
        return _list_elements(self) if known is None else _nest(list(known), shape)

    def element_size(self: Any) -> int:
        return int(self.dtype.itemsize)

    def is_signed(self: Any) -> bool:
        return bool(self.dtype.is_signed)

    def get_device(self: Any) -> int:
        index: int | None = self.device.index
        return -1 if index is None else index

    def is_same_size(self: Any, other: Any) -> bool:
        return bool(tuple(self.shape) == tuple(other.shape))

    def is_set_to(self: Any, tensor: Any) -> bool:
        def layout(t: Any) -> tuple[Any, ...]:
            return tuple(t.shape), t.stride(), t.storage_offset()

        return _core.as_proxy(self).shares_storage(tensor) and layout(self) == layout(tensor)

    def dim_order(self: Any) -> tuple[int, ...]:
        return _core.dim_order(self)

    def type(self: Any, dtype: Any = None, non_blocking: bool = False) -> Any:
        """Converts to a dtype or a legacy tensor type. With neither, names that type."""
        if dtype is None:
            name = _core.as_dtype(self.dtype).name
            place = "" if self.is_cpu else f"{self.device.type}."
            return f"torch.{place}{_LEGACY_TYPES.get(name, name.capitalize())}Tensor"
        legacy = f"{dtype.__module__}.{dtype.__name__}" if isinstance(dtype, type) else dtype
        if not (isinstance(legacy, str) and legacy.endswith("Tensor")):
            return call("Tensor.to", self, dtype=_core.as_dtype(dtype))
        *scope, kind = legacy.removesuffix("Tensor").split(".")
        names = [name for name, word in _LEGACY_TYPES.items() if word == (kind or "Float")]
        if not names or scope[:1] != ["torch"]:
            raise MetaTypeError(f"{legacy!r} is not a tensor type")
        place = scope[1] if len(scope) > 1 else "cpu"
        device = self.device if self.device.type == place else place
        return call("Tensor.to", self, device=device, dtype=names[0])

    def new_tensor(
        self: Any, data: Any, *, dtype: Any = None, device: Any = None, **rest: Any
    ) -> Any:
        from .data import tensor

        place = self.device if device is None else device
        return tensor(data, dtype=self.dtype if dtype is None else dtype, device=place, **rest)

    def new(self: Any, *args: Any, device: Any = None) -> Any:
        """The legacy constructor: sizes make an empty tensor, and a sequence is data."""
        if len(args) == 1 and _core.is_tensor(args[0]):
            return call("aten.alias", args[0])
        is_size = len(args) == 1 and type(args[0]).__name__ == "Size"
        if len(args) == 1 and hasattr(args[0], "__len__") and not is_size:
            return _Methods.new_tensor(self, args[0], device=device)
        shape = args[0] if is_size else args or (0,)
        return call("Tensor.new_empty", self, shape, device=device)

    def pin_memory(self: Any, device: Any = None) -> Any:
        return call("torch.clone", self)

    def is_pinned(self, device: Any = None) -> bool:
        return False

    def detach_(self: Any) -> Any:
        if self._is_view() and self.requires_grad:
            raise MetaRuntimeError("a view cannot be detached in place: use detach()")
        _core.rebind(self, _core.as_proxy(call("torch.detach", self)))
        return self

    def to_dense(self: Any, dtype: Any = None, *, masked_grad: Any = None) -> Any:
        return self if dtype is None else call("Tensor.to", self, dtype=dtype)

    def dense_dim(self: Any) -> int:
        return int(self.ndim)

    def sparse_dim(self) -> int:
        return 0

    def is_shared(self) -> bool:
        return False

    def is_distributed(self) -> bool:
        return False

    def is_inference(self) -> bool:
        return False

    numpy = __array__ = _needs_data("NumPy")
    __dlpack__ = _needs_data("DLPack")
    data_ptr = _needs_data("data_ptr()")
    storage = untyped_storage = _needs_data("a storage object")
    apply_ = map_ = map2_ = _needs_data("calling Python on each element")
    to_sparse = to_sparse_coo = to_sparse_csr = to_sparse_csc = _needs_sparse
    to_sparse_bsr = to_sparse_bsc = sparse_mask = _needs_sparse


def _set_data(self: Any, value: Any) -> None:
    if value is self:
        return
    detached = call("torch.detach", value)
    if self.requires_grad:
        call("Tensor.requires_grad_", detached, True)
    _core.rebind(self, _core.as_proxy(detached))


def _constant(value: Any) -> property:
    return property(lambda self: value)


_PROPERTIES = {
    "data": property(lambda self: call("torch.detach", self), _set_data),
    "itemsize": property(lambda self: self.dtype.itemsize),
    "nbytes": property(lambda self: self.numel() * self.dtype.itemsize),
    **autograd.MEMBERS,
    **dict.fromkeys(
        ("is_nested", "is_quantized", "is_sparse", "is_sparse_csr", "is_mkldnn"), _constant(False)
    ),
}


def _comparison_with_real(name: str) -> Callable[[Any, Any], Any]:
    def compare(real: Any, traced: Any) -> Any:
        return _hooks.compare(name, traced, real)

    return compare


def members(owner: type, *, traced: bool = False) -> dict[str, Any]:
    """All the attributes and methods, for instances of `owner`."""
    own = {name: item for name, item in vars(_Methods).items() if callable(item)}
    ops = _core.tensor_methods()
    operators = [f"__{form}{name}__" for name in _ARITHMETIC for form in ("", "r", "i")]
    for name in ops.keys() & {*operators, *(f"__{name}__" for name in _COMPARISONS)}:
        reflects = traced and name[3:-2] in _ARITHMETIC and name[2] == "r"
        unreflected: Any = _core.function(f"Tensor.__{name[3:]}") if reflects else None
        if traced and name[2:-2] in _COMPARISONS:
            unreflected = _comparison_with_real(name[2:-2])
        ops[name] = _core.make_operator(ops[name], unreflected)
    return {**_PROPERTIES, **ops, **own, **_core.accessors(owner), "__array_priority__": 1000}


def _repr(self: Any) -> str:
    parts = [str(tuple(self.shape)), repr(_core.as_dtype(self.dtype).name)]
    if not self.is_cpu:
        parts.append(repr(str(self.device)))
    strides, offset, is_plain = _core.layout_of(self)
    if not is_plain:
        parts.append(f"strides={strides}")
    if type(offset) is not int or offset:
        parts.append(f"storage_offset={offset}")
    if self.requires_grad:
        parts.append("requires_grad=True")
    return f"TensorProxy({', '.join(parts)})"


def _unpickle(shape: Any, dtype: str, device: str, keywords: dict[str, Any], *views: str) -> Any:
    made = _core.TensorProxy(shape, dtype, device, **keywords)
    for view in views:
        made = call("prims.detach", call(view, made), made.requires_grad)
    return made


_unpickle.__module__ = "tensormeta._tensor_api"  # As pickles name it.


def _reduce(self: Any) -> tuple[Any, ...]:
    strides, offset, is_plain = _core.layout_of(self)
    keywords = {
        "strides": None if is_plain else strides,
        "storage_offset": offset,
        "requires_grad": self.requires_grad,
    }
    views = ["torch.conj"] * self.is_conj() + ["torch._neg_view"] * self.is_neg()
    return _unpickle, (self.shape, self.dtype.name, str(self.device), keywords, *views)


def _on_copied_storage(tensor: Any, memo: dict[Any, Any]) -> Any:
    """As in eager, a storage is copied whole, and once for all the tensors that share it."""
    strides, offset, _ = _core.layout_of(tensor)
    length = _core.storage_bytes(tensor) // tensor.dtype.itemsize
    key = _on_copied_storage, _core.storage_key(_core.as_proxy(tensor)), tensor.is_conj()
    if key not in memo:
        # Reading it through the tensor puts no guard on an input's layout.
        expanded = any(_core.provable(stride == 0) for stride in strides)
        if not expanded and _core.provable((offset == 0) & (length == tensor.numel())):
            memo[key] = call("torch.clone", tensor), tensor
            return memo[key][0]
        storage = call("torch.as_strided", tensor, (length,), (1,), 0)
        memo[key] = call("torch.clone", storage), tensor  # Held, so that no other gets its key.
    storage = memo[key][0]
    if storage.dtype != tensor.dtype:
        raise UnsupportedError("a deep copy of one storage under two dtypes is not supported")
    return call("torch.detach", call("torch.as_strided", storage, tensor.shape, strides, offset))


def deep_copy(self: Any, memo: dict[Any, Any]) -> Any:
    """New storage, with the same layout. In a trace that is a recorded clone."""
    if _core.is_tracing():
        copy = _on_copied_storage(call("torch.detach", self), memo)
        return call("Tensor.requires_grad_", copy, True) if self.requires_grad else copy
    return _unpickle(*_reduce(_core.as_proxy(self))[1])


def install() -> None:
    proxy = _core.TensorProxy
    own = {
        "__repr__": _repr,
        "__reduce__": _reduce,
        "__copy__": lambda self: _core.as_proxy(self),
        "__deepcopy__": deep_copy,
        "storage_id": property(_core.storage_key, doc="Equal for the views of one allocation."),
        "storage_bytes": property(_core.storage_bytes, doc="The size of that allocation."),
        "__torch_function__": classmethod(_core.torch_function),
        "layout": _constant(_types.strided),
    }
    for name, member in (members(proxy) | own).items():
        setattr(proxy, name, member)
