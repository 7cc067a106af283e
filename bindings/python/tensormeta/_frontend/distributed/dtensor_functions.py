"""What a DTensor does above the dispatcher: its making, its autograd members, and Functions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor
from torch.utils.checkpoint import CheckpointFunction

from ... import _core
from ..._errors import MetaRuntimeError
from ..._proxies import autograd
from ..._proxies.values import leaves
from .. import custom_gradients, patches, private, subclasses
from . import dtensor_ops
from .dtensor_graph import Graph, Variable, detached, is_dtensor
from .stand_ins import SWITCHES, per_trace, refuse, stand_in, target_of_mesh, untraced

_FromLocal = private.find("torch.distributed.tensor._api:_FromTorchTensor")
_DEVICE_TYPE = private.find_newer("torch.distributed.device_mesh:DeviceMesh.device_type")


def _fail(reason: str) -> MetaRuntimeError:
    return MetaRuntimeError(f"{reason}{_core.whereabouts()}")


def _variable(tensor: Any) -> Variable | None:
    return per_trace(Graph).variable_of(tensor)


def _needed_variable(tensor: Any, what: str) -> Variable:
    if (variable := _variable(tensor)) is None:
        raise _fail(f"{what} needs a DTensor that requires grad")
    return variable


@stand_in("torch.distributed.tensor:DTensor.__new__")
def _new(_: Any, kind: type, local_tensor: Any, spec: Any, *, requires_grad: bool) -> Any:
    return _set_requires_grad(per_trace(Graph).make(local_tensor, spec, kind), requires_grad)


@stand_in("torch.distributed.tensor._api:compute_global_tensor_info")
def _find_global_layout(original: Any, shard: Any, *rest: Any) -> Any:
    """It is compiled, and would not see a traced tensor's sizes."""
    sizes, strides = (tuple(map(int, numbers)) for numbers in (shard.shape, shard.stride()))
    return untraced(lambda: original(torch.empty_strided(sizes, strides, device="meta"), *rest))


def _set_requires_grad(tensor: Any, requires_grad: bool = True) -> Any:
    graph, variable = per_trace(Graph), _variable(tensor)
    if requires_grad == (variable is not None):
        return tensor
    if not _is_leaf(tensor):
        raise _fail("only a leaf's requires_grad can be changed: use detach()")
    if not graph.is_own(tensor):
        refuse("changing whether a DTensor from outside the trace requires grad", "do that first")
    graph.bind(tensor, Variable(is_leaf=True) if requires_grad else None)
    return tensor


def _is_leaf(tensor: Any) -> bool:
    variable = _variable(tensor)
    return variable is None or variable.is_leaf


def _register_hook(tensor: Any, hook: Callable[[Any], Any]) -> autograd.Hook:
    hooks = _needed_variable(tensor, "a hook").hooks
    hooks.append(autograd.Hook(hook))
    return hooks[-1]


def _register_late_hook(tensor: Any, hook: Callable[[Any], Any]) -> autograd.Hook:
    hooks = _needed_variable(tensor, "a hook").after_accumulating
    hooks.append(autograd.Hook(hook))
    return hooks[-1]


def _retain_grad(tensor: Any) -> None:
    graph = per_trace(Graph)

    def keep(gradient: Any) -> None:
        held = graph.get_grad(tensor)
        graph.set_grad(tensor, gradient.clone() if held is None else held + gradient)

    if not _is_leaf(tensor):
        _register_hook(tensor, keep)


def _item(tensor: Any) -> Any:
    return dtensor_ops.dispatch(torch.ops.aten._local_scalar_dense.default, (tensor.detach(),), {})


def _listed(tensors: Any) -> list[Any]:
    return [] if tensors is None else leaves(tensors)


