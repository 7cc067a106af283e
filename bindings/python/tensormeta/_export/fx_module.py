"""The GraphModule that `to_fx` gives, and the functions that its graph calls."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import fx

from .. import _core, _hooks
from .._calls.modes import Modes
from .._calls.structure import Structure, build
from .._errors import GuardError
from .._run._program import Entrance
from .._run._state import State
from .._run._table import function_at

# Where a call keeps the path of its op, by which a pickle names a function that has no name.
PATH_KEY = "tensormeta_path"


@fx.node.has_side_effect
def require(condition: bool, message: str) -> None:
    if not condition:
        raise GuardError(message)


@fx.node.has_side_effect
def keep(result: Any) -> None:
    """Uses the result of a write or a random draw, so that FX does not take it for dead code."""


@fx.node.has_side_effect
def check_inputs(check: InputCheck, *values: Any) -> list[Any]:
    return check.run(values)


@fx.node.has_side_effect
def set_autocast(devices: Sequence[str], enabled: bool) -> list[str]:
    """Gives the devices whose setting it changed."""
    changed = [device for device in devices if torch.is_autocast_enabled(device) != enabled]
    for device in changed:
        torch.set_autocast_enabled(device, enabled)
    return changed


def rebuild_outputs(results: Results, *values: Any) -> Any:
    return build(results.structure, iter(values))


class Results(torch.nn.Module):
    """The form of a result that FX cannot write in a return statement."""

    def __init__(self, structure: Structure) -> None:
        super().__init__()
        self.structure = structure


class InputCheck(torch.nn.Module):
    """Checks what `run` would, and gives the values of the symbols with these names."""

    def __init__(self, recording: _core.Recording, modes: Modes | None, names: list[str]) -> None:
        super().__init__()
        self._parts = recording, modes, names
        self._entrance = Entrance(recording)
        symbols = {str(symbol): symbol for symbol, _ in recording.input_symbols()}
        self._symbols = [symbols[name] for name in names]
        self._boundary = [*(value for _, value in recording.inputs()), *recording.outputs()]

    def run(self, values: Sequence[Any]) -> list[Any]:
        if (modes := self._parts[1]) is not None:
            modes.check(Modes.current(), self._boundary)
        state = State()
        self._entrance.enter(state, values)
        return [state.symbols.evaluate(symbol) for symbol in self._symbols]

    def __deepcopy__(self, memo: Any) -> InputCheck:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        recording, *others = self._parts
        return _unpickle_check, (_core.dump_trace(recording, lambda _: None, ""), *others)


def _unpickle_check(program: bytes, modes: Modes | None, names: list[str]) -> InputCheck:
    return InputCheck(_core.TraceFile(program, _hooks.find_custom_op).recording, modes, names)


class _Result(NamedTuple):
    """Stands for a node among a pickled node's arguments."""

    name: str


def _name_target(node: fx.Node) -> tuple[Callable[[Any], Any], Any]:
    """A function that finds the node's target, and its argument."""
    path = node.meta.get(PATH_KEY)
    if path is not None and function_at(path) is node.target:
        return function_at, path
    if str(getattr(node.target, "__module__", "")).startswith("torch._ops"):
        return _find_operator, str(node.target)
    return _same, node.target


def _find_operator(name: str) -> Any:
    return functools.reduce(getattr, name.split("."), torch.ops)


def _same(value: Any) -> Any:
    return value


class TracedModule(fx.GraphModule):
    """FX pickles code and traces it again, which would run random ops and writes once and for all.
    This pickles the nodes.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        nodes = []
        for node in self.graph.nodes:
            arguments = fx.map_arg((node.args, node.kwargs), lambda used: _Result(used.name))
            meta = {key: node.meta[key] for key in (PATH_KEY, "is_wrapped") if key in node.meta}
            nodes.append((node.op, _name_target(node), arguments, node.name, meta))
        members = {**self._parameters, **self._buffers, **self._modules}
        return _unpickle, (members, nodes, type(self).__name__, [*self._forward_hooks.values()])

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        copied = super().__deepcopy__(memo)
        for hook in self._forward_hooks.values():  # One may refuse a wrong gradient.
            copied.register_forward_hook(copy.deepcopy(hook, memo))
        return copied


def _unpickle(
    members: dict[str, Any], nodes: list[Any], name: str, hooks: list[Any]
) -> TracedModule:
    root, graph = torch.nn.Module(), fx.Graph()
    for key, member in members.items():
        is_buffer = type(member) is torch.Tensor
        (root.register_buffer if is_buffer else root.__setattr__)(key, member)
    made: dict[str, fx.Node] = {}

    def resolve(value: Any) -> Any:
        if isinstance(value, _Result):
            return made[value.name]
        if isinstance(value, dict):
            return {key: resolve(item) for key, item in value.items()}
        if isinstance(value, slice):
            return slice(*resolve((value.start, value.stop, value.step)))
        if isinstance(value, (tuple, list)):
            return (tuple if isinstance(value, tuple) else list)(map(resolve, value))
        return value

    for kind, (find, target), arguments, node_name, meta in nodes:
        args, kwargs = resolve(arguments)
        made[node_name] = graph.create_node(kind, find(target), args, kwargs, node_name)
        made[node_name].meta.update(meta)
    module = TracedModule(root, graph, name)
    for hook in hooks:
        module.register_forward_hook(hook)
    return module
