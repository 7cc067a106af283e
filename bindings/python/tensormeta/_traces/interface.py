"""How a trace is called, as JSON: the form of its arguments and results, and its modes.

Reading it imports nothing and makes no instance of a class that it names. Each such class gets a
stand-in, which matches the real one by name.
"""

from __future__ import annotations

import collections
import enum
import functools
import operator
import sys
import types
from typing import Any

from .. import _core, _types
from .._calls.boundary import Argument, Boundary, Change
from .._calls.caveats import Caveat
from .._calls.modes import Modes
from .._calls.nested_boundary import Nesting
from .._calls.objects import Attribute, Mirror
from .._calls.structure import LEAF, Composite, Constant, Leaf, Shared, Structure, Subclassed, brief
from .._errors import UnsupportedError

# The most derived come first.
_CONTAINERS: dict[str, type] = {
    kind.__name__: kind
    for kind in (collections.OrderedDict, dict, list, tuple, slice, types.SimpleNamespace, object)
}
_TORCH_KINDS = ("dtype", "device", "memory_format", "layout")


def _name_of(value: Any) -> str | None:
    if isinstance(value, enum.Enum):
        return f"{_name_of(type(value))}.{value.name}"
    if type(value) is type and "_tensormeta_name" in vars(value):
        return str(vars(value)["_tensormeta_name"][0])
    if isinstance(value, (type, types.FunctionType, types.BuiltinFunctionType)):
        return f"{value.__module__}.{value.__qualname__}"
    return None


@functools.cache
def _stand_in(name: str, base: str, fields: tuple[str, ...]) -> type:
    members: dict[str, Any] = {
        field: property(operator.itemgetter(position))
        for position, field in enumerate(fields)
        if not field.startswith("_")
    }
    members["_tensormeta_name"] = name, base, fields
    members["_tensormeta_matches"] = staticmethod(lambda other: _name_of(other) == name)
    return type(name.rpartition(".")[2], (_CONTAINERS[base],), members)


def _constant_named(kind: str, name: str) -> Any:
    """Torch's, once that has been imported."""
    if kind == "dtype":
        ours: Any = _core.as_dtype(name)
    elif kind == "device":
        ours = _types.device(name)
    else:
        ours = vars(_types)[name]
        if not isinstance(ours, (_types.memory_format, _types.layout)):
            raise ValueError(f"{name} is not a {kind}")
    torch = sys.modules.get("torch")
    if torch is None:
        return ours
    return torch.device(name) if kind == "device" else getattr(torch, name)


def _short(constant: Any) -> str:
    return str(constant).rpartition(".")[2]


class _TorchConstant(Constant):
    """Holds a kind and a name."""

    value = snapshot = property(lambda self: _constant_named(*self))


class _NamedModes(Modes):
    """Holds the names of its dtypes."""

    autocast = property(lambda self: {k: _constant_named("dtype", n) for k, n in self[1].items()})
    default_dtype = property(lambda self: _constant_named("dtype", self[2]))


