"""Printing, lowering for a backend, and ops defined from Python."""

import ast
import math

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import tensormeta as tm

T = tm.TensorProxy


def prims_only(node):
    return node.op.layer == "prims"


@pytest.mark.parametrize("layer", ["torch", "clang", "prims"])
def test_a_printed_trace_is_the_same_program(layer):
    def fn(x):
        first, second = x.split(2, dim=1)
        y = first.masked_fill(second > 0, -math.inf).exp().to(torch.float64)
        y[:, 0] = 1
        return y.mT[None, ..., ::2].reshape(-1) + torch.ones(x.shape[0], 1).sum()

    declared = T((tm.Dim("n"), 4))
    scope = {"torch": torch, "clang": tm.clang, "prims": tm.prims}
    exec(str(tm.trace(fn, declared).lower(layer)), scope)
    (printed,) = [value for name, value in scope.items() if name.endswith("fn")]
    x = torch.randn(5, 4)
    assert_close(tm.trace(printed, declared).run(x), fn(x))


def test_names_from_the_model_stay_text():
    name = "a\nraise SystemExit # \"'\\"
    model = torch.nn.Sequential()
    model.add_module(name, torch.nn.Linear(2, 2))
    model.add_module("lambda", torch.nn.Linear(2, 2))
    trace = tm.trace(model, T((2,)))
    for source in (str(trace), trace.to_fx().code):
        assert not any(isinstance(n, ast.Raise) for n in ast.walk(ast.parse(source)))


def test_nodes_know_their_line_and_module():
    def fn(x):
        return x.sin()

    (node,) = tm.trace(fn, T((2,))).nodes
    assert (node.source.file, node.source.line) == (__file__, fn.__code__.co_firstlineno + 1)
    (node,) = tm.trace(torch.nn.Sequential(torch.nn.Tanh()), T((2,))).nodes
    assert node.module_path == "0"


def test_lowering_twice_changes_nothing():
    lowered = tm.trace(torch.matmul, T((2, tm.Dim("a"))), T((tm.Dim("b"), 2))).lower("prims")
    assert [n.op.name for n in lowered.nodes].count("check") == 1
    assert lowered.lower("prims").nodes == lowered.nodes
    with pytest.raises(ValueError, match="'prims'"):
        lowered.lower("aten")


def test_refusals_give_the_op_the_line_and_the_reason():
    def accepts(node):
        return "no trigonometry" if node.op.name in ("sin", "cos") else prims_only(node)

    trace = tm.trace(lambda x: x.sin().exp().cos(), T((2,)))
    gaps = trace.unsupported(accepts)
    assert [(gap.node.op.path, gap.call.op.name) for gap in gaps] == [
        ("prims.sin", "sin"),
        ("prims.cos", "cos"),
    ]
    with pytest.raises(tm.UnsupportedError, match=r"prims.cos.*test_backends.py:\d+: no trig"):
        trace.lower(accepts)


def test_weights_and_what_is_made_of_them_are_constant():
    weight, state = torch.ones(3, 3), torch.ones(3)

    def fn(x, n):
        state.add_(1)
        return x, weight, weight.t() * 2, weight * n, state, torch.rand(3), torch.ones(3), n

    trace = tm.trace(fn, T((3,)), tm.Dim("n"))
    expected = [False, True, True, False, False, False, True, False]
    assert [tm.is_constant(value) for value in trace.outputs] == expected
    assert tm.is_constant(weight)
    assert tm.infer(lambda x: (tm.is_constant(x), tm.is_constant(weight)), weight + 1) == (
        False,
        True,
    )
    assert tm.is_constant((1, 2.5, None, "mean", tm.float32))
    assert not tm.is_constant((1, tm.Dim("n")))


class TestDefineOp:
    def test_a_decomposition_lowers_and_runs(self):
        @tm.define_op("tests.swish")
        def swish(x: T, *, beta: float = 1.0):
            return x * tm.torch.sigmoid(beta * x)

        trace = tm.trace(lambda x: swish(x, beta=2.0), T((3,)))
        assert [(n.op.layer, n.op.name) for n in trace.nodes] == [("custom", "swish")]
        assert all(map(prims_only, trace.lower("prims").nodes))
        x = torch.randn(3)
        assert_close(trace.run(x), F.silu(2 * x) / 2)

    def test_a_leaf_that_returns_its_operand_still_makes_a_new_tensor(self):
        double = tm.define_op("tests.double", leaf=True, run=lambda x: 2 * x)(lambda x: x)
        trace = tm.trace(lambda x: double(x) + x, T((2,)))
        assert trace.lower("prims").run(torch.ones(2)).tolist() == [3, 3]

    def test_a_leaf_that_writes_is_kept(self):
        @tm.define_op("tests.bump", leaf=True, mutates=True, run=lambda x: x.add_(1))
        def bump(x: T):
            return x

        def fn(x):
            bump(x)

        x = torch.zeros(1)
        tm.trace(fn, x).eliminate_dead_code().run(x)
        assert x.item() == 1

    def test_a_wrong_implementation_is_caught(self):
        wrong = tm.define_op("tests.wrong", leaf=True, run=lambda x: x[1:])(lambda x: x)
        with pytest.raises(tm.GuardError, match=r"tests.wrong.*gave float32\[1\]"):
            tm.trace(wrong, T((2,))).run(torch.ones(2))

    def test_a_leaf_needs_an_implementation_only_to_run(self):
        trace = tm.trace(tm.define_op("tests.bare", leaf=True)(lambda x: x), T((2,)))
        with pytest.raises(tm.UnsupportedError, match="define_op"):
            trace.run(torch.ones(2))

    def test_overloads_are_chosen_by_type_and_may_be_refused(self):
        @tm.define_op("tests.pick")
        def by_position(x: T, which: int):
            return x[which]

        @tm.define_op("tests.pick", unsupported="pass a position")
        def pick(x: T, which: str): ...

        assert pick(T((2, 3)), 0).shape == (3,)
        with pytest.raises(tm.UnsupportedError, match="pass a position"):
            pick(T((2, 3)), "first")
        with pytest.raises(TypeError, match="fits no signature"):
            pick(T((2, 3)), [1.5])

    @pytest.mark.parametrize("path", ["swish", "torch.swish", "a.b.c", "a.b c", "é.x"])
    def test_bad_paths_are_refused(self, path):
        with pytest.raises(ValueError, match=r"path|namespace"):
            tm.define_op(path)
