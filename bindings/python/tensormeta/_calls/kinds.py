"""Which objects are watched as state, and how."""

from __future__ import annotations

import collections
import enum
import sys
import types
import weakref

from .code import origin_of_module
from .subclasses import is_plain

# The flags of Watch::Kind, in bindings/src/watch.h.
CONTAINER, OBJECT, HOOKED, READ_WHOLE, TENSOR, REACHED = (1 << bit for bit in range(6))

_CONTAINERS = (dict, list, set, tuple, collections.deque)
_NATIVE = (
    *(*_CONTAINERS, collections.OrderedDict, collections.defaultdict),
    *(types.SimpleNamespace, object),
)
# The other classes of Python and torch are machinery, such as locks, loggers and operators.
_PYTHONS_DATA = (
    "abc",
    "argparse",
    "collections",
    "collections.abc",
    "contextlib",
    "types",
    "typing",
)
_TORCHS_DATA = (
    *("torch.nn.", "torch.optim.", "torch.amp.", "torch.cuda.amp.", "torch.ao."),
    "torch.distributions.",
)
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8

_known: weakref.WeakKeyDictionary[type, int] = weakref.WeakKeyDictionary()


def _is_python(base: type) -> bool:
    if isinstance(vars(base).get("__new__"), types.BuiltinFunctionType):
        return False
    return base.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE


def _is_data(base: type) -> bool:
    module = str(base.__module__)
    if base in _NATIVE or not _is_python(base):
        return base in _NATIVE
    if module.startswith("torch."):
        return f"{module}.".startswith(_TORCHS_DATA)
    return module in _PYTHONS_DATA or origin_of_module(module) in ("user", "library")


def slots_of(kind: type) -> list[str]:
    members = (item for base in kind.__mro__ if _is_python(base) for item in vars(base).items())
    return [name for name, item in members if isinstance(item, types.MemberDescriptorType)]


def _reads_unseen(base: type) -> bool:
    if _known.get(base, 0) & HOOKED:  # A hook may be in the place of its own method.
        return bool(_known[base] & READ_WHOLE)
    return isinstance(vars(base).get("__getattribute__"), types.FunctionType)


def _classify(kind: type) -> int:
    torch = sys.modules.get("torch")
    if issubclass(kind, (type, enum.Enum)) or origin_of_module(kind.__module__) == "ours":
        return 0
    if torch is not None and issubclass(kind, torch.Tensor):
        return TENSOR | OBJECT | (0 if is_plain(kind) else READ_WHOLE | REACHED)
    flags = CONTAINER if issubclass(kind, _CONTAINERS) else 0
    is_module = torch is not None and issubclass(kind, torch.nn.Module)
    if issubclass(kind, tuple) or not (is_module or all(map(_is_data, kind.__mro__))):
        return flags
    # Hooks on Module itself would have Python update every one of its subclasses.
    if kind is types.SimpleNamespace or (torch is not None and kind is torch.nn.Module):
        return OBJECT | READ_WHOLE
    if kind in _NATIVE:
        return flags
    flags |= OBJECT | HOOKED | (REACHED if slots_of(kind) else 0)
    return flags | (READ_WHOLE if any(map(_reads_unseen, kind.__mro__)) else 0)


def kind_of(kind: type) -> int:
    flags = _known.get(kind)
    if flags is None:
        flags = _known[kind] = _classify(kind)
    return flags
