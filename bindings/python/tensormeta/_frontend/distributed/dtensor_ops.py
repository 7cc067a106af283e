"""One of ATen's ops on DTensors: torch chooses the placements, and the shards' op is traced.

That op has the gradient that it has on plain tensors. This says how its cotangents must be placed
for that, and how its gradients then are.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate

from ... import _core
from ..._errors import MetaRuntimeError
from ..._proxies.values import is_symbolic, leaves, map_leaves
from .. import private
from ..tensor import MODE
from .dtensor_graph import Graph, detached, is_dtensor, local_of
from .stand_ins import per_trace, refuse, stand_in, untraced

aten = torch.ops.aten
_dispatcher = DTensor._op_dispatcher
_redistribute = private.find("torch.distributed.tensor._redistribute:redistribute_local_tensor")
_find_shard = private.find("torch.distributed.tensor._utils:compute_local_shape_and_global_offset")
_generators = private.find("torch.distributed.tensor._random:")
_TensorMeta = private.find("torch.distributed.tensor._dtensor_spec:TensorMeta")

# These work out ranks, on real tensors.
for _name in ("__getitem__", "__repr__", "_concatenate"):
    stand_in(f"torch.distributed.device_mesh:DeviceMesh.{_name}")(untraced)


@stand_in(
    "torch.distributed.tensor._sharding_prop:ShardingPropagator._propagate_tensor_meta_non_cached",
    untraced_too=True,
)
def _infer_whole(_: Any, propagator: Any, schema: Any) -> Any:
    """The results of an op on whole tensors, for which torch would ask its fake ones."""

    def describe(result: Any) -> Any:
        if not _core.is_tensor(result):
            return None
        shape, strides = (tuple(map(int, numbers)) for numbers in (result.shape, result.stride()))
        return _TensorMeta(torch.Size(shape), strides, result.dtype)

    def infer() -> Any:
        with private.with_modes(), MODE:
            result = schema.op(*schema.gen_fake_args(), **schema.gen_fake_kwargs())
            count, found = len(private.schema_of(schema.op).returns), map_leaves(describe, result)
            is_list = count == 1 and type(found) is tuple
            return None if count == 0 else list(found) if is_list else found

    return _core.record(lambda: _core.run_traced(infer, (), {}), True)


def _as_constant(value: Any) -> Any:
    """No placement depends on the value of a float, such as an optimizer's step size."""
    if isinstance(value, (_core.SymFloat, torch.SymFloat)):
        return 1.0
    return int(value) if is_symbolic(value) or isinstance(value, torch.SymInt) else value


def _is_masked(placement: Any) -> bool:
    """Whether it is that of an embedding whose rows are sharded."""
    return hasattr(placement, "mask_buffer")


def _keep_masks(specs: Sequence[Any]) -> None:
    """They are in torch's cache of placements, which must not keep a traced tensor."""
    for placement in (p for spec in specs for p in spec.placements if _is_masked(p)):
        state = vars(placement.mask_buffer)
        _core.current_watcher().undo.insert(0, functools.partial(state.update, dict(state)))


class _Placements:
    """Of the gradients of one call. On each dimension of the mesh:

    A shard's gradient is a shard, and that of a partial sum is replicated. A replicated tensor's is
    a partial sum if the results differ between processes, or if their cotangents are such sums.
    """

    def __init__(self, op: Any, operands: Sequence[Any]) -> None:
        self._op, self._operands, self._graph = op, operands, per_trace(Graph)
        self._results: Sequence[Any] = ()
        # For each result, the elements that this process does not contribute.
        self._masks: list[Any] = []
        self._is_summed: list[bool] = []

    def set_results(self, specs: Sequence[Any]) -> None:
        self._results = specs
        self._masks = [[p.mask_buffer.data for p in s.placements if _is_masked(p)] for s in specs]

    def _check(self) -> None:
        for spec in (*self._operands, *self._results):
            for placement in spec.placements:
                is_plain = type(placement) is Partial and placement.reduce_op in ("sum", "avg")
                is_masked = _is_masked(placement) and self._op in (
                    aten.embedding.default,
                    aten.gather.default,
                )
                if placement.is_partial() and not (is_plain or is_masked):
                    refuse(
                        f"the gradient of {self._op} on a DTensor that is placed as {placement}",
                        "redistribute its operand to Replicate() first",
                    )

    def _of_gradient(self, spec: Any) -> Any:
        placements = (
            Partial() if p.is_replicate() and is_summed else Replicate() if p.is_partial() else p
            for p, is_summed in zip(spec.placements, self._is_summed, strict=True)
        )
        return dataclasses.replace(spec, placements=tuple(placements))

    def to_shards(self, *cotangents: Any) -> list[Any]:
        self._check()
        given = [cotangent for cotangent in cotangents if cotangent is not None]
        self._is_summed = [
            any(not spec.placements[dim].is_replicate() for spec in self._results)
            or (
                all(spec.placements[dim].is_replicate() for spec in self._operands)
                and all(cotangent.placements[dim] == Partial() for cotangent in given)
            )
            for dim in range(self._results[0].mesh.ndim)
        ]
        shards = []
        for cotangent, spec, masks in zip(cotangents, self._results, self._masks, strict=True):
            shard: Any = None if cotangent is None else _placed(cotangent, self._of_gradient(spec))
            for mask in masks if shard is not None else ():
                shard = shard.masked_fill(mask if mask.ndim == shard.ndim else mask[..., None], 0)
            count = _count_averaged(spec)
            shards.append(shard if shard is None or count == 1 else shard / count)
        return shards

    def from_shards(self, *shards: Any) -> list[Any]:
        gradients = []
        for shard, spec in zip(shards, self._operands, strict=True):
            if shard is not None and (count := _count_averaged(spec)) != 1:
                shard = shard * count
            gradients.append(
                None if shard is None else self._graph.make(shard, self._of_gradient(spec))
            )
        return gradients


