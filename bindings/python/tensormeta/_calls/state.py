"""What a trace read from Python objects and assigned to them, as a run checks and repeats it."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

from .. import _core
from .._errors import GuardError
from .._proxies.values import type_text
from .mirrors import Mirror
from .objects import is_array
from .structure import Structure, brief, build, same_constant

Origin = Callable[[int], tuple[Any, int, Any, bool]]


class Assignment(NamedTuple):
    """To one attribute, variable or item. Objects go by their numbers among the assumptions."""

    holder: int
    # The dict that takes it: "__dict__", one of a module's, or "" for the holder itself.
    # None for a cell, a slot, a class's attribute and the like.
    table: str | None
    key: Any
    # None deletes.
    value: Structure | None

    def repeat(self, objects: Sequence[Any], make: Callable[[Structure], Any]) -> None:
        holder = objects[self.holder]
        value = _core.ABSENT if self.value is None else make(self.value)
        if self.table is None:
            return _core.write_place(holder, self.key, value)
        if self.table:
            holder = vars(holder) if self.table == "__dict__" else vars(holder)[self.table]
        if self.value is None:
            holder.pop(self.key, None)
        else:
            holder[self.key] = value
        return None


class Refill(NamedTuple):
    """New items for a container, or further ones for a list."""

    container: int
    items: tuple[Structure, ...]
    appends: bool

    def repeat(self, objects: Sequence[Any], make: Callable[[Structure], Any]) -> None:
        items = list(map(make, self.items))
        if self.appends:
            objects[self.container].extend(items)
        else:
            _core.refill(objects[self.container], items)


class Targets:
    """The places that some changes are to."""

    def __init__(self, changes: Sequence[Refill | Assignment]) -> None:
        self._assigned = {(c.holder, c.key) for c in changes if isinstance(c, Assignment)}
        self._refilled = {c.container for c in changes if isinstance(c, Refill)}

    def include(self, origin: Origin, holder: int, key: Any) -> bool:
        """Whether that place is one, or is found through one."""
        while holder >= 0:
            if holder in self._refilled or (type(key) is str and (holder, key) in self._assigned):
                return True
            _, holder, key, _ = origin(holder)
        return False


class Array(NamedTuple):
    """A NumPy array, an array.array or a bytearray, whose values the trace may hold."""

    array: Any
    before: Any
    # None if the function left it alone.
    after: Any


def overwrite(array: Any, values: Any) -> None:
    array[... if is_array(array) else slice(None)] = values


class State(NamedTuple):
    assumptions: _core.Assumptions
    # The objects that stand for inputs: pairs of a number and the input's position.
    inputs: tuple[tuple[int, int], ...]
    changes: tuple[Refill | Assignment, ...]
    arrays: tuple[Array, ...]
    # By the number of each one's copy.
    mirrors: dict[int, Mirror]

    @property
    def acts(self) -> bool:
        return bool(self.changes or self.arrays)

    def path_of(self, number: int) -> str:
        return path_of(self.assumptions.origin, number)

    def match(self, inputs: Sequence[Any]) -> list[Any]:
        """This run's objects, by number. Raises GuardError if what the trace read has changed."""
        roots = {number: inputs[position] for number, position in self.inputs}
        roots |= {number: mirror.read() for number, mirror in self.mirrors.items()}
        origin = self.assumptions.origin

        def fail(holder: int, key: Any, *difference: Any) -> NoReturn:
            error = GuardError(_explain(origin, holder, key, *difference))
            # A cached_property stores its value through `__dict__`, and not by an assignment.
            is_filled = any(isinstance(side, functools.cached_property) for side in difference)
            error.is_own_doing = is_filled or Targets(self.changes).include(origin, holder, key)
            raise error

        objects = self.assumptions.match(roots, same_constant, fail)
        for array, before, _ in self.arrays:
            if not same_constant(array, before):
                raise GuardError(f"{brief(array)} that the trace read has other values now")
        return objects

    def check_carried(self, weights: Iterable[Any], objects: Sequence[Any]) -> None:
        """Raises GuardError if the function has replaced a weight by one of another type."""
        origin = self.assumptions.origin
        for _, proxy, _, _, place in weights:
            now = None if place is None else objects[place]
            if now is None or (now.shape == proxy.shape and now.dtype == proxy.dtype):
                continue
            _, holder, key, _ = origin(place)
            if Targets(self.changes).include(origin, holder, key):
                error = GuardError(
                    f"{self.path_of(place)} is {type_text(now)}, and was {type_text(proxy)} when "
                    "traced"
                )
                error.is_own_doing = True
                raise error

    def repeat(self, objects: Sequence[Any], leaves: Iterator[Any], shared: list[Any]) -> None:
        for change in self.changes:
            change.repeat(objects, lambda structure: build(structure, leaves, shared))
        for number, mirror in self.mirrors.items():
            mirror.store(objects[number])
        for array, _, after in self.arrays:
            if after is not None:
                overwrite(array, after)


