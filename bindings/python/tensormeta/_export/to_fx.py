"""Turns a trace into a torch.fx.GraphModule."""

from __future__ import annotations

import copy
import operator
import types
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch import fx

from .. import _core
from .._calls.guard import guards_of
from .._calls.structure import Flattener
from .._core import Graph, Node, TensorProxy
from .._errors import UnsupportedError
from .._proxies.values import is_symbolic, is_torch_constant, leaves, map_leaves, type_text, walk
from .._run import formulas
from .._run._guards import at
from .._run._plan import is_assertion
from .._run._runner import with_strides
from .._run._table import call_for, runs_by_name, torch_arguments, torch_function
from .fx_gradients import add_custom_gradient, guard_gradients
from .fx_module import (
    PATH_KEY,
    InputCheck,
    Results,
    TracedModule,
    check_inputs,
    keep,
    rebuild_outputs,
    require,
    set_autocast,
)

if TYPE_CHECKING:
    from .._calls.boundary import Boundary
    from .._calls.origin import Origin
    from .._core import Recording


def _call(
    graph: fx.Graph,
    function: Any,
    args: tuple[Any, ...],
    kwargs: Any = None,
    name: str | None = None,
) -> fx.Node:
    node = graph.create_node("call_function", function, args, kwargs, name)
    if str(getattr(function, "__module__", "")).startswith("tensormeta."):
        node.meta["is_wrapped"] = True  # Symbolic tracing records the call, and does not enter it.
    return node


class _Expressions:
    """Gives each symbolic number a node, from those of its symbols."""

    def __init__(self, graph: fx.Graph) -> None:
        self._graph = graph
        self.known: dict[str, Any] = {}

    def knows(self, expression: Any) -> bool:
        return all(str(symbol) in self.known for symbol in _core.free_symbols(expression))

    def node(self, expression: Any) -> Any:
        text = str(expression)
        if text not in self.known:
            if not self.knows(expression):
                raise UnsupportedError(f"the trace's inputs do not determine {text}")
            operands = [self.node(x) if is_symbolic(x) else x for x in expression.operands]
            self.known[text] = formulas.apply(expression, operands, partial(_call, self._graph))
        return self.known[text]


def _runs_by_name(node: Node) -> bool:
    return not node._made_symbols() and runs_by_name(node)


