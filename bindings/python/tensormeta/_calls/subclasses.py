"""Subclasses of torch.Tensor: which ones change what ops do, and what they hold."""

from __future__ import annotations

import enum
import sys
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
