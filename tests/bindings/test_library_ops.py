"""Ops that are defined with torch.library."""

import pytest
import torch
from torch.testing import assert_close

import tensormeta as tm

T = tm.TensorProxy


@torch.library.custom_op("tensormeta_test::tile", mutates_args=())
def tile(x: torch.Tensor, counts: list[int], *, scale: float = 2.0) -> torch.Tensor:
    return x.repeat(counts) * scale


@tile.register_fake
def _(x, counts, *, scale=2.0):
    assert isinstance(counts, list)
    return torch.empty([size * count for size, count in zip(x.shape, counts, strict=True)])


@torch.library.custom_op("tensormeta_test::positives", mutates_args=())
def positives(x: torch.Tensor) -> torch.Tensor:
    return x[x > 0]


@positives.register_fake
def _(x):
    return x.new_empty(torch.library.get_ctx().new_dynamic_size())


@torch.library.custom_op("tensormeta_test::add_into", mutates_args=["target"])
def add_into(x: torch.Tensor, target: torch.Tensor) -> None:
    target.add_(x)


@torch.library.custom_op("tensormeta_test::opaque", mutates_args=())
def opaque(x: torch.Tensor) -> torch.Tensor:
    return x + 1


library = torch.library.Library("tensormeta_test", "FRAGMENT")
library.define("twice(Tensor x) -> Tensor")
library.impl("twice", lambda x: x * 2, "CompositeImplicitAutograd")


@pytest.mark.parametrize("op", [tile, torch.ops.tensormeta_test.tile])
def test_a_custom_op_is_one_node(op):
    trace = tm.trace(lambda x: op(x, [3]), T((tm.Dim("n"),)))
    (node,) = trace.lower("prims").nodes
    assert (node.op.layer, node.op.name, node.children) == ("custom", "tile", ())
    assert trace.outputs.shape[0].evaluate(n=2) == 6
    assert_close(trace.run(torch.arange(4.0)), tile(torch.arange(4.0), [3]))


def test_a_size_from_data_needs_the_switch():
    with pytest.raises(tm.DataDependentError, match="data_dependent_shapes"):
        tm.trace(positives, T((3,)))
    with tm.data_dependent_shapes():
        trace = tm.trace(lambda x: torch.ones(positives(x).shape), T((3,)))
    assert trace.run(torch.tensor([1.0, -1, 2])).shape == (2,)


def test_writes_are_seen_by_runs_and_by_branches():
    def fn(x, target):
        add_into(x, target)
        return x + 1 if target.sum() > 0 else x

    x, target = torch.ones(2), torch.zeros(2)
    trace = tm.trace(fn, x, target)
    assert target.tolist() == [0, 0]
    assert trace.run(x, target).tolist() == [2, 2]
    assert target.tolist() == [1, 1]


@pytest.mark.skipif(torch.__version__ < (2, 13), reason="it needs a fake function there")
def test_a_composite_is_traced_through():
    trace = tm.trace(torch.ops.tensormeta_test.twice, T((2,)))
    assert [node.op.name for node in trace.nodes] == ["mul"]


def test_an_op_without_a_fake_function_is_refused():
    with pytest.raises(tm.UnsupportedError, match="register_fake"):
        tm.trace(opaque, T((2,)))


def test_arguments_must_fit_the_schema():
    with pytest.raises(TypeError, match="counts"):
        tm.trace(tile, T((2,)))
