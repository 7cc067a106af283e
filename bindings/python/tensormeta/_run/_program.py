"""Runs the nodes of a recording, in order."""

from __future__ import annotations

import collections
import copy
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from .._calls.guard import guards_of
from .._calls.origin import Origin
from .._core import Dataflow, Names, Node, Recording, TensorProxy, guaranteed, is_as_traced, to_torch
from .._errors import GuardError, UnsupportedError
from .._proxies.values import is_symbolic, type_text, walk
from . import generators, groups
from ._autograd import check_no_tangents, forbid_backward
from ._guards import GuardChecker, at, check_assertion, has_strides, same_storage
from ._plan import Body, Planner, Step, below, is_assertion
from ._state import State
from .prims.copies import copy as copy_with_strides

_AUTOCAST_DEVICES = ("cpu", "cuda", "xpu", "mps")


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


class Program:
    """A recording, prepared once for many runs."""

    def __init__(self, recording: Recording, *, is_example: bool = False) -> None:
        """The program of an example has no guards, and takes no gradient."""
        self._declared = [*recording.inputs(), *recording.captured()]
        self._tensors = [proxy for _, proxy in self._declared if isinstance(proxy, TensorProxy)]
        self._outputs = recording.outputs()
        self._groups = groups.memberships(recording)
        self._guards = () if is_example else guards_of(recording)
        self._copy_guards = [guard for guard in self._guards if guard.kind == "copies"]
        self._dataflow = Dataflow(recording)
        planner = Planner(recording, self._dataflow, Program)
        self._unlisted = Names(planner.lowered).unlisted()
        self._steps = planner.steps(for_autograd=not is_example)
        self._makers = planner.makers
        self._prims_write = planner.prims_write
        self._lost = planner.lost
        self._is_grafted = bool(planner.grafted)
        self._assertions = [step.node for step in self._steps if step.call is None]

    def enter(self, state: State, values: Sequence[Any]) -> GuardChecker:
        """Binds the inputs, then the weights, and checks all that can be checked beforehand."""
        state.bind_inputs(self._declared, values)
        guards = GuardChecker(state, self._guards, self._tensors)
        for group, rank in self._groups:
            groups.process_group(group, rank)
        for node in self._assertions:
            if not is_symbolic(state.symbols.evaluate(node.args[0])):
                check_assertion(state, node.args[0], node.source)
        return guards

    def run(
        self, values: Sequence[Any], state: State | None = None, *, with_grad: bool | None = None
    ) -> list[Any]:
        """Nodes that were traced with grad get it if `with_grad`, or by default if it is on."""
        if self._unlisted:
            raise UnsupportedError(
                f"the trace reads a {type_text(self._unlisted[0])} that has no data and is not one "
                "of its inputs: pass it as an argument when tracing or, if a branch or a loop "
                "makes it, return it from there"
            )
        state = state or State()
        guards = self.enter(state, values)
        grad_enabled = torch.is_grad_enabled()
        casting = list(filter(torch.is_autocast_enabled, _AUTOCAST_DEVICES))

        def set_modes(grad: bool, autocast: bool) -> None:
            torch.set_grad_enabled(grad)
            for device in casting:
                torch.set_autocast_enabled(device, autocast)

        def run_steps() -> None:
            set_modes(grad_enabled, False)  # A trace holds its casts already.
            self._run_steps(
                self._steps, state, guards, grad_enabled if with_grad is None else with_grad
            )

        def clean_up() -> None:
            set_modes(grad_enabled, True)
            generators.end_loan()

        guaranteed(run_steps, clean_up)
        guards.finish()
        return list(state.realize(self._outputs))

    def run_as(self, origin: Origin, values: Sequence[Any], with_grad: bool | None) -> list[Any]:
        """`run`, after which torch's autograd gives eager's gradients or raises."""
        if origin.function or self._is_grafted:
            own = origin.function and f"the autograd.Function {origin.function}"
            check_no_tangents(values, own or "lowered ops")
        outputs = self.run(values, with_grad=origin.with_grad and with_grad)
        declared = (value for _, value in self._declared)
        if reason := self._lost or origin.why_no_backward(declared, values):
            forbid_backward(reason, outputs, values)
        return outputs

    def _run_steps(
        self, steps: Sequence[Step], state: State, guards: GuardChecker, with_grad: bool
    ) -> None:
        grad_enabled = torch.is_grad_enabled()
        tensors, symbols = state.tensors, state.symbols
        for step in steps:
            node, call, operands, has_formulas, expected, wants_grad, shielded, expired, bodies = step
            if call is None:
                check_assertion(state, node.args[0], node.source)
                continue
            if grad_enabled != (with_grad and wants_grad):
                grad_enabled = not grad_enabled
                torch.set_grad_enabled(grad_enabled)
            source = _shielded(step, state) if grad_enabled and shielded else state
            function, template, kwargs = call
            if has_formulas:
                args, kwargs = source.realize((template, kwargs))
            else:
                args = list(template)
                for position, value_id in operands:
                    args[position] = source.tensors[value_id]
            if bodies:
                args = list(args)
                for position, body in bodies:
                    args[position] = functools.partial(self._run_body, body, state, with_grad)
            try:
                result = function(*args, **kwargs)
            except Exception as error:
                if hasattr(error, "add_note"):
                    error.add_note(f"while running {node!r}{at(node.source)}")
                raise
            if expected and is_as_traced(result, expected.proxy, expected.is_view, symbols):
                tensors[expected.value_id] = result
            else:
                self._store(node, state, guards, result)
            for value_id in expired:
                del tensors[value_id]

    def _run_body(self, body: Body, outer: State, with_grad: bool, *inputs: Any) -> Any:
        """Each call has values of its own for the symbols that the graph makes."""
        state = State()
        for symbol in body.symbols:
            if not is_symbolic(value := outer.symbols.evaluate(symbol)):
                state.symbols.solve(symbol, value)
        state.tensors = {p.value_id: real for p, real in zip(body.inputs, inputs, strict=True)}
        for param, real in zip(body.params, inputs, strict=False):
            _read_symbols(state, param, real)
            state.tensors[param.value_id] = with_strides(real, state.numbers(param.stride()))
        with torch.set_grad_enabled(torch.is_grad_enabled()):
            self._run_steps(body.steps, state, GuardChecker(state, (), ()), with_grad)
        GuardChecker(state, self._copy_guards, ())  # They may be about the graph's own sizes.
        return state.realize(body.outputs)

    def _store(self, node: Node, state: State, guards: GuardChecker, result: Any) -> None:
        if result is None and node.written:
            result = state.tensors[node.operands[0].value_id]  # As after `x[i] = y`.
        pairs = list(_pairs(node.result, result))
        if node in self._makers:
            for traced, real in pairs:
                _read_symbols(state, traced, real)
            guards.advance()
        for traced, real in pairs:
            if isinstance(traced, TensorProxy):
                state.tensors[traced.value_id] = self._conform(node, state, traced, real)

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
        is_saved = real.requires_grad and self._prims_write and self._dataflow.is_written(traced)
        if is_saved or any(same_storage(tensor, real) for _, tensor in operands):
            real = _copy_to_layout(real, strides, offset)
        return with_strides(real, strides, offset)

    def run_or_undo(
        self, origin: Origin, values: Sequence[Any], with_grad: bool | None
    ) -> list[Any]:
        """Like `run_as`. After a GuardError all is as it was, unless the error says `is_final`."""
        acts = self._acts_before_guards
        if not acts:
            return self.run_as(origin, values, with_grad)
        self.enter(State(), values)
        written = [
            (real, real.detach().clone())
            for (_, proxy), real in zip(self._declared, values, strict=True)
            if isinstance(proxy, TensorProxy) and self._dataflow.is_written(proxy)
        ]
        devices = {value.device for value in values if isinstance(value, torch.Tensor)}
        saved = generators.SavedGenerators(devices, generators.generators_of(acts))
        try:
            return self.run_as(origin, values, with_grad)
        except GuardError as error:
            has_effect = any("effect" in node.op.traits and not node.written for node in acts)
            error.is_final = has_effect or any(real.grad_fn for real, _ in written)
            saved.restore()
            for real, before in written:
                real.detach().copy_(before)
            raise

    @functools.cached_property
    def _acts_before_guards(self) -> list[Node]:
        """The leaves that write, draw or have an effect before the last value is read from data."""
        nodes = [step.node for step in self._steps if step.call is not None]
        while nodes and not nodes[-1]._made_symbols():
            nodes.pop()
        found = (leaf for node in walk(nodes) for leaf in below(node) if not is_assertion(leaf))
        return [leaf for leaf in found if leaf.written or {"random", "effect"} & leaf.op.traits]

    def protect(self, values: Sequence[Any]) -> list[Any]:
        """`values` with copies, which alias as the originals do, of those that a run writes to."""
        written = {
            position: values[position].detach()
            for position, (_, proxy) in enumerate(self._declared)
            if isinstance(proxy, TensorProxy) and self._dataflow.is_written(proxy)
        }
        copies = copy.deepcopy(written)
        return [copies.get(position, value) for position, value in enumerate(values)]


def _shielded(step: Step, state: State) -> State:
    """Autograd may save an operand that is written later, as in `x.mul_(y)`: it gets a copy."""
    operands = {proxy.value_id: state.tensors[proxy.value_id] for proxy in step.node.operands}
    if not any(t.requires_grad for t in operands.values()):
        return state
    shielded = copy.copy(state)
    shielded.tensors = collections.ChainMap(  # type: ignore[assignment]
        {key: operands[key].clone() for key in step.shielded}, state.tensors
    )
    return shielded


def _read_symbols(state: State, traced: Any, real: Any) -> None:
    if isinstance(traced, TensorProxy):
        for size, actual in zip(traced.shape, real.shape, strict=False):
            state.symbols.solve(size, actual)
    else:
        state.symbols.solve(traced, real)
