"""Makes a backend for torch.compile from a function that compiles traces."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx
from torch.utils.checkpoint import checkpoint

from .. import _core
from .._errors import GuardError, MetaTypeError, UnsupportedError
from .._frontend import private
from .._proxies.switches import data_dependent_shapes
from .._run._state import State
from .._run.formulas import evaluate
from .._traces.trace import Trace
from .torch_symbols import TorchSymbols, is_foreign
from .tracing import trace as trace_function

Compiled = Callable[..., Any]
Compiler = Callable[[Trace], Compiled]

# How many layouts of its inputs one graph may be compiled for.
_MOST_LAYOUTS = 64


def backend(compile_fn: Compiler) -> Callable[[fx.GraphModule, Sequence[Any]], Compiled]:
    """A backend for `torch.compile`, static or dynamic.

    `compile_fn(trace)` returns a callable like `trace.run`. It is called once for each of Dynamo's
    graphs, and once more for the backward pass of one that needs gradients. The callable is given
    only inputs that meet the trace's declarations, and the guards that the inputs decide.
    """
    if not callable(compile_fn):
        raise MetaTypeError(f"backend() takes a function, not a {type(compile_fn).__name__}")

    def tensormeta_backend(graph: fx.GraphModule, example_inputs: Sequence[Any]) -> Compiled:
        _plain_checkpoints(graph)
        symbols = TorchSymbols()
        trace = _trace(graph, symbols.inputs(graph, example_inputs))
        _share_guards(trace, symbols.originals | _floats(trace, graph))
        compiled = _compile(trace, compile_fn)
        if all(guard.kind in ("value", "strides") for guard in trace.guards):
            return compiled
        return _ByLayout(graph, compile_fn, trace, compiled)

    return tensormeta_backend


def _trace(graph: fx.GraphModule, inputs: Sequence[Any]) -> Trace:
    # Dynamo has ended the graph at any size from data that it was told not to capture.
    with data_dependent_shapes():
        trace = trace_function(graph, *inputs)
    boundary = trace._boundary
    if boundary.state is None or boundary.state.acts:
        return trace
    # Dynamo guards the program's Python values, and the graph's own never change.
    boundary = boundary.derive(state=None, weights=boundary.current_weights())
    return Trace(trace._recording, boundary, trace._origin)


def _checkpoint(body: fx.GraphModule, *args: Any, **options: Any) -> Any:
    return checkpoint(body, *args, use_reentrant=False)


def _plain_checkpoints(graph: fx.GraphModule) -> None:
    """Dynamo's op for a checkpoint only tags nodes for torch's own partitioner."""
    for module in graph.modules():
        for node in module.graph.nodes if isinstance(module, fx.GraphModule) else ():
            if str(node.target) == private.DYNAMO_CHECKPOINT:
                node.target = _checkpoint
                module.recompile()  # type: ignore[operator]


def _floats(trace: Trace, graph: fx.GraphModule) -> dict[str, Any]:
    """Dynamo passes a float as a tensor, and has a symbol for what item() reads from it."""
    theirs = {}
    pairs = zip(graph.graph.find_nodes(op="placeholder"), trace._recording.inputs(), strict=False)
    for placeholder, (_, declared) in pairs:
        for user in placeholder.users:
            number = user.meta.get(private.DYNAMO_EXAMPLE)
            if user.target == "item" and is_foreign(number) and private.has_example(number):
                theirs[declared.value_id] = number
    reads = (node for node in trace.nodes if node.op.path == "prims.item")
    return {str(n.result): theirs[key] for n in reads if (key := n.args[0].value_id) in theirs}


def _share_guards(trace: Trace, symbols: dict[str, Any]) -> None:
    """Asking a condition of Dynamo's own symbols has it compile again where the answer differs."""
    for guard in trace.guards:
        if guard.condition is not None and guard.condition.free_symbols <= symbols.keys():
            bool(evaluate(guard.condition, symbols))


class _ByLayout:
    """Dynamo guards neither storage offsets nor overlaps, so a trace that needs them is checked."""

    def __init__(self, graph: fx.GraphModule, compile_fn: Compiler, trace: Trace, run: Compiled):
        self._graph = graph
        self._compile_fn = compile_fn
        self._variants = [(trace, run)]

    def __call__(self, *args: Any) -> Any:
        for trace, compiled in self._variants:
            try:
                trace._program.enter(State(), trace._boundary.begin_call(args, {}).values)
            except GuardError:
                if len(self._variants) >= _MOST_LAYOUTS and trace is self._variants[-1][0]:
                    raise
            else:
                return compiled(*args)
        trace = _trace(self._graph, args)
        self._variants.append((trace, _compile(trace, self._compile_fn)))
        return self._variants[-1][1](*args)


def _needs_grad(value: Any) -> bool:
    return _core.is_tensor(value) and bool(value.requires_grad)


