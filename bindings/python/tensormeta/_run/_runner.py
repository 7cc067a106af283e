"""One run of a list of steps. The loop is in C++, and comes here for whatever is unusual."""

from __future__ import annotations

import collections
import copy
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from .._calls.guard import Guard
from .._core import Dataflow, Node, TensorProxy, run_steps, to_torch
from .._errors import GuardError
from .._proxies.values import is_symbolic, type_text
from ._guards import GuardChecker, at, check_assertion, has_strides, same_storage
from ._plan import Body, Step
from ._state import State
from .prims.copies import copy as copy_with_strides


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


class Facts(NamedTuple):
    """Of the whole trace."""

    dataflow: Dataflow
    copy_guards: list[Guard]
    prims_write: bool


class Runner:
    set_grad_enabled = torch.set_grad_enabled

    def __init__(self, facts: Facts, state: State, guards: GuardChecker, with_grad: bool) -> None:
        self._facts, self._state, self._guards, self._with_grad = facts, state, guards, with_grad

    def run(self, steps: list[Step]) -> None:
        run_steps(steps, self._state, self._with_grad, self)

    def check(self, step: Step) -> None:
        check_assertion(self._state, step.node.args[0], step.node.source)

    def call(self, step: Step) -> Any:
        """For a step that has graphs, or operands to shield."""
        shields = step.shielded and torch.is_grad_enabled()
        source = _shielded(step, self._state) if shields else self._state
        args, kwargs = source.realize((list(step.args), step.kwargs))
        for position, body in step.bodies:
            args[position] = functools.partial(self._run_body, body)
        assert step.function is not None
        return step.function(*args, **kwargs)

    @staticmethod
    def annotate(error: BaseException, step: Step) -> None:
        if isinstance(error, Exception) and hasattr(error, "add_note"):
            error.add_note(f"while running {step.node!r}{at(step.node.source)}")

    def store(self, step: Step, result: Any) -> None:
        """For a result that is not plainly as it was traced."""
        node, state = step.node, self._state
        if result is None and node.written:
            result = state.tensors[node.operands[0].value_id]  # As after `x[i] = y`.
        pairs = list(_pairs(node.result, result))
        if step.makes_symbols:
            for traced, real in pairs:
                _read_symbols(state, traced, real)
            self._guards.advance()
        for traced, real in pairs:
            if isinstance(traced, TensorProxy):
                state.tensors[traced.value_id] = self._conform(node, traced, real)

    def _run_body(self, body: Body, *inputs: Any) -> Any:
        """Each call has values of its own for the symbols that the graph makes."""
        state = State()
        for symbol in body.symbols:
            if not is_symbolic(value := self._state.symbols.evaluate(symbol)):
                state.symbols.solve(symbol, value)
        state.tensors = {p.value_id: real for p, real in zip(body.inputs, inputs, strict=True)}
        for param, real in zip(body.params, inputs, strict=False):
            _read_symbols(state, param, real)
            state.tensors[param.value_id] = with_strides(real, state.numbers(param.stride()))
        with torch.set_grad_enabled(torch.is_grad_enabled()):
            Runner(self._facts, state, GuardChecker(state, (), ()), self._with_grad).run(body.steps)
        GuardChecker(state, self._facts.copy_guards, ())  # They may be about the graph's own sizes.
        return state.realize(body.outputs)

    def _conform(self, node: Node, traced: TensorProxy, real: Any) -> torch.Tensor:
        """The result as the trace describes it, whatever torch's kernel chose."""
        state, (dataflow, _, prims_write) = self._state, self._facts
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
            if not same_storage(base, real) and real.numel() and dataflow.is_written(traced):
                raise GuardError(
                    f"{node!r} must be a view, since the trace writes to its storage, but cannot "
                    f"be one for the strides {list(base.stride())}{at(node.source)}"
                )
            return real
        strides, offset = state.numbers(traced.stride()), state.number(traced.storage_offset())
        # Autograd may have saved the result, which a later write would spoil.
        is_saved = real.requires_grad and prims_write and dataflow.is_written(traced)
        if is_saved or any(same_storage(tensor, real) for _, tensor in operands):
            real = _copy_to_layout(real, strides, offset)
        return with_strides(real, strides, offset)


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
