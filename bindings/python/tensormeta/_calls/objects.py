"""Takes containers and plain objects apart, and puts them together again."""

from __future__ import annotations

import collections
import contextlib
import enum
import functools
import sys
import types
from collections.abc import Iterable
from typing import Any, NamedTuple

from .. import _core


class Attribute(NamedTuple):
    """The key of a part that is an attribute, as opposed to an item."""

    name: str


class Mirror(NamedTuple):
    """An attribute that holds the same object as the item of its name, as in a model's output."""

    name: str
    is_mirror: bool = True


Keys = tuple[Any, ...]


@functools.lru_cache(maxsize=256)
def _attributes(names: tuple[str, ...]) -> Keys:
    """A model's cache holds dozens of objects with the same ones."""
    return tuple(map(Attribute, names))


_BASES = (
    *(collections.OrderedDict, collections.defaultdict, collections.deque, dict, list, tuple),
    *(slice, types.SimpleNamespace, object),
)
# Attributes that these built-in types keep outside __dict__.
_NATIVE_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    collections.defaultdict: ("default_factory",),
    collections.deque: ("maxlen",),
    slice: ("start", "stop", "step"),
}


class _Recipe(NamedTuple):
    base: Any
    slots: tuple[str, ...]


@functools.lru_cache(maxsize=512)
def _recipe(kind: type) -> _Recipe | None:
    """None for a class whose instances hold more than Python can see, or are their identity."""
    torch = sys.modules.get("torch")
    if kind is object or issubclass(kind, (type, enum.Enum)) or hasattr(kind, "__del__"):
        return None
    # These are state: the function gets them as they are, and their tensors are weights.
    if torch is not None and issubclass(kind, (torch.nn.Module, torch.optim.Optimizer)):
        return None
    if issubclass(kind, tuple):
        return _Recipe(tuple, ())
    slots: list[str] = []
    for base in kind.__mro__:
        if base in _BASES:
            is_python = bool(slots) or kind.__dictoffset__ != 0
            if base is object and not is_python:
                return None
            return _Recipe(base, (*slots, *_NATIVE_ATTRIBUTES.get(base, ())))
        is_native = isinstance(vars(base).get("__new__"), types.BuiltinFunctionType)
        if is_native or not base.__flags__ & 1 << 9:  # Py_TPFLAGS_HEAPTYPE
            return None
        members = vars(base).items()
        own = [name for name, item in members if isinstance(item, types.MemberDescriptorType)]
        if own and "__slots__" not in vars(base):
            return None  # The fields of a native class, such as one of our ops.
        slots += own
    return None


def is_array(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and issubclass(type(value), numpy.ndarray)


def is_container(value: Any) -> bool:
    """Whether it is mere data, as opposed to an object with an identity that may matter."""
    return isinstance(value, (tuple, slice)) or type(value) in _BASES[:5]


def is_mutable(value: Any) -> bool:
    return not isinstance(value, (tuple, slice))


def is_opaque(value: Any) -> bool:
    kind: type = type(value)
    return _recipe(kind) is None


def take_apart(value: Any) -> tuple[Keys, list[Any]] | None:
    """The keys and the parts, or None if the value is opaque."""
    kind: type = type(value)
    if kind is tuple or kind is list:
        return tuple(range(len(value))), list(value)
    if kind is dict:
        return tuple(value), list(value.values())
    recipe = _recipe(kind)
    if recipe is None:
        return None
    if recipe.base is object and not recipe.slots:
        own = vars(value)
        return _attributes(tuple(own)), list(own.values())
    items: dict[Any, Any] = {}
    if isinstance(value, dict):
        items.update(recipe.base.items(value))
    elif isinstance(value, (tuple, list, collections.deque)):
        items.update(enumerate(recipe.base.__iter__(value)))
    keys, parts = list(items), list(items.values())
    attributes = dict(vars(value)) if kind.__dictoffset__ else {}
    for name in recipe.slots:
        with contextlib.suppress(AttributeError):
            attributes[name] = object.__getattribute__(value, name)
    for name, part in attributes.items():
        is_mirror = name in items and items[name] is part
        keys.append(Mirror(name) if is_mirror else Attribute(name))
        parts.append(None if is_mirror else part)
    return tuple(keys), parts


def _items(keys: Keys, parts: Iterable[Any]) -> dict[Any, Any]:
    pairs = zip(keys, parts, strict=True)
    return {key: part for key, part in pairs if not isinstance(key, (Attribute, Mirror))}


def _make_tuple(kind: Any, items: list[Any]) -> Any:
    if kind.__module__ == "torch" and kind.__name__ == "Size":
        torch = sys.modules["torch"]
        # It would fix the value of any symbol that is not torch's.
        return kind(items) if all(isinstance(n, (int, torch.SymInt)) for n in items) else (*items,)
    return kind(items) if hasattr(kind, "n_fields") else tuple.__new__(kind, items)


def put_together(kind: type, keys: Keys, parts: list[Any]) -> Any:
    """The reverse of `take_apart`. No constructor or __setattr__ of the class runs."""
    if kind is tuple or kind is list:
        return kind(parts)
    if kind is dict:
        return dict(zip(keys, parts, strict=True))
    if kind is slice:
        return slice(*parts)
    recipe = _recipe(kind)
    assert recipe is not None
    if recipe.base is tuple:
        value = _make_tuple(kind, list(_items(keys, parts).values()))
    else:
        value = recipe.base.__new__(kind)
    refill(value, keys, parts)
    return value


def refill(value: Any, keys: Keys, parts: list[Any]) -> None:
    """Makes an object hold these parts and no others."""
    kind: type = type(value)
    recipe = _recipe(kind)
    assert recipe is not None
    items = _items(keys, parts) if recipe.base is not object else {}
    attributes = {
        key.name: items[key.name] if isinstance(key, Mirror) else part
        for key, part in zip(keys, parts, strict=True)
        if isinstance(key, (Attribute, Mirror))
    }
    if isinstance(value, dict):
        recipe.base.clear(value)
        for key, item in items.items():
            recipe.base.__setitem__(value, key, item)
    elif isinstance(value, list):
        list.__setitem__(value, slice(None), items.values())
    elif isinstance(value, collections.deque):
        collections.deque.__init__(value, items.values(), attributes.pop("maxlen"))
    for name in recipe.slots:
        if name in attributes:
            object.__setattr__(value, name, attributes.pop(name))
    if type(value).__dictoffset__:
        vars(value).clear()
        vars(value).update(attributes)


def is_leaf(value: Any) -> bool:
    """Whether a trace follows it: a tensor or a symbolic number."""
    if _core.is_tensor(value) or isinstance(value, _core.NumberProxy):
        return True
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool))