class _Builder:
    def __init__(self, recording: Recording, boundary: Boundary) -> None:
        self._original = recording
        self._boundary = boundary
        self._recording = recording.lower_for(lambda n: n.is_leaf or _runs_by_name(n))
        self._names = _core.Names(self._recording)
        self._root = torch.nn.Module()
        self._graph = fx.Graph()
        self._numbers = _Expressions(self._graph)
        self._tensors: dict[int, fx.Node] = {}
        self._guards = [guard for guard in guards_of(recording) if guard.condition is not None]
        self._has_grad = boundary.modes is None or boundary.modes.grad_enabled
        nodes = walk(self._recording.nodes())
        # Strides matter to torch's own views, and wherever the trace writes or reads a layout.
        self._keeps_strides = any(
            node.op.layer != "prims" or node.written or "strided" in node.op.name for node in nodes
        )

    def build(self, checks: bool) -> fx.GraphModule:
        self._boundary.check_runnable()
        if self._boundary.carried is not None:
            raise UnsupportedError(
                f"each call replaces {self._boundary.carried}, and a GraphModule would keep the "
                "first: update it in place, or use run()"
            )
        for proxy in self._names.unlisted():
            raise UnsupportedError(f"the trace reads a {type_text(proxy)} that is not an input")
        declared = [value for _, value in self._recording.inputs()]
        placeholders = [self._add_input(value) for value in declared]
        weights = [self._add_weight(weight) for weight in self._boundary.current_weights()]
        for value, placeholder in zip(declared, placeholders, strict=True):
            self._bind(value, placeholder)
        if checks:
            self._add_input_check([*placeholders, *weights])
        self._add_guards()
        modes = self._boundary.modes
        # The nodes hold their casts already.
        paused = (
            modes
            and modes.autocast
            and _call(self._graph, set_autocast, (list(modes.autocast), False))
        )
        for node in self._recording.nodes():
            self._add_call(node)
        if paused:
            _call(self._graph, set_autocast, (paused, True))
        self._graph.output(self._outputs())
        return TracedModule(self._root, self._graph, "Traced")

    def _add_graph(self, name: str, graph: Graph, symbols: list[Any]) -> fx.Node:
        """A sub-module, which takes the graph's inputs and then the values of `symbols`."""
        inner = copy.copy(self)
        inner._root, inner._graph = torch.nn.Module(), fx.Graph()
        inner._numbers, inner._tensors, inner._guards = _Expressions(inner._graph), {}, []
        placeholders = [inner._add_input(value) for value in (*graph.inputs, *symbols)]
        bound = list(zip((*graph.inputs, *symbols), placeholders, strict=True))
        for value, placeholder in bound[len(graph.inputs) :] + bound[: len(graph.inputs)]:
            inner._bind(value, placeholder)
        if self._keeps_strides:
            inner._conform(graph.params)
        for node in graph.nodes:
            inner._add_call(node)
        inner._graph.output(inner._argument(graph.outputs))
        module = TracedModule(inner._root, inner._graph, "Graph")
        return self._add_module(f"{name}_{len(self._graph.nodes)}", module)

    def _add_module(self, name: str, module: torch.nn.Module) -> fx.Node:
        while hasattr(self._root, name):
            name += "_"
        self._root.add_module(name, module)
        return self._graph.get_attr(name)

    def _with_graphs(self, node: Node, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """The symbols that the graphs read are passed after what they capture."""
        read = {str(symbol): symbol for graph in node.graphs for symbol in graph.symbols}
        symbols = [symbol for symbol in read.values() if self._numbers.knows(symbol)]
        modules = [
            self._add_graph(name, arg, symbols) if isinstance(arg, Graph) else arg
            for name, arg in zip(node.op.params, args, strict=True)
        ]
        return (*modules[:-1], (*args[-1], *symbols))

    def _conform(self, tensors: Iterable[TensorProxy]) -> None:
        for tensor in tensors:
            args = (self._tensors[tensor.value_id], self._argument(tensor.stride()))
            self._tensors[tensor.value_id] = _call(self._graph, with_strides, args)

    def _add_input(self, value: Any) -> fx.Node:
        is_tensor = isinstance(value, TensorProxy)
        placeholder = self._graph.placeholder(self._names.of(value) if is_tensor else "number")
        placeholder.target = placeholder.name  # FX has made this one distinct and safe.
        return placeholder

    def _add_weight(self, weight: Any) -> fx.Node:
        name = self._names.of(weight.proxy)
        while hasattr(self._root, name) or hasattr(fx.GraphModule, name) or name == "meta":
            name += "_"
        if isinstance(weight.tensor, torch.nn.Parameter):
            self._root.register_parameter(name, weight.tensor)
        else:
            self._root.register_buffer(name, weight.tensor)
        node = self._graph.get_attr(name)
        if weight.is_temporary:
            node = self._graph.call_method("clone", (node,))
        return self._tensors.setdefault(weight.proxy.value_id, node)

    def _add_input_check(self, values: list[fx.Node]) -> None:
        symbols = [symbol for symbol, _ in self._original.input_symbols()]
        module = InputCheck(self._original, self._boundary.modes, list(map(str, symbols)))
        check = _call(self._graph, check_inputs, (self._add_module("input_check", module), *values))
        for position, symbol in enumerate(symbols):
            if not self._numbers.knows(symbol):
                self._bind(symbol, self._graph.call_function(operator.getitem, (check, position)))
        self._guards = [guard for guard in self._guards if not self._numbers.knows(guard.condition)]

    def _add_guards(self) -> None:
        ready = [guard for guard in self._guards if self._numbers.knows(guard.condition)]
        self._guards = [guard for guard in self._guards if guard not in ready]
        for guard in ready:
            self._require(guard.condition, f"the trace assumes that {guard}{at(guard.source)}")

    def _require(self, condition: Any, message: str) -> None:
        _call(self._graph, require, (self._argument(condition), message))

    def _add_call(self, node: Node) -> None:
        if is_assertion(node):
            (condition,) = node.args
            return self._require(condition, f"the assertion {condition} fails{at(node.source)}")
        if node.op.scope == "autograd":
            return self._bind(node.result, add_custom_gradient(self._graph, node, self._argument))
        if not node.is_leaf and not node.children:
            return None
        call = self._call_for(node)
        call.meta.update({"tensormeta": node, PATH_KEY: node.op.path})
        fresh = [t for t in leaves(node.result) if isinstance(t, TensorProxy)]
        if node.is_leaf and self._keeps_strides:
            fresh = [t for t in fresh if not any(map(t.shares_storage, node.operands))]
            self._bind(node.result, call)
            self._conform(fresh)
        else:
            self._bind(node.result, call)
        return self._add_guards() if node._made_symbols() else None

    def _call_for(self, node: Node) -> fx.Node:
        if node.is_leaf:
            function, args, kwargs = call_for(node)
            args = self._with_graphs(node, args) if node.graphs else args
        else:
            named = torch_function(node.op)
            assert named is not None
            function, (args, kwargs) = named, torch_arguments(node)

        def argument(value: Any) -> Any:
            is_tensor = isinstance(value, TensorProxy)
            # An input may require grad in a call, though it did not when traced.
            if is_tensor and not node.grad_enabled and (value.requires_grad or self._has_grad):
                return self._graph.call_method("detach", (self._argument(value),))
            return self._argument(value)

        args, kwargs = map_leaves(argument, (args, kwargs))
        if node.op.path.startswith("Tensor.") and not node.is_leaf:
            method = node.op.path.removeprefix("Tensor.")
            call = self._graph.call_method(method, args, kwargs)
        elif isinstance(function, types.MethodDescriptorType):
            call = self._graph.call_method(function.__name__, args, kwargs)
        else:
            call = _call(self._graph, function, args, kwargs, node.op.name)
        effects = {"mutates", "random", "effect"}
        if node.written or any(effects & inner.op.traits for inner in walk([node])):
            _call(self._graph, keep, (call,))
        return call

    def _bind(self, traced: Any, node: fx.Node) -> None:
        if isinstance(traced, tuple):
            for position, item in enumerate(traced):
                self._bind(item, self._graph.call_function(operator.getitem, (node, position)))
        elif isinstance(traced, TensorProxy):
            self._tensors.setdefault(traced.value_id, node)
            for dim, size in enumerate(traced.shape):
                if str(size).isidentifier() and not self._numbers.knows(size):
                    self._bind(size, self._graph.call_method("size", (node, dim)))
        elif is_symbolic(traced):
            self._numbers.known.setdefault(str(traced), node)

    def _argument(self, value: Any) -> Any:
        def convert(item: Any) -> Any:
            if isinstance(item, TensorProxy):
                return self._tensors[item.value_id]
            if is_symbolic(item):
                return self._numbers.node(item)
            if isinstance(item, torch.Generator):

                def generator() -> torch.Generator:
                    return item

                return self._graph.call_function(generator)
            return _core.to_torch(item) if is_torch_constant(item) else item

        return map_leaves(convert, value)

    def _outputs(self) -> Any:
        traced = self._boundary.rebuild(self._original.outputs())
        if _is_plain(traced):
            return self._boundary.rebuild(self._argument(self._recording.outputs()))
        structure, values = self._boundary.results, self._recording.outputs()
        if hasattr(self._boundary, "saved_count"):  # A forward trace adds to what was returned.
            flattener = Flattener()
            structure, values = flattener.flatten(traced), tuple(flattener.leaves)
        results = self._add_module("results", Results(structure))
        return _call(self._graph, rebuild_outputs, (results, *self._argument(values)))


def _is_plain(value: Any) -> bool:
    """Whether FX can write it in a return statement."""
    if type(value) is dict:
        return all(type(key) is str and _is_plain(item) for key, item in value.items())
    if type(value) in (tuple, list):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, (TensorProxy, bool, int, str)) or is_symbolic(value)


def to_fx(recording: Recording, boundary: Boundary, checks: bool, origin: Origin) -> fx.GraphModule:
    builder = _Builder(recording, boundary)
    return guard_gradients(builder.build(checks), builder._recording, boundary, origin)