def _compile(trace: Trace, compile_fn: Compiler) -> Compiled:
    if _gives_an_input_history(trace) or any(map(_needs_grad, trace.weights.values())):
        compiled = _through_autograd(trace, compile_fn(trace))
    elif any(map(_needs_grad, _made(trace))):
        compiled = _Training(trace, compile_fn)
    else:
        compiled = compile_fn(trace)
    before, after = trace._boundary.modes, trace._boundary.modes_left
    if before is None or after is None or before == after:
        return compiled

    def call_and_switch(*args: Any) -> Any:
        outputs = compiled(*args)
        before.repeat_switches(after)
        return outputs

    return call_and_switch


def _gives_an_input_history(trace: Trace) -> bool:
    written = [tensor for tensor in trace.inputs if trace._dataflow.is_written(tensor)]
    if not written:
        return False
    is_input = _shares_with(written)
    return any(not tensor.is_leaf for tensor in written) or any(
        node.grad_enabled
        and any(map(is_input, node.written))
        and any(map(_needs_grad, node.operands))
        for node in trace.lower("prims").nodes
    )


def _shares_with(tensors: Sequence[Any]) -> Callable[[Any], bool]:
    storages = {tensor.storage_id for tensor in tensors}
    return lambda tensor: tensor.storage_id in storages


def _made(trace: Trace) -> list[Any]:
    given = {tensor.value_id for tensor in trace.inputs}
    return [t for t in trace.outputs if _core.is_tensor(t) and t.value_id not in given]


def _through_autograd(trace: Trace, compiled: Compiled) -> Compiled:
    """An autograd.Function cannot give a history to an input, so this needs torch's own ops."""
    changes = _gives_an_input_history(trace) and torch.is_grad_enabled()

    def call(*args: Any) -> Any:
        tensors = [arg for arg in args if isinstance(arg, torch.Tensor)]
        before = [tensor.grad_fn for tensor in tensors]
        outputs = compiled(*args)
        pairs = zip(trace.outputs, outputs, strict=True)
        lost = any(_needs_grad(traced) and not real.requires_grad for traced, real in pairs)
        if lost or (changes and all(map(operator.is_, (t.grad_fn for t in tensors), before))):
            raise UnsupportedError(
                "this graph writes a value that requires grad to one of its inputs, so its "
                "gradients must come from torch's autograd, which the compiled function bypasses: "
                "write to a clone() of the input"
            )
        return outputs

    return call


class _Training:
    """Compiles the forward trace now, and the backward trace when it is first needed."""

    def __init__(self, trace: Trace, compile_fn: Compiler) -> None:
        self.parts = trace.differentiate()
        self.forward = compile_fn(self.parts.forward)
        self._compile_fn = compile_fn
        self.outputs = trace.outputs
        self.is_input_view = _shares_with(trace.inputs)

    @functools.cached_property
    def backward(self) -> Compiled:
        return self._compile_fn(self.parts.backward)

    def __call__(self, *args: Any) -> Any:
        return _CompiledStep.apply(self, *args)  # type: ignore[no-untyped-call]


class _CompiledStep(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, step: _Training, *args: Any) -> Any:
        outputs, saved = step.forward(*args)
        ctx.step = step
        ctx.is_tensor = [isinstance(arg, torch.Tensor) for arg in args]
        ctx.numbers = [None if isinstance(value, torch.Tensor) else value for value in saved]
        ctx.save_for_backward(*(value for value in saved if isinstance(value, torch.Tensor)))
        results, constant = [], []
        for traced, output in zip(step.outputs, outputs, strict=True):
            if _core.is_tensor(traced) and not step.is_input_view(traced):
                # Autograd forbids writes to a view that a Function returns.
                output = output.detach()
            if _core.is_tensor(traced) and not traced.requires_grad:
                constant.append(output)
            results.append(output)
        ctx.mark_non_differentiable(*constant)
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        if torch.is_grad_enabled():
            raise UnsupportedError(
                "a compiled graph has no second derivatives: call backward without create_graph"
            )
        step, tensors = ctx.step, iter(ctx.saved_tensors)
        saved = tuple(next(tensors) if number is None else number for number in ctx.numbers)
        pairs = zip(step.outputs, grads, strict=True)
        given = [grad for traced, grad in pairs if _needs_grad(traced)]
        declared = step.parts.backward.inputs[len(step.parts.backward.inputs) - len(given) :]
        cotangents = tuple(map(_laid_out_as, declared, given))
        found = iter(step.backward(saved, cotangents)[0])
        return None, *(next(found) if is_tensor else None for is_tensor in ctx.is_tensor)


def _laid_out_as(declared: Any, grad: torch.Tensor) -> torch.Tensor:
    """Autograd hands on gradients in any layout, and compiled code expects the traced one."""
    order = declared.dim_order()
    dense = grad.resolve_conj().resolve_neg().permute(order).contiguous()
    return dense.permute([order.index(dim) for dim in range(len(order))])
