"""One process traces any rank of a large job: its shapes, its traffic, and what is refused."""

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import _functional_collectives as functional
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.tensor import DTensor, Shard, init_device_mesh
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel

import tensormeta as tm
from support.jobs import fake_job

ROWS = tm.TensorProxy((8 * tm.Dim("n"), 4))
GROUP = tuple(range(8)), 3


@pytest.fixture(autouse=True)
def rank_3_of_8():
    with fake_job(3, 8):
        yield


def sent(trace, module=""):
    return {name: str(size) for name, size in trace.summary().traffic.get(module, {}).items()}


@pytest.mark.parametrize(
    ("name", "arguments", "formula"),
    [
        ("all_reduce", ("sum",), "224*n"),
        ("all_gather", (), "896*n"),
        ("reduce_scatter", ("max",), "112*n"),
        ("all_to_all", ([ROWS.shape[0] // 8] * 8,) * 2, "112*n"),
        ("broadcast_from", (3,), "128*n"),
        ("broadcast_from", (4,), None),
        ("send", (0, 0), "128*n"),
    ],
)
def test_the_bytes_that_a_prim_sends_around_a_ring(name, arguments, formula):
    trace = tm.trace(lambda x: getattr(tm.prims, name)(x, *arguments, *GROUP), ROWS)
    assert sent(trace) == ({name: formula} if formula else {})


class Summed(nn.Linear):
    def forward(self, x):
        return functional.all_reduce(super().forward(x), "sum", dist.group.WORLD)


def test_traffic_is_by_module_and_in_the_table():
    model = nn.Sequential(Summed(4, 2), nn.ReLU(), Summed(2, 6))
    trace = tm.trace(model, tm.TensorProxy((tm.Dim("n", example=1024), 4)))
    assert [sent(trace, module).get("all_reduce") for module in ("", "0", "1", "2")] == [
        *("56*n", "14*n", None, "42*n")
    ]
    table = str(trace.summary())
    for text in ("Sent\n", "42.0 KiB\n", "56.0 KiB by all_reduce", "sent by all_reduce: 56*n"):
        assert text in table
    assert "Sent" not in str(tm.trace(model[1], ROWS).summary())


def test_a_backward_pass_sends_at_its_module():
    model = nn.Sequential(Summed(4, 2))
    assert sent(tm.trace(lambda x: model(x).sum().backward(), ROWS), "model.0") == {
        "all_reduce": "224*n"
    }


@pytest.mark.parametrize("ranks", [(8,), (2, 4)])
def test_fsdp_on_a_mesh_of_cpus_traces_for_a_gpu(ranks):
    mesh = init_device_mesh("cpu", ranks, mesh_dim_names=("replicas", "shards")[-len(ranks) :])
    with torch.device("meta"):
        model = nn.Sequential(nn.Linear(4, 16), nn.Linear(16, 3))
    for module in (model[0], model):
        fully_shard(module, mesh=mesh)
    optimizer = torch.optim.SGD(model.parameters())

    def step(x):
        model(x).sum().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    traces = {}
    for device in ("cuda:0", "cpu"):
        with tm.target(device):
            traces[device] = tm.trace(step, ROWS)  # FSDP moves its inputs.
        sending = [node for node in traces[device].nodes if node.op.name.startswith("all_")]
        assert {str(node.result.device) for node in sending} == {device}
    assert sent(traces["cuda:0"]) == sent(traces["cpu"])


@pytest.mark.parametrize("kind", ["cpu", "cuda"])
@pytest.mark.parametrize(
    "move",
    [
        lambda d: d,
        lambda d: d.cpu().to("cuda"),
        lambda d: d.cpu().cuda(),
        lambda d: d.cpu().cuda(0, non_blocking=True),
        lambda d: torch.zeros_like(d, device="cuda"),
    ],
)
def test_a_dtensor_moves_to_a_gpu_that_is_not_there(kind, move):
    mesh = init_device_mesh(kind, (8,))
    x = tm.TensorProxy((2, 4), device="cuda")
    with tm.target("cuda"):
        whole = tm.infer(lambda x: move(DTensor.from_local(x, mesh, [Shard(0)])).full_tensor(), x)
    assert (whole.shape, str(whole.device), mesh.device_type) == ((16, 4), "cuda:0", kind)


def test_a_loop_sends_on_each_trip():
    def program(rows):
        return torch._higher_order_ops.map(lambda row: tm.prims.all_gather(row, *GROUP), rows)

    assert sent(tm.trace(program, ROWS)) == {"all_gather": "896*n"}


def test_no_pass_drops_merges_or_reorders_collectives():
    def program(x):
        first = functional.all_reduce(x, "sum", dist.group.WORLD)
        dist.barrier()
        functional.all_gather_tensor(x, 0, dist.group.WORLD)
        dist.all_reduce(x.clone())
        return first + functional.all_reduce(x, "sum", dist.group.WORLD)

    trace = tm.trace(program, ROWS).lower("prims").functionalize()
    trace = trace.eliminate_common_subexpressions().eliminate_dead_code().simplify()
    assert [node.op.name for node in trace.nodes if "effect" in node.op.traits] == [
        *("all_reduce", "barrier", "all_gather", "all_reduce", "all_reduce")
    ]


def test_a_dtensors_shapes_do_not_come_from_fake_tensors(monkeypatch):
    model = nn.Sequential(nn.Linear(5, 24), nn.Linear(24, 7))
    plan = {"0": ColwiseParallel(), "1": RowwiseParallel()}
    parallelize_module(model, init_device_mesh("cpu", (8,)), plan)
    monkeypatch.delattr(torch._subclasses.FakeTensorMode, "dispatch")
    trace = tm.trace(model, torch.ones(11, 5))
    assert (trace.outputs.shape, sent(trace)) == ((11, 7), {"all_reduce": "539"})


@pytest.mark.parametrize(
    ("program", "error", "message"),
    [
        (lambda x: dist.reduce_scatter_tensor(x[:1], x), RuntimeError, r"group \(8\) must divide"),
        (lambda x: dist.all_to_all_single(x * 0, x), RuntimeError, r"group \(8\) must divide"),
        (lambda x: dist.all_gather([x] * 3, x), RuntimeError, "each of the 8 processes, not 3"),
        (lambda x: dist.all_gather_into_tensor(x * 0, x), RuntimeError, "does not fit its output"),
        (lambda x: dist.broadcast(x, 8), ValueError, "8"),
        (lambda x: dist.send(x, 9), ValueError, "9"),
        (lambda x: functional.broadcast(x, 8, dist.group.WORLD), ValueError, "outside the group"),
    ],
)
def test_bad_input(program, error, message):
    with pytest.raises(error, match=message):
        tm.trace(program, torch.ones(5, 2))


def with_hook():
    model = DistributedDataParallel(nn.Linear(2, 2))
    model.register_comm_hook(None, lambda state, bucket: None)
    return model


@pytest.mark.parametrize(
    ("build", "name"),
    [
        (lambda: lambda x: dist.all_gather_object([None] * 8, 1), "all_gather_object"),
        (lambda: lambda x: dist.broadcast_object_list([1]), "broadcast_object_list"),
        (lambda: dist.recv, "from any source"),
        (lambda: lambda x: dist.new_group([0, 3]), "new_group"),
        (lambda: lambda x: dist.destroy_process_group(), "ending or changing"),
        (lambda: lambda x: dist.HashStore().add("key", 1), "Store"),
        (lambda: lambda x: DistributedDataParallel(nn.Linear(2, 2)), "wrapping a module"),
        (lambda: lambda x: fully_shard(nn.Linear(2, 2)), "fully_shard|DeviceMesh"),
        (with_hook, "communication hook"),
        (
            lambda: FullyShardedDataParallel(nn.Linear(2, 2), device_id=torch.device("cpu")),
            "the first FSDP",
        ),
    ],
)
def test_what_would_communicate_unseen_is_refused(build, name):
    program = build()
    with pytest.raises(tm.UnsupportedError, match=name):
        tm.trace(program, torch.ones(5, 2))


def test_a_run_outside_the_job_is_refused():
    trace = tm.trace(lambda x: tm.prims.all_reduce(x, "sum", tuple(range(1024)), 3), ROWS)
    with pytest.raises(tm.GuardError, match="this job of 8 processes has no such group"):
        trace.run(torch.ones(8, 4))
