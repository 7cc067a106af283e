"""Finds the state behind functions, classes and other objects whose uses cannot be hooked.

Of the user's code, the globals and class attributes that it names count as read. A library's own
globals are taken to be constant.
"""

from __future__ import annotations

import array
import copy
import functools
import io
import operator
import sys
import types
from typing import Any

from .. import _core, _hooks
from . import kinds, randomness
from .code import imported_by, origin_of_file, origin_of_module, usage_of
from .holders import held_by, results_in
from .mirrors import Mirror, mirror_of, mirror_of_environment
from .objects import is_array
from .subclasses import is_plain

CACHE = type(functools.lru_cache(print))
_HOOKS = ("__getattribute__", "__setattr__")
_ENVIRONMENT = frozenset({"environ", "getenv"})
_METHODS = (types.FunctionType, classmethod, staticmethod)
_CALLABLES = (types.FunctionType, types.MethodType, functools.partial, CACHE)


def progress_of(iterator: Any) -> tuple[str, int]:
    return repr(iterator), operator.length_hint(iterator, -1)


def _overrides_torch(kind: type, tensor: type) -> bool:
    if issubclass(kind, tensor):
        return not is_plain(kind)
    has_function = any("__torch_function__" in vars(base) for base in kind.__mro__)
    return has_function and origin_of_module(kind.__module__) != "ours"


def _is_users(definition: Any) -> bool:
    return origin_of_module(getattr(definition, "__module__", None)) == "user"


def _names_in(namespace: Any) -> set[str]:
    """With those that it inherits, which it may come to have as its own."""
    kind = namespace if issubclass(type(namespace), type) else type(namespace)
    return set(vars(namespace)).union(*map(vars, filter(_is_users, kind.__mro__)))