def _count_averaged(spec: Any) -> int:
    count = 1
    for dim, placement in enumerate(spec.placements):
        count *= spec.mesh.size(dim) if placement.is_partial("avg") else 1
    return count


def _placed(tensor: Any, target: Any) -> Any:
    """Its shard under the placements of `target`."""
    local, spec = tensor._local_tensor, tensor._spec
    # A shard becomes a partial sum only by way of a whole tensor.
    pairs = zip(spec.placements, target.placements, strict=True)
    between = tuple(Replicate() if new.is_partial() and old != new else new for old, new in pairs)
    for placements in (between, target.placements):
        if placements != spec.placements:
            step = dataclasses.replace(target, placements=placements, tensor_meta=spec.tensor_meta)
            local, spec = _redistribute(local, spec, step), step
    return local


def _by_own_backward(op: Any, args: Any, kwargs: Any) -> Any:
    """An op that torch has a handler for, as loss_parallel() gives those of cross entropy."""
    graph, handler = per_trace(Graph), _dispatcher._custom_op_handlers[op]
    if op is aten.as_strided.default:
        return handler(op, args, kwargs)
    with torch.no_grad():
        result = handler(op, args, kwargs)
    first = leaves(result)[0]
    is_inexact = is_dtensor(first) and (first.is_floating_point() or first.is_complex())
    if not (is_inexact and _differentiated(graph, leaves((args, kwargs)))):
        return result
    if op is aten._log_softmax.default:
        step, saved = aten._log_softmax_backward_data, (result, args[1], args[0].dtype)
    elif op in (aten.nll_loss_forward.default, aten.nll_loss2d_forward.default):
        step = getattr(aten, op.__name__.replace("forward.default", "backward"))
        saved = (*args, result[1])
    else:
        refuse(f"the gradient of {op} on DTensors", "call it on to_local()'s tensors")

    def backward(cotangent: Any) -> list[Any]:
        if cotangent is None:
            return [None]
        if step.default not in _dispatcher._custom_op_handlers:
            refuse("a backward pass outside the loss_parallel() of its loss", "call it inside")
        return [dispatch(step.default, (cotangent, *saved), {})]

    (linked,) = graph.link(str(op), [first], args[:1], backward)
    return linked if first is result else (linked, *result[1:])


def _differentiated(graph: Graph, values: Sequence[Any]) -> list[int]:
    """The positions of those that a gradient may come back to."""
    if not torch.is_grad_enabled():
        return []
    if any(_core.is_tensor(x) and not is_dtensor(x) and x.requires_grad for x in values):
        refuse("the gradient of a plain tensor that meets a DTensor", "use DTensor.from_local")
    return [i for i, x in enumerate(values) if is_dtensor(x) and graph.variable_of(x)]


def _plan(op: Any, args: Any, kwargs: Any) -> Any:
    if op is aten.equal.default:
        refuse("torch.equal of DTensors", "compare their full_tensor()s")
    info = _dispatcher.unwrap_to_op_info(op, *map_leaves(_as_constant, (tuple(args), kwargs)))
    mesh = info.compute_mesh
    if mesh.get_coordinate() is None:
        refuse("a DTensor on a mesh that this rank is not in", "trace a rank of that mesh")
    if op in _dispatcher._random_ops and (mesh.device_type != "cpu" or _generators._rng_tracker):
        refuse(
            f"{op} on a DTensor",
            "its numbers depend on a generator's offset, which a trace does not hold. Draw them "
            "for to_local()'s tensor",
        )
    untraced(_dispatcher.sharding_propagator.propagate, info)
    return info