def _plain_roots(outputs: Any, cotangents: Any) -> tuple[list[Any], list[Any]]:
    """In place of each DTensor, a number whose backward gives it its cotangent."""
    roots = _listed(outputs)
    seeds = _listed(cotangents) or [None] * len(roots)
    for position, (root, seed) in enumerate(zip(roots, seeds, strict=True)):
        if not is_dtensor(root):
            continue
        _needed_variable(root, "a backward pass")
        if seed is None and root.numel() != 1:
            raise _fail("grad can be implicitly created only for scalar outputs")
        if seed is not None and seed.shape != root.shape:
            raise _fail(f"an output of {root.shape} cannot take a gradient of {seed.shape}")
        given = [torch.ones_like(root.detach()) if seed is None else seed]
        backward = functools.partial(lambda given, _: given, given)
        (roots[position],) = per_trace(Graph).link("backward", [torch.zeros(())], [root], backward)
        seeds[position] = None
    return roots, seeds


def _backward(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
    gradient: Any = None,
) -> None:
    targets = _listed(inputs)
    for position, target in enumerate(targets):
        if is_dtensor(target):
            if not _is_leaf(target):
                refuse("backward() for a DTensor that is no leaf", "use torch.autograd.grad")
            per_trace(Graph).anchor_of(target)
            targets[position] = _needed_variable(target, "backward(inputs=...)").source
    roots, seeds = _plain_roots(tensors, gradient if grad_tensors is None else grad_tensors)
    autograd.backward(roots, seeds, retain_graph, create_graph, targets or None)


def _grad(outputs: Any, inputs: Any, grad_outputs: Any = None, **options: Any) -> tuple[Any, ...]:
    if options.pop("is_grads_batched", False) or options.get("materialize_grads"):
        refuse("is_grads_batched or materialize_grads with DTensors", "leave it out")
    targets = _listed(inputs)
    variables = [_needed_variable(x, "grad()") if is_dtensor(x) else None for x in targets]
    anchors = [per_trace(Graph).anchor_of(x) if is_dtensor(x) else x for x in targets]
    roots, seeds = _plain_roots(outputs, grad_outputs)
    found = list(autograd.grad(roots, anchors, seeds, **options))
    for position, variable in enumerate(variables):
        if variable is not None and found[position] is not None:
            with torch.no_grad():
                variable.take()
            found[position] = variable.last
    return tuple(found)


def _of_shard(name: str) -> Callable[[Any], Any]:
    return lambda tensor: getattr(tensor._local_tensor, name)


def _of_wrapper(func: Any, /, *args: Any, **kwargs: Any) -> Any:
    with private.without_modes():
        return func(*args, **kwargs)


def _get_grad(tensor: Any) -> Any:
    return per_trace(Graph).get_grad(tensor)


def _set_grad(tensor: Any, gradient: Any = None) -> None:
    per_trace(Graph).set_grad(tensor, gradient)


_Tensor: Any = torch.Tensor
_HANDLERS: dict[Any, Callable[..., Any]] = {
    _Tensor.requires_grad.__get__: lambda tensor: _variable(tensor) is not None,
    _Tensor.requires_grad.__set__: _set_requires_grad,
    _Tensor.requires_grad_: _set_requires_grad,
    _Tensor.is_leaf.__get__: _is_leaf,
    _Tensor.grad_fn.__get__: lambda tensor: None if _is_leaf(tensor) else autograd.GradFn(),
    _Tensor.grad.__get__: _get_grad,
    _Tensor.grad.__set__: _set_grad,
    _Tensor.grad.__delete__: _set_grad,
    _Tensor.detach_: lambda tensor: refuse("detach_() of a DTensor", "use detach()"),
    _Tensor.register_hook: _register_hook,
    _Tensor.register_post_accumulate_grad_hook: _register_late_hook,
    _Tensor.retain_grad: _retain_grad,
    _Tensor.backward: _backward,
    torch.autograd.backward: _backward,
    torch.autograd.grad: _grad,
    _Tensor.item: _item,
    _Tensor.__float__: lambda tensor: float(_item(tensor)),
    _Tensor.__int__: lambda tensor: int(_item(tensor)),
    _Tensor.__bool__: lambda tensor: bool(_item(tensor)),
    # Under a target, the shard of a weight is not where the wrapper says.
    **{
        getattr(_Tensor, n).__get__: _of_shard(n)
        for n in ("device", "is_cpu", "is_cuda", "is_meta")
    },
    **{
        func: functools.partial(_of_wrapper, func)
        for func in (
            *(getattr(_Tensor, name).__get__ for name in ("shape", "dtype", "ndim")),
            *(_Tensor.size, _Tensor.dim, _Tensor.stride, _Tensor.numel, _Tensor.__hash__),
        )
    },
}


