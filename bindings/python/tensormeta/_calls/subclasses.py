"""Subclasses of torch.Tensor: which ones change what ops do, and what they hold."""

from __future__ import annotations

import enum
import sys
import types
import weakref
from typing import Any, NamedTuple

from .. import _hooks

# Tensors of torch's own that are handled as plain ones, or by other means.
_TORCHS = ("torch._subclasses.", "torch.nested.", "torch.nn.parameter")
# What a class may define and still behave as a plain tensor.
_IDLE = frozenset(
    (
        *("__new__", "__init__", "__repr__", "__str__", "__deepcopy__", "__reduce_ex__"),
        *("__module__", "__doc__", "__dict__", "__weakref__", "__slots__", "__slotnames__"),
        *("__annotations__", "__firstlineno__", "__static_attributes__", "__orig_bases__"),
        *("__parameters__", "__abstractmethods__", "_abc_impl"),
    )
)


class Subclass(enum.Enum):
    PLAIN = enum.auto()
    # It has data of its own, and methods or a __torch_function__.
    OVERRIDING = enum.auto()
    # It has a __torch_dispatch__, and its data is in the tensors that it holds.
    WRAPPER = enum.auto()


_known: weakref.WeakKeyDictionary[type, Subclass] = weakref.WeakKeyDictionary()


def _classify(kind: type) -> Subclass:
    torch = sys.modules.get("torch")
    if torch is None or not issubclass(kind, torch.Tensor):
        return Subclass.PLAIN
    own = {
        name
        for base in kind.__mro__
        if base not in torch.Tensor.__mro__
        and not base.__module__.startswith((*_TORCHS, "tensormeta", "typing"))
        for name, member in vars(base).items()
        if member is not torch.nn.Parameter.__torch_function__
    }
    if "__torch_dispatch__" in own:
        return Subclass.WRAPPER
    return Subclass.PLAIN if own <= _IDLE else Subclass.OVERRIDING


def subclass_of(kind: type) -> Subclass:
    found = _known.get(kind)
    if found is None:
        found = _known[kind] = _classify(kind)
    return found


def is_plain(kind: type) -> bool:
    return subclass_of(kind) is Subclass.PLAIN


def _slots_of(kind: type) -> list[str]:
    members = (item for base in kind.__mro__ for item in vars(base).items())
    return [name for name, item in members if isinstance(item, types.MemberDescriptorType)]


def attributes_of(tensor: Any) -> dict[str, Any]:
    slots = (name for name in _slots_of(type(tensor)) if hasattr(tensor, name))
    return {**vars(tensor), **{name: getattr(tensor, name) for name in slots}}


def set_attributes(tensor: Any, attributes: dict[str, Any]) -> None:
    slots = _slots_of(type(tensor))
    for name, value in attributes.items():
        if name in slots:
            object.__setattr__(tensor, name, value)
        else:
            vars(tensor)[name] = value


def is_sharded(kind: type) -> bool:
    """Whether it is a DTensor."""
    module = sys.modules.get("torch.distributed.tensor")
    return issubclass(kind, getattr(module, "DTensor", ()))


def descriptions_of(kind: type) -> tuple[str, ...]:
    """The attributes that are constants, although a tensor can be reached from them."""
    return (_hooks.SHARDING,) if is_sharded(kind) else ()


class Layout(NamedTuple):
    """What a wrapper says of itself."""

    shape: tuple[Any, ...]
    strides: tuple[Any, ...]
    offset: Any
    dtype: Any
    device: Any
    requires_grad: bool

    @classmethod
    def of(cls, a: Any) -> Layout:
        with _hooks.api.without_modes():
            place = a.dtype, a.device, a.requires_grad
            return cls(tuple(a.shape), a.stride(), a.storage_offset(), *place)


def unwrapped(values: list[Any]) -> list[Any]:
    """With plain views of the overriding tensors, whose methods the trace has already followed."""
    if all(map(is_plain, {*map(type, values)})):
        return values
    plain = sys.modules["torch"].Tensor
    return [x if is_plain(type(x)) else plain.as_subclass(x, plain) for x in values]