def dispatch(op: Any, args: Any, kwargs: Any) -> Any:
    private.check_distributed()
    if op in _dispatcher._custom_op_handlers:
        return _by_own_backward(op, args, kwargs)
    graph, info = per_trace(Graph), _plan(op, args, kwargs)
    sharding = info.output_sharding
    flat = private.tree_flatten(tuple(args))[0] if info.args_tree_spec else list(args)
    specs, local_op = info.flat_args_schema, op
    if sharding.needs_redistribute:
        wanted = sharding.redistribute_schema
        specs = leaves(wanted.args_schema) if info.args_tree_spec else wanted.args_schema
        _keep_masks([spec for spec in specs if hasattr(spec, "placements")])
        with torch.no_grad():
            uses_values = sharding.use_val_from_redistribute_schema
            _dispatcher.redistribute_local_args(info, wanted, uses_values)
        local_op = wanted.op
    shards = list(info.local_args)
    for position, value in enumerate(flat[: len(shards)]):
        if isinstance(value, (_core.SymFloat, torch.SymFloat)):
            shards[position] = value

    varying = [] if op is aten.detach.default else _differentiated(graph, flat)
    if _differentiated(graph, leaves(kwargs)):
        refuse(f"the gradient of {op} for a DTensor that is passed by name", "detach it")
    rule = _Placements(op, [specs[i] for i in varying])
    if varying:
        shards = [detached(x) if _core.is_tensor(x) else x for x in shards]
        own, operands = [shards[i] for i in varying], [flat[i] for i in varying]
        for i, shard in zip(
            varying, graph.link(str(op), own, operands, rule.from_shards), strict=True
        ):
            shards[i] = shard
        if op is aten.embedding.default:
            _shift_padding(shards, specs)
    given = private.tree_unflatten(shards, info.args_tree_spec) if info.args_tree_spec else shards
    with torch.set_grad_enabled(bool(varying)):
        result = local_op(*given, **map_leaves(local_of, kwargs))
    return _wrap(op, args, kwargs, result, sharding.output_spec, rule if varying else None)


def _shift_padding(shards: list[Any], specs: Sequence[Any]) -> None:
    """An embedding's padding_idx counts the rows of the whole table."""
    if len(shards) > 3 and shards[3]:
        refuse("scale_grad_by_freq in an embedding of DTensors", "leave it out")
    if len(shards) < 3 or shards[2] < 0 or not any(p.is_shard(0) for p in specs[0].placements):
        return
    (count, _), (first, _) = untraced(
        _find_shard, specs[0].shape, specs[0].mesh, specs[0].placements
    )
    shards[2] = shards[2] - first if 0 <= shards[2] - first < count else -1


def _wrap(op: Any, args: Any, kwargs: Any, result: Any, spec: Any, rule: _Placements | None) -> Any:
    graph, schema = per_trace(Graph), private.schema_of(op)
    written = [
        args[i] if i < len(args) else kwargs.get(param.name)
        for i, param in enumerate(schema.arguments)
        if param.alias_info and param.alias_info.is_write
    ]
    if spec is None or not schema.returns:
        if rule and written:
            refuse(f"the gradient of {op} on DTensors", "use the op that is not in-place")
        return result if schema.returns else None
    shards, specs = leaves(result), leaves(spec)
    made = [
        graph.make(shard, own) if _core.is_tensor(shard) and own is not None else shard
        for shard, own in zip(shards, specs, strict=True)
    ]
    varying = [i for i, x in enumerate(made) if rule and is_dtensor(x) and shards[i].requires_grad]
    if rule and varying:
        rule.set_results([specs[i] for i in varying])
        pairs = [made[i] for i in varying], [shards[i] for i in varying]
        for i, linked in zip(varying, graph.link(str(op), *pairs, rule.to_shards), strict=True):
            made[i] = linked
    if all(returned.alias_info and returned.alias_info.is_write for returned in schema.returns):
        made = [_update(op, *pair) for pair in zip(leaves(written), made, strict=True)]
    found = iter(made)
    return map_leaves(lambda _: next(found), result)


def _update(op: Any, target: Any, value: Any) -> Any:
    """Gives the DTensor that an op has written to the history and placements of its result."""
    graph = per_trace(Graph)
    if not is_dtensor(target):
        refuse(f"{op} from a DTensor into a plain tensor", "use to_local() or full_tensor()")
    if torch.Tag.inplace_view in op.tags:
        refuse(f"{op} on a DTensor", "use the op that is not in-place")
    if (variable := graph.variable_of(value)) is not None:
        if (before := graph.variable_of(target)) is not None and before.is_leaf:
            raise MetaRuntimeError(
                f"{op} changes a leaf that requires grad in place: do that under no_grad"
                f"{_core.whereabouts()}"
            )
        graph.note_write(target)
        graph.bind(target, variable)
    if target.placements != value.placements:
        target._spec = value._spec
    return target