class Reach:
    def __init__(self, watch: _core.Watch) -> None:
        self._watch = watch
        # The user's classes, modules, functions and hybrids, whose attributes go by name.
        self._namespaces: dict[int, Any] = {}
        self._has_module = False
        # The names that have been looked for in the environment.
        self._variables: set[str] = set()
        self.codes: list[types.CodeType] = []
        self.attributes = {"forward"}
        self.stored_attributes: set[str] = set()
        self.library_names: set[str] = set()
        self.compares_identity = False
        # Whether a class has been met that changes what torch's functions do.
        self.has_subclass = False
        # Each with how it was at first.
        self.arrays: list[tuple[Any, Any]] = []
        self.caches: list[tuple[Any, int]] = []
        self.iterators: list[tuple[Any, tuple[str, int]]] = []
        # Each with its copy.
        self.mirrors: list[tuple[Mirror, Any]] = []
        self.generators = list(randomness.save_shared())
        # The ids of whatever else was reached.
        self.others: set[int] = set()

    def add(self, *values: Any) -> None:
        for value in values:
            self._watch.add_root(value, type(value).__name__)

    def add_caches(self, code: types.CodeType, variables: dict[str, Any]) -> None:
        """The lru_caches that a library's function calls, which must not keep a traced value."""
        self.add(*(variables[name] for name in code.co_names if type(variables.get(name)) is CACHE))

    def add_running(self, code: types.CodeType, variables: dict[str, Any]) -> None:
        """The user's code, which a library may have found in a registry of its own."""
        if code not in self.codes:
            self._visit_code(code, variables)

    def _add_mirror(self, mirror: Mirror) -> None:
        self.mirrors.append((mirror, items := mirror.read()))
        self._watch.add_root(items, mirror.label)

    def _add_unless_tensor(self, *values: Any) -> None:
        """A run looks for a weight in its owner, and would take a root as it is."""
        self.add(*(value for value in values if not _core.is_tensor(value)))

    def visit(self, value: Any) -> None:
        """Called once for each constant, and for each object of a class that asks for it."""
        kind = type(value)
        if kind is types.FunctionType:
            self._visit_function(value)
        elif issubclass(kind, type):
            self._visit_class(value)
        elif issubclass(kind, types.ModuleType):
            if origin_of_module(vars(value).get("__name__")) == "user":
                self._add_namespace(value)
        elif kind is types.MethodType:
            self.add(value.__self__, value.__func__)
        elif kind is types.BuiltinFunctionType:
            self.add(value.__self__)
        elif issubclass(kind, functools.partial):
            self.add(value.func, *value.args, *value.keywords.values())
        elif issubclass(kind, property):
            self.add(value.fget, value.fset)
        elif issubclass(kind, (staticmethod, classmethod)):
            self.add(value.__func__)
        elif issubclass(kind, (functools.cached_property, functools.partialmethod)):
            self.add(value.func)
        elif kind is CACHE:
            self.caches.append((value, value.cache_info().misses))
            self.add(value.__wrapped__)
            if _is_users(value):
                self._add_unless_tensor(*results_in(value))
        else:
            self._visit_object(value)

    def _visit_object(self, value: Any) -> None:
        kind = type(value)
        if kinds.kind_of(kind) & kinds.OBJECT:
            self.add(kind)
            for name in kinds.slots_of(kind):
                self._watch.keep(value, name, "")
                if kinds.kind_of(kind) & kinds.TENSOR:  # No hook sees it read.
                    self._watch.read(value, name, "")
        elif kind in (bytearray, array.array) or is_array(value):
            self.arrays.append((value, copy.copy(value)))
        elif (mirror := mirror_of(value)) is not None:
            self.add(kind)
            self._add_mirror(mirror)
        elif (held := held_by(value)) is not None:
            self._add_unless_tensor(*held)
            self._visit_hybrid(value)
        elif (saved := randomness.save(value)) is not None:
            self.generators.append(saved)
        elif hasattr(kind, "__next__") and not issubclass(kind, io.IOBase):
            self.iterators.append((value, progress_of(value)))
        else:
            self.others.add(id(value))
            self._visit_hybrid(value)

    def _visit_hybrid(self, value: Any) -> None:
        """If the user's class derives from machinery, it takes no hooks and goes by names."""
        kind = type(value)
        if _is_users(kind) and kind.__dictoffset__ and not _core.is_tensor(value):
            self.add(kind)
            self._add_namespace(value)

    def _visit_function(self, function: types.FunctionType) -> None:
        origin = origin_of_file(function.__globals__.get("__file__"))
        if origin == "user":
            self._visit_users_function(function)
        elif origin != "ours":
            self._visit_library_function(function)

    def _visit_library_function(self, function: types.FunctionType) -> None:
        self.library_names.update(function.__code__.co_names)
        self.add_caches(function.__code__, function.__globals__)
        if type(registry := vars(function).get("registry")) is types.MappingProxyType:
            self.add(registry)  # That of functools.singledispatch.
        for cell in function.__closure__ or ():  # A decorator holds what it wraps.
            value = _core.read_place(cell, "cell_contents")
            if type(value) in _CALLABLES or kinds.kind_of(type(value)) & kinds.OBJECT:
                self.add(value)

    def _visit_users_function(self, function: types.FunctionType) -> None:
        watch, code = self._watch, function.__code__
        usage = usage_of(code)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name == "__classdict__":
                continue  # For annotations. It is a class's own dict, where the hooks are put.
            if name in usage.stored:
                watch.keep(cell, "cell_contents", name)
            if name in usage.loaded:
                watch.read(cell, "cell_contents", name)
        for name in ("__code__", "__defaults__", "__kwdefaults__"):
            if getattr(function, name):
                watch.read(function, name, function.__name__)
        self._visit_code(code, function.__globals__)
        if vars(function) or usage.stored_attributes:
            self._add_namespace(function)

    def _visit_code(self, code: types.CodeType, variables: dict[str, Any]) -> None:
        watch, usage = self._watch, usage_of(code)
        self.codes.append(code)
        self.compares_identity |= usage.compares_identity
        for name in sorted((usage.loaded | usage.stored).difference(code.co_freevars)):
            if name in usage.stored and name not in code.co_cellvars:
                watch.keep(variables, name, "")
            if name in usage.loaded and name in variables and name not in code.co_cellvars:
                watch.read(variables, name, "")
        self.add(*imported_by(usage, variables.get("__package__")))
        if _ENVIRONMENT & (usage.loaded | usage.attributes):
            self._add_mirror(mirror_of_environment(sorted(usage.attributes - self._variables)))
            self._variables |= usage.attributes

        attributes = usage.attributes - self.attributes
        stored = usage.stored_attributes - self.stored_attributes
        self.attributes |= attributes
        self.stored_attributes |= stored
        for namespace in list(self._namespaces.values()):
            self._look_up(namespace, attributes, stored)

    def _visit_class(self, kind: type) -> None:
        torch = sys.modules.get("torch")
        if torch is not None and not self._has_module and issubclass(kind, torch.nn.Module):
            self._has_module = True
            variables = _hooks.api.module_globals
            for name in usage_of(_hooks.api.module_call_with_hooks.__code__).loaded:
                if isinstance(variables.get(name), dict):  # The hooks of all modules.
                    self._watch.read(variables, name, "")
        if torch is not None and _overrides_torch(kind, torch.Tensor):
            self.has_subclass = True
            if _core.is_tracing():
                _hooks.subclasses.follow_subclasses()
        if _is_users(type(kind)):
            self.add(type(kind))
        for base in kind.__mro__:
            if id(base) in self._namespaces or not _is_users(base):
                continue
            self._add_namespace(base)
            # Python calls these without asking the object for them.
            for name, member in list(vars(base).items()):
                if name.endswith("__") and name not in _HOOKS and type(member) in _METHODS:
                    self.add(member)

    def _add_namespace(self, namespace: Any) -> None:
        self._namespaces[id(namespace)] = namespace
        self._look_up(namespace, self.attributes, self.stored_attributes)

    def _look_up(self, namespace: Any, loaded: Any, stored: Any) -> None:
        has_name = issubclass(type(namespace), (type, types.ModuleType, types.FunctionType))
        label = (namespace if has_name else type(namespace)).__name__
        for name in list(stored):
            if not name.startswith("__"):
                self._watch.keep(namespace, name, label)
        for name in sorted(_names_in(namespace) & loaded) if loaded else ():
            if not name.startswith("__"):
                self._watch.read(namespace, name, label)

    def names(self, name: str) -> bool:
        """Whether the user's code has this name, as a variable or an attribute."""
        return name in self.attributes or any(name in usage_of(c).loaded for c in self.codes)

    def is_only_added_to(self, name: Any) -> bool:
        """Whether no code that was reached looks into the list or dict of this name."""
        usages = list(map(usage_of, self.codes))
        if name in self.library_names or any(name in usage.looked_into for usage in usages):
            return False
        return any(name in usage.added_to for usage in usages)
