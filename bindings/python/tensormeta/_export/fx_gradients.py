"""Torch's autograd through an FX module gives eager's gradients, or raises."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch import fx

from .. import _core
from .._calls.origin import Origin, lost_by_lowering
from .._proxies.values import leaves
from .._run._autograd import forbid_backward
from .._run._table import call_for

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
    call.is_impure = lambda *_args, **_kwargs: True  # type: ignore[method-assign]
    return call


def guard_gradients(
    module: fx.GraphModule, recording: _core.Recording, boundary: Boundary, origin: Origin
) -> fx.GraphModule:
    """The refusal is in a hook, which leaves the graph to the ops alone."""
    for call, *_ in _core.opened_rules(recording)[:1]:
        origin = origin._replace(lost=origin.lost or lost_by_lowering(call, "this FX graph"))
    if not (origin.lost or origin.skipped):
        return module
    declared = [value for _, value in (*recording.inputs(), *recording.captured())]
    weights = [weight.tensor for weight in boundary.weights]

    def check(_: torch.nn.Module, inputs: tuple[Any, ...], result: Any) -> None:
        given = [*inputs, *weights]
        if torch.is_grad_enabled() and (reason := origin.why_no_backward(declared, given)):
            forbid_backward(reason, leaves(result), given)

    module.register_forward_hook(check)
    return module
