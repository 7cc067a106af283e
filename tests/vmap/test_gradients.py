"""vmap inside and around differentiation."""

import pytest
import torch
import torch.nn.functional as F
from torch import func, nn, vmap

import tensormeta as tm


def R(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


class Clipped(torch.autograd.Function):
    """Its backward is not its derivative."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x, w):
        return x * w

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx, grad):
        x, w = ctx.saved_tensors
        return (grad * w).clamp(-0.5, 0.5), grad * x * 3


WITH_ZEROS = R(4, 6).relu()
FUNCTIONS = {
    "a kink": lambda x, w: torch.relu(x) * w,
    "a norm at zero": lambda x, w: (x * 0).norm() + x @ w,
    "a tie": lambda x, w: F.max_pool1d((x * w.sign())[None], 2),
    "a norm with its own weight": lambda x, w: F.layer_norm(w, (6,), x),
    "a custom backward": Clipped.apply,
    "nested": lambda x, w: vmap(lambda a: Clipped.apply(a.expand(6), w).norm())(x),
}


def gradients(fn, x, w):
    leaves = x.clone().requires_grad_(), w.clone().requires_grad_()
    out = fn(*leaves)
    return torch.autograd.grad((out * R(*out.shape).to(out.dtype)).sum(), leaves)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_gradient_of_a_vmap(name):
    fn, args = vmap(FUNCTIONS[name], (0, None)), (WITH_ZEROS, R(6))
    want = gradients(fn, *args)
    trace = tm.trace(fn, *(a.clone().requires_grad_() for a in args))
    torch.testing.assert_close(gradients(trace.run, *args), want, rtol=1e-4, atol=1e-5)
    pair = trace.differentiate()
    with torch.no_grad():
        out, saved = pair.forward.lower("prims").run(*args)
        got, _ = pair.backward.lower("prims").run(saved, [R(*out.shape)])
    torch.testing.assert_close(tuple(got), want, rtol=1e-4, atol=1e-5)


def overwrite(w, x):
    y = (x * w).sin_().mul_(w)
    return y.relu_().sum()


def twice(w, x):
    each = vmap(func.grad(overwrite), (None, 0))
    return each(w, x) + each(w * 2, x) + func.grad(overwrite)(w, x[0])


NET = nn.Sequential(nn.Conv1d(1, 2, 3), nn.GELU(), nn.Flatten(0), nn.Linear(8, 3))
WEIGHTS = {name: p.detach() for name, p in NET.named_parameters()}


def loss(weights, x, label):
    return F.cross_entropy(func.functional_call(NET, weights, (x,)), label)


TRANSFORMS = {
    "per sample": (vmap(func.grad(loss), (None, 0, 0)), WEIGHTS, R(4, 1, 6), torch.arange(4) % 3),
    "in place, twice": (twice, R(6), R(4, 6)),
    "jacobian": (func.jacrev(lambda x: x.softmax(0) * x.sum()), R(4)),
    "batched jacobian": (vmap(func.jacrev(torch.tanh)), R(3, 2)),
    "hessian": (func.jacrev(func.jacrev(lambda x: x.sin().prod())), R(3)),
    "around": (
        func.grad(lambda w, x: vmap(func.grad(overwrite), (None, 0))(w, x).sum()),
        R(6),
        R(4, 6),
    ),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms_compose(name):
    fn, *args = TRANSFORMS[name]
    trace, want = tm.trace(fn, *args), fn(*args)
    for variant in (trace, trace.lower("prims")):
        torch.testing.assert_close(variant.run(*args), want, rtol=1e-4, atol=1e-5)
