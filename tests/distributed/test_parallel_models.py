"""Steps of data-parallel and tensor-parallel models leave what eager's do, in two processes."""

import contextlib

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import (
    DTensor,
    Partial,
    Replicate,
    Shard,
    distribute_tensor,
    init_device_mesh,
)
from torch.distributed.tensor.parallel import (
    ColwiseParallel,
    PrepareModuleInput,
    RowwiseParallel,
    SequenceParallel,
    loss_parallel,
    parallelize_module,
)
from torch.nn import functional
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import tensormeta as tm
from support.jobs import on_two_ranks


def whole(tensor):
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def state_of(model):
    tensors = [*model.parameters(), *model.buffers()]
    return [(whole(t.detach()), whole(t.grad)) for t in tensors]


def compare(build, make_input, **tolerance):
    """`build` gives a model and its step. Runs of the trace, and then eager, go on alike."""
    (ours, traced), (theirs, eager) = (torch.manual_seed(0) and build() for _ in range(2))
    before = [t.clone() for t, _ in state_of(ours)]
    trace = tm.trace(traced, make_input())
    assert_close(state_of(ours), [(t, None) for t in before], rtol=0, atol=0)
    for step in (trace.run, trace.lower("prims").run, trace.run, traced):
        x = make_input()
        assert_close(step(x), eager(x), **tolerance)
        assert_close(state_of(ours), state_of(theirs), **tolerance)
    return trace


def own_batches(rank):
    generator = torch.Generator().manual_seed(rank)
    return lambda: torch.randn(4, 6, generator=generator)


def stepping(model, backward, optimizer=torch.optim.SGD, **options):
    update = optimizer(model.parameters(), lr=0.05, **options)

    def step(x):
        update.zero_grad()
        loss = backward(x)
        update.step()
        return whole(loss.detach())

    return model, step


def descend(model, x):
    loss = model(x).float().square().mean()
    loss.backward()
    return loss


class Net(nn.Module):
    def __init__(self, norm=nn.Identity, has_unused=False):
        super().__init__()
        self.first, self.norm, self.last = nn.Linear(6, 8), norm(8), nn.Linear(8, 3)
        self.unused = nn.Linear(2, 2) if has_unused else None
        self.call = lambda module, x: module(x)

    def forward(self, x):
        return self.last(self.call(self.norm, self.first(x).tanh()))


def names_of(trace):
    return [node.op.name for node in trace.nodes if "effect" in node.op.traits and node.args[1:]]


DDP = {
    "plain": lambda: DistributedDataParallel(Net()),
    "buffers": lambda: DistributedDataParallel(Net(nn.BatchNorm1d)),
    "unused": lambda: DistributedDataParallel(Net(has_unused=True), find_unused_parameters=True),
    "static": lambda: DistributedDataParallel(Net(has_unused=True), static_graph=True),
    "bucket views": lambda: DistributedDataParallel(Net(), gradient_as_bucket_view=True),
}


@pytest.mark.parametrize("name", DDP)
@on_two_ranks
def test_a_ddp_step(rank, name):
    def build():
        model = DDP[name]()
        return stepping(model, lambda x: descend(model, x), momentum=0.9)

    compare(build, own_batches(rank))


@on_two_ranks
def test_ddp_reduces_nothing_under_no_sync(rank):
    def build():
        model = DDP["buffers"]()

        def accumulate(x):
            with model.no_sync():
                descend(model, x * 2)
            return descend(model, x)

        return stepping(model, accumulate)

    names = names_of(compare(build, own_batches(rank)))
    assert (names.count("all_reduce"), names.count("broadcast_from")) == (6, 3)


@on_two_ranks
def test_ddp_raises_on_all_ranks_if_they_leave_out_other_parameters(rank):
    net = Net(nn.LayerNorm)
    net.call = lambda module, x: module(x) if rank else x
    model = DistributedDataParallel(net, find_unused_parameters=True)
    trace = tm.trace(lambda x: descend(model, x).detach(), torch.ones(4, 6))
    with pytest.raises(tm.GuardError, match="assert"):
        trace.run(torch.ones(4, 6))


