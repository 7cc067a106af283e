"""Decides, once for a recording, which torch code runs each of its nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch

from .. import _core
from .._calls.origin import lost_by_lowering
from .._core import Graph, Node, Recording, TensorProxy, to_torch
from .._proxies.values import is_torch_constant, map_leaves, walk
from ._autograd import Graft
from ._table import Call, call_for, runs_by_name

_ALIASING = frozenset({"view", "mutates", "writes_out", "effect"})


class Step(NamedTuple):
    """run_steps.cc reads these by position."""

    # None for an assertion.
    function: Callable[..., Any] | None
    # These still hold proxies and symbols.
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    # The result, if it is one tensor that needs no more than a look at its layout.
    expected: TensorProxy | None
    is_view: bool
    # Or the operand that it passes through, which keeps its history even if a run has to copy it.
    grad_enabled: bool | TensorProxy
    # The tensors that no later step reads.
    expired: tuple[int, ...]
    # The operands of which autograd must save a copy, since a prim writes to them later.
    shielded: tuple[int, ...]
    # The positions in `args` of graphs, with their plans.
    bodies: tuple[tuple[int, Body], ...]
    node: Node
    makes_symbols: bool

    @classmethod
    def checking(cls, assertion: Node) -> Step:
        return cls(None, (), {}, None, False, False, (), (), (), assertion, False)


class Body(NamedTuple):
    """How to run a graph."""

    inputs: tuple[TensorProxy, ...]
    params: tuple[TensorProxy, ...]
    symbols: tuple[Any, ...]
    steps: list[Step]
    outputs: tuple[TensorProxy, ...]


def is_assertion(node: Node) -> bool:
    return node.op.path == "prims.check"


def below(node: Node) -> Iterator[Node]:
    """The leaves of a node's decomposition, or the node if it is one."""
    if node.is_leaf:
        yield node
    else:
        for child in node.children:
            yield from below(child)


def _layout(tensor: TensorProxy) -> tuple[Any, ...]:
    strides, offset, _ = _core.layout_of(tensor)
    return tensor.shape, tensor.dtype, strides, offset


def _writes_elements_alone(node: Node) -> bool:
    """Whether its target keeps its layout. Earlier values may be that same real tensor."""
    targets = {str(_layout(tensor)) for tensor in node.written}
    results = [value for value in node.outputs if isinstance(value, TensorProxy)]
    return bool(targets) and all(str(_layout(result)) in targets for result in results)


def _is_idle(node: Node, given: set[int]) -> bool:
    """Whether it is the like of `x.to(x.dtype)`. A run's `given` storages may lie otherwise."""
    if node.op.layer != "torch" or node.is_leaf or "view" not in node.op.traits or node.written:
        return False
    if node.children or not isinstance(result := node.result, TensorProxy):
        return False
    is_operand = any(operand.value_id == result.value_id for operand in node.operands)
    return is_operand and _core.storage_key(result) not in given


def _symbols_in(values: Iterable[Any]) -> set[str]:
    sizes = (n for v in values for n in (v.shape if isinstance(v, TensorProxy) else (v,)))
    return {str(symbol) for size in sizes for symbol in _core.free_symbols(size)}


