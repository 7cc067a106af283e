"""tm.backend, and the example that generates C."""

import copy
import sys
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import tensormeta as tm

sys.path.append(str(Path(__file__).parents[2] / "examples"))


def compiled(fn, make=lambda trace: trace.lower("prims").run):
    torch.compiler.reset()
    traces = []
    backend = tm.backend(lambda trace: traces.append(trace) or make(trace))
    return torch.compile(fn, backend=backend, dynamic=True, fullgraph=True), traces


def test_a_float_input_that_is_zero():
    def fn(q, p):
        return F.scaled_dot_product_attention(q, q, q, dropout_p=p)

    assert_close(compiled(fn)[0](q := torch.randn(2, 2, 3, 4), 0.0), fn(q, 0.0))


def test_ints_and_floats_are_inputs():
    def fn(x, n, scale):
        return x[:, :1].repeat(1, n) * scale, x.shape[0] + n

    ours, traces = compiled(fn)
    for args in ((torch.randn(2, 3), 4, 0.5), (torch.randn(5, 4), 6, 1.5)):
        assert_close(ours(*args), fn(*args))
    assert len(traces) == 1


def test_dynamo_is_given_the_traces_guards():
    def fn(x, eps):
        return F.layer_norm(x, (3,), eps=eps)

    ours, _ = compiled(fn)
    x = torch.randn(2, 3)
    for eps in (1e-5, 0.5):
        assert_close(ours(x, eps), fn(x, eps))


def test_inputs_that_come_to_overlap_get_another_trace():
    def fn(a, b):
        a.add_(1)
        return b * 2

    ours, _ = compiled(fn, lambda trace: trace.functionalize().run)
    for pick in (lambda x: (x[:3], x.clone()[1:]), lambda x: (x[:3], x[1:])):
        x, y = torch.arange(4.0), torch.arange(4.0)
        assert_close((ours(*pick(x)), x), (fn(*pick(y)), y))


def test_training():
    model = nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6), nn.ReLU(), nn.Linear(6, 2))
    twin = copy.deepcopy(model)
    ours, traces = compiled(model)
    for rows in (3, 5):
        x = torch.randn(rows, 4)
        for fn in (ours, twin):
            fn(x).mul_(2).square().sum().backward()
    assert_close(model.state_dict(), twin.state_dict())
    assert_close(*([p.grad for p in m.parameters()] for m in (model, twin)), rtol=1e-3, atol=1e-4)
    assert len(traces) == 2


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * 3

    @staticmethod
    def backward(ctx, grad):
        return -grad * ctx.saved_tensors[0]


@pytest.mark.parametrize(
    "fn",
    [
        lambda x: Reverse.apply(x).sin(),
        lambda x: checkpoint(lambda y: y.sin().exp(), x, use_reentrant=False),
        lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)),
        lambda x: x.mul_(2) + 1,
    ],
)
def test_gradients_through_dynamos_own_ops(fn):
    x = torch.randn(3, requires_grad=True)
    got, wanted = (torch.autograd.grad(f(x * 1).sum(), x) for f in (compiled(fn)[0], fn))
    assert_close(got, wanted)


def test_generated_code_trains():
    from c_backend import Compiled

    model = nn.Sequential(nn.Linear(4, 6), nn.SiLU(), nn.Linear(6, 3), nn.Softmax(-1))
    ours, traces = compiled(model, Compiled)
    for rows in (2, 7):
        x = torch.randn(rows, 4)
        grads = (
            torch.autograd.grad(f(x)[:, 0].sum(), [*model.parameters()]) for f in (ours, model)
        )
        assert_close(*grads)
    assert len(traces) == 2