def sharded(options=None, mesh=(2,), **net):
    model = Net(lambda size: nn.Sequential(nn.LayerNorm(size), nn.Linear(size, size)), **net)
    names = ("replicas", "shards")[-len(mesh) :]
    options = {"mesh": init_device_mesh("cpu", mesh, mesh_dim_names=names), **(options or {})}
    for module in (model.norm, model.last, model):
        fully_shard(module, **options)
    return model


def calling(call):
    model = sharded()
    model.call = call
    return model


FSDP = {
    "plain": sharded,
    "kept": lambda: sharded({"reshard_after_forward": False}),
    "unused": lambda: sharded(has_unused=True),
    "replicated": lambda: sharded(mesh=(2, 1)),
    "columns": lambda: sharded({"shard_placement_fn": lambda p: Shard(p.ndim - 1)}),
    "mixed": lambda: sharded({"mp_policy": MixedPrecisionPolicy(torch.float64, torch.float32)}),
    "twice": lambda: calling(lambda module, x: module(module(x))),
    "checkpoint": lambda: calling(lambda module, x: checkpoint(module, x, use_reentrant=False)),
}


@pytest.mark.parametrize("name", FSDP)
@on_two_ranks
def test_an_fsdp_step(rank, name):
    def build():
        model = FSDP[name]()
        return stepping(model, lambda x: descend(model, x), momentum=0.9)

    compare(build, own_batches(rank))


@on_two_ranks
def test_fsdp_accumulates_clips_and_keeps_adams_state(rank):
    def build():
        model = sharded()

        def accumulate(x):
            for is_last in (False, True):
                model.set_requires_gradient_sync(is_last)
                loss = descend(model, x + is_last)
            nn.utils.clip_grad_norm_(model.parameters(), 0.1)
            return loss

        return stepping(model, accumulate, torch.optim.AdamW, eps=1e-4)

    assert names_of(compare(build, own_batches(rank))).count("reduce_scatter") == 3


@on_two_ranks
def test_a_run_does_not_lose_the_gradients_that_eager_has_left_in_fsdp(rank):
    model, x = sharded(), torch.ones(4, 6)
    descend(model, x)
    trace = tm.trace(lambda x: descend(model, x).detach(), x)
    descend(model, x), trace.run(x)
    model.set_requires_gradient_sync(False)
    descend(model, x)
    model.set_requires_gradient_sync(True)
    with pytest.raises(tm.GuardError, match="grad"):
        trace.run(x)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.up, self.down = nn.Linear(8, 12), nn.Linear(8, 12), nn.Linear(12, 8)

    def forward(self, x):
        return self.down(functional.silu(self.gate(x)) * self.up(x))


