"""Trace.run gives eager's answer or GuardError."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import tensormeta as tm

T = tm.TensorProxy


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (torch.ones(3, 4), r"float32\[3, 4\].*float32\[n, 3\]"),
        (torch.ones(3), r"float32\[3\]"),
        (torch.ones(3, 3).double(), "float64"),
        (torch.ones(3, 3, device="meta"), "meta"),
        (torch.ones(9, 3), "n is 9.*max=8"),
        (torch.ones(0, 3), "n is 0.*min=1"),
        (torch.ones(3, 3).to_sparse(), "dense"),
    ],
)
def test_inputs_must_fit_their_declarations(value, words):
    trace = tm.trace(torch.sin, T((tm.Dim("n", max=8), 3)))
    with pytest.raises(tm.GuardError, match=words):
        trace.run(value)


def test_one_symbol_has_one_value():
    n = tm.Dim("n")
    trace = tm.trace(lambda x, y: (x, y), T((n,)), T((n,)))
    with pytest.raises(tm.GuardError, match="n=2"):
        trace.run(torch.ones(2), torch.ones(3))


def test_a_size_may_be_an_expression():
    n = tm.Dim("n")
    trace = tm.trace(lambda x: x[1:].view(-1, 2), T((2 * n + 1,)))
    assert trace.run(torch.ones(7)).shape == (3, 2)
    with pytest.raises(tm.GuardError):
        trace.run(torch.ones(8))


def test_an_ambiguous_size_is_refused():
    a, b = tm.Dim("a"), tm.Dim("b")
    with pytest.raises(tm.UnsupportedError, match="do not determine"):
        tm.trace(lambda x: x.view(a, b), T((a * b,))).run(torch.ones(6))


def test_numbers_keep_their_kind():
    trace = tm.trace(lambda v: torch.full((2,), v), tm.NumberProxy("float64"))
    assert trace.run(1.5).tolist() == [1.5, 1.5]
    with pytest.raises(tm.GuardError, match="float"):
        trace.run(1)


def test_a_failed_assertion_names_the_line_and_writes_nothing():
    def fn(x, y):
        x.add_(1)
        return x @ y

    trace = tm.trace(fn, T((tm.Dim("a"),)), T((tm.Dim("b"),)))
    x = torch.zeros(2)
    with pytest.raises(tm.GuardError, match=rf"test_run.py:{fn.__code__.co_firstlineno + 2}"):
        trace.run(x, torch.zeros(3))
    assert not x.any()


def test_results_have_eagers_strides_and_aliasing():
    def fn(x):
        return x.t()[1:], x.t() + 1, x.t().softmax(0), x.to(torch.float32), x.clone()

    x = torch.randn(3, 4)
    for got, want in zip(tm.trace(fn, x).run(x), fn(x), strict=True):
        assert_close(got, want, check_stride=True)
        assert (got.data_ptr() == x.data_ptr()) == (want.data_ptr() == x.data_ptr())


def test_gradients_flow_except_where_they_did_not():
    layer = torch.nn.Linear(3, 2)

    def fn(x):
        with torch.no_grad():
            scale = x.abs().sum()
        return (F.gelu(layer(x)) * scale + x.detach().sum()).sum()

    x = torch.randn(4, 3, requires_grad=True)
    wrt = (x, *layer.parameters())
    got = torch.autograd.grad(tm.trace(fn, x).lower("prims").run(x), wrt)
    assert_close(got, torch.autograd.grad(fn(x), wrt))


def test_gradients_flow_through_writes():
    def fn(x):
        y = (x * 2).sin_()
        y.mul_(x)
        y[0] = x[1].sqrt()
        return torch.softmax(y, 0).clone().add_(y).sum()

    x = torch.rand(3, requires_grad=True)
    trace = tm.trace(fn, x)
    for form in (trace, trace.functionalize()):
        assert_close(torch.autograd.grad(form.run(x), x), torch.autograd.grad(fn(x), x))


def test_a_run_updates_buffers():
    ours, theirs, x = torch.nn.BatchNorm1d(2), torch.nn.BatchNorm1d(2), torch.randn(4, 2)
    trace = tm.trace(ours, x)
    for run in (trace.run, trace.functionalize().run, trace.to_fx()):
        assert_close((run(x), ours.state_dict()), (theirs(x), theirs.state_dict()))


def test_a_run_refuses_an_autocast_that_it_was_not_traced_under():
    x = torch.randn(3, 3)
    plain = tm.trace(lambda x: x @ x, x)
    with torch.autocast("cpu"):
        cast, want = tm.trace(lambda x: x @ x, x), x @ x
        assert_close(cast.run(x), want)
        with pytest.raises(tm.GuardError, match=r"autocast on cpu is torch\.bfloat16, and was off"):
            plain.run(x)
    assert_close(cast.run(x), want)


def test_a_proxy_from_outside_cannot_run():
    outside = T((2,))
    trace = tm.trace(lambda x: tm.torch.add(x, outside), T((2,)))
    with pytest.raises(tm.UnsupportedError, match="argument"):
        trace.run(torch.ones(2))


class TestLayoutGuards:
    @pytest.mark.parametrize(
        "fn", [lambda x: x.contiguous() + 1, lambda x: x.reshape(-1), lambda x: x[1:].mul_(2)]
    )
    def test_none_without_need(self, fn):
        trace = tm.trace(fn, torch.zeros(2, 3))
        assert trace.guards == ()
        ours = torch.randn(3, 2).t()
        theirs = ours.clone()
        assert_close((trace.run(ours), ours), (fn(theirs), theirs))

    @pytest.mark.parametrize(
        "fn",
        [
            lambda x: x.contiguous().add_(1),
            lambda x: x.reshape(-1).add_(1),
            lambda x: x.view(-1).add_(1),
            lambda x: (x + 1).as_strided((2,), (1,)),
            lambda x: x * x.stride(0),
        ],
    )
    def test_a_visible_layout_is_guarded(self, fn):
        trace = tm.trace(fn, torch.zeros(2, 3))
        assert_close(trace.run(torch.ones(2, 3)), fn(torch.ones(2, 3)))
        with pytest.raises(tm.GuardError, match="strides"):
            trace.run(torch.zeros(3, 2).t())

    @pytest.mark.parametrize(
        "fn",
        [
            lambda x: x * x.stride(0),
            lambda x: x * x.is_contiguous(),
            lambda x: x * x.dim_order()[1],
            lambda x: torch.ops.aten._linalg_det(x)[1],
        ],
    )
    def test_a_read_of_strides_holds_for_any_batch_of_a_larger_tensor(self, fn):
        first, second = torch.randn(4, 5, 2, 2).split(2)
        trace = tm.trace(fn, first)
        assert [guard.kind for guard in trace.guards] == ["strides"]
        assert_close(trace.run(second), fn(second))
        assert_close(tm.trace(trace.run, first).run(second), fn(second))

    def test_a_call_that_did_nothing_to_an_input_still_runs(self):
        trace = tm.trace(lambda x: x[:].contiguous(), torch.zeros(2, 3))
        assert trace.run(torch.zeros(3, 2).t()).is_contiguous()

    def test_a_guard_that_simplifies_its_own_sizes_still_holds_in_a_pass(self):
        def fn(x):
            return x.diagonal(2, 1, 0) + x

        sizes = tm.Dim("m", min=0, example=3), tm.Dim("n", min=0, example=2)
        trace, x = tm.trace(fn, T(sizes)).lower("prims"), torch.randn(3, 2)
        assert_close(trace.simplify().run(x), fn(x))

    def test_a_read_of_the_offset_is_guarded(self):
        first, second = torch.randn(4).split(2)
        with pytest.raises(tm.GuardError, match="storage offset 0"):
            tm.trace(lambda x: x * x.stride(0) + x.storage_offset(), first).run(second)

    def test_a_copy_that_is_a_view_at_size_one(self):
        def fn(x):
            x.t().reshape(-1).add_(1)
            return x + 0

        trace = tm.trace(fn, T((tm.Dim("b", example=2), 3)))
        assert_close(trace.run(torch.zeros(4, 3)), torch.zeros(4, 3))
        with pytest.raises(tm.GuardError, match="b=1"):
            trace.run(torch.zeros(1, 3))

    def test_written_inputs_must_overlap_as_they_did(self):
        def fn(x, y):
            x.add_(1)
            return y * 2

        base = torch.zeros(4)
        apart = tm.trace(fn, torch.zeros(2), torch.zeros(2))
        assert_close(apart.run(base[:2], base[2:]), torch.zeros(2))
        with pytest.raises(tm.GuardError, match="overlaps"):
            apart.run(base[:2], base[1:3])

        shared = tm.trace(fn, base[:2], base[1:3])
        other = torch.zeros(5)
        assert shared.run(other[1:3], other[2:4]).tolist() == [2, 0]
        with pytest.raises(tm.GuardError, match="share storage"):
            shared.run(torch.zeros(2), torch.zeros(2))


class TestExamples:
    def test_a_branch_sees_earlier_writes_and_leaves_the_input_alone(self):
        def fn(x):
            x[0] = 5
            return x + 1 if x.sum() > 4 else x - 1

        x = torch.zeros(2)
        trace = tm.trace(fn, x)
        assert not x.any()
        assert trace.run(x).tolist() == [6, 1]

    def test_only_the_slice_needs_data(self):
        trace = tm.trace(lambda x, flag: x.sin() + 1 if flag.any() else x, T((3,)), torch.ones(2))
        assert len(trace.guards) == 1

    def test_the_generator_is_left_alone(self):
        state = torch.get_rng_state()
        tm.trace(lambda x: x if torch.rand_like(x).sum() >= 0 else -x, torch.ones(2))
        assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("fn", [torch.relu, torch.nn.functional.softplus, torch.linalg.norm])
def test_a_node_that_is_not_lowered_has_eagers_gradient(fn):
    for values in ([0.0, 0.0], [100.0, 0.0]):
        x = torch.tensor(values, requires_grad=True)
        got, want = (torch.autograd.grad(f(x).sum(), x) for f in (tm.trace(fn, x).run, fn))
        torch.testing.assert_close(got, want, rtol=0, atol=0)


@pytest.mark.parametrize(
    "fn",
    [
        torch.nn.functional.dropout,
        torch.bernoulli,
        lambda x: torch.multinomial(x, 5),
        lambda x: x.clone().exponential_()[torch.randperm(64)],
    ],
)
def test_a_node_that_is_not_lowered_draws_as_eager(fn):
    x = torch.rand(64)
    got, want = ((torch.manual_seed(3), f(x))[1] for f in (tm.trace(fn, x).run, fn))
    assert torch.equal(got, want)
