"""DistributedDataParallel. Its Python is traced, and this takes the place of its C++ reducer."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ... import _core
from ..._errors import MetaRuntimeError
from ..._proxies import autograd
from ..._proxies.values import call
from . import c10d
from .groups import Group
from .stand_ins import only_inside, per_trace, refusal, refuse, skip, stand_in

_NAME = "DistributedDataParallel"
_REDUCER = "torch.distributed:Reducer"


class _Reducer:
    """Averages gradients from the last parameter to the first, which all processes agree on."""

    def __init__(self, model: Any) -> None:
        self._group = Group.of(model.process_group)
        self._allows_unused = model.find_unused_parameters or model.static_graph
        self._parameters = {
            name: parameter
            for name, parameter in reversed(list(model.module.named_parameters()))
            if name not in model.parameters_to_ignore and parameter.requires_grad
        }
        # The names that the next backward pass has yet to average.
        self._waiting: list[str] = []
        # For each whose gradient has arrived, what records at its module.
        self._ready: dict[str, Callable[..., Any]] = {}
        for name, parameter in self._parameters.items():
            if hasattr(parameter, "_in_backward_optimizers"):
                refuse(f"{_NAME} with optimizers in its backward pass", "call step() after it")
            hook = functools.partial(self._note_gradient, name)
            autograd.register_post_accumulate_grad_hook(parameter, hook)

    def expect_backward(self) -> None:
        self._waiting = list(self._parameters)

    def _note_gradient(self, name: str, _: Any) -> None:
        if not self._waiting:
            return
        if torch.is_grad_enabled():
            refuse(f"create_graph=True through {_NAME}", "use torch.autograd.grad")
        if not self._ready:
            finish = functools.partial(_core.backward_at_this_site(), self._finish)
            autograd.notes().after_backward.append(finish)
        self._ready[name] = _core.backward_at_this_site()
        while not self._allows_unused and self._waiting and self._waiting[0] in self._ready:
            self._average(self._waiting.pop(0))

    def _average(self, name: str) -> None:
        gradient = autograd.get_grad(self._parameters[name])

        def record() -> None:
            share = call("torch.div", gradient, self._group.size)
            call("Tensor.copy_", gradient, self._group.call("all_reduce", share, "sum"))

        if gradient is not None:
            self._ready[name](record) if name in self._ready else record()

    def _finish(self) -> None:
        if self._allows_unused:
            self._check_same_gradients()
        elif unused := [name for name in self._waiting if name not in self._ready]:
            raise MetaRuntimeError(
                f"{_NAME} expected a gradient for {', '.join(unused[:5])}, which the loss does not "
                f"depend on: pass it find_unused_parameters=True{_core.whereabouts()}"
            )
        while self._waiting:
            self._average(self._waiting.pop(0))
        self._ready = {}

    def _check_same_gradients(self) -> None:
        """Which gradients are None is fixed in a trace. If that differs, all processes raise."""
        parameters = list(self._parameters.values())
        flags = [int(autograd.get_grad(parameter) is not None) for parameter in parameters]
        own = call("prims.constant", flags, (len(flags),), torch.int32, parameters[0].device)
        agree = (self._group.call("all_reduce", own, "sum") == own * self._group.size).all()
        call("prims.check", _core.read_scalar(agree))


class _Models:
    def __init__(self) -> None:
        # By the id of torch's reducer.
        self.seen: dict[int, Any] = {}
        self.reducers: dict[int, _Reducer] = {}


@stand_in("torch.nn.parallel.distributed:Join.notify_join_context")
def _note_model(_: Any, model: Any) -> None:
    """Each forward pass calls this, before it communicates."""
    if model._join_config.enable:
        refuse("torch.distributed.algorithms.Join", "give all processes as many batches")
    if not hasattr(model, "reducer"):
        return
    if model._comm_hooks or model._get_ddp_logging_data().get("comm_hook"):
        refuse(f"{_NAME} with a communication hook or mixed_precision", "use torch.autocast")
    if model._delay_all_reduce_params or hasattr(model, "buffer_hook"):
        refuse(f"{_NAME} with delay_all_reduce_named_params or a hook on its buffers", "omit it")
    per_trace(_Models).seen[id(model.reducer)] = model


@stand_in(f"{_REDUCER}.prepare_for_backward")
def _prepare_for_backward(_: Any, reducer: Any, outputs: Any) -> None:
    models, key = per_trace(_Models), id(reducer)
    if key not in models.reducers:
        models.reducers[key] = _Reducer(models.seen[key])
    models.reducers[key].expect_backward()
    only_inside(_NAME)


@stand_in("torch.distributed:_broadcast_coalesced")
def _broadcast_buffers(_: Any, group: Any, tensors: Sequence[Any], size: int, src: int = 0) -> None:
    members = Group.of(group)
    for tensor in tensors:
        c10d.broadcast(members, tensor, src)


@stand_in("torch.nn.parallel.distributed:_DDPSink.backward")
def _pass_gradients(_: Any, ctx: Any, *gradients: Any) -> tuple[Any, ...]:
    return None, *gradients


skip(
    f"{_REDUCER}.prepare_for_forward",
    f"{_REDUCER}._rebuild_buckets",
    "torch.distributed:Logger.set_runtime_stats_and_log",
    # A trace finds for itself which writes spoil a saved tensor.
    *(f"torch.autograd:_unsafe_preserve_version_counter.{m}" for m in ("__init__", "__exit__")),
)
refusal(
    f"wrapping a module in {_NAME}, or changing its reducer,",
    "do that before tracing",
    "torch.distributed:_verify_params_across_processes",
    "torch.distributed:_compute_bucket_assignment_by_size",
    "torch.distributed:_register_comm_hook",
    "torch.distributed:_register_builtin_comm_hook",
)
