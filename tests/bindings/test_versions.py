"""Each use of torch's private names, for `./dev versions` to run on the oldest and the newest."""

import copy
import importlib
import queue
import sys
import threading

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import tensormeta as tm
from support.jobs import fake_job
from tensormeta._frontend import private


def higher_order(name):
    return getattr(importlib.import_module(f"torch._higher_order_ops.{name}"), name)


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.sin()

    @staticmethod
    def backward(ctx, grad):
        return 2 * grad


class Scaled(torch.autograd.Function):
    @staticmethod
    def forward(x, factor=3):
        return x.sin()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.factor = inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return ctx.factor * grad, None


def gradient_of(function):
    def gradient(x):
        x = x.detach().requires_grad_()
        return torch.autograd.grad(function(x).sum(), x)

    return gradient


def lowered(x):
    with torch.autocast("cpu"):
        return x @ x.T


def attend(x):
    heads = x.view(1, 2, 2, 3).transpose(1, 2)
    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
        return F.scaled_dot_product_attention(heads, heads, heads)


def overridable(x):
    if torch.overrides.has_torch_function_unary(x):
        return torch.overrides.handle_torch_function(overridable, (x,), x)
    return F.relu(torch.ones(3) + x)


ATTENTION = nn.MultiheadAttention(3, 1).eval()
PROGRAMS = {
    "python functions": lambda x: (ATTENTION(x, x, x), torch.cdist(x, x), x.split(2), 1 - x),
    "a function of the user's": overridable,
    "init": lambda x: nn.init.constant_(x.clone(), 2),
    "autocast": lowered,
    "attention": attend,
    "int64 ranges of floats": lambda x: (
        torch.arange(2.5, dtype=torch.int64),
        torch.arange(-1.5, end=len(x) + 0.5, dtype=torch.int64),
        torch.ops.aten.arange.start_step(5.5, 0, -1.5, dtype=torch.int64),
        torch.arange(x.max() * 3.5, out=torch.empty(0, dtype=torch.int64)),
        torch.arange(1, 7, step=2, dtype=torch.int64),
    ),
    "aten": lambda x: torch.ops.aten.add.Tensor(x, x, alpha=2),
    "vmap": torch.vmap(lambda row: row @ row),
    "func": torch.func.grad(lambda x: x.sin().sum()),
    "function": gradient_of(lambda x: Doubled.apply(x) * Scaled.apply(x)),
    "function that was bound earlier": gradient_of(Doubled.apply),
    "the same with setup_context": gradient_of(Scaled.apply),
    "checkpoint": gradient_of(lambda x: checkpoint(torch.sin, x, use_reentrant=False)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program(name):
    program, x = PROGRAMS[name], torch.linspace(-1, 1, 12).view(4, 3)
    assert_close(tm.trace(program, x).run(x), program(x))


def test_another_thread_may_apply_a_function_that_is_being_traced():
    class Interrupted(Doubled):
        @staticmethod
        def forward(ctx, x):
            return x.sin()

    bound, x, eager = Interrupted.apply, torch.ones(3), queue.SimpleQueue()

    def apply_elsewhere():
        eager.put(gradient_of(bound)(x)[0].tolist())

    def interrupt(frame, event, result):
        """Lets the other thread run between any two steps of the call."""
        if event == "return" and eager.qsize() < 50:
            other = threading.Thread(target=apply_elsewhere)
            other.start()
            other.join()

    def interrupted(x):
        sys.setprofile(interrupt)
        try:
            return bound(x)
        finally:
            sys.setprofile(None)

    trace = tm.trace(gradient_of(interrupted), x)
    assert "autograd.function" in [node.op.path for node in trace.nodes]
    count = eager.qsize()
    assert count > 10 and [eager.get() for _ in range(count)] == [[2, 2, 2]] * count


CONTROL_FLOW = {
    "cond": (lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)), torch.sin),
    "while_loop": (
        lambda x: torch.while_loop(lambda a: a.sum() < 20, lambda a: (a * 2,), (x,))[0],
        lambda x: x * 2,
    ),
    "scan": (
        lambda x: higher_order("scan")(lambda a, b: (a + b, a + b), x[0] * 0, x)[1],
        lambda x: x.cumsum(0),
    ),
    "map": (lambda x: higher_order("map")(torch.neg, x), torch.neg),
}


@pytest.mark.parametrize("name", CONTROL_FLOW)
def test_control_flow(name):
    (program, plain), x = CONTROL_FLOW[name], torch.ones(4, 3)
    assert_close(tm.trace(program, x).run(x), plain(x))


def test_a_training_step():
    def stepper(model):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

        def step(x):
            optimizer.zero_grad()
            model(x).square().sum().backward()
            optimizer.step()

        return step

    model, x = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3)), torch.randn(4, 3)
    twin = copy.deepcopy(model)
    tm.trace(stepper(model), x).run(x)
    stepper(twin)(x)
    assert_close(model.state_dict(), twin.state_dict(), rtol=1e-4, atol=1e-4)


def test_a_custom_op():
    @torch.library.custom_op("versions::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        return x * 2

    twice.register_fake(torch.empty_like)
    x = torch.ones(3)
    assert_close(tm.trace(twice, x).run(x), x * 2)


def test_an_exported_program():
    program = torch.export.export(nn.Linear(3, 2), (), {"input": torch.ones(4, 3)})
    values = tm.propagate(program, input=tm.TensorProxy((4, 3)))
    assert (4, 2) in [getattr(value, "shape", None) for value in values.values()]


def test_a_target():
    with tm.target("cuda:1"), torch.autocast("cuda", torch.bfloat16), torch.cuda.device(1):
        result = tm.infer(nn.Linear(3, 2), tm.TensorProxy((4, 3), device="cuda"))
    assert (result.dtype, str(result.device)) == (tm.bfloat16, "cuda:1")


@pytest.mark.parametrize("name", ["python functions", "a function of the user's", "init"])
def test_the_path_for_versions_that_cannot_skip_a_check(name, monkeypatch):
    monkeypatch.setattr(private, "_skip_one_check", None)
    test_a_program(name)


def test_a_collective_is_traced_or_refused():
    def program(x):
        torch.distributed.all_reduce(x)

    with fake_job(1, 2):
        if torch.__version__ >= (2, 13):
            assert tm.trace(program, torch.ones(2)).nodes[0].op.name == "all_reduce"
        else:
            with pytest.raises(tm.UnsupportedError, match=r"needs torch 2\.13"):
                tm.trace(program, torch.ones(2))
