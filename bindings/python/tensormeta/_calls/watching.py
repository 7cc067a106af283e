"""The Python half of bindings/src/watch.h: it follows the state of one traced call."""

from __future__ import annotations

import copy
import gc
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from .. import _core, _hooks
from .._proxies import autograd
from . import kinds, randomness
from .caveats import Caveat
from .code import line_that_names, origin_of_file, usage_of
from .reaching import Reach, progress_of
from .state import Array, Assignment, Refill, State, Targets, overwrite, path_of
from .structure import Structure, brief, same_constant
from .subclasses import is_plain

Flatten = Callable[[Any], Structure]

# How many objects to search for a traced value that one of them hides.
_MOST_SEARCHED = 20_000
# What an input that is a proxy is taken to have none of.
_AUTOGRAD_STATE = ("grad", *autograd.HOOK_TABLES)
_MODULE_TABLES = ("_parameters", "_buffers", "_modules")


class Watcher:
    kind_of = staticmethod(kinds.kind_of)

    def __init__(self) -> None:
        self.watch = _core.Watch()
        self.reached = Reach(self.watch)
        self.reach = self.reached.visit
        self.caveats: list[Caveat] = []
        # Why the trace, whose shapes are right, cannot be run.
        self.refusals: list[str] = []
        # Whether the program has switched grad on by itself.
        self.enables_grad = False
        # For _frontend.generators and _run._example.
        self.seeds: dict[Any, Any] = {}
        self.examples: Any = None
        # What puts back the things that the watch does not know of. Each may be called twice.
        self.undo: list[Callable[[], object]] = []
        # By the id of what traced code sees: that, the position, the argument, and its name.
        self._inputs: dict[int, tuple[Any, int, Any, str]] = {}
        # The number and the object that hold an input's attributes, by position.
        self._input_holders: dict[int, tuple[int, Any]] = {}
        # The id of the frame that calls the function.
        self._entry = 0
        self._written: dict[tuple[int, str], Any] = {}

    def open(self) -> None:
        """Follows what the caller goes on to call."""
        self._entry = id(sys._getframe(1))
        self.watch.open(self)

    def note_running(self, frame: types.FrameType) -> None:
        """Called once for each function that calls an op, which may be the caller of `trace`."""
        variables = frame.f_globals
        if origin_of_file(variables.get("__file__")) != "user":
            return
        # Any other globals may be the program's own work, as those that it gives to `eval` are.
        module = sys.modules.get(str(variables.get("__name__")))
        if getattr(module, "__dict__", None) is not variables:
            return
        outer = frame.f_back
        while outer is not None and id(outer) != self._entry:
            outer = outer.f_back
        if outer is not None:
            self.reached.add_running(frame.f_code, variables)

    def add_input(self, stand_in: Any, position: int, given: Any, name: str) -> None:
        """Gives what traced code sees the Python attributes of the tensor that it stands for."""
        self._inputs.setdefault(id(stand_in), (stand_in, position, given, name))
        if hasattr(stand_in, "__dict__"):
            vars(stand_in).update(_attributes_of(given))

    def stand_ins(self) -> list[Any]:
        return [stand_in for stand_in, *_ in self._inputs.values()]

    def holds_attributes(self, tensor: Any) -> bool:
        return id(tensor) in self._inputs or bool(kinds.kind_of(type(tensor)) & kinds.TENSOR)

    def _holder(self, tensor: Any) -> tuple[int, Any]:
        if id(tensor) not in self._inputs:
            return self.watch.holder_number(tensor, type(tensor).__name__), tensor
        _, position, given, name = self._inputs[id(tensor)]
        if position not in self._input_holders:
            is_real = kinds.kind_of(type(given)) & kinds.TENSOR
            holder = given if is_real else types.SimpleNamespace(**dict.fromkeys(_AUTOGRAD_STATE))
            self._input_holders[position] = self.watch.add_stand_in(holder, name), holder
        return self._input_holders[position]

    def read(self, tensor: Any, name: str) -> Any:
        number, holder = self._holder(tensor)
        if (number, name) in self._written:
            return self._written[number, name]
        self.watch.read_of(number, name)
        value = _core.read_place(holder, name)
        return None if value is _core.ABSENT else value

    def write(self, tensor: Any, name: str, value: Any) -> None:
        self._written[self._holder(tensor)[0], name] = value

    def hides_traced(self, value: Any) -> bool:
        """Whether a traced tensor or number can be reached from an object that is not state."""
        if not gc.is_tracked(value) and not gc.get_referents(value):
            return False
        waiting, seen = [value], {id(value)}
        while waiting and len(seen) < _MOST_SEARCHED:
            item = waiting.pop()
            kind = type(item)
            if issubclass(kind, _core.NumberProxy):
                if hasattr(kind, "node"):
                    return True
            elif _core.is_tensor(item):
                if not kinds.kind_of(kind) and kind is not _core.TensorProxy:
                    return True
                if not is_plain(kind) and not self.is_state(item):
                    return True
            elif not (issubclass(kind, (type, types.ModuleType)) or self.is_state(item)):
                inner = gc.get_referents(item)
                if kind is types.FunctionType:
                    inner = [item.__closure__, item.__defaults__, item.__kwdefaults__]
                inner = [x for x in inner if id(x) not in seen and not _is_globals(x)]
                seen.update(map(id, inner))
                waiting += inner
        return False

    def is_state(self, value: Any) -> bool:
        return self.watch.number_of(value) is not None

    def finish(self, flatten: Flatten) -> tuple[Refill | Assignment, ...]:
        """What the function has changed. `flatten` is called on each new value, in order."""
        for mirror, items in self.reached.mirrors:
            mirror.refresh(items)
        changed = self.watch.changes()
        if self.watch.is_contended():
            self.refusals.append(
                "another thread traced the same objects at the same time, and one of the two "
                "changed them: trace them one at a time"
            )
            return ()
        self._note_draws_and_iterators()
        self.watch.read_tensor_attributes(self.reached.attributes)
        refills: list[Refill] = []
        places: dict[tuple[int, str | None, Any], Any] = {}
        for owner, table, name, holder, before in changed:
            if name is not None:
                places[owner, None, name] = _core.read_place(holder, name)
            elif (number := self.watch.number_of(holder)) is None:
                for key, value in _differences(holder, before):
                    places[owner, table or "__dict__", key] = value
            elif not self._is_log(number, holder, before):
                refills.append(Refill(number, tuple(map(flatten, _core.items_of(holder))), False))
            elif isinstance(holder, list):
                refills.append(Refill(number, tuple(map(flatten, holder[len(before) :])), True))
            else:
                places |= {(number, "", key): value for key, value in _differences(holder, before)}
        self._add_assignments(places)
        assignments = [
            Assignment(*place, None if value is _core.ABSENT else flatten(value))
            for place, value in places.items()
        ]
        return (*refills, *assignments)

    def _add_assignments(self, places: dict[tuple[int, str | None, Any], Any]) -> None:
        """An assignment that changed nothing now may well change something in a run."""
        for number, name, is_foreign in self.watch.assignments():
            holder = self.watch.origin(number)[0]
            attributes = getattr(holder, "__dict__", {})
            tables = {"__dict__": attributes} | {t: attributes.get(t) for t in _MODULE_TABLES}
            for table, items in tables.items():
                if is_foreign:
                    places.pop((number, table, name), None)
                elif isinstance(items, dict) and name in items:
                    places[number, table, name] = items[name]
            if name in kinds.slots_of(type(holder)):
                places[number, None, name] = _core.read_place(holder, name)
        for stand_in, _, given, _ in self._inputs.values():
            before = _attributes_of(given)
            if not (before or getattr(stand_in, "__dict__", None)):
                continue
            for name in before.keys() & self.reached.attributes:
                self.watch.read_of(self._holder(stand_in)[0], name)
            now = getattr(stand_in, "__dict__", before) if is_plain(type(given)) else before
            for name, value in _differences(now, _core.items_of(before)):
                places[self._holder(stand_in)[0], "__dict__", name] = value
        places |= {(number, None, name): value for (number, name), value in self._written.items()}

    def _is_log(self, number: int, container: Any, before: list[Any]) -> bool:
        """Whether the program only adds to it, so that what it already holds needs no guard."""
        if type(container) is list:
            if not all(a is b for a, b in zip(container, before, strict=False)):
                return False
        elif type(container) is not dict or not all(map(_is_plain_key, container)):
            return False
        _, parent, name, is_item = self.watch.origin(number)
        if parent < 0 or is_item:
            return False
        holder, _, label, _ = self.watch.origin(parent)
        name = label if isinstance(holder, types.CellType) else name
        return self.reached.is_only_added_to(name) and self.watch.ignore_items(number)

    def note_draw(self, source: _core.Source | None) -> None:
        message = (
            "the program drew from Python's or NumPy's generator, and each run has those same "
            "numbers: draw with torch"
        )
        self.caveats.append(Caveat("random", source, message))

    def _note_draws_and_iterators(self) -> None:
        reached = self.reached
        usages = list(map(usage_of, reached.codes))
        reached.generators = [saved for saved in reached.generators if saved.has_drawn()]
        if reached.generators:
            lines = (line_that_names(code, randomness.NAMES) for code in reached.codes)
            self.note_draw(next(filter(None, lines), None))
        for iterator, progress in reached.iterators:
            is_unknown = progress[1] < 0 and any("next" in usage.loaded for usage in usages)
            if is_unknown or progress_of(iterator) != progress:
                self.refusals.append(
                    f"it takes items from {brief(iterator)}, which a run cannot do again: take "
                    "them outside, and pass them as arguments"
                )

    def take_arrays(self) -> tuple[Array, ...]:
        return tuple(
            Array(array, before, None if same_constant(array, before) else copy.copy(array))
            for array, before in self.reached.arrays
        )

    def restore(self) -> None:
        """It may be called again if it is interrupted."""
        self.watch.restore()
        for mirror, items in self.reached.mirrors:
            mirror.store(items)
        for undo in self.undo:
            undo()
        for saved in self.reached.generators:
            saved.restore()
        for array, before in self.reached.arrays:
            if not same_constant(array, before):
                overwrite(array, before)
        for cache, misses in self.reached.caches:
            if cache.cache_info().misses != misses and self.hides_traced(cache):
                cache.cache_clear()
        self._written.clear()
        self._inputs.clear()
        self.examples = None

    def take_state(
        self, changes: tuple[Refill | Assignment, ...], arrays: tuple[Array, ...]
    ) -> State:
        inputs = tuple((number, position) for position, (number, _) in self._input_holders.items())
        mirrors = {self.watch.holder_number(items, ""): m for m, items in self.reached.mirrors}
        return State(self.watch.take_assumptions(), inputs, changes, arrays, mirrors)

    def carried(self, changes: Sequence[Refill | Assignment], weights: Iterable[int]) -> str | None:
        """The name of a weight whose place a run assigns to, if there is one."""
        origin, targets = self.watch.origin, Targets(changes)
        for weight in weights if changes else ():
            if targets.include(origin, *origin(weight)[1:3]):
                return path_of(origin, weight)
        return None


def _is_globals(value: Any) -> bool:
    return type(value) is dict and "__builtins__" in value


def _is_plain_key(key: Any) -> bool:
    return type(key) in (str, int)


def _attributes_of(given: Any) -> dict[str, Any]:
    if not (kinds.kind_of(type(given)) & kinds.TENSOR and is_plain(type(given))):
        return {}
    attributes: dict[str, Any] = vars(given)
    is_parameter = isinstance(given, sys.modules["torch"].nn.Parameter)
    return {_hooks.api.IS_PARAMETER: True, **attributes} if is_parameter else attributes


def _differences(now: dict[Any, Any], items: list[Any]) -> Iterator[tuple[Any, Any]]:
    before = dict(zip(items[::2], items[1::2], strict=True))
    yield from ((key, _core.ABSENT) for key in before if key not in now)
    yield from ((k, value) for k, value in now.items() if before.get(k, _core.ABSENT) is not value)
