"""Runs the leaves of a recording, in order."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from .._calls.guard import guards_of
from .._core import Dataflow, Names, Node, Recording, TensorProxy, to_torch
from .._errors import GuardError, UnsupportedError
from .._proxies.values import is_symbolic, type_text
from ._guards import GuardChecker, at, check_assertion, has_strides, same_storage
from ._state import State
from ._table import Call, call_for
from .prims.copies import copy as copy_with_strides

_ALIASING = frozenset({"view", "mutates", "writes_out", "effect"})


class Step(NamedTuple):
    node: Node
    # None for an assertion.
    call: Call | None
    makes_symbols: bool
    # The tensors that no later step reads.
    expired: list[int]


def is_assertion(node: Node) -> bool:
    return node.op.path == "prims.check"


def with_strides(tensor: torch.Tensor, strides: Sequence[int], offset: int = 0) -> torch.Tensor:
    """`tensor`, or a copy of it, with this layout."""
    if has_strides(tensor, strides) and tensor.storage_offset() == offset:
        return tensor
    return _copy_to_layout(tensor, strides, offset)


def _copy_to_layout(tensor: torch.Tensor, strides: Sequence[int], offset: int) -> torch.Tensor:
    if offset == 0:
        return copy_with_strides(tensor, strides)
    pairs = zip(tensor.shape, strides, strict=True)
    extent = offset + 1 + sum(max(size - 1, 0) * stride for size, stride in pairs)
    return tensor.new_empty(extent).as_strided(tensor.shape, strides, offset).copy_(tensor)


def _pairs(traced: Any, real: Any) -> Iterator[tuple[Any, Any]]:
    """The tensors and symbolic numbers of a traced result, each with its real value."""
    if isinstance(traced, tuple):
        items = real if isinstance(real, (tuple, list)) else (real,)
        for traced_item, item in zip(traced, items, strict=True):
            yield from _pairs(traced_item, item)
    elif isinstance(traced, TensorProxy) or is_symbolic(traced):
        yield traced, real


@contextlib.contextmanager
def _without_autocast() -> Iterator[None]:
    """A trace holds its casts already."""
    with contextlib.ExitStack() as stack:
        for device in ("cpu", "cuda", "xpu", "mps"):
            if torch.is_autocast_enabled(device):
                stack.enter_context(torch.autocast(device, enabled=False))
        yield


class Program:
    """A recording, prepared once for many runs."""

    def __init__(self, recording: Recording, *, guarded: bool = True) -> None:
        self._declared = [*recording.inputs(), *recording.captured()]
        self._outputs = recording.outputs()
        self._guards = guards_of(recording) if guarded else ()
        self._dataflow = Dataflow(recording)
        lowered = recording.lower("prims")
        self._unlisted = Names(lowered).unlisted()
        self._steps = self._plan(lowered.nodes())
        self._assertions = [step.node for step in self._steps if step.call is None]

    def _plan(self, nodes: Sequence[Node]) -> list[Step]:
        needed = {t.value_id for t in self._outputs if isinstance(t, TensorProxy)}
        steps = []
        for node in reversed(nodes):
            mentioned = (*node.operands, *node.outputs)
            expired = {t.value_id for t in mentioned if isinstance(t, TensorProxy)} - needed
            needed |= expired
            call = None if is_assertion(node) else call_for(node)
            steps.append(Step(node, call, bool(node._made_symbols()), list(expired)))
        return steps[::-1]

    def enter(self, state: State, values: Sequence[Any]) -> GuardChecker:
        """Binds the inputs, then the weights, and checks all that can be checked beforehand."""
        pairs = zip(self._declared, values, strict=True)
        state.bind_inputs([(name, declared, real) for (name, declared), real in pairs])
        tensors = [proxy for _, proxy in self._declared if isinstance(proxy, TensorProxy)]
        guards = GuardChecker(state, self._guards, tensors)
        for node in self._assertions:
            if not is_symbolic(state.symbols.evaluate(node.args[0])):
                check_assertion(state, node.args[0], node.source)
        return guards

    def run(self, values: Sequence[Any], state: State | None = None) -> list[Any]:
        if self._unlisted:
            raise UnsupportedError(
                f"the trace reads a {type_text(self._unlisted[0])} that has no data and is not one "
                "of its inputs: pass it as an argument when tracing"
            )
        state = state or State()
        guards = self.enter(state, values)
        grad_enabled = torch.is_grad_enabled()
        with _without_autocast():
            for step in self._steps:
                with torch.set_grad_enabled(grad_enabled and step.node.grad_enabled):
                    self._execute(step, state, guards)
        guards.finish()
        return list(state.realize(self._outputs))

    def _execute(self, step: Step, state: State, guards: GuardChecker) -> None:
        node = step.node
        if step.call is None:
            return check_assertion(state, node.args[0], node.source)
        function, args, kwargs = step.call
        try:
            source = self._shielded(node, state) if torch.is_grad_enabled() else state
            result = function(*source.realize(args), **source.realize(kwargs))
        except Exception as error:
            if hasattr(error, "add_note"):
                error.add_note(f"while running {node!r}{at(node.source)}")
            raise
        pairs = list(_pairs(node.result, result))
        if step.makes_symbols:
            for traced, real in pairs:
                _read_symbols(state, traced, real)
            guards.advance()
        for traced, real in pairs:
            if isinstance(traced, TensorProxy):
                state.tensors[traced.value_id] = self._conform(node, state, traced, real)
        for value_id in step.expired:
            del state.tensors[value_id]

    def _shielded(self, node: Node, state: State) -> State:
        """Autograd may save an operand that is written later, as in `x.mul_(y)`: it gets a copy."""
        operands = {proxy.value_id: state.tensors[proxy.value_id] for proxy in node.operands}
        if not any(t.requires_grad for t in operands.values()) or _ALIASING & node.op.traits:
            return state
        shielded = copy.copy(state)
        shielded.tensors = operands | {
            proxy.value_id: operands[proxy.value_id].clone()
            for proxy in node.operands
            if self._dataflow.is_written(proxy)
        }
        return shielded

    def _conform(self, node: Node, state: State, traced: TensorProxy, real: Any) -> torch.Tensor:
        """The result as the trace describes it, whatever torch's kernel chose."""
        expected = (state.numbers(traced.shape), to_torch(traced.dtype))
        if not isinstance(real, torch.Tensor) or (real.shape, real.dtype) != expected:
            got = type_text(real) if isinstance(real, torch.Tensor) else type(real).__name__
            raise GuardError(
                f"{node!r} gave {got}, but was traced as {type_text(traced)}"
                f"{state.explain(*traced.shape)}{at(node.source)}"
            )
        operands = [(proxy, state.tensors[proxy.value_id]) for proxy in node.operands]
        base = next((tensor for proxy, tensor in operands if proxy.shares_storage(traced)), None)
        if base is not None:
            if not same_storage(base, real) and real.numel() and self._dataflow.is_written(traced):
                raise GuardError(
                    f"{node!r} must be a view, since the trace writes to its storage, but cannot "
                    f"be one for the strides {list(base.stride())}{at(node.source)}"
                )
            return real
        strides, offset = state.numbers(traced.stride()), state.number(traced.storage_offset())
        # Autograd may have saved the result, which a later write would spoil.
        is_saved = real.requires_grad and self._dataflow.is_written(traced)
        if is_saved or any(same_storage(tensor, real) for _, tensor in operands):
            real = _copy_to_layout(real, strides, offset)
        return with_strides(real, strides, offset)

    def protect(self, values: Sequence[Any]) -> list[Any]:
        """`values` with copies, which alias as the originals do, of those that a run writes to."""
        written = {
            position: values[position].detach()
            for position, (_, proxy) in enumerate(self._declared)
            if isinstance(proxy, TensorProxy) and self._dataflow.is_written(proxy)
        }
        copies = copy.deepcopy(written)
        return [copies.get(position, value) for position, value in enumerate(values)]


def _read_symbols(state: State, traced: Any, real: Any) -> None:
    if isinstance(traced, TensorProxy):
        for size, actual in zip(traced.shape, real.shape, strict=False):
            state.symbols.solve(size, actual)
    else:
        state.symbols.solve(traced, real)
