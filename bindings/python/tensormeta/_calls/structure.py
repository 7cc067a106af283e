"""The shape of a call's arguments or results: everything but their tensors and symbolic numbers."""

from __future__ import annotations

import enum
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .. import _hooks
from .._errors import GuardError, MetaValueError
from . import objects
from .nested_boundary import Nesting, is_nested, take_apart
from .subclasses import (
    Layout,
    Subclass,
    attributes_of,
    descriptions_of,
    is_plain,
    set_attributes,
    subclass_of,
)

_DEEPEST = 100
_ATOMS = frozenset((type(None), bool, int, float, complex, str, bytes))


class Leaf:
    """The place of a tensor or a symbolic number."""


class Constant(NamedTuple):
    value: Any
    # To compare with: a copy, where the value could change.
    snapshot: Any


class Composite(NamedTuple):
    kind: type
    keys: objects.Keys
    parts: tuple[Structure, ...]
    # If it is an object that holds no leaves, the object itself. It is used rather than rebuilt.
    original: Any


class Shared(NamedTuple):
    """Stands for an object that is supplied when the structure is built."""

    position: int


class Subclassed(NamedTuple):
    """A tensor whose class matters."""

    kind: type
    attributes: Composite
    # That of a wrapper. Any other has a leaf for its own data, before those of its attributes.
    layout: Layout | None


Structure = Leaf | Constant | Composite | Shared | Nesting | Subclassed
LEAF = Leaf()
# A named tuple's own constructor is a Python call, and a model's cache has hundreds of parts.
_new = tuple.__new__
_Way = Callable[["Flattener", Any], Structure]


def _constant(value: Any) -> Constant:
    can_change = isinstance(value, (set, bytearray)) or objects.is_array(value)
    return Constant(value, value.copy() if can_change else value)


def _is_rebuilt(structure: Structure) -> bool:
    if isinstance(structure, Composite):
        return structure.original is None and any(map(_is_rebuilt, structure.parts))
    return isinstance(structure, Shared)


class Flattener:
    """Collects the leaves of any number of values.

    `position_of` gives the position of an object that is to be Shared, and None for any other.
    """

    def __init__(
        self, position_of: Callable[[Any], int | None] | None = None, *, of_results: bool = True
    ) -> None:
        self._position_of = position_of
        self._of_results = of_results
        self.leaves: list[Any] = []
        self.opaque: list[Any] = []
        # The lists, dicts and objects that were taken apart, and their classes.
        self.mutable: list[Any] = []
        self.classes: dict[type, None] = {}
        self._known: dict[int, Structure] = {}
        self._open: set[int] = set()
        self._ways: dict[type, _Way] = {}

    def flatten(self, value: Any) -> Structure:
        if type(value) in _ATOMS:
            return _new(Constant, (value, value))
        if self._position_of is not None and (position := self._position_of(value)) is not None:
            return Shared(position)
        way = self._ways.get(type(value))
        if way is None:
            way = self._ways[type(value)] = self._way_for(value)
        return way(self, value)

    @staticmethod
    def _way_for(value: Any) -> _Way:
        """How to flatten all values of its type."""
        if not is_plain(type(value)):
            return Flattener._flatten_subclass
        if objects.is_leaf(value) or is_nested(value):
            return Flattener._flatten_leaf
        return Flattener._flatten_opaque if objects.is_opaque(value) else Flattener._flatten_object

    def _flatten_opaque(self, value: Any) -> Structure:
        self.opaque.append(value)
        return _constant(value)

    def _flatten_leaf(self, value: Any) -> Structure:
        if is_nested(value):
            nesting, leaves = take_apart(value, self._of_results)
            self.leaves += leaves
            return nesting
        self.leaves.append(value)
        # A Parameter that the function made and stored is one in a run too.
        torch = sys.modules.get("torch") if self._position_of else None
        if torch is not None and isinstance(value, torch.nn.Parameter):
            return Subclassed(torch.nn.Parameter, Composite(dict, (), (), None), None)
        return LEAF

    def _flatten_object(self, value: Any) -> Structure:
        if (known := self._known.get(id(value))) is not None:
            return known
        too_deep = len(self._open) >= _DEEPEST
        if too_deep and objects.is_container(value):
            raise MetaValueError(f"containers may be nested up to {_DEEPEST} deep")
        opened = None if too_deep or id(value) in self._open else objects.take_apart(value)
        if opened is None:
            return self._flatten_opaque(value)

        keys, parts = opened
        if objects.is_mutable(value):
            self.mutable.append(value)
        self.classes[type(value)] = None
        before = len(self.leaves)
        self._open.add(id(value))
        inner = tuple(map(self.flatten, parts))
        self._open.remove(id(value))
        if len(self.leaves) > before or (self._position_of and objects.is_container(value)):
            return _new(Composite, (type(value), keys, inner, None))
        has_shared = any(_is_rebuilt(part) for part in inner)
        made = Composite(type(value), keys, inner, None if has_shared else value)
        self._known[id(value)] = made
        return made

    def _flatten_subclass(self, value: Any) -> Subclassed:
        kind = type(value)
        self.classes[kind] = None
        layout = Layout.of(value) if subclass_of(kind) is Subclass.WRAPPER else None
        if layout is None:
            self.leaves.append(value)
        attributes, described = attributes_of(value), descriptions_of(kind)
        parts = tuple(
            _constant(part) if name in described else self.flatten(part)
            for name, part in attributes.items()
        )
        return Subclassed(kind, Composite(dict, tuple(attributes), parts, None), layout)