class _Adapter:
    handler_for = staticmethod(_HANDLERS.get)
    dispatch = staticmethod(dtensor_ops.dispatch)


subclasses.ADAPTERS[DTensor] = _Adapter()


def _apply(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Function.apply, where an argument or the result is a DTensor."""
    is_ours = function is _FromLocal or any(map(is_dtensor, args))
    if not (is_ours and _core.is_tracing()) or function is CheckpointFunction:
        return custom_gradients.apply(function, *args, **kwargs)
    name = function.__name__
    needs = tuple(_core.is_tensor(x) and torch.is_grad_enabled() and x.requires_grad for x in args)
    ctx = custom_gradients.Context(name, needs)
    result = custom_gradients.run_forward(function, ctx, args, kwargs)
    if ctx.dirty_tensors:
        refuse(f"mark_dirty() in {name}, which takes a DTensor,", "return a new tensor")
    given = list(result) if isinstance(result, tuple) else [result]
    outputs = list(map(_without_history, given))
    if any(needs):
        _link_call(function, ctx, args, given, outputs)
    elif torch.is_grad_enabled():
        autograd.notes().skipped = "a DTensor"
    return tuple(outputs) if isinstance(result, tuple) else outputs[0]


def _without_history(value: Any) -> Any:
    if is_dtensor(value):
        return per_trace(Graph).make(value._local_tensor, value._spec)
    return detached(value) if _core.is_tensor(value) else value


def _link_call(function: Any, ctx: Any, args: Any, given: list[Any], outputs: list[Any]) -> None:
    fixed = set(map(id, ctx.non_differentiable))
    varying = [
        position
        for position, x in enumerate(given)
        if _core.is_tensor(x) and (x.is_floating_point() or x.is_complex()) and id(x) not in fixed
    ]
    needed = [position for position, needs in enumerate(ctx.needs_input_grad) if needs]

    def backward(*arrived: Any) -> list[Any]:
        by_position = dict(zip(varying, arrived, strict=True))
        cotangents = [by_position.get(position) for position in range(len(given))]
        for position, output in enumerate(given):
            if cotangents[position] is None and ctx.materialize_grads and _core.is_tensor(output):
                cotangents[position] = torch.zeros_like(output)
        gradients = function.backward(ctx, *cotangents)
        gradients = gradients if isinstance(gradients, tuple) else (gradients,)
        return [gradients[position] for position in needed]

    if varying:
        values, operands = [outputs[i] for i in varying], [args[i] for i in needed]
        saved = list(filter(_core.is_tensor, ctx.to_save))
        linked = per_trace(Graph).link(function.__name__, values, operands, backward, saved)
        for position, value in zip(varying, linked, strict=True):
            outputs[position] = value


def _device_type(mesh: Any) -> Any:
    target = target_of_mesh(own := _DEVICE_TYPE.fget(mesh))
    return target.type if target is not None and _core.is_tracing() else own


if _DEVICE_TYPE is not None:
    SWITCHES.append(lambda: patches.replace(DeviceMesh, "device_type", property(_device_type)))
SWITCHES.append(lambda: patches.replace(private.APPLY_OWNER, "apply", classmethod(_apply)))