def _step(origin: Origin, holder: int, path: str, key: Any, is_item: bool) -> str:
    owner, parent, name, _ = origin(holder)
    if is_item and name == "__dict__" and parent >= 0:
        return f"{path.removesuffix('.__dict__')}.{key}"
    if is_item and name in ("_modules", "_parameters", "_buffers") and parent >= 0:
        return f"{path.removesuffix(f'.{name}')}.{key}"
    if is_item:
        return f"{path}[{brief(key)}]"
    return path if isinstance(owner, types.CellType) else f"{path}.{key}".lstrip(".")


def path_of(origin: Origin, number: int) -> str:
    """Such as "model.layers.0.cache['keys']"."""
    steps = []
    while (found := origin(number))[1] >= 0:
        number = found[1]
        steps.append((number, found[2], found[3]))
    path = str(found[2] or "")
    for holder, key, is_item in reversed(steps):
        path = _step(origin, holder, path, key, is_item)
    return path


def _owner_of(origin: Origin, holder: int) -> str:
    owner, parent, _, _ = origin(holder)
    if isinstance(owner, types.CellType):
        return "a variable of a closure"
    if type(owner) is dict and parent < 0 and "__builtins__" in owner:
        return f"a global of {owner.get('__name__', 'the function')}"
    while isinstance(owner, (dict, list, tuple)) and parent >= 0:
        above, parent, _, _ = origin(parent)
        if type(above) is types.CellType or (type(above) is dict and parent < 0):
            break
        owner = above
    return f"in the class {owner.__name__}" if isinstance(owner, type) else f"in {brief(owner)}"


def _contents(container: Any, items: list[Any]) -> str:
    if not isinstance(container, dict):
        return f"{len(items)} item{'s' * (len(items) != 1)}"
    keys = items[::2]
    listed = ", ".join(map(brief, keys[:6])) + ", ..." * (len(keys) > 6)
    return f"the key{'s' * (len(keys) != 1)} {listed}" if keys else "no keys"


def _explain(
    origin: Origin, holder: int, key: Any, is_item: bool, now: Any, then: Any, other: int
) -> str:
    path = path_of(origin, holder)
    if key is None and not is_item:
        return f"{path} is {path_of(origin, other)}, and was another object when traced"
    owner = _owner_of(origin, holder)
    if key is None:
        has, had = _contents(now, _core.items_of(now)), _contents(now, then)
        had = "others" if has == had else had
        return f"{path} ({owner}) has {has}, and had {had} when traced"
    place = f"{_step(origin, holder, path, key, is_item)} ({owner})"
    if other >= 0:
        return f"{place} was {path_of(origin, other)} when traced, and is not now"
    if isinstance(now, dict) and type(then) is dict and now and not then:
        return f"{place} has {_contents(now, _core.items_of(now))}, and had no keys when traced"
    is_now, was = ("missing" if value is _core.ABSENT else brief(value) for value in (now, then))
    return f"{place} is {is_now}, and was {'another' if is_now == was else was} when traced"