def build(structure: Structure, leaves: Iterator[Any], shared: list[Any] | None = None) -> Any:
    """A value with that structure and the next of `leaves`."""
    if isinstance(structure, Constant):
        is_set = type(structure.value) is set  # The caller may have changed the last one.
        return structure.snapshot.copy() if is_set and shared is not None else structure.value
    if isinstance(structure, Leaf):
        return next(leaves)
    if isinstance(structure, Nesting):
        return structure.build(leaves)
    if isinstance(structure, Shared):
        assert shared is not None
        return shared[structure.position]
    if isinstance(structure, Subclassed):
        return _build_subclass(structure, leaves, shared)
    original = structure.original
    if original is not None and type(original) not in (list, dict):
        return original
    parts = [build(part, leaves, shared) for part in structure.parts]
    return objects.put_together(structure.kind, structure.keys, parts)


def _build_subclass(structure: Subclassed, leaves: Iterator[Any], shared: list[Any] | None) -> Any:
    if structure.layout is None:
        made = _hooks.subclasses.with_class(next(leaves), structure.kind)
    else:
        made = _hooks.subclasses.new_wrapper(structure.kind, structure.layout)
    attributes = build(structure.attributes, leaves, shared)
    if type(made) is structure.kind:
        set_attributes(made, attributes)
    return made


def _step(path: str, key: Any) -> str:
    if isinstance(key, (objects.Attribute, objects.Mirror)):
        return f"{path}.{key.name}"
    return f"{path}[{key!r}]"


def leaf_names(structure: Structure, path: str) -> Iterator[str]:
    if isinstance(structure, Leaf):
        yield path
    elif isinstance(structure, Nesting):
        yield from (f"{path}[{i}]" for i in range(structure.leaf_count))
    elif isinstance(structure, Subclassed):
        yield from [path] * (structure.layout is None)
        for name, part in zip(structure.attributes.keys, structure.attributes.parts, strict=True):
            yield from leaf_names(part, f"{path}.{name}")
    elif isinstance(structure, Composite) and structure.original is None:
        for key, part in zip(structure.keys, structure.parts, strict=True):
            yield from leaf_names(part, _step(path, key))


def _same_function(a: types.FunctionType, b: types.FunctionType) -> bool:
    """Whether one is the other made again, as a GraphModule's forward is at each recompile()."""
    if any(f.__closure__ or f.__defaults__ or f.__kwdefaults__ or vars(f) for f in (a, b)):
        return False
    names = a.__code__.co_names
    return a.__code__ == b.__code__ and all(
        a.__globals__.get(name) is b.__globals__.get(name) for name in names
    )


def _stands_for(stand_in: Any, value: Any) -> bool:
    """A trace from a file has stand-ins for the classes and functions that it names."""
    matches = vars(stand_in).get("_tensormeta_matches") if type(stand_in) is type else None
    return matches is not None and bool(matches(value))