class Language(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm = nn.Embedding(10, 8, padding_idx=6), nn.RMSNorm(8)
        self.block, self.head = Block(), nn.Linear(8, 10, bias=False)

    def forward(self, tokens):
        x = self.embed(tokens)
        return self.head(x + self.block(self.norm(x)))


def plan_for(name):
    plan = {"block.gate": ColwiseParallel(), "block.up": ColwiseParallel()}
    if name != "sequence":
        head = {"use_local_output": False} if name == "loss" else {"output_layouts": Replicate()}
        return plan | {"block.down": RowwiseParallel(), "head": ColwiseParallel(**head)}
    return plan | {
        "embed": RowwiseParallel(input_layouts=Replicate(), output_layouts=Shard(1)),
        "norm": SequenceParallel(),
        "block": PrepareModuleInput(input_layouts=Shard(1), desired_input_layouts=Replicate()),
        "block.down": RowwiseParallel(output_layouts=Shard(1)),
        "head": ColwiseParallel(input_layouts=Shard(1), output_layouts=Replicate()),
    }


@pytest.mark.parametrize("name", ["plain", "sequence", "loss", "with fsdp", "autocast"])
@on_two_ranks
def test_a_tensor_parallel_step(rank, name):
    def build():
        mesh = init_device_mesh("cpu", (1, 2), mesh_dim_names=("data", "tensor"))
        model = parallelize_module(Language(), mesh["tensor"], plan_for(name))
        if name == "with fsdp":
            fully_shard(model.block, mesh=mesh["data"])
            fully_shard(model, mesh=mesh["data"])

        def backward(tokens):
            with loss_parallel() if name == "loss" else contextlib.nullcontext():
                with torch.autocast("cpu", enabled=name == "autocast"):
                    logits = model(tokens)
                loss = functional.cross_entropy(logits.flatten(0, 1).float(), tokens.flatten())
                loss.backward()
            return loss

        return stepping(model, backward)

    generator = torch.Generator().manual_seed(0)
    tolerance = {"rtol": 0.02, "atol": 0.02} if name == "autocast" else {}
    compare(build, lambda: torch.randint(10, (3, 4), generator=generator), **tolerance)


OPS = {
    "matmul": lambda a, b: a @ b.t(),
    "elementwise": lambda a, b: (a * b + a).tanh() - b[0],
    "reductions": lambda a, b: a.mean(0) * b.sum(0) + (a + b).mean(),
    "softmax": lambda a, b: a.softmax(0) + b.log_softmax(1),
    "views": lambda a, b: torch.cat([a.t().contiguous().view(2, 3, 4)[0], b.t()]).split(3)[1],
    "in place": lambda a, b: (a * 2).mul_(3).relu_() + b,
    "layer_norm": lambda a, b: functional.layer_norm(a, (6,), b[0], b[1]),
    "moved": lambda a, b: (
        (a.redistribute(placements=[Shard(1)]) if hasattr(a, "to_local") else a) * b
    ),
}


@pytest.mark.parametrize("name", OPS)
@on_two_ranks
def test_a_dtensors_gradients_under_any_placements(rank, name):
    mesh = init_device_mesh("cpu", (2,))

    def program(a, b):
        result = OPS[name](a, b)
        gradients = torch.autograd.grad(result.full_tensor().sin().sum(), (a, b))
        return result.detach(), *(gradient.full_tensor() for gradient in gradients)

    def placed(tensor, placement):
        if placement.is_partial():
            share = (0.25 + 0.5 * rank) * (2 if placement.reduce_op == "avg" else 1)
            return DTensor.from_local(tensor * share, mesh, [placement]).requires_grad_()
        return distribute_tensor(tensor, mesh, [placement]).requires_grad_()

    torch.manual_seed(0)
    a, b = torch.randn(2, 4, 6).unbind()
    plain = [a.clone().requires_grad_(), b.clone().requires_grad_()]
    result = OPS[name](*plain)
    want = result, *torch.autograd.grad(result.sin().sum(), plain)
    for first in (Replicate(), Shard(0), Shard(1), Partial(), Partial("avg")):
        for second in (Replicate(), Shard(0), Shard(1), Partial()):
            if name == "in place" and first.is_partial():
                continue  # Eager refuses it.
            given = placed(a, first), placed(b, second)
            got, *gradients = tm.trace(program, *given).run(*given)
            assert got.placements == OPS[name](*given).placements
            assert_close((got.full_tensor(), *gradients), want, msg=f"{first}, {second}")


@on_two_ranks
def test_a_backward_pass_outside_the_trace_is_refused(rank):
    mesh = init_device_mesh("cpu", (2,))
    plan = {"first": ColwiseParallel(), "last": RowwiseParallel()}
    for model in (DDP["plain"](), sharded(), parallelize_module(Net(), mesh, plan)):
        trace = tm.trace(model, x := torch.ones(4, 6))
        result = trace.run(x)
        assert_close(result, model(x) + 0)
        for attempt in (trace.differentiate, result.sum().backward):
            with pytest.raises(tm.UnsupportedError, match="trace the whole step"):
                attempt()
    dist.barrier()
