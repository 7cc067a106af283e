"""The place of DTensors in a trace's autograd graph.

A DTensor's gradient is a DTensor, whose placements are known only when it arrives. So the backward
pass orders the steps and carries a mere token, while the gradient itself waits in a Variable.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch
from torch.distributed.tensor import DTensor

from ... import _core
from ..._calls.subclasses import Layout
from ..._errors import MetaRuntimeError, UnsupportedError
from ..._proxies import autograd
from ..._proxies.values import call
from .. import private, subclasses
from ..tensor import MODE, TracedTensor
from .stand_ins import AtEnd, only_inside, per_trace, refuse


def is_dtensor(value: Any) -> bool:
    return isinstance(value, DTensor)


def local_of(tensor: Any) -> Any:
    return tensor._local_tensor if is_dtensor(tensor) else tensor


def detached(tensor: Any) -> Any:
    return call("torch.detach", tensor) if tensor.requires_grad else tensor


class Variable:
    """A DTensor that requires grad, between two writes."""

    def __init__(self, *, is_leaf: bool) -> None:
        self.is_leaf = is_leaf
        # The plain tensor that stands for it. A leaf gets one when it is first used, and a source.
        self.anchor: Any = None
        self.source: Any = None
        # How many differentiated writes its storage had seen when it was made.
        self.writes = 0
        self.hooks: list[autograd.Hook] = []
        self.after_accumulating: list[autograd.Hook] = []
        self._sum: Any = None
        # The whole gradient of the last backward pass that reached it.
        self.last: Any = None

    def give(self, part: Any) -> Any:
        """Returns the token, for the first part of a gradient."""
        is_first = self._sum is None
        self._sum = part if is_first else self._sum + part
        return part._local_tensor if is_first else None

    def take(self) -> Any:
        gradient, self._sum = self._sum, None
        if gradient is None:
            return None
        for hook in self.hooks:
            replaced = hook.function(gradient) if hook.function else None
            gradient = gradient if replaced is None else replaced
        self.last = gradient
        return gradient


class Graph:
    """DTensors go by their ids, and each is kept beside its entry."""

    def __init__(self) -> None:
        self._variables: dict[int, tuple[Any, Variable | None]] = {}
        # Of those that the trace has made. The others' are state.
        self._grads: dict[int, Any] = {}
        # By storage.
        self._writes: dict[int, int] = {}
        per_trace(AtEnd).append(self._show_flags)

    def make(self, local: Any, spec: Any, kind: type = DTensor) -> Any:
        """One that does not require grad. torch holds its sizes, so symbolic ones are guarded."""
        subclasses.follow_subclasses()
        shape, strides, _ = spec.tensor_meta
        layout = Layout(shape, strides, 0, local.dtype, local.device, False)
        made = subclasses.new_wrapper(kind, layout)
        made._local_tensor, made._spec = detached(local), spec
        self._variables[id(made)], self._grads[id(made)] = (made, None), None
        return made

    def variable_of(self, tensor: Any) -> Variable | None:
        if id(tensor) not in self._variables:
            watcher = self._watcher_of(tensor)
            with private.without_modes():
                trains = watcher.read(tensor, "requires_grad") if watcher else tensor.requires_grad
            self.bind(tensor, Variable(is_leaf=True) if trains else None)
        return self._variables[id(tensor)][1]

    def bind(self, tensor: Any, variable: Variable | None) -> None:
        self._variables[id(tensor)] = tensor, variable
        if variable is not None:
            variable.writes = self._writes.get(_storage_of(tensor), 0)

    def is_own(self, tensor: Any) -> bool:
        return id(tensor) in self._grads

    def _watcher_of(self, tensor: Any) -> Any:
        """For one that each run finds again. An argument is rebuilt around its traced shard."""
        is_state = not self.is_own(tensor) and not isinstance(tensor._local_tensor, TracedTensor)
        return _core.current_watcher() if is_state else None

    def get_grad(self, tensor: Any) -> Any:
        if self.is_own(tensor):
            return self._grads[id(tensor)]
        return (self._watcher_of(tensor) or _refuse_argument()).read(tensor, "grad")

    def set_grad(self, tensor: Any, gradient: Any = None) -> None:
        if self.is_own(tensor):
            self._grads[id(tensor)] = gradient
        else:
            (self._watcher_of(tensor) or _refuse_argument()).write(tensor, "grad", gradient)

    def note_write(self, tensor: Any) -> None:
        key = _storage_of(tensor)
        self._writes[key] = self._writes.get(key, 0) + 1

    def anchor_of(self, tensor: Any) -> Any:
        variable = self.variable_of(tensor)
        if variable is None:
            return detached(tensor._local_tensor)
        if variable.writes != self._writes.get(_storage_of(tensor), 0):
            refuse(
                "the gradient of a DTensor that was changed in place through a view",
                "write to a clone(), or use the op that is not in-place",
            )
        if variable.anchor is None:
            variable.source = call("prims.detach", tensor._local_tensor, True)
            accumulate = functools.partial(self._accumulate, tensor, variable)
            rule = _Rule("AccumulateGrad", [None], [variable], accumulate)
            (variable.anchor,) = _mark([tensor._local_tensor], [variable.source], (), rule)
        return variable.anchor

    def _accumulate(self, leaf: Any, variable: Variable, gradient: Any) -> list[Any]:
        if gradient is None:
            return [None]
        with private.without_modes():
            if leaf.grad_fn is not None and not self.is_own(leaf):
                refuse("a backward pass into a DTensor's calls from before the trace", "detach it")
        for hook in self._earlier_hooks(leaf, autograd.HOOK_TABLES[0]):
            replaced = hook(gradient)
            gradient = gradient if replaced is None else replaced
        if (held := self.get_grad(leaf)) is None:
            own = gradient._local_tensor.clone(memory_format=torch.contiguous_format)
            self.set_grad(leaf, self.make(own, with_contiguous_strides(gradient._spec)))
        else:
            held.add_(gradient)
        later = (hook.function for hook in variable.after_accumulating if hook.function)
        for hook in (*self._earlier_hooks(leaf, autograd.HOOK_TABLES[1]), *later):
            hook(leaf)
        return [None]

    def _earlier_hooks(self, leaf: Any, table: str) -> list[Any]:
        watcher = self._watcher_of(leaf)
        return list(((watcher and watcher.read(leaf, table)) or {}).values())

    def link(
        self,
        name: str,
        outputs: Sequence[Any],
        operands: Sequence[Any],
        backward: Callable[..., Sequence[Any]],
        saved: Sequence[Any] = (),
    ) -> list[Any]:
        """`outputs` again, as a function of `operands` whose derivative is `backward`.

        Any of them may be a DTensor, and then so is its gradient.
        """
        anchors = [self.anchor_of(x) if is_dtensor(x) else x for x in operands]
        sources = [self.variable_of(x) if is_dtensor(x) else _core.as_proxy(x) for x in operands]
        results = [Variable(is_leaf=False) if is_dtensor(x) else None for x in outputs]
        rule = _Rule(name, sources, results, backward)
        linked = _mark(list(map(local_of, outputs)), anchors, list(map(local_of, saved)), rule)
        for position, (output, variable) in enumerate(zip(outputs, results, strict=True)):
            if variable is not None:
                variable.anchor = linked[position]
                linked[position] = self.make(output._local_tensor, output._spec)
                self.bind(linked[position], variable)
        return linked

    def _show_flags(self) -> None:
        """So that a run's results require grad as eager's do, and refuse a backward pass."""
        with private.without_modes():
            for tensor, variable in self._variables.values():
                if self.is_own(tensor) and variable is not None and tensor._base is None:
                    tensor.requires_grad_()


def with_contiguous_strides(spec: Any) -> Any:
    strides = _core.TensorProxy(tuple(spec.shape)).stride()
    return spec.shallow_copy_with_tensor_meta(spec.tensor_meta._replace(stride=strides))


def _storage_of(tensor: Any) -> int:
    return _core.storage_key(_core.as_proxy(tensor._local_tensor))


def _refuse_argument() -> NoReturn:
    refuse("the grad of a DTensor that is an argument", "use torch.autograd.grad, or detach it")


def _mark(values: list[Any], operands: list[Any], saved: Sequence[Any], rule: _Rule) -> list[Any]:
    only_inside("a DTensor")
    with torch.enable_grad():
        return list(_core.mark_function(values, operands, list(saved), rule, []))


class _Rule:
    """An operand is a Variable, a plain tensor's proxy, or None if it takes no gradient."""

    def __init__(
        self,
        name: str,
        operands: Sequence[Any],
        results: Sequence[Variable | None],
        backward: Callable[..., Sequence[Any]],
    ) -> None:
        self.name, self._operands, self._results, self._backward = name, operands, results, backward

    def __call__(self, cotangents: list[Any], saved: list[Any], needed: list[bool]) -> list[Any]:
        if torch.is_grad_enabled():
            refuse("a second derivative through a DTensor", "leave out create_graph=True")
        with MODE:
            pairs = zip(self._results, cotangents, strict=True)
            gradients = self._backward(*(c if v is None else v.take() for v, c in pairs))
            return [
                self._pass_on(gradient, operand) if wanted and gradient is not None else None
                for operand, gradient, wanted in zip(self._operands, gradients, needed, strict=True)
            ]

    def _pass_on(self, gradient: Any, operand: Any) -> Any:
        if isinstance(operand, Variable) != is_dtensor(gradient):
            raise MetaRuntimeError(
                f"the backward of {self.name} mixes DTensors and plain tensors: a gradient must be "
                "of its operand's kind"
            )
        if isinstance(operand, Variable):
            return operand.give(gradient)
        return _core.fit_gradient(gradient, operand)

    def apply(self, *args: Any) -> NoReturn:
        """For torch's autograd, through a run."""
        raise UnsupportedError("only a trace that holds its backward pass differentiates a DTensor")
