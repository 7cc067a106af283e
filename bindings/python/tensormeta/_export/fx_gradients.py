"""Torch's autograd through an FX module gives eager's gradients, or raises."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import torch
from torch import fx

from .. import _core
from .._calls.origin import Origin
from .._proxies.values import leaves
from .._run._autograd import forbid_backward
from .._run._table import call_for
from .fx_module import keep

if TYPE_CHECKING:
    from .._calls.boundary import Boundary


def add_custom_gradient(
    graph: fx.Graph, node: _core.Node, argument: Callable[[Any], Any]
) -> fx.Node:
    """For a hook or an autograd.Function, whose Python cannot be an argument in a graph."""
    function, args, _ = call_for(node)
    position = node.op.params.index("rule")

    def custom_gradient(*others: Any) -> Any:
        return function(*others[:position], args[position], *others[position:])

    call = graph.call_function(custom_gradient, argument(args[:position] + args[position + 1 :]))
    graph.call_function(keep, (call,))
    return call


def guard_gradients(
    module: fx.GraphModule, recording: _core.Recording, boundary: Boundary, origin: Origin
) -> fx.GraphModule:
    """The refusal is in a hook, which leaves the graph to the ops alone."""
    origin = origin.as_flat(recording, "this FX graph")
    if not (origin.lost or origin.skipped):
        return module
    values = (value for _, value in (*recording.inputs(), *recording.captured()))
    declared = [SimpleNamespace(requires_grad=getattr(v, "requires_grad", False)) for v in values]
    weights = [weight.tensor for weight in boundary.weights]
    module.register_forward_hook(functools.partial(_check, origin, declared, weights))
    return module


def _check(
    origin: Origin,
    declared: list[Any],
    weights: list[Any],
    _: Any,
    inputs: tuple[Any, ...],
    result: Any,
) -> None:
    given = [*inputs, *weights]
    if torch.is_grad_enabled() and (reason := origin.why_no_backward(declared, given)):
        forbid_backward(reason, leaves(result), given)
