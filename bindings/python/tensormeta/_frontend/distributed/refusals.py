"""The parts of torch.distributed that would communicate unseen, or change what no trace watches."""

from __future__ import annotations

import sys
from typing import Any

from .stand_ins import refusal, refuse, stand_in

_DIST = "torch.distributed"
_C10D = f"{_DIST}.distributed_c10d"
_OUTSIDE = "call it outside the traced function"
_COLLECTIVES = (
    *("allreduce", "allreduce_coalesced", "reduce", "broadcast", "allgather", "_allgather_base"),
    *("all_gather_single", "allgather_coalesced", "gather", "scatter", "reduce_scatter"),
    *("_reduce_scatter_base", "reduce_scatter_single", "alltoall", "alltoall_base"),
    *("all_to_all_single", "send", "recv", "recv_anysource", "barrier", "monitored_barrier"),
)
_STORE_METHODS = (
    *("set", "get", "add", "append", "compare_set", "check", "wait", "delete_key"),
    *("multi_set", "multi_get", "queue_push", "queue_pop"),
)


@stand_in(f"{_C10D}:_get_object_coll_device", f"{_C10D}:_object_to_tensor")
@stand_in(f"{_C10D}:_tensor_to_object")
def _objects(original: Any, *args: Any, **kwargs: Any) -> Any:
    """The public functions may have been imported by name, so this is a step that they take."""
    frame: Any = sys._getframe(2)
    if frame.f_code.co_name == "barrier":
        return original(*args, **kwargs)
    while frame.f_code.co_name.startswith("<"):
        frame = frame.f_back
    refuse(
        f"{_DIST}.{frame.f_code.co_name}",
        f"a trace cannot know the objects of other processes. Send tensors, or {_OUTSIDE}",
    )


refusal(
    "a collective of a process group's backend",
    "call it on the ProcessGroup",
    *(f"{_C10D}:torch._C._distributed_c10d.Backend.{name}" for name in _COLLECTIVES),
)
refusal(
    "gather_single, or a window on another process's memory,",
    "use gather, or send and recv",
    *(f"{_DIST}:ProcessGroup.{n}" for n in ("gather_single", "gather_into_tensor", "new_window")),
)
refusal(
    "a torch.distributed.Store",
    "a run would not ask it again. Use it outside the traced function",
    *(f"{_DIST}:Store.{name}" for name in _STORE_METHODS),
)
refusal(
    "ending or changing a process group",
    _OUTSIDE,
    *(f"{_DIST}:ProcessGroup.{name}" for name in ("shutdown", "abort", "merge_remote_group")),
    *(f"{_DIST}:ProcessGroup.{name}" for name in ("split_group", "reconfigure")),
    f"{_C10D}:_validate_shrink_inputs",
)
refusal(
    "FullyShardedDataParallel, the first FSDP,",
    "use torch.distributed.fsdp.fully_shard",
    f"{_DIST}.fsdp.fully_sharded_data_parallel:_root_pre_forward",
    f"{_DIST}.fsdp._unshard_param_utils:_unshard_params_for_summon",
    f"{_DIST}.fsdp._runtime_utils:_lazy_init",
)
refusal(
    "a schedule of torch.distributed.pipelining",
    "trace the module of each stage, or write the schedule with send and recv",
    f"{_DIST}.pipelining.schedules:PipelineScheduleSingle.step",
    f"{_DIST}.pipelining.schedules:PipelineScheduleMulti.step",
    f"{_DIST}.pipelining.stage:_PipelineStageBase.forward_one_chunk",
)
for _name in ("ZeroRedundancyOptimizer", "PostLocalSGDOptimizer"):
    refusal(_name, "step it outside the trace, or use fully_shard", f"{_DIST}.optim:{_name}.step")
refusal(
    "torch.distributed.rpc",
    _OUTSIDE,
    *(f"{_DIST}.rpc.api:{name}" for name in ("_invoke_rpc", "_to_worker_info")),
)
refusal(
    "torch.distributed.checkpoint",
    _OUTSIDE,
    f"{_DIST}.checkpoint.utils:_DistWrapper.__init__",
)
refusal(
    "symmetric memory",
    "use the collectives of torch.distributed",
    f"{_C10D}:torch._C._distributed_c10d._SymmetricMemory.rendezvous",
    f"{_C10D}:torch._C._distributed_c10d._SymmetricMemory.barrier",
)
