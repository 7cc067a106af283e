"""Torch's autograd through a run, or through an FX module, gives eager's gradients or raises."""

import pytest
import torch
import torch.nn.functional as F
from torch.autograd import forward_ad
from torch.testing import assert_close

import tensormeta as tm


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        out = x.tanh()
        ctx.save_for_backward(out)
        ctx.shape = x.shape
        return out

    @staticmethod
    def backward(ctx, grad):
        return -(grad * ctx.saved_tensors[0]).reshape(ctx.shape)


def hooked(x):
    h = x * 2
    before = h.sin()
    h.register_hook(torch.neg)
    return before + h


def clamped_in_silence(x):
    y = x * 3
    with torch.no_grad():
        y.clamp_(-1, 1)
    return y + x


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        return grad * 5


X = torch.tensor([[0.0, 0.0, 0.0, 0.0], [100.0, -2.0, 1.0, 1.0]], dtype=torch.float64)
PROGRAMS = {
    "relu": torch.relu,
    "relu_in_place": lambda x: (x * 1).relu_().mul(x + 1),
    "softplus": F.softplus,
    "norm": lambda x: x.norm(dim=1),
    "max_pool": lambda x: F.max_pool1d(x, 2),
    "layer_norm": lambda x: F.layer_norm(x, (4,), x[1]).mul_(2).square(),
    "vmap": torch.vmap(torch.relu),
    "function": lambda x: Reversed.apply(x) + x,
    "function_in_place": lambda x: Doubled.apply(x).mul_(3),
    "hook": hooked,
}


def gradient(function, order=1):
    x = X.clone().requires_grad_()
    out = function(x)
    for _ in range(order):
        (out,) = torch.autograd.grad(out.sin().sum(), x, create_graph=True)
    return out


def traced(fn, requires_grad=True):
    shape = tm.Dim("n", example=2), 4
    return tm.trace(fn, tm.TensorProxy(shape, "float64", requires_grad=requires_grad))


@pytest.mark.parametrize("layer", ["torch", "prims"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_run_has_eagers_gradients(name, layer):
    fn = PROGRAMS[name]
    run = traced(fn).lower(layer).run
    assert_close(gradient(run), gradient(fn))
    if name != "norm":
        assert_close(gradient(run, 2), gradient(fn, 2))


@pytest.mark.parametrize("name", ["relu", "softplus", "norm", "max_pool"])
def test_even_if_traced_without_grad(name):
    fn = PROGRAMS[name]
    assert_close(gradient(traced(fn, False).lower("prims").run), gradient(fn))


@pytest.mark.parametrize("name", ["relu", "function", "hook"])
def test_an_fx_module_has_them_until_it_is_lowered(name):
    trace = traced(fn := PROGRAMS[name])
    assert_close(gradient(trace.to_fx()), gradient(fn))
    module = trace.lower("prims").to_fx()
    assert_close(module(X), fn(X.clone().requires_grad_()))
    with pytest.raises(tm.UnsupportedError, match="may differ from that of its decomposition"):
        gradient(module)


@pytest.mark.parametrize("name", ["function", "function_in_place", "hook"])
def test_a_pass_keeps_a_programs_own_gradients(name):
    trace = traced(fn := PROGRAMS[name]).eliminate_common_subexpressions().simplify()
    assert_close(gradient(trace.run), gradient(fn))
    pair = trace.differentiate()
    out, saved = pair.forward.run(X)
    assert_close(pair.backward.run(saved, [out.cos()])[0][0], gradient(fn))


def with_saved_tensors_hooks(x):
    with torch.autograd.graph.saved_tensors_hooks(torch.round, lambda saved: saved):
        return x * x.sin()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: traced(torch.relu).lower("prims").functionalize(), "relu.*may differ"),
        (lambda: traced(clamped_in_silence).functionalize(), "clamp_.*not its history"),
        (lambda: traced(PROGRAMS["function_in_place"]).functionalize(), "mul_.*not its history"),
        (lambda: traced(with_saved_tensors_hooks), "saved_tensors_hooks"),
    ],
)
def test_what_is_lost_is_refused(make, words):
    trace = make()
    with pytest.raises(tm.UnsupportedError, match=words):
        gradient(trace.run)
    with pytest.raises(tm.UnsupportedError, match=words):
        trace.differentiate()


def test_a_function_that_was_traced_without_grad():
    trace = traced(PROGRAMS["function"], False)
    with pytest.raises(tm.UnsupportedError, match=r"Reversed.*did not require grad"):
        gradient(trace.run)


def test_forward_mode_is_refused_where_it_would_differ():
    with forward_ad.dual_level(), pytest.raises(tm.UnsupportedError, match="forward-mode"):
        traced(PROGRAMS["function"], False).run(forward_ad.make_dual(X, X))
