"""A recording, prepared for many runs: what is checked before one, and undone after."""

from __future__ import annotations

import copy
import functools
from collections.abc import Sequence
from typing import Any

import torch

from .._calls.guard import guards_of
from .._calls.origin import Origin
from .._core import Dataflow, Names, Node, Recording, TensorProxy, guaranteed
from .._errors import GuardError, UnsupportedError
from .._proxies.values import is_symbolic, type_text, walk
from . import generators, groups
from ._autograd import check_no_tangents, forbid_backward
from ._guards import GuardChecker, check_assertion
from ._plan import Planner, below, is_assertion
from ._runner import Facts, Runner
from ._state import State

_AUTOCAST_DEVICES = ("cpu", "cuda", "xpu", "mps")


class Entrance:
    """What can be checked before the first op."""

    def __init__(self, recording: Recording, *, is_example: bool = False) -> None:
        self.declared = [*recording.inputs(), *recording.captured()]
        self.guards = () if is_example else guards_of(recording)
        self._tensors = [proxy for _, proxy in self.declared if isinstance(proxy, TensorProxy)]
        self._groups = groups.memberships(recording)
        self._assertions = [check for node in recording.nodes() for check in node._assertions()]

    def enter(self, state: State, values: Sequence[Any]) -> GuardChecker:
        """Binds the inputs, then the weights, and checks them."""
        state.bind_inputs(self.declared, values)
        guards = GuardChecker(state, self.guards, self._tensors)
        for group, rank in self._groups:
            groups.process_group(group, rank)
        for node in self._assertions:
            if not is_symbolic(state.symbols.evaluate(node.args[0])):
                check_assertion(state, node.args[0], node.source)
        return guards


class Program:
    """A recording, prepared once for many runs."""

    def __init__(self, recording: Recording, *, is_example: bool = False) -> None:
        """The program of an example has no guards, and takes no gradient."""
        entrance = Entrance(recording, is_example=is_example)
        self.enter, self._declared = entrance.enter, entrance.declared
        self._outputs = recording.outputs()
        self._dataflow = Dataflow(recording)
        planner = Planner(recording, self._dataflow, Program)
        self._unlisted = Names(planner.lowered).unlisted()
        self._steps = planner.steps(for_autograd=not is_example)
        copy_guards = [guard for guard in entrance.guards if guard.kind == "copies"]
        self._facts = Facts(self._dataflow, copy_guards, planner.prims_write)
        self._lost = planner.lost
        self._is_grafted = bool(planner.grafted)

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
            wants_grad = grad_enabled if with_grad is None else with_grad
            Runner(self._facts, state, guards, wants_grad).run(self._steps)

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
        nodes = [step.node for step in self._steps if step.function is not None]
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
