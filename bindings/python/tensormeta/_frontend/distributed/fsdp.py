"""FSDP2. Its own hooks are traced, on state that is put back afterwards.

Eager frees a gathered weight and refills its storage. Here each gather makes a new weight, and the
backward pass reads the newest in place of what it saved.
"""

from __future__ import annotations

import copy
import functools
from typing import Any

import torch

from ... import _core
from ..._proxies import autograd
from .. import private
from ..tensor import MODE
from .dtensor_graph import local_of
from .stand_ins import (
    AtEnd,
    only_inside,
    per_trace,
    refusal,
    refuse,
    refuse_run,
    skip,
    stand_in,
    target_of_mesh,
)

_PACKAGE = "torch.distributed.fsdp._fully_shard"
_STATE = f"{_PACKAGE}._fsdp_state:FSDPState"
_GROUP = f"{_PACKAGE}._fsdp_param_group:FSDPParamGroup"
_PARAM = f"{_PACKAGE}._fsdp_param:FSDPParam"
_CLASSES = _STATE, f"{_STATE}Context", _GROUP, _GROUP.replace("ParamGroup", "CommContext"), _PARAM
_Group = private.find(_GROUP)
_needing_grad = private.find_newer(f"{_PACKAGE}._fsdp_state:collect_grad_tensors") or (
    lambda output: [x for x in private.tree_flatten(output)[0] if getattr(x, "requires_grad", 0)]
)

# What a program may set on a group of parameters, and changes what a step computes or sends.
_SETTINGS = (
    *("reduce_grads", "all_reduce_grads", "reshard_after_backward", "gradient_divide_factor"),
    *("reduce_scatter_unused_params", "force_sum_reduction_for_comms", "_all_reduce_hook"),
)


class _Copies:
    """FSDP's objects as they were before the trace."""

    def __init__(self) -> None:
        # By id: the object, its attributes, and the items of those that are containers.
        self._saved: dict[int, tuple[Any, dict[str, Any], dict[str, Any]]] = {}
        self._in_use: dict[int, Any] = {}
        # By the id of an FSDPParam, each weight that has been gathered for it.
        self.gathered: dict[int, list[Any]] = {}
        self.has_backward = False
        # Whether a mesh of CPUs stands for one of the target's devices.
        self.is_retargeted = False
        self._watcher = _core.current_watcher()
        self._watcher.undo.append(self._restore)
        per_trace(AtEnd).append(self._finish)

    def save(self, *objects: Any) -> None:
        for value in objects:
            if id(value) not in self._saved:
                attributes = dict(vars(value))
                held = {k: copy.copy(v) for k, v in attributes.items() if type(v) in (list, dict)}
                self._saved[id(value)] = value, attributes, held

    def retargeted(self, device: Any) -> Any:
        """FSDP itself can shard only for a device that is there."""
        if (target := target_of_mesh(device.type)) is None:
            return device
        self.is_retargeted = True
        return _core.to_torch(target)

    def use(self, group: Any) -> None:
        """Has the group forget the real tensors that it gathers into."""
        if id(group) in self._in_use:
            return
        self.save(group, group.comm_ctx, *group.fsdp_params)
        if not group.is_sharded or _holds_gradients(group):
            refuse(
                "an FSDP module that holds gathered weights or gradients that are not reduced",
                "finish its step, or call its reshard(), before tracing",
            )
        self._in_use[id(group)] = group
        group.device = self.retargeted(group.device)
        for module in group.modules:
            self._watcher.reached.add(module)
            list(module.modules())  # Each run finds the weights by way of these.
        for param in group.fsdp_params:
            place = param._module_info
            param.sharded_param = getattr(place.module, place.param_name)
            if hasattr(param.sharded_param._local_tensor, "fsdp_pre_all_gather"):
                refuse("a weight with an fsdp_pre_all_gather", "keep it a plain tensor")
            param.device = group.device
            param._sharding_spec = param.sharded_param._spec
            vars(param).pop("_unsharded_param", None)

    def _restore(self) -> None:
        for group in self._in_use.values():
            for param in group.fsdp_params:
                _place(None, param, param.sharded_param)
        for value, attributes, held in self._saved.values():
            vars(value).clear()
            vars(value).update(attributes)
            for name, items in held.items():
                _core.refill(attributes[name], _core.items_of(items))
            attributes.get("_modules_to_run_forward", set()).clear()
        self._in_use, self._saved = {}, {}

    def _finish(self) -> None:
        """A run leaves the modules sharded, and repeats only the program's settings."""
        used, watcher = list(self._in_use.values()), self._watcher
        if any(map(_holds_gradients, used)):
            refuse_run(
                "it leaves gradients in FSDP that are not reduced: trace all the micro-batches of "
                "a step together"
            )
        groups = [value for value, *_ in self._saved.values() if isinstance(value, _Group)]
        left = [(g, name, getattr(g, name)) for g in groups for name in _SETTINGS]
        self._restore()
        for group, name, value in left:
            if watcher.read(group, name) is not value:
                watcher.write(group, name, value)
        # These may hold the gradients of a step that eager has begun.
        for group in used if self.has_backward else ():
            watcher.read(group, "_partial_reduce_output")
            for param in group.fsdp_params:
                watcher.read(param, "unsharded_accumulated_grad")
                if (gathered := watcher.read(param, "_unsharded_param")) is not None:
                    watcher.read(gathered, "grad")


