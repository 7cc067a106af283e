"""Expressions that nothing holds are freed, and all that holds one keeps it."""

import gc
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import tensormeta as tm
from tensormeta import _core


def collect():
    gc.collect()
    was = _core.collect_always(True)
    tm.TensorProxy(())
    _core.collect_always(was)
    return _core.count_expressions()


@pytest.fixture
def always():
    was = _core.collect_always(True)
    yield
    _core.collect_always(was)


def program(x):
    return x[1:].flatten()[::2].sum() if x.shape[0] > 2 else x


def selected(x):
    with tm.data_dependent_shapes():
        return tm.torch.nonzero(x).flatten()[1:]


BATCH = tm.Dim("batch", example=5)
REQUESTS = {
    "names": lambda i: tm.trace(program, tm.TensorProxy((tm.Dim(f"n{i}", example=5), 3))),
    "ranges": lambda i: tm.trace(program, tm.TensorProxy((tm.Dim("n", min=3, max=9 + i), 3))),
    "examples": lambda i: tm.infer(program, tm.TensorProxy((tm.Dim("n", example=3 + i), 3))),
    "constants": lambda i: tm.trace(program, tm.TensorProxy((BATCH, 3 + i))),
    "nonzero": lambda i: tm.trace(selected, tm.TensorProxy((2 + i, 2))),
    "item": lambda i: tm.trace(lambda x: x.item() * 0.5 + i, tm.TensorProxy((), "int64")),
    "no trace": lambda i: tm.TensorProxy((tm.Dim(f"n{i}"), 3)).flatten(),
    "numbers": lambda i: tm.NumberProxy("float64") + 1,
}


@pytest.mark.parametrize("request_", REQUESTS.values(), ids=REQUESTS)
def test_nothing_is_left_of_what_was_dropped(request_):
    for i in range(150):  # The last 128 traced tensors are kept, to be used again.
        request_(i)
    before = collect()
    for i in range(150, 300):
        request_(i)
    assert _core.count_expressions() >= before + 100
    assert collect() <= before + 10


def test_the_count_stays_bounded_unasked():
    before = collect()
    for i in range(30_000):
        tm.Dim("n", example=i + 1)
    assert _core.count_expressions() < 2 * before + 20_000


def n():
    return tm.Dim("unheld", example=6)


def test_numbers_and_proxies_keep_theirs():
    number, view = n() * 2 + 1, tm.TensorProxy((n() + 9,))[:4]
    collect()
    assert (str(number), str(view.storage_bytes)) == ("2*unheld + 1", "4*unheld + 36")
    assert (number == n() * 2 + 1) is True and hash(number) == hash(n() * 2 + 1)


@pytest.mark.parametrize(
    "derive",
    [
        lambda trace: trace,
        lambda trace: trace.lower("prims"),
        lambda trace: trace.simplify(),
        lambda trace: trace.functionalize().eliminate_common_subexpressions(),
        lambda trace: trace.rewrite(lambda node, new: None),
        lambda trace: pickle.loads(pickle.dumps(trace)),
    ],
)
def test_a_trace_keeps_its_own(always, derive):
    def function(x):
        x = torch.cond(x.sum() > 0, lambda x: x[1:].sin(), lambda x: x[:-1].cos(), (x,))
        return program(x * torch.tensor(x.shape[0] + 3))

    trace = derive(tm.trace(function, tm.TensorProxy((n(), 3))))
    text = str(trace)
    collect()
    assert str(trace) == text
    x = torch.rand(7, 3)
    torch.testing.assert_close(trace.run(x), program(x[1:].sin() * 9))
    with pytest.raises(tm.GuardError, match="unheld >= 4"):
        trace.run(x[:2])


def test_a_node_keeps_its_own():
    node = tm.trace(lambda x: x[1:].flatten(), tm.TensorProxy((n(), 3))).nodes[-1]
    collect()
    assert str(node.result.shape) == "(3*unheld - 3,)"


def test_a_nested_proxy_keeps_its_lengths():
    nested = tm.torch.nested.nested_tensor([tm.TensorProxy((n() + i, 3)) for i in (1, 2)])
    nested = tm.torch.relu(nested)
    collect()
    assert [str(part.shape[0]) for part in nested.unbind()] == ["unheld + 1", "unheld + 2"]


def test_threads_that_interrupt_each_other(always):
    def serve(i):
        size = tm.Dim(f"n{i % 7}", example=5)
        trace = tm.trace(lambda x: x[1:].flatten()[::2], tm.TensorProxy((size, 2 * i + 2)))
        return trace.outputs.shape[0].evaluate(**{size.name: 4})

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(serve, range(200))) == [3 * (i + 1) for i in range(200)]
    finally:
        sys.setswitchinterval(interval)
