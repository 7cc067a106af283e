"""Backward passes in traced code, against eager's."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import tensormeta as tm


def leaf(*shape, dtype=torch.float64, seed=0):
    generator = torch.Generator().manual_seed(seed + sum(shape))
    return torch.randn(shape, dtype=dtype, generator=generator).requires_grad_()


def gradients_of(fn):
    def gradients(*args):
        out = fn(*args)
        weights = torch.arange(1, out.numel() + 1).reshape(out.shape).to(out.dtype)
        return torch.autograd.grad(out, args, weights, allow_unused=True)

    return gradients


def check(fn, *args):
    """In traced code and by differentiate(), as recorded and as prims."""
    want = gradients_of(fn)(*args)
    trace = tm.trace(gradients_of(fn), *args)
    pair = tm.trace(fn, *args).differentiate()
    for layer in ("torch", "prims"):
        assert_close(trace.lower(layer).run(*args), want)
        out, saved = pair.forward.lower(layer).run(*args)
        weights = torch.arange(1, out.numel() + 1).reshape(out.shape).to(out.dtype)
        assert not out.requires_grad
        assert_close(pair.backward.lower(layer).run(saved, [weights])[0], want)
    return trace


def through_views(x, y):
    h = x * 2
    row = h[1]
    h[:, 1:].mul_(y[1:]).add_(1)
    return row.sin() + h.sum(0)


def into_a_buffer(x, y):
    out = torch.zeros(3, 3, dtype=x.dtype)
    earlier = out.t()
    out[:2] = x
    out.diagonal().add_(y)
    return earlier * earlier


def overwritten_whole(x, y):
    h = x.sin()
    h.copy_(y)
    return h


def under_no_grad(x, y):
    h = x * 3
    with torch.no_grad():
        h.clamp_(-1, 1)
    return h * y


def into_a_detached_view(x, y):
    h = (x * 2).detach()
    h[0].add_(y)
    return h.square()


def second_order(x, y):
    (first,) = torch.autograd.grad((x * y).sin().mul_(y).sum(), x, create_graph=True)
    return first.exp()


def hooked(x, y):
    h = x * y
    before = h.sin()
    h.register_hook(lambda grad: grad.flip(0) * y.detach())
    return before + h


class Scaled(torch.autograd.Function):
    """Its backward is not the derivative."""

    @staticmethod
    def forward(ctx, x, factor, y):
        out, order = (x * y).tanh(), x.argsort()
        ctx.save_for_backward(out, y)
        ctx.factor, ctx.mask = factor, x > 0
        ctx.mark_non_differentiable(order)
        return out, order, x + 1

    @staticmethod
    def backward(ctx, grad, _, unused):
        out, y = ctx.saved_tensors
        assert ctx.needs_input_grad == (True, False, True)
        return grad * out * ctx.factor + unused, None, grad * y * ctx.mask


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(x):
        return x.mul_(2)

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.mark_dirty(*inputs)

    @staticmethod
    def backward(ctx, grad):
        return -grad


def dirty(x, y):
    h = x + y
    Doubled.apply(h)
    return h.sin()


@torch.library.custom_op("training::scale", mutates_args=())
def scale(x: torch.Tensor, y: torch.Tensor, *, factor: float) -> torch.Tensor:
    return x * y * factor


scale.register_fake(lambda x, y, *, factor: torch.empty_like(x))
scale.register_autograd(
    lambda ctx, grad: (grad * ctx.saved_tensors[1] * ctx.factor, grad.sum(0)),
    setup_context=lambda ctx, inputs, keyword_only_inputs, output: (
        ctx.save_for_backward(*inputs),
        setattr(ctx, "factor", keyword_only_inputs["factor"]),
    ),
)


@torch.library.custom_op("training::head", mutates_args=())
def head(x: torch.Tensor, count: torch.Tensor) -> torch.Tensor:
    return x * (torch.arange(len(x)) < count)


def head_backward(ctx, grad):
    result = torch.zeros_like(grad)
    if count := ctx.count.item():
        result[:count] = grad[:count]
    return result, None


head.register_fake(lambda x, count: torch.empty_like(x))
head.register_autograd(
    head_backward, setup_context=lambda ctx, inputs, output: setattr(ctx, "count", inputs[1])
)


def test_a_backward_that_branches_on_values_is_one_node():
    def fn(x, count):
        return torch.autograd.grad(head(x, count).sin().sum(), x)

    trace = tm.trace(fn, x := leaf(3), torch.tensor(2))
    assert "training.head_backward" in [node.op.path for node in trace.nodes]
    assert not trace.caveats
    for count in torch.arange(3):
        assert_close(trace.run(x, count), fn(x, count))


def block(x, y):
    return (x * y).sin().mul_(y).exp() @ y


PROGRAMS = {
    "broadcast": lambda x, y: (x * y + y).exp(),
    "unused": lambda x, y: x.sin(),
    "composite": lambda x, y: torch.cdist(x, y[None]) + torch.lerp(x, y, x).std(),
    "overwrites_its_operand": lambda x, y: (x + 1).mul_(y).sin_().exp_(),
    "function": lambda x, y: Scaled.apply(x, 3.0, y)[0],
    "custom_op": lambda x, y: scale(x, y, factor=2.0).sin(),
    "checkpoint": lambda x, y: checkpoint(block, x.cos(), y, use_reentrant=False).sin(),
    **{
        fn.__name__: fn
        for fn in (
            *(through_views, into_a_buffer, overwritten_whole, under_no_grad),
            *(into_a_detached_view, second_order, hooked, dirty),
        )
    },
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_gradients_are_eagers(name):
    check(PROGRAMS[name], leaf(2, 3), leaf(3))


def test_complex_gradients():
    check(lambda x, y: (x * y).exp() * x.conj(), leaf(2, dtype=torch.complex128), leaf(2))


def test_nodes_have_the_phase_and_the_module_of_their_forward_call():
    model = nn.Sequential(nn.Linear(2, 2), nn.Tanh())
    trace = tm.trace(lambda x: torch.autograd.grad(model(x).sum(), x), leaf(2, dtype=torch.float32))
    phases = [node.phase for node in trace.lower("prims").nodes]
    assert phases == sorted(phases, reverse=True) and len(set(phases)) == 2
    modules = [node.module_path for node in trace.nodes if node.phase == "backward"]
    assert modules.index("model.1") < modules.index("model.0")


def test_a_saved_tensor_that_is_overwritten():
    def fn(x):
        y = x.exp()
        y.add_(1)
        y.sum().backward()

    with pytest.raises(tm.MetaError, match=r"exp.*:\d+ saved, but .*add_.*:\d+ has") as error:
        tm.trace(fn, tm.TensorProxy((3,), requires_grad=True))
    assert isinstance(error.value, RuntimeError)
    assert not isinstance(error.value, tm.UnsupportedError)


def twice(loss, **options):
    loss.backward(**options)
    loss.backward()


@pytest.mark.parametrize(
    ("fn", "words"),
    [
        (lambda x: x.sin().backward(), r"only for scalar outputs.*sin.*test_backward.py:\d+"),
        (lambda x: twice(x.sin().sum()), r"second backward pass through .*sin.*retain_graph"),
        (lambda x: twice((2 * x).sum()), "second backward pass"),
        (lambda x: x.detach().sum().backward(), "does not require grad"),
        (lambda x: x.sin().backward(torch.ones(2)), r"cannot take a float32\[2\]"),
        (lambda x: torch.autograd.grad(x.sum(), (x, x * 2)), "input 1.*allow_unused"),
        (lambda x: (x.register_hook(torch.sum), x.sum().backward()), "hook sum returned"),
    ],
)
def test_misuse_raises_as_in_eager(fn, words):
    with pytest.raises(RuntimeError):
        fn(leaf(3))
    with pytest.raises(RuntimeError, match=words) as error:
        tm.trace(fn, tm.TensorProxy((3,), "float64", requires_grad=True))
    assert not isinstance(error.value, tm.UnsupportedError)


def test_grad_accumulates():
    def fn(x):
        a, b = (x.clone().requires_grad_() for _ in range(2))
        h = a + b
        h.retain_grad()
        twice(h.sin().sum(), retain_graph=True)
        twice((a + 1).sum())
        return a.grad, b.grad, h.grad

    x = torch.randn(3, 2).t()
    got, want = tm.trace(fn, x).run(x), fn(x)
    assert_close(got[:2], want[:2], check_stride=True)
    assert_close(got[2], want[2])


def test_a_modules_backward_hooks():
    model = nn.Tanh()
    model.register_full_backward_pre_hook(lambda module, grads: (grads[0] + 1,))
    model.register_full_backward_hook(lambda module, grads, outputs: (grads[0] * outputs[0],))
    check(model, leaf(3))


def test_hooks_that_a_weight_has_already():
    w = leaf(3)
    w.register_hook(torch.neg)
    trace = tm.trace(lambda x: torch.autograd.grad((x * w).sum(), w), torch.ones(3))
    assert_close(trace.run(torch.ones(3))[0], -torch.ones_like(w))


def test_func():
    def loss(w, x):
        return (x @ w).tanh().sum()

    def fn(w, x):
        out, pull = torch.func.vjp(torch.sin, w)
        curvature = torch.func.grad(lambda w: torch.func.grad(loss)(w, x).square().sum())
        return torch.func.grad_and_value(loss, (0, 1))(w, x), pull(out), curvature(w)

    for w in (leaf(3, 2), leaf(3, 2).detach()):
        x = leaf(4, 3).detach()
        trace, want = tm.trace(fn, w, x), fn(w, x)
        assert_close(trace.run(w, x), want)
        assert (
            trace.outputs[0][1].requires_grad == trace.outputs[2].requires_grad == w.requires_grad
        )
    check(lambda w, x: torch.func.grad(loss)(w, x), leaf(3, 2), leaf(4, 3))


@pytest.mark.parametrize(
    "fn",
    [
        lambda x: torch.func.jvp(torch.sin, (x,), (x,)),
        lambda x: torch.autograd.forward_ad.make_dual(x, x),
    ],
)
def test_forward_mode_is_refused(fn):
    with pytest.raises(tm.UnsupportedError, match="forward-mode"):
        tm.trace(fn, torch.ones(2))


def test_a_write_to_one_of_two_aliased_inputs_is_refused():
    whole = torch.ones(3, dtype=torch.float64)
    trace = tm.trace(lambda a, b, w: a.mul_(w).sum() + b.sum(), whole, whole[1:], leaf(3))
    with pytest.raises(tm.UnsupportedError, match="shares its storage"):
        trace.differentiate()


def test_a_graph_outside_the_trace_is_refused():
    w = leaf(3)
    h = w * 2
    for fn in (lambda: (h * w).sum().backward(), lambda: torch.autograd.grad((h * w).sum(), w)):
        with pytest.raises(tm.UnsupportedError, match="outside the traced function"):
            tm.trace(fn)