def _holds_gradients(group: Any) -> bool:
    gathered = (getattr(param, "_unsharded_param", None) for param in group.fsdp_params)
    return (
        group._partial_reduce_output is not None
        or any(param.unsharded_accumulated_grad is not None for param in group.fsdp_params)
        or any(weight is not None and weight.grad is not None for weight in gathered)
    )


@stand_in(*(f"{path}.__setattr__" for path in _CLASSES))
def _assign(original: Any, owner: Any, name: str, value: Any) -> None:
    per_trace(_Copies).save(owner)
    original(owner, name, value)


@stand_in(f"{_STATE}._lazy_init")
def _start(original: Any, state: Any) -> None:
    """Each forward pass calls this first."""
    copies = per_trace(_Copies)
    copies.save(state, state._state_ctx, state._comm_ctx)
    state._device = copies.retargeted(state._device)
    for group in state._fsdp_param_groups:
        copies.use(group)
    original(state)


@stand_in(
    *(f"{_PACKAGE}._fsdp_{name}:_get_device_handle" for name in ("param_group", "collectives"))
)
def _streams_of(original: Any, *args: Any) -> Any:
    return torch.cpu if per_trace(_Copies).is_retargeted else original(*args)


@stand_in("torch.cpu:Stream.record_event")
def _record_event(*_: Any) -> Any:
    """FSDP insists on an event for any other device, and the CPU's streams give none."""
    return torch.cpu.Event()


@stand_in(f"{_GROUP}.lazy_init")
def _start_group(_: Any, group: Any) -> None:
    per_trace(_Copies).use(group)
    group.comm_ctx.device_handle = group.device_handle
    group._init_mp_dtypes()


@stand_in(f"{_GROUP}.unshard")
def _unshard(original: Any, group: Any, *args: Any, **kwargs: Any) -> None:
    per_trace(_Copies).use(group)
    if group.is_sharded and group._all_gather_result is None:
        for param in group.fsdp_params:
            param._sharded_param_data = _padded_shard(param)
    original(group, *args, **kwargs)


def _padded_shard(param: Any) -> Any:
    with torch.no_grad():
        flat = param.sharded_param._local_tensor.detach().reshape(-1)
        missing = param.padded_sharded_param_size.numel() - flat.numel()
        return torch.nn.functional.pad(flat, (0, missing)) if missing else flat


@stand_in(f"{_PARAM}.init_all_gather_outputs")
def _allocate(original: Any, param: Any, *args: Any, **kwargs: Any) -> None:
    param.all_gather_outputs = []
    original(param, *args, **kwargs)


@stand_in(f"{_PARAM}.init_unsharded_param")
def _make_weight(original: Any, param: Any) -> None:
    vars(param).pop("_unsharded_param", None)
    original(param)
    weight, earlier = param._unsharded_param, per_trace(_Copies).gathered.setdefault(id(param), [])
    for old in earlier:
        _core.move_saved(local_of(old), local_of(weight))
    if earlier:
        _pass_gradient(param, earlier[-1])
    earlier.append(weight)
    if weight.requires_grad:
        weight.register_post_accumulate_grad_hook(functools.partial(_pass_gradient, param))


def _pass_gradient(param: Any, weight: Any) -> None:
    """To the newest weight, on which FSDP looks for it."""
    newest = param._unsharded_param
    with MODE, torch.no_grad():
        if weight is not newest and (gradient := weight.grad) is not None:
            newest.grad = gradient if newest.grad is None else newest.grad.add_(gradient)
            weight.grad = None


@stand_in(f"{_PARAM}._setattr_on_modules")
def _place(_: Any, param: Any, weight: Any) -> None:
    """Unseen by the watch, since a run has no gathered weight to put there."""
    place = param._module_info
    modules = place.module, *place.shared_modules
    for module, name in zip(modules, (place.param_name, *place.shared_param_names), strict=True):
        object.__getattribute__(module, "_parameters")[name] = weight


@stand_in(f"{_STATE}._register_pre_backward_hook")
def _expect_backward(_: Any, state: Any, output: Any) -> Any:
    for tensor in _needing_grad(output) if torch.is_grad_enabled() else ():
        only_inside("an FSDP module")
        tensor.register_hook(state._pre_backward)
    return output


@stand_in(f"{_STATE}._pre_backward", f"{_GROUP}.post_backward")
def _in_backward(original: Any, *args: Any) -> Any:
    if torch.is_grad_enabled():
        refuse("create_graph=True through an FSDP module", "leave it out")
    per_trace(_Copies).has_backward = True
    with MODE:
        return original(*args)


@stand_in(f"{_STATE}._register_root_post_backward_final_callback")
def _queue_last_step(_: Any, state: Any) -> None:
    if not state._state_ctx.post_backward_final_callback_queued:
        state._state_ctx.post_backward_final_callback_queued = True
        last_step = state._root_post_backward_final_callback
        autograd.notes().after_backward.append(
            functools.partial(_core.backward_at_this_site(), last_step)
        )


skip(
    f"{_PARAM}.alloc_all_gather_outputs",
    f"{_PARAM}.free_unsharded_param",
    f"{_PACKAGE}._fsdp_param_group:alloc_storage",
)
refusal("calling fully_shard in traced code", "shard the model first", f"{_STATE}.init")
