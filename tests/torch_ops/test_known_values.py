"""Small tensors built from constants and sizes carry their values."""

import pytest
import torch
import torch.nn.functional as F

import tensormeta as tm


def sizes(x):
    return torch.tensor([x.shape[0], 3, -5, 2 * x.shape[0]])


def grid(x):
    return (torch.arange(12) * x.shape[0] - 20).view(3, 4)


FOLDED = {
    "arithmetic": lambda x: (sizes(x) * 3 - 1) // 2 + sizes(x) % -4,
    "unary": lambda x: torch.stack([-sizes(x), sizes(x).abs(), ~sizes(x)]),
    "clamp": lambda x: sizes(x).clamp(0, 6),
    "logic": lambda x: (sizes(x) > 4) & ~(sizes(x) == 10) | (sizes(x) < 0),
    "where": lambda x: torch.where(sizes(x) >= 5, sizes(x), -1),
    "views": lambda x: grid(x).t()[1:, ::2].unsqueeze(0).expand(2, -1, -1),
    "copies": lambda x: F.pad(grid(x).t().flip(0).reshape(2, 6), (1, 2), value=7),
    "cat": lambda x: torch.cat([grid(x), torch.ones(3, 2, dtype=torch.int32)], 1),
    "reductions": lambda x: grid(x).sum(1) + grid(x).amax(1) * grid(x)[:, :2].prod(1),
    "any": lambda x: (grid(x) > 0).any(0) == (grid(x) > 0).all(0),
    "cumsum": lambda x: grid(x).t().cumsum(1),
    "index": lambda x: grid(x)[torch.tensor([2, -3]), torch.tensor([1, 3])],
    "gather": lambda x: grid(x).gather(1, torch.tensor([[3], [0]])),
    "index_select": lambda x: grid(x).index_select(1, torch.tensor([3, 3, 0])),
    "constant mask": lambda x: sizes(x)[torch.tensor([True, False, False, True])],
    "float constants": lambda x: torch.tensor([0.1, -2.7]),
    "from floats": lambda x: torch.tensor([0.1, -2.7]).long(),
}


def written_through_a_view(x):
    values = sizes(x)
    values[1:].add_(1)
    return values


NOT_FOLDED = {
    "write": written_through_a_view,
    "wraps around": lambda x: torch.tensor([200], dtype=torch.uint8) * 2,
    "wraps in 64 bits": lambda x: torch.tensor([2**62]) * 4,
    "bitcast": lambda x: torch.tensor([200], dtype=torch.uint8).view(torch.int8),
    "narrower bitcast": lambda x: torch.tensor([1, 2]).view(torch.int32),
    "half": lambda x: torch.tensor([2049]).half().long(),
    "large": lambda x: torch.arange(100)[-2:],
}


def trace_of_values(build):
    def fn(x):
        return build(x).tolist()

    trace = tm.trace(fn, tm.TensorProxy((tm.Dim("n"),)))
    for n in (1, 5, 9):
        assert trace.run(torch.ones(n)) == fn(torch.ones(n))
    assert not trace.guards
    return trace


def reads_a_tensor(trace):
    return any(node.op.name == "item" for node in trace.lower("prims").nodes)


@pytest.mark.parametrize("name", FOLDED)
def test_values_are_known(name):
    assert not reads_a_tensor(trace_of_values(FOLDED[name]))


@pytest.mark.parametrize("name", NOT_FOLDED)
def test_doubtful_values_are_read_at_run_time(name):
    assert reads_a_tensor(trace_of_values(NOT_FOLDED[name]))


def test_the_values_of_an_input_are_never_constants():
    made_in_a_trace = tm.infer(lambda: torch.tensor(3))
    trace = tm.trace(lambda n: torch.zeros(n.item()), made_in_a_trace)
    assert trace.run(torch.tensor(5)).shape == (5,)


def test_known_counts_need_no_switch():
    def fn(x):
        return x.repeat_interleave(torch.tensor([1, 0, 4])), F.one_hot(torch.arange(3))

    repeated, encoded = tm.infer(fn, tm.TensorProxy((3,)))
    assert (repeated.shape, encoded.shape) == ((5,), (3, 3))
    with pytest.raises(RuntimeError, match="number of classes"):
        tm.infer(lambda: F.one_hot(torch.arange(3), 2))