def _dump_value(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if kind in (float, complex):
        return [kind.__name__, repr(value)]
    if kind is bytes:
        return ["bytes", value.hex()]
    if value is Ellipsis:
        return ["ellipsis"]
    if kind in (Attribute, Mirror):
        return [kind.__name__, value.name]
    if kind in (tuple, set, frozenset):
        return [kind.__name__, *map(_dump_value, value)]
    name = _name_of(value)
    if name is None or "<" in name:
        raise UnsupportedError(
            f"its arguments or results hold {brief(value)}, which is neither data nor known by a "
            "name: trace a function that takes and returns tensors, numbers and containers"
        )
    return ["name", name]


def _load_value(data: Any) -> Any:
    if not isinstance(data, list):
        return data
    kind, *rest = data
    if kind in ("tuple", "set", "frozenset"):
        return {"tuple": tuple, "set": set, "frozenset": frozenset}[kind](map(_load_value, rest))
    makers: dict[str, Any] = {
        "float": float,
        "complex": complex,
        "bytes": bytes.fromhex,
        "ellipsis": lambda: Ellipsis,
        "Attribute": Attribute,
        "Mirror": Mirror,
        "name": lambda name: _stand_in(name, "object", ()),
    }
    return makers[kind](*rest)


def _dump_kind(kind: type) -> Any:
    if _CONTAINERS.get(kind.__name__) is kind:
        return kind.__name__
    if "_tensormeta_name" in vars(kind):
        return vars(kind)["_tensormeta_name"]
    if issubclass(kind, (collections.deque, collections.defaultdict)):
        raise UnsupportedError(
            f"its arguments or results hold a {kind.__name__}: use a list or a dict"
        )
    base = next(name for name, container in _CONTAINERS.items() if issubclass(kind, container))
    return _name_of(kind), base, getattr(kind, "__match_args__", ()) if base == "tuple" else ()


def _dump(structure: Structure) -> Any:
    if isinstance(structure, Leaf):
        return ["leaf"]
    if isinstance(structure, Shared):
        return ["shared", structure.position]
    if isinstance(structure, Nesting):
        raise UnsupportedError(
            "its arguments or results hold a nested tensor: trace a function that takes and "
            "returns its values and offsets"
        )
    if isinstance(structure, Subclassed):
        raise UnsupportedError(
            f"its arguments or results hold a {structure.kind.__name__}: trace a function that "
            "takes and returns plain tensors"
        )
    if isinstance(structure, Composite):
        keys, parts = map(_dump_value, structure.keys), map(_dump, structure.parts)
        return ["composite", _dump_kind(structure.kind), list(keys), list(parts)]
    value = structure.snapshot
    package = type(value).__module__.partition(".")[0]
    if type(value).__name__ in _TORCH_KINDS and package in ("torch", "tensormeta"):
        return ["torch", type(value).__name__, _short(value)]
    return ["constant", _dump_value(value)]


def _load(data: Any) -> Structure:
    match data:
        case ["leaf"]:
            return LEAF
        case ["shared", int(position)]:
            return Shared(position)
        case ["constant", value]:
            return Constant(_load_value(value), _load_value(value))
        case ["torch", str(kind), str(name)]:
            _constant_named(kind, name)
            return _TorchConstant(kind, name)
        case ["composite", kind, keys, parts] if len(keys) == len(parts):
            made = (
                _CONTAINERS[kind] if isinstance(kind, str) else _stand_in(*kind[:2], tuple(kind[2]))
            )
            return Composite(made, tuple(map(_load_value, keys)), tuple(map(_load, parts)), None)
    raise ValueError("a structure has an unknown form")


def _dump_modes(modes: Modes | None) -> Any:
    if modes is None:
        return None
    autocast = {kind: _short(dtype) for kind, dtype in modes.autocast.items()}
    return [modes.grad_enabled, autocast, _short(modes.default_dtype), modes.default_device]


def _load_modes(data: Any) -> Modes | None:
    return None if data is None else _NamedModes(*data)


def _dump_caveat(caveat: Caveat) -> Any:
    source = caveat.source
    return [caveat.kind, source and [source.file, source.line, source.function], caveat.message]


# The fields of a Boundary that are plain JSON as they stand.
_PLAIN = "relaid grad_flags identities parameters enables_grad refusal"


def dump(boundary: Boundary) -> dict[str, Any]:
    return {
        "arguments": [[key, name, _dump(structure)] for key, name, structure in boundary.arguments],
        "results": _dump(boundary.results),
        "shared_results": None
        if boundary.shared_results is None
        else _dump(boundary.shared_results),
        "changes": [
            [position, list(map(_dump_value, keys)), list(map(_dump, parts))]
            for position, keys, parts in boundary.changes
        ],
        "modes": _dump_modes(boundary.modes),
        "modes_left": _dump_modes(boundary.modes_left),
        "caveats": list(map(_dump_caveat, boundary.caveats)),
        **{field: getattr(boundary, field) for field in _PLAIN.split()},
    }


def load(data: dict[str, Any]) -> dict[str, Any]:
    """Fields for a Boundary."""
    return {
        "arguments": [Argument(key, name, _load(form)) for key, name, form in data["arguments"]],
        "results": _load(data["results"]),
        "shared_results": None if data["shared_results"] is None else _load(data["shared_results"]),
        "changes": [
            Change(position, tuple(map(_load_value, keys)), tuple(map(_load, parts)))
            for position, keys, parts in data["changes"]
        ],
        "modes": _load_modes(data["modes"]),
        "modes_left": _load_modes(data["modes_left"]),
        "caveats": [
            Caveat(kind, source and _core.Source(*source), message)
            for kind, source, message in data["caveats"]
        ],
        **{field: data[field] for field in _PLAIN.split()},
    }


def positional(recording: _core.Recording) -> dict[str, Any]:
    """The same for a trace from C++, which takes its inputs in order."""
    count = len(recording.outputs())
    several = Composite(tuple, tuple(range(count)), (LEAF,) * count, None)
    return {
        "arguments": [Argument(i, name, LEAF) for i, (name, _) in enumerate(recording.inputs())],
        "results": LEAF if count == 1 else several,
        "changes": (),
    }
