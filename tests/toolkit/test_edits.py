"""Expressions, simplify, rules that add weights, tracing a trace, functionalize, FX and JSON."""

import copy
import json
import pickle
import random

import pytest
import torch
from torch import fx, nn
from torch.fx.passes.shape_prop import ShapeProp
from torch.testing import assert_close

import tensormeta as tm
from tensormeta._run.formulas import evaluate

T = tm.TensorProxy


def names(trace):
    return [node.op.name for node in trace.nodes]


def test_a_tree_has_the_value_of_its_expression():
    a, b, f = tm.Dim("a", max=20), tm.Dim("b", min=0, max=5), tm.NumberProxy("float64", "f")
    sizes = [3 * a * b - a + 7, (a + 1) // 2 * b, a % (b + 1), abs(a - 4 * b), T((a,))[:b].shape[0]]
    for number in (*sizes, (a > b) & (b != 2), -f / a + 1, f * a < 2.5):
        for values in ({"a": 3, "b": 0, "f": 0.5}, {"a": 17, "b": 5, "f": -2.0}):
            assert evaluate(number, values) == number.evaluate(**values)
    for size in sizes:
        low, high = size.bounds
        assert all(low <= size.evaluate(a=i, b=j) <= high for i in range(1, 21) for j in range(6))
    assert (tm.Dim("n") // 4).bounds == (0, None)


@pytest.mark.parametrize(
    "fn, left",
    [
        (lambda x: x[None, None].expand(2, 4, 2, 3), ["broadcast_in_dim"]),
        (lambda x: (x.t().t() * 1 - 0).sin(), ["sin"]),
        (lambda x: x.view(6).view(3, 2).view(1, 6), ["reshape"]),
        (lambda x: x * (torch.ones(2, 3) * 3 - 2), ["copy"]),
        (lambda x: x + 0, ["add"]),
        (lambda x: (torch.arange(3) * 2 + 1).flip(0), ["constant"]),
    ],
)
def test_simplify(fn, left):
    x = torch.randn(2, 3)
    trace = tm.trace(fn, x).lower("prims").simplify()
    assert names(trace) == left
    assert_close(trace.run(x), fn(x), rtol=0, atol=0)


STEPS = [
    lambda x: x[None],
    lambda x: x[..., None],
    lambda x: x.squeeze(),
    lambda x: x.transpose(0, -1),
    lambda x: x.movedim(0, -1),
    lambda x: x.expand(2, *x.shape),
    lambda x: x.expand([3 if n == 1 else n for n in x.shape]),
    lambda x: x.reshape(-1),
    lambda x: x.reshape(x.shape[::-1]),
    lambda x: x.clone(),
    lambda x: x * 1,
    lambda x: (x - 0).add_(1),
    lambda x: x + torch.zeros_like(x),
]


@pytest.mark.parametrize("layer", ["torch", "prims"])
def test_simplify_keeps_values_and_aliasing(layer):
    for seed in range(100):
        steps = random.Random(seed).choices(STEPS, k=5)

        def fn(x, steps=steps, seed=seed):
            y = x
            for step in steps:
                y = step(y)
            return y, x.neg_() if seed % 2 else x

        x, y = (torch.arange(6).view(2, 1, 3) for _ in range(2))
        got, wanted = tm.trace(fn, x).lower(layer).simplify().run(x), fn(y)
        assert_close(got, wanted)
        assert (got[0].data_ptr() == x.data_ptr()) == (wanted[0].data_ptr() == y.data_ptr())


@pytest.mark.parametrize("layer", ["torch", "prims"])
@pytest.mark.parametrize("length", [0, 1])
@pytest.mark.parametrize("show", [lambda x: x.add_(1), lambda x: x.as_strided((2,), (1,))])
def test_simplify_keeps_a_slice_that_changes_only_a_stride(layer, length, show):
    def fn(x):
        return show(x), x[:, :length][:, ::2]

    trace = tm.trace(fn, torch.ones(2, 4)).lower(layer).simplify()
    assert_close(trace.run(torch.ones(2, 4)), fn(torch.ones(2, 4)))


def test_a_rule_adds_weights_and_calls_ops_again():
    model, x = nn.Linear(3, 2), torch.randn(4, 3)

    def pack(node, new):
        if node.op.name == "linear":
            return new(node.args[0]) @ model.weight.detach().t().clone() + new(node.args[2])
        return node.op(*new(node.args))

    def fn(x):
        return torch.cat([model(x), torch.ones(1, 2)]).sum(0, dtype=torch.float64)[torch.arange(2)]

    trace = tm.trace(fn, x).rewrite(pack)
    assert "constant0" in trace.weights
    assert_close(pickle.loads(pickle.dumps(trace)).run(x), fn(x))


def test_a_backward_trace_can_be_recorded_again():
    def fn(x, weight, n):
        part = x[:, :n]
        tm.check(n >= x.shape[1])
        return torch.nn.functional.linear(part, weight)

    x, weight = torch.randn(2, 3, 4), torch.randn(5, 4, requires_grad=True)
    parts = tm.trace(fn, T((tm.Dim("b"), tm.Dim("s"), 4)), weight, tm.Dim("n")).differentiate()
    output, saved = parts.forward.run(x, weight, 3)
    gradient = parts.backward.lower("prims").simplify().run(saved, [output])[0][1]
    assert_close(gradient, output.flatten(0, 1).t() @ x.flatten(0, 1))


def test_tracing_a_trace_keeps_its_conditions():
    def fn(x):
        return x.view(-1)[1:] * 2 if x.shape[0] > 3 else x

    inner = tm.trace(fn, T((2 * tm.Dim("n", max=5, example=2), 2)))
    outer = tm.trace(lambda x: inner.run(x.t()), T((2, tm.Dim("m"))))
    x = torch.randn(2, 6)
    assert_close(outer.run(x), fn(x.t().contiguous()))
    for rows in (2, 5, 12):
        with pytest.raises(tm.GuardError):
            outer.run(torch.ones(2, rows))
        with pytest.raises(tm.GuardError):
            tm.trace(inner.run, T((rows, 2)))


@torch.library.custom_op("edits::add_into", mutates_args=("out",))
def add_into(x: torch.Tensor, out: torch.Tensor) -> torch.Tensor:
    return out.add_(x).sum()


add_into.register_fake(lambda x, out: x.new_empty(()))


def custom_write(x):
    y = torch.ones(6)
    return add_into(x[:3], y[::2]), add_into(y, x), y


def aliased(a, b):
    a.mul_(2)
    b[1:] += a[:2].clone()
    return a + 1, b.sum()


def resized(x):
    y = x * 2
    y.view(2, 3).t().resize_(2, 4)[1].fill_(7)
    return y, (x + 1).resize_(2).add_(1)


@pytest.mark.parametrize(
    "fn, pick",
    [
        (custom_write, lambda x: [x]),
        (aliased, lambda x: [x[1:4], x[::2]]),
        (resized, lambda x: [x]),
        (lambda x, out: torch.neg(x, out=out), lambda x: [x, torch.empty(0)]),
        (lambda x: x.add_(1).resize_(2, 2).mul_(3), lambda x: [x]),
    ],
)
def test_functionalize(fn, pick):
    ours, theirs = pick(torch.arange(6.0)), pick(torch.arange(6.0))
    trace = tm.trace(fn, *ours).functionalize().lower("prims").simplify()
    given = {tensor.storage_id for tensor in trace.inputs}
    writes = [node for node in trace.nodes if node.op.name in ("copy_", "resize_")]
    assert all(node.args[0].storage_id in given for node in writes)
    assert_close((trace.run(*ours), ours), (fn(*theirs), theirs))


def without_dead_code(graph):
    graph = copy.deepcopy(graph)
    graph.graph.eliminate_dead_code()
    graph.recompile()
    return graph


@pytest.mark.parametrize("layer", ["torch", "prims"])
@pytest.mark.parametrize(
    "change",
    [
        without_dead_code,
        lambda graph: without_dead_code(
            pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(graph))))
        ),
        lambda graph: without_dead_code(fx.Transformer(graph).transform()),
        fx.symbolic_trace,
    ],
)
def test_fx_keeps_writes_draws_and_guards(layer, change):
    linear = nn.Linear(2, 2)

    def fn(x):
        y = torch.maximum(linear(x), x)
        y[1:, 0] = torch.rand_like(y[1:, 0])
        return y.max(1) if x.shape[0] > 2 else y

    trace = tm.trace(fn, T((tm.Dim("n", example=3), 2))).lower(layer)
    graph, x = change(trace.to_fx()), torch.randn(5, 2)
    ShapeProp(graph).propagate(x)
    results = [torch.manual_seed(0) and run(x) for run in (graph, trace.run)]
    assert_close(results[0].values, results[1].values)
    with pytest.raises(tm.GuardError):
        graph(x[:2])
    with pytest.raises(tm.GuardError), torch.autocast("cpu"):
        graph(x)


def test_fx_under_the_autocast_that_it_was_traced_in():
    def fn(x):
        with torch.autocast("cpu", enabled=False):
            y = x @ x
        return y, y @ x

    x = torch.randn(2, 2)
    with torch.autocast("cpu"):
        assert_close(tm.trace(fn, x).to_fx()(x), fn(x))
        assert torch.is_autocast_enabled("cpu")


def test_json_has_ranges_and_assertions():
    trace = tm.trace(torch.add, T((tm.Dim("a", max=4),)), T((tm.Dim("b", min=2, example=3),)))
    document = json.loads(trace.to_json())
    assert document["symbols"]["b"] == {"dtype": "int64", "min": 2, "max": None, "example": 3}
    assert document["nodes"][0]["assertions"] == ["a == b"]