def same_constant(value: Any, traced: Any) -> bool:
    if value is traced or _stands_for(traced, value):
        return True
    if type(value) is not type(traced):
        return False
    if isinstance(value, (float, complex)):
        return repr(value) == repr(traced)  # Tells the zeros apart, and not the NaNs.
    if objects.is_array(value):
        same_form = (value.shape, value.dtype) == (traced.shape, traced.dtype)
        return same_form and bool(value.tobytes() == traced.tobytes())
    if objects.is_leaf(value):
        return False
    if isinstance(value, types.FunctionType):
        return _same_function(value, traced)
    if isinstance(value, tuple):  # 1 and 1.0 are equal, and give other dtypes.
        return len(value) == len(traced) and all(map(same_constant, value, traced))
    equal = value == traced
    return type(equal).__name__ in ("bool", "bool_") and bool(equal)


def brief(value: Any) -> str:
    kind = type(value)
    is_simple = kind is tuple and all(type(item) in _ATOMS for item in value)
    if is_simple or kind in _ATOMS or kind.__name__ in ("dtype", "device", "Size"):
        return repr(value)[:80]
    if issubclass(kind, enum.Enum):
        return str(value)
    if issubclass(kind, (type, types.FunctionType, types.BuiltinFunctionType, types.MethodType)):
        return str(getattr(value, "__qualname__", kind.__name__))
    return f"{'an' if kind.__name__[0] in 'AEIOaeio' else 'a'} {kind.__name__}"


def match(structure: Structure, value: Any, path: str, leaves: list[Any]) -> None:
    """Adds to `leaves` what `value` has in their places. Raises GuardError if the rest differs."""
    if isinstance(structure, Leaf):
        if not is_plain(type(value)):
            raise GuardError(f"{path} is {brief(value)}, and was a plain tensor when traced")
        leaves.append(value)
    elif isinstance(structure, Subclassed):
        if type(value) is not structure.kind:
            raise GuardError(f"{path} is {brief(value)}, and was a {structure.kind.__name__}")
        if structure.layout is None:
            leaves.append(value)
        elif (layout := Layout.of(value)) != structure.layout:
            raise GuardError(f"{path} has the {layout}, and had the {structure.layout}")
        match(structure.attributes, attributes_of(value), f"vars({path})", leaves)
    elif isinstance(structure, Nesting):
        leaves += structure.match(value, path)
    elif isinstance(structure, Constant):
        if not same_constant(value, structure.snapshot):
            traced = brief(structure.value).removeprefix("a ").removeprefix("an ")
            raise GuardError(
                f"{path} is {brief(value)}, and the trace holds only for the "
                f"{traced} that it was made with. Only "
                "tensors, Dims and NumberProxies may change"
            )
    elif isinstance(structure, Composite):
        same_kind = type(value) is structure.kind or (
            structure.kind is tuple and type(value).__name__ == "Size"
        )
        same_kind = same_kind or _stands_for(structure.kind, type(value))
        opened = objects.take_apart(value) if same_kind else None
        if opened is None:
            raise GuardError(f"{path} is {brief(value)}, and was a {structure.kind.__name__}")
        keys, parts = opened
        if keys != structure.keys:
            now, then = ([_step("", key) for key in side] for side in (keys, structure.keys))
            raise GuardError(f"{path} has the parts {' '.join(now)}, and had {' '.join(then)}")
        for key, inner, part in zip(keys, structure.parts, parts, strict=True):
            match(inner, part, _step(path, key), leaves)


def mutable_parts(structure: Structure, value: Any) -> list[Any]:
    """The lists, dicts and objects in a value of that structure, outermost first."""
    found: list[Any] = []
    seen: set[int] = set()

    def visit(structure: Structure, value: Any) -> None:
        if not isinstance(structure, Composite) or id(structure) in seen:
            return
        seen.add(id(structure))
        if objects.is_mutable(value):
            found.append(value)
        opened = objects.take_apart(value)
        assert opened is not None
        for inner, part in zip(structure.parts, opened[1], strict=True):
            visit(inner, part)

    visit(structure, value)
    return found
