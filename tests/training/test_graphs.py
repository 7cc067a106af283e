"""Gradients through branches, loops and vmap."""

import pytest
import torch
from torch._higher_order_ops import map as map_slices
from torch._higher_order_ops import scan, while_loop
from torch.testing import assert_close

import tensormeta as tm
from training.test_backward import Scaled, check, leaf


def step(carry, row, w):
    return (carry * w + row).tanh(), carry.sin() * row


def scanned(xs, w, reverse):
    carry = torch.ones_like(w.detach())
    last, stacked = scan(lambda c, row: step(c, row, w), carry, xs, reverse=reverse)
    return stacked + last


def unrolled(xs, w, reverse):
    carry, outputs = torch.ones_like(w), {}
    for i in reversed(range(len(xs))) if reverse else range(len(xs)):
        carry, outputs[i] = step(carry, xs[i], w)
    return torch.stack([outputs[i] for i in range(len(xs))]) + carry


def looped(xs, w):
    def body(i, h):
        return i + 1, (h * w).sin()

    return while_loop(lambda i, h: i < 3, body, (torch.tensor(0), xs * 1))[1]


# Each with the same in plain Python, which eager differentiates without compiling.
PROGRAMS = {
    "true": (
        lambda x, w: torch.cond(x.abs().sum() > 0, lambda: x.sin() * w, lambda: x.exp()),
        lambda x, w: x.sin() * w,
    ),
    "false": (
        lambda x, w: torch.cond(x.abs().sum() < 0, lambda: x.sin() * w, lambda: x.exp()),
        lambda x, w: x.exp() + 0 * w,
    ),
    "scan": (lambda x, w: scanned(x, w, False), lambda x, w: unrolled(x, w, False)),
    "reverse": (lambda x, w: scanned(x, w, True), lambda x, w: unrolled(x, w, True)),
    "map": (lambda x, w: map_slices(lambda r: (r * w).relu(), x), lambda x, w: (x * w).relu()),
    "while": (looped, lambda x, w: (((x * w).sin() * w).sin() * w).sin()),
}


def derivatives(fn):
    def both(*args):
        first = torch.autograd.grad(fn(*args).square().sum(), args, create_graph=True)
        return first, torch.autograd.grad(sum(g.sin().sum() for g in first), args)

    return both


@pytest.mark.parametrize("name", PROGRAMS)
def test_first_and_second_derivatives(name):
    fn, plain = PROGRAMS[name]
    args = leaf(4, 3), leaf(3)
    with torch.no_grad():
        with torch.enable_grad():
            trace, want = tm.trace(derivatives(fn), *args), derivatives(plain)(*args)
        assert_close(trace.lower("prims").run(*args), want)


def test_a_scan_of_any_length():
    xs = tm.TensorProxy((tm.Dim("n"), 3), "float64", requires_grad=True)
    pair = tm.trace(scanned, xs, leaf(3), False).differentiate()
    args = leaf(5, 3), leaf(3)
    out, saved = pair.forward.run(*args, False)
    want = torch.autograd.grad(unrolled(*args, False), args, out)
    assert_close(pair.backward.run(saved, [out])[0], want)


def test_a_draw_in_a_branch_is_refused():
    def fn(x):
        return torch.cond(x.sum() > 0, lambda: x * torch.rand_like(x), lambda: x * 2)

    with pytest.raises(tm.UnsupportedError, match=r"rand_like.*computes again"):
        tm.trace(fn, leaf(3)).differentiate()


def loss(w, x):
    return (x @ w).relu().mul(w[0]).sin_().sum()


@pytest.mark.parametrize(
    "fn",
    [
        torch.vmap(torch.func.grad(loss), (None, 0)),
        torch.func.grad(lambda w, x: torch.vmap(loss, (None, 0))(w, x).sum()),
        lambda w, x: torch.func.jacrev(lambda w: (x @ w).tanh())(w),
        lambda w, x: torch.func.jacrev(torch.func.jacrev(lambda w: (x @ w).sin().sum()))(w),
    ],
)
def test_with_vmap(fn):
    w, x = leaf(3, 2), leaf(4, 3)
    assert_close(tm.trace(fn, w.detach(), x.detach()).run(w.detach(), x.detach()), fn(w, x))
    check(fn, w, x)


def test_batched_cotangents():
    def fn(x):
        return torch.autograd.grad(x.sin(), x, torch.eye(3).double(), is_grads_batched=True)

    assert_close(tm.trace(fn, x := leaf(3)).run(x), fn(x))


def test_a_function_under_vmap():
    def one(x, y):
        return Scaled.apply(x, 2.0, y)[0].sum()

    x, y = leaf(2, 3), leaf(3)
    trace = tm.trace(torch.vmap(torch.func.grad(one, (0, 1)), (0, None)), x, y)
    want = [torch.autograd.grad(one(x, y), x)[0]]
    assert_close(trace.run(x, y)[0], want[0])
    pair = tm.trace(torch.vmap(one, (0, None)), x, y).differentiate()
    out, saved = pair.forward.run(x, y)
    assert_close(pair.backward.run(saved, [torch.ones_like(out)])[0][0], want[0])
