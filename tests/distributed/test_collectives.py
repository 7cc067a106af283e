"""c10d's calls and the functional collectives give eager's values, in two processes."""

import copy
import json
import pickle
import runpy
import tempfile
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
import torch.distributed.nn.functional as differentiable
from torch.distributed import _functional_collectives as functional
from torch.distributed.distributed_c10d import _coalescing_manager
from torch.testing import assert_close

import tensormeta as tm
from support.jobs import on_two_ranks


def into(out, collective, *args, **kwargs):
    if work := collective(out, *args, **kwargs):
        work.wait()
    return out


def world():
    return dist.group.WORLD


def gather(x, rank):
    parts = [x * 0, x * 0] if rank == 1 else None
    dist.gather(x, parts, dst=1)
    return parts or []


def reduce(x, rank):
    dist.reduce(x, 1, dist.ReduceOp.MAX)
    return [x] * rank


def coalesced(x, rank):
    with _coalescing_manager(async_ops=True) as manager:
        dist.all_reduce(x[0])
        dist.all_reduce(x[2])
    manager.wait()
    return x


def one_way(x, rank):
    dist.send(x, 1, tag=3) if rank == 0 else dist.recv(x, 0, tag=3)
    return x


def ring(x, rank):
    first, second = torch.empty_like(x), torch.empty_like(x)
    works = [dist.irecv(first, 1 - rank), dist.irecv(second, 1 - rank)]
    works += [dist.isend(x, 1 - rank), dist.isend(x * 2, 1 - rank)]
    for work in reversed(works):
        work.wait()
    return first, second


def batch(x, rank):
    got = torch.empty_like(x)
    ops = [dist.P2POp(dist.isend, x, 1 - rank), dist.P2POp(dist.irecv, got, 1 - rank)]
    for work in dist.batch_isend_irecv(ops):
        work.wait()
    return got


def counted(x, rank):
    """The sizes that arrive depend on what the other process says, as between experts."""
    sent = (x[:2, 0] * 0).long() + torch.tensor([1 + rank, 3 - rank])
    received = into(torch.empty_like(sent), dist.all_to_all_single, sent).tolist()
    return into(x.new_empty(sum(received), 3), dist.all_to_all_single, x, received, sent.tolist())


PROGRAMS = {
    "all_reduce": lambda x, r: into(x, dist.all_reduce),
    "part of a tensor": lambda x, r: (dist.all_reduce(x[1:3], dist.ReduceOp.PRODUCT), x)[1],
    "bitwise": lambda x, r: into((x * 9).int(), dist.all_reduce, dist.ReduceOp.BXOR),
    "complex": lambda x, r: into(torch.complex(x, x + 1), dist.all_reduce),
    "future": lambda x, r: (
        dist.all_reduce(x, async_op=True).get_future().then(lambda f: f.value()[0] * 2).wait()
    ),
    "method": lambda x, r: (world().allreduce([x]).wait(), x)[1],
    "broadcast": lambda x, r: into(x, dist.broadcast, 1, async_op=True),
    "all_gather": lambda x, r: into([x * 0, x * 0], dist.all_gather, x),
    "all_gather of numbers": lambda x, r: into([x.sum(), x.sum()], dist.all_gather, x.max()),
    "all_gather_into_tensor": lambda x, r: into(x.repeat(2, 1), dist.all_gather_into_tensor, x),
    "reduce_scatter": lambda x, r: into(x * 0, dist.reduce_scatter, [x, x * 3]),
    "reduce_scatter_tensor": lambda x, r: into(x[:2] * 0, dist.reduce_scatter_tensor, x),
    "all_to_all_single": lambda x, r: into(x * 0, dist.all_to_all_single, x),
    "sizes from data": counted,
    "gather": gather,
    "scatter": lambda x, r: into(x * 0, dist.scatter, [x, x + 1] if r == 0 else None, src=0),
    "reduce": reduce,
    "barriers": lambda x, r: (dist.barrier(), dist.monitored_barrier(), x)[2],
    "coalesced": coalesced,
    "send": one_way,
    "isend": ring,
    "batch_isend_irecv": batch,
    "functional all_reduce": lambda x, r: functional.all_reduce(x.t(), "min", world()).wait(),
    "functional broadcast": lambda x, r: functional.broadcast(x, 1, world()) + 0,
    "functional coalesced": lambda x, r: [
        t + 0 for t in functional.all_reduce_coalesced([x, x[0]], "sum", world())
    ],
    "permute": lambda x, r: functional.permute_tensor(x.flatten(), [1, 0], world()) + 0,
}


@pytest.mark.parametrize("name", PROGRAMS)
@on_two_ranks
def test_a_call_gives_eagers_values(rank, name):
    def program(x):
        return PROGRAMS[name](x * 1, rank)

    trace, x = tm.trace(program, torch.randn(4, 3)), torch.randn(4, 3)
    want = program(x)
    simple = trace.eliminate_common_subexpressions().eliminate_dead_code()
    for run in (trace.run, simple.lower("prims").functionalize().simplify().run, trace.to_fx()):
        assert_close(run(x), want)


@on_two_ranks
def test_all_to_all_of_lists(rank):
    def program(x):
        return into([x.new_empty(1 + rank), x.new_empty(1 + rank)], dist.all_to_all, [x[:1], x[1:]])

    got = tm.trace(program, torch.zeros(3)).run(torch.arange(3.0) + 10 * rank)
    assert [part.tolist() for part in got] == [[[0], [10]], [[1, 2], [11, 12]]][rank]


