"""Calls that reach the front end by an unusual road, and must still give eager's answer."""

import operator

import pytest
import torch
from torch.testing import assert_close

import tensormeta as tm

T = tm.TensorProxy
aten = torch.ops.aten


def check(fn, *args):
    def described(x):
        return tuple(x.shape), x.stride(), x.requires_grad

    expected = fn(*args)
    trace = tm.trace(fn, *args)
    assert described(trace.outputs) == described(expected)
    assert_close(trace.run(*args), expected, check_stride=True)
    return trace


@pytest.mark.filterwarnings("ignore:A window was not provided")
@pytest.mark.parametrize(
    "fn",
    [
        lambda x: aten.stft.center(x, 8, return_complex=True),
        lambda x: aten.stft.center(x, 8, None, None, None, True, return_complex=True),
        lambda x: aten.stft.default(x, 8, None, None, None, True, return_complex=True),
        lambda x: aten.var.dim(x, [0]),
        lambda x: aten.var.default(x),
        lambda x: aten.mse_loss.default(x, x * 2),
        lambda x: aten.kl_div.default(x, x * 2),
    ],
)
def test_a_named_overload_has_its_own_defaults(fn):
    check(fn, torch.rand(3, 32))


@pytest.mark.parametrize("name", ["mse_loss", "l1_loss", "huber_loss", "binary_cross_entropy"])
def test_a_builtin_loss_does_not_reduce_by_default(name):
    loss = getattr(torch._C._nn, name)
    x, y = torch.rand(2, 3, 4)
    assert check(loss, x, y).outputs.shape == (3, 4)
    assert check(lambda x, y: loss(x, y, reduction=1), x, y).outputs.shape == ()


@pytest.mark.filterwarnings("ignore:torch.range is deprecated")
def test_range_is_an_op():
    trace = check(lambda x: torch.range(0, 3) + x, torch.ones(4))
    assert [node.op.name for node in trace.nodes] == ["range", "add"]
    assert not trace.weights


@pytest.mark.parametrize("index", [0, slice(1, None), [0, 2], ...])
def test_assigning_to_a_detached_tensor_connects_it(index):
    def fn(x, w):
        base = x * 1
        y = base.detach()
        y[index] = w
        assert not base.requires_grad
        return y * 2

    x, w = torch.ones(3, 2), torch.ones(2, requires_grad=True)
    trace = check(fn, x, w)
    assert_close(*(torch.autograd.grad(f(x, w).sum(), w) for f in (trace.run, fn)))


def test_a_gradient_enters_by_a_view_of_a_detached_tensor():
    x, w = T((3, 2)), T((2,), requires_grad=True)
    detached = x.detach()
    sibling = detached[1]
    assert not detached[0].add_(w.detach()).requires_grad
    assert detached[0].add_(w).requires_grad
    assert detached.requires_grad and sibling.requires_grad and not sibling.is_leaf
    assert not x.requires_grad


def test_a_write_does_not_change_what_was_recorded_before():
    def fn(x, w):
        y = x * 2
        row = y[1]
        y[0].add_(w)
        x.add_(w)
        return y, row.sin()

    x = T((3, 2))
    trace = tm.trace(fn, x, T((2,), requires_grad=True))
    for variant in (trace, trace.rewrite(lambda node, new: None)):
        product, row, *_, sine = variant.nodes
        assert not product.result.requires_grad and not row.result.requires_grad
        assert sine.operands[0].requires_grad and all(t.requires_grad for t in variant.outputs)
        assert not variant.inputs[0].requires_grad and not x.requires_grad


def test_a_symbol_from_data_stays_in_its_trace():
    with tm.data_dependent_shapes():
        first, lazy = (tm.trace(torch.nonzero, T((5,))) for _ in range(2))
        found = first.outputs
        count = found.shape[0]
        for use in (
            lambda y: y.shape[0] == count,
            lambda y: y.new_zeros(count),
            lambda y: y + found,
            lambda y: found.shape[0],
            lambda y: y + lazy.outputs,
        ):
            with pytest.raises(tm.UnsupportedError, match="u0 is a value that another trace"):
                tm.trace(lambda x, use=use: use(x.nonzero()), T((5,)))

        def passed(given, x):
            return given.new_zeros(count), x.nonzero()

        zeros, own = tm.infer(passed, found, T((5,)))
    assert (str(zeros.shape[0]), str(own.shape[0])) == ("u0", "u1")


@pytest.mark.parametrize("wrap", [torch.clone, torch.nn.Parameter])
def test_a_comparison_with_a_real_tensor_keeps_its_order(wrap):
    real, x = wrap(torch.rand(2, 3)), torch.rand(3, 2).t()
    for fn in (lambda x: real < x, lambda x: x > real, lambda x: real >= x, lambda x: x <= real):
        check(fn, x)


@pytest.mark.parametrize("compare", [operator.eq, operator.ne, operator.lt])
def test_a_comparison_whose_order_is_hidden(compare):
    real, x = torch.rand(2, 3), torch.rand(3, 2).t()
    with pytest.raises(tm.UnsupportedError, match="of another layout"):
        tm.trace(lambda x: compare(real, x), x)
    row = real[0]
    check(lambda x: compare(row, x), x)


def test_a_run_calls_the_backward_of_an_autograd_function():
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * 2

        @staticmethod
        def backward(ctx, grad):
            return grad * 5

    x = torch.ones(2, requires_grad=True)
    trace = tm.trace(lambda x: (x + Double.apply(x), x), x)
    for runnable in (trace, trace.lower("prims")):
        assert torch.autograd.grad(runnable.run(x)[0].sum(), x)[0].tolist() == [6, 6]
    x.sum().backward()
    assert x.grad.tolist() == [1, 1]


def test_broadcast_shapes():
    n = tm.Dim("n")
    assert str(tm.torch.broadcast_shapes((n, 1), 3, [2, 1, 1])) == "(2, n, 3)"
    assert tm.torch.broadcast_shapes() == ()
    with pytest.raises(RuntimeError, match="broadcast"):
        tm.torch.broadcast_shapes((2,), (3,))
    with pytest.raises(ValueError, match="negative"):
        tm.torch.broadcast_shapes((-1,))
