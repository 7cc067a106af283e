"""Traces hold for other values of the tensors that give positions, sizes and branches."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import tensormeta as tm

X = torch.arange(10.0)


def lowered(fn, *args):
    with tm.data_dependent_shapes():
        return tm.trace(fn, *args).lower("prims")


def assert_agrees(trace, fn, *args):
    """The trace gives eager's answer, and refuses what eager rejects."""
    try:
        expected = fn(*args)
    except (RuntimeError, IndexError):
        with pytest.raises(tm.GuardError):
            trace.run(*args)
    else:
        assert_close(trace.run(*args), expected)


def test_narrow_is_right_at_every_start():
    def fn(x, start):
        return x.narrow(0, start, 4)

    trace = lowered(fn, X, torch.tensor(0))
    assert trace.outputs.shape == (4,) and not trace.guards
    for start in range(-12, 13):
        assert_agrees(trace, fn, X, torch.tensor(start))


def test_a_write_through_a_run_time_window_reaches_its_base():
    def fn(x, start):
        x = x.clone()
        x.narrow(0, start, 2).zero_()
        return x

    assert_agrees(lowered(fn, X, torch.tensor(0)), fn, X, torch.tensor(5))


@pytest.mark.parametrize("start, placed", [(-30, 0), (-5, 5), (-1, 6), (3, 3), (30, 6)])
def test_windows_clamp_on_request(start, placed):
    def fn(x, starts):
        window = tm.clang.dynamic_slice(x, starts, [4], "clamp")
        return window, tm.clang.dynamic_update_slice(x, -window, starts, "clamp")

    updated = X.clone()
    updated[placed : placed + 4] *= -1
    trace = lowered(fn, X, torch.tensor([0]))
    assert_close(trace.run(X, torch.tensor([start])), (X[placed : placed + 4], updated))


def test_tensor_split_is_right_for_all_indices():
    trace = lowered(torch.tensor_split, tm.TensorProxy((tm.Dim("n", min=0),)), torch.tensor([2, 5]))
    assert not trace.guards
    for n in (0, 1, 10):
        for indices in torch.cartesian_prod(*[torch.tensor([-12, -3, 0, 4, 12])] * 2):
            assert_agrees(trace, torch.tensor_split, X[:n], indices)


def test_a_one_element_tensor_is_a_split_size():
    trace = lowered(torch.split, X, torch.tensor([4]))
    assert_agrees(trace, torch.split, X, torch.tensor([4]))
    with pytest.raises(tm.GuardError):
        trace.run(X, torch.tensor([2]))


def route(x, experts):
    out = torch.zeros_like(x)
    for expert in range(3):
        (rows,) = torch.where(experts == expert)
        out[rows] = x[rows] * expert
    return out


def group(x, labels):
    parts = x[labels.argsort(stable=True)].split(labels.bincount(minlength=3)[:3].tolist())
    return [part.sum() for part in parts]


SIZED_BY_DATA = {
    "route": route,
    "group": group,
    "mask": lambda x, labels: x[labels > 0].reshape(-1, 1).expand(-1, 2).cumsum(0),
    "unique": lambda x, labels: labels.unique(return_inverse=True, return_counts=True),
    "runs": lambda x, labels: labels.unique_consecutive(return_counts=True),
    "repeat": lambda x, labels: x.repeat_interleave(labels)[1:],
    "one_hot": lambda x, labels: F.one_hot(labels),
    "masked_select": lambda x, labels: torch.cat([x.masked_select(labels == 1), x]),
}


@pytest.mark.parametrize("name", SIZED_BY_DATA)
def test_sizes_from_data_need_no_guard(name):
    fn, n = SIZED_BY_DATA[name], tm.Dim("n")
    inputs = tm.TensorProxy((n,)), tm.TensorProxy((n,), "int64")
    with pytest.raises(tm.DataDependentError, match="data_dependent_shapes"):
        tm.trace(fn, *inputs)
    trace = lowered(fn, *inputs)
    assert not trace.guards
    for labels in ([0], [0, 0, 0], [2, 1, 1, 0, 2]):
        assert_agrees(trace, fn, X[: len(labels)], torch.tensor(labels))


@pytest.mark.parametrize("repeats", [[1, 2], [-1, 4], [2, 2]])
def test_repeats_are_checked_at_run_time(repeats):
    def fn(x, repeats):
        return x.repeat_interleave(repeats, output_size=3)

    assert_agrees(tm.trace(fn, X[:2], torch.tensor([3, 0])), fn, X[:2], torch.tensor(repeats))


@pytest.mark.parametrize("compare", [torch.equal, torch.allclose])
def test_a_comparison_is_guarded_only_by_a_branch(compare):
    trace = tm.trace(compare, X, X + 0)
    assert not trace.guards and trace.run(X, X + 1) is False
    trace = tm.trace(lambda a, b: a if compare(a, b) else b, X, X + 0)
    with pytest.raises(tm.GuardError):
        trace.run(X, X + 1)


@pytest.mark.parametrize(
    "check",
    [
        lambda x: torch._assert(x.sum() > 0, "sum"),
        lambda x: torch._assert_async(x.sum() > 0),
        lambda x: torch._check(x.sum().item() > 0),
        lambda x: torch._check_tensor_all(x >= 0),
    ],
)
def test_assertions_need_no_example(check):
    trace = lowered(lambda x: (check(x), x + 1)[1], tm.TensorProxy((10,)))
    assert_close(trace.run(X), X + 1)
    with pytest.raises(tm.GuardError):
        trace.run(-X)
