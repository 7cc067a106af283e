"""torch.autograd in traced code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch.autograd import forward_ad, graph

from .. import _core
from .._errors import UnsupportedError
from .._proxies import autograd
from . import checkpoints, private, scope
from .patches import patch


def _check_tensors(*groups: Any) -> None:
    for group in groups:
        if isinstance(group, (tuple, list)) and any(
            isinstance(x, graph.GradientEdge) for x in group
        ):
            raise UnsupportedError(
                f"a GradientEdge is not supported: pass its tensor{_core.whereabouts()}"
            )


def _backward(tensors: Any, grad_tensors: Any = None, **options: Any) -> None:
    _check_tensors(tensors, options.get("inputs"))
    autograd.backward(tensors, grad_tensors, **options)


def _grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    is_grads_batched: bool = False,
    **options: Any,
) -> tuple[Any, ...]:
    _check_tensors(outputs, inputs)
    if not is_grads_batched:
        return autograd.grad(outputs, inputs, grad_outputs, **options)
    found: list[Any] = []

    def of_one(cotangents: Any) -> list[Any]:
        found.extend(autograd.grad(outputs, inputs, cotangents, **options))
        return [gradient for gradient in found if gradient is not None]

    batched = iter(torch.vmap(of_one)(grad_outputs))
    return tuple(None if gradient is None else next(batched) for gradient in found)


# For the functions that reach a mode, which have put their arguments in order by then.
HANDLERS: dict[Any, Callable[..., Any]] = {
    torch.autograd.backward: _backward,
    torch.autograd.grad: _grad,
}


grad_mode = torch.set_grad_enabled


def call_backward(function: Any, arguments: tuple[Any, ...], create_graph: bool) -> Any:
    """For the program's own gradients, when a finished trace is differentiated."""
    with torch.set_grad_enabled(create_graph):
        return scope.Scope().call(function, arguments, {})


for _generator in private.CHECKPOINT_GENERATORS:
    patch(*_generator)(checkpoints.without_reentry)


@patch(graph.saved_tensors_hooks, "__enter__")
def _enter_saved_tensors_hooks(hooks: Any) -> None:
    # That one only moves tensors.
    if type(hooks) is not graph.save_on_cpu:
        autograd.notes().lost = (
            "a backward pass through saved_tensors_hooks is not supported: a trace saves tensors "
            "as they are"
        )


@patch(graph.saved_tensors_hooks, "__exit__")
def _exit_saved_tensors_hooks(hooks: Any, *error: object) -> None:
    pass


def _refusal(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise UnsupportedError(
            f"{name} is not supported, since it is forward-mode differentiation: use "
            f"torch.func.vjp or jacrev{_core.whereabouts()}"
        )

    return refuse


patch(forward_ad, "make_dual")(_refusal("torch.autograd.forward_ad.make_dual"))
patch(*private.func_step("_jvp_with_argnums"))(_refusal("torch.func.jvp, jacfwd or hessian"))