class Planner:
    """A node that has not been lowered calls torch's own op, where that means the same."""

    def __init__(
        self, recording: Recording, dataflow: _core.Dataflow, prepare: Callable[[Recording], Any]
    ) -> None:
        self._prepare = prepare
        # The lowered calls that give torch's autograd their gradient, and their parts.
        self.grafted: set[Node] = set()
        self._parts: set[Node] = set()
        # The storages of the outputs, those of graphs included.
        self._returned: set[int] = set()
        # Why torch's autograd through a run would not give eager's gradients.
        self.lost: str | None = None
        self._recording = recording
        self._dataflow = dataflow
        self.lowered = recording.lower_for(lambda node: node.is_leaf or self._runs_whole(node))
        # Autograd does not know what such a write stands for, so what it saves must be kept safe.
        self.prims_write = any(node.is_leaf and node.written for node in walk(self.lowered.nodes()))

    @cached_property
    def _symbols_shown(self) -> set[str]:
        conditions = [condition for condition, _ in self._recording.value_guards()]
        return _symbols_in([*self._recording.outputs(), *conditions])

    def _runs_whole(self, node: Node) -> bool:
        if not runs_by_name(node):
            return False
        if {"mutates", "writes_out"} & node.op.traits and not _writes_elements_alone(node):
            return False
        made = node._made_symbols()
        if not made:
            return True
        # A random op may read its operands only to check them, which torch's own does as well.
        shown = self._symbols_shown | _symbols_in(node.outputs)
        is_private = not any(str(s) in shown or self._dataflow.users(s) for s in made)
        return is_private and any("random" in leaf.op.traits for leaf in below(node))

    def steps(self, *, for_autograd: bool = True) -> list[Step]:
        nodes = self._with_grafts() if for_autograd else self.lowered.nodes()
        given = set(map(_core.storage_key, self._given()))
        return self._plan([n for n in nodes if not _is_idle(n, given)], self._recording.outputs())

    def _given(self) -> list[TensorProxy]:
        declared = (*self._recording.inputs(), *self._recording.captured())
        return [value for _, value in declared if isinstance(value, TensorProxy)]

    def _with_grafts(self) -> list[Node]:
        """The nodes, with each lowered call that has a gradient of its own after its parts."""
        nodes, opened = self.lowered.nodes(), _core.opened_rules(self.lowered)
        if not opened:
            return list(nodes)
        values = [*self._given(), *(value for node in nodes for value in node.outputs)]
        made = {value.value_id for value in values if isinstance(value, TensorProxy)}
        merged: list[Node] = []
        taken = 0
        for call, begin, end, is_in_graph in opened:
            tensors = (t for t in (*call.operands, *call.outputs) if isinstance(t, TensorProxy))
            if is_in_graph or not all(tensor.value_id in made for tensor in tensors):
                self.lost = self.lost or lost_by_lowering(call, "this trace")
                continue
            merged += [*nodes[taken:end], call]
            taken = max(taken, end)
            self._parts.update(nodes[begin:end])
            self.grafted.add(call)
        return [*merged, *nodes[taken:]]

    def _body(self, graph: Graph) -> Body:
        steps = self._plan(graph.nodes, graph.outputs)
        return Body(graph.inputs, graph.params, graph.symbols, steps, graph.outputs)

    def _plan(self, nodes: Sequence[Node], outputs: Sequence[Any]) -> list[Step]:
        returned = [t for t in outputs if isinstance(t, TensorProxy)]
        self._returned.update(map(_core.storage_key, returned))
        needed = {t.value_id for t in returned}
        steps: list[Step] = []
        for node in reversed(nodes):
            if is_assertion(node):
                steps.append(Step.checking(node))
                continue
            mentioned = (*node.operands, *node.outputs)
            expired = {t.value_id for t in mentioned if isinstance(t, TensorProxy)} - needed
            needed |= expired
            steps.append(self._step(node, tuple(expired)))
            if not node.is_leaf and node not in self.grafted:
                steps += map(Step.checking, reversed(_assertions_within(node)))
        return steps[::-1]

    def _step(self, node: Node, expired: tuple[int, ...]) -> Step:
        is_graft = node in self.grafted and node.op.scope != "autograd"
        if is_graft:
            graft = Graft(self._recording, node, self._prepare)
            function, args, kwargs = Call(graft, (node.operands, node.result, graft.symbols), {})
        else:
            function, args, kwargs = call_for(node)
        if node.op.path == "Tensor.view" and isinstance(args[-1], tuple):
            function = torch.reshape  # A run's inputs need not have the traced strides.
        args, kwargs = map_leaves(
            lambda value: to_torch(value) if is_torch_constant(value) else value, (args, kwargs)
        )
        operands = node.operands
        results = [value for value in node.outputs if isinstance(value, TensorProxy)]
        is_view = not set(map(_core.storage_key, results)).isdisjoint(
            map(_core.storage_key, operands)
        )
        aliases = not is_graft and (is_view or node.written or _ALIASING & node.op.traits)
        saves = self.prims_write and not aliases
        result, makes_symbols = node.result, node.is_leaf and bool(node._made_symbols())
        is_simple = isinstance(result, TensorProxy) and not (is_graft or makes_symbols)
        if is_simple and node.is_leaf:
            is_simple = not self._shows_aliasing(result, operands, is_view)
        grad_enabled: bool | TensorProxy = node.grad_enabled and node not in self._parts
        if not (grad_enabled or node.is_leaf or node.children):
            grad_enabled = operands[0] if len(operands) == 1 else True
        return Step(
            function,
            args,
            kwargs,
            result if is_simple else None,
            is_view,
            grad_enabled,
            expired,
            tuple(t.value_id for t in operands if saves and self._dataflow.is_written(t)),
            tuple((i, self._body(arg)) for i, arg in enumerate(args) if isinstance(arg, Graph)),
            node,
            makes_symbols,
        )

    def _shows_aliasing(
        self, result: TensorProxy, operands: Sequence[TensorProxy], is_view: bool
    ) -> bool:
        """Whether it would show if torch gave a view in place of a copy, or the other way round."""
        is_held = result.requires_grad or _core.storage_key(result) in self._returned
        return (is_held and not is_view) or any(map(self._dataflow.is_written, (result, *operands)))


def _assertions_within(node: Node) -> Sequence[Node]:
    """Those of a composite that can be checked before it runs."""
    found = node._assertions()
    made = _symbols_in(node._made_symbols() if found else ())
    return [check for check in found if not made & _symbols_in(check.args)]