@on_two_ranks
def test_a_sub_group(rank):
    group = dist.new_group([1])
    trace = tm.trace(lambda x: into(x + 1, dist.all_reduce, group=group), torch.ones(2))
    groups = [node.args[-2:] for node in trace.nodes if node.op.name == "all_reduce"]
    assert groups == [[], [((1,), 0)]][rank]
    assert trace.run(torch.ones(2)).tolist() == [2, 2]


@on_two_ranks
def test_tracing_sends_nothing(rank):
    """Only one rank traces, so anything that it sent would be taken for the sum that follows."""

    def decides(x):
        dist.all_reduce(x)
        return x + 1 if x.sum() > 0 else x

    if rank == 0:
        for program in PROGRAMS.values():
            tm.trace(lambda x, program=program: program(x, rank), torch.ones(4, 3))
        with pytest.raises(tm.DataDependentError):
            tm.trace(decides, torch.ones(4, 3))
    assert into(torch.tensor([rank + 1]), dist.all_reduce).item() == 3


GRADIENTS = {
    "all_reduce": lambda x: functional.all_reduce(x, "sum", world()),
    "all_gather": lambda x: functional.all_gather_tensor(x, 1, world()),
    "reduce_scatter": lambda x: functional.reduce_scatter_tensor(x, "sum", 0, world()),
    "all_to_all": lambda x: functional.all_to_all_single(
        x, [1 + 2 * dist.get_rank()] * 2, [1, 3], world()
    ),
    "in place": lambda x: into(x * 2, dist.all_reduce),
    "torch.distributed.nn": lambda x: differentiable.all_reduce(x),
}


@pytest.mark.parametrize("name", GRADIENTS)
@on_two_ranks
def test_a_gradient_is_eagers(rank, name):
    def loss(x):
        return (GRADIENTS[name](x.sin()) * (rank + 1)).square().sum()

    def gradient(x, loss=loss):
        return torch.autograd.grad(loss(x), x)[0]

    x = torch.randn(4, 3, requires_grad=True)
    want, trace = gradient(x), tm.trace(loss, x)
    assert_close(tm.trace(gradient, x).lower("prims").run(x), want)
    assert_close(gradient(x, trace.lower("prims").run), want)
    pair = trace.differentiate()
    assert_close(pair.backward.run(pair.forward.run(x)[1], [torch.ones(())])[0][0], want)


@on_two_ranks
def test_vmap_sends_the_batch_at_once(rank):
    def one(x):
        x = tm.prims.all_gather(tm.prims.all_reduce(x, "max", (0, 1), rank) * x, (0, 1), rank)
        x = tm.prims.all_to_all(x, (4, 4), (4, 4), (0, 1), rank)
        return tm.prims.reduce_scatter(x, "sum", (0, 1), rank)

    xs = torch.randn(3, 4, 5)
    single = tm.trace(one, xs[0])
    assert_close(tm.trace(torch.vmap(one), xs).run(xs), torch.stack(list(map(single.run, xs))))


@on_two_ranks
def test_a_trace_is_stored_with_its_collectives(rank):
    def program(x):
        dist.barrier()
        return ring(into(x.repeat(2, 1), dist.all_gather_into_tensor, x), rank)

    trace, x = tm.trace(program, tm.TensorProxy((tm.Dim("n"), 3))), torch.randn(5, 3)
    assert not trace.guards
    with tempfile.TemporaryDirectory() as folder:
        trace.save(path := Path(folder) / "step.trace")
        for other in (tm.load(path), pickle.loads(pickle.dumps(trace)), copy.deepcopy(trace)):
            assert_close(other.run(x), program(x))
    assert "prims.wait_for_sends" in json.dumps(trace.to_json())


@on_two_ranks
def test_a_run_checks_its_groups_and_sizes_before_it_sends(rank):
    def program(x, group):
        x = tm.prims.all_reduce(x, "sum", (0, 1), rank)
        return tm.prims.reduce_scatter(x, "sum", *group)

    x = tm.TensorProxy((tm.Dim("n"),))
    for group, size, message in [
        (((0, 1), 0), 3, r"n % 2"),
        (((0, 1), 1), 4, "of rank 1 in the group of the ranks 0, 1, and this is rank 0"),
        (
            (tuple(range(8)), 0),
            8,
            r"ranks 0, 1, \.\.\., 7, and this job of 2 processes has no such",
        ),
    ][: 3 * (rank == 0)]:
        trace = tm.trace(lambda x, group=group: program(x, group), x)
        for run in (trace.run, trace.to_fx()):
            with pytest.raises(tm.GuardError, match=message):
                run(torch.ones(size))
    assert into(torch.tensor([rank + 1]), dist.all_reduce).item() == 3


@on_two_ranks
def test_the_prims_examples_are_true(rank):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "prim_reference.py"))
    (family,) = (found for found in script["families"]() if found.name == "collectives")
    names = {entry.name: getattr(tm.prims, entry.name) for entry in family.entries}
    names |= {"rank": rank, "int64": torch.int64, "cpu": "cpu"}
    names["tensor"] = lambda values: torch.tensor(values)
    for entry in family.entries:
        got = tm.trace(lambda call=entry.call: eval(call, names)).run()
        assert (got if got is None else got.tolist()) == eval(entry.result, names), entry.name
