"""Branches, loops, sequences and functions in ONNX models."""

import numpy as np
import pytest
import torch

import tensormeta as tm
from support.onnx_models import assert_agrees, model, ramp, run_elsewhere, sizes

SQUEEZE_IF_ONE = """
    n = Shape(x) is_one = Equal(n, one)
    y = If(is_one) <then_branch = a () => (t) { t = Squeeze(x, zero) },
                    else_branch = b () => (e) { e = Identity(x) }>"""


def op_names(proto):
    return [node.op.name for node in tm.onnx.load(proto).nodes]


def loop(inputs, body, outputs="y", limit="limit", condition='""', **constants):
    graph = (
        f"step (int64 i, bool go, c) => (more, {', '.join(f'{o}_' for o in outputs.split(', '))})"
    )
    text = f"{outputs} = Loop({limit}, {condition}, x) <body = {graph} {{ {body} }}>"
    return model(inputs, text, outputs, **constants)


def test_a_branch_that_is_chosen_at_run_time():
    body = """y = If(c) <then_branch = a () => (t) { t = Concat<axis = 0>(x, w) },
                         else_branch = b () => (e) { e = Neg(x) }>"""
    chosen = model("bool c, float[n] x", body, w=ramp(100))
    assert op_names(chosen) == ["cond"] and sizes(chosen) == ["u0"]
    for c in (True, False):
        assert_agrees(chosen, c, ramp(3))


def test_branches_may_differ_in_rank_where_sizes_settle_it():
    squeezed = model("float[n] x", SQUEEZE_IF_ONE, one=[1], zero=[0])
    assert sizes(squeezed, x=tm.TensorProxy((1,))) == []
    assert sizes(squeezed, x=tm.TensorProxy((tm.Dim("n", min=2),))) == ["n"]
    with pytest.raises(tm.UnsupportedError, match=r"differ in rank.*n == 1"):
        sizes(squeezed)
    guarded = tm.onnx.load(squeezed, {"x": tm.TensorProxy((tm.Dim("n", example=5),))})
    assert guarded.run(torch.ones(3))[0].shape == (3,)
    with pytest.raises(tm.GuardError):
        guarded.run(torch.ones(1))


def test_a_counted_loop_has_a_symbolic_length():
    body = "more = Identity(go) row = Gather(rows, i) y_ = Add(c, row) z_ = Identity(y_)"
    summed = loop("float[2] x, float[n, 2] rows", body, "y, z", zero=0)
    prefix = model("float[n, 2] rows", "shape = Shape(rows) limit = Gather(shape, zero)", "limit")
    summed.graph.node.extend(prefix.graph.node)  # Also out of order.
    assert "scan" in op_names(summed) and sizes(summed, "z") == ["n", 2]
    assert_agrees(summed, ramp(2), ramp(4, 2))


def test_a_loop_that_ends_on_a_condition():
    body = (
        "y_ = Add(c, c) total = ReduceSum<keepdims = 0>(y_) more = Less(total, bound) z_ = Neg(c)"
    )
    doubled = loop(
        "float[2] x, int64 limit", body, "y, z", condition="yes", yes=True, bound=np.float32(20)
    )
    assert "while_loop" in op_names(doubled) and sizes(doubled) == [2]
    for limit in (2, 100):
        assert_agrees(doubled, ramp(2), limit)


def test_a_carried_value_may_grow():
    body = "more = Identity(go) y_ = Concat<axis = 0>(c, x)"
    assert sizes(loop("float[n] x", body, limit="three", three=3)) == ["4*n"]
    assert_agrees(loop("float[n] x, int64 limit", body), ramp(2), 3)


def test_a_loop_may_fill_a_sequence():
    body = """
        empty = SequenceEmpty()
        all = Loop(three, yes, empty) <body = step (int64 i, bool go, items) => (more, longer) {
            more = Identity(go) row = Gather(x, i) longer = SequenceInsert(items, row) }>
        y = ConcatFromSequence<axis = 0>(all)"""
    joined = model("float[4, n] x", body, three=3, yes=True)
    assert sizes(joined) == ["3*n"]
    assert_agrees(joined, ramp(4, 2))


def test_a_scan_along_any_axis_in_either_direction():
    body = """
        y, z = Scan(first, x) <num_scan_inputs = 1, scan_input_axes = [1],
            scan_input_directions = [1], scan_output_axes = [-1],
            body = step (float[2] s, float[2] row) => (t, u) { t = Add(s, row) u = Neg(t) }>"""
    scanned = model("float[2] first, float[2, n] x", body, "y, z")
    assert sizes(scanned, "z") == [2, "n"]
    assert_agrees(scanned, ramp(2), ramp(2, 5))


def test_sequences_are_lists():
    body = """
        parts = SplitToSequence<axis = 1>(x, two)
        y = SequenceAt(parts, last) rest = SequenceErase(parts)
        z = SequenceMap(rest) <body = each (float[a, 2] p) => (float[a, 2] q) { q = Neg(p) }>"""
    split = model("float[n, 5] x", body, "y, z", two=2, last=-1)
    assert sizes(split) == ["n", 1]
    assert_agrees(split, ramp(3, 5))


def test_a_sequence_input_is_given_as_a_list():
    joined = model("seq(float[n]) parts", "y = ConcatFromSequence<axis = 0>(parts)")
    with pytest.raises(tm.UnsupportedError, match="input 'parts'"):
        tm.onnx.load(joined)
    parts = [torch.ones(2), torch.zeros(1)]
    assert tm.onnx.load(joined, {"parts": parts}).run(parts)[0].tolist() == [1, 1, 0]


def test_functions_take_attributes_and_call_one_another():
    functions = """
        <domain: "local", opset_import: ["" : 21]>
        Leak <slope: float = 0.5> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }
        <domain: "local", opset_import: ["" : 21, "local" : 1]>
        Twice <first> (a) => (b) { c = local.Leak<slope: float = @first>(a) b = local.Leak(c) }"""
    called = model("float[n] x", "y = local.Twice<first = 0.25>(x)", functions=functions)
    assert tm.onnx.load(called).run(torch.tensor([-8.0, 1]))[0].tolist() == [-1, 1]


def test_a_function_that_calls_itself_is_refused():
    function = '<domain: "local", opset_import: ["local" : 1]> F (a) => (b) { b = local.F(a) }'
    with pytest.raises(tm.UnsupportedError, match="call itself") as error:
        tm.onnx.infer(model("float[n] x", "y = local.F(x)", functions=function))
    assert len(str(error.value)) < 1000


def test_a_registered_op():
    custom = model("float[n] x", 'y, z = local.Pair<times = 2, tag = "a">(x, "")', "y, z")

    def pair(x, absent, times, tag):
        assert (absent, tag) == (None, "a")
        return tm.torch.cat([x] * times), tm.onnx.Neg(x)

    tm.onnx.register("local", "Pair", pair)
    try:
        assert sizes(custom) == ["2*n"]
        assert [t.tolist() for t in tm.onnx.load(custom).run(torch.ones(1))] == [[1, 1], [-1]]
        tm.onnx.register("local", "Pair", lambda *inputs, **attributes: 3)
        with pytest.raises(tm.MetaError, match="must return a tensor"):
            tm.onnx.infer(custom)
    finally:
        tm.onnx.register("local", "Pair", None)
    with pytest.raises(tm.UnsupportedError, match="local::Pair"):
        tm.onnx.infer(custom)


def test_both_modes_of_dynamic_slice_run_elsewhere():
    body = """y = ai.tensormeta.DynamicSlice<sizes = [2]>(x, a)
              z = ai.tensormeta.DynamicSlice<sizes = [3], out_of_range = "clamp">(x, b)"""
    annotated = tm.onnx.annotate(
        tm.onnx.annotate(model("float[n] x, int64[1] a, int64[1] b", body, "y, z"))
    )
    assert len(annotated.functions) == 2 and op_names(annotated) == ["DynamicSlice"] * 2
    assert_agrees(annotated, ramp(6), [-3], [9])
    with pytest.raises(Exception, match="out of data bounds"):
        run_elsewhere(annotated, ramp(6), np.array([5]), np.array([0]))
    with pytest.raises(tm.GuardError):
        tm.onnx.load(annotated).run(torch.ones(6), torch.tensor([5]), torch.tensor([0]))


def test_a_loaded_model_is_a_trace_like_any_other():
    layer = model("float[n, 4] x", "h = MatMul(x, w) y = Relu(h)", w=ramp(4, 30))
    layer.graph.node[0].name = "/encoder/fc/MatMul"
    trace, x = tm.onnx.load(layer), torch.ones(2, 4)
    assert trace.nodes[0].module_path == "encoder.fc"
    assert "120" in str(trace.summary()) and "MatMul" in str(trace.picture())
    (expected,) = trace.run(x=x)
    torch.testing.assert_close(trace.eliminate_common_subexpressions().run(x), (expected,))
    torch.testing.assert_close(trace.to_fx()(x)[0], expected)
    with pytest.raises(tm.GuardError, match="takes x"):
        trace.run(y=x)


def test_a_loaded_model_saves_and_differentiates(tmp_path):
    trace = tm.onnx.load(model("float[n, 4] x", "y = MatMul(x, w)", w=ramp(4, 30)))
    trace.save(tmp_path / "trace")
    x = torch.ones(2, 4, requires_grad=True)
    for again in (tm.load(tmp_path / "trace"), trace.simplify()):
        torch.testing.assert_close(again.run(x), trace.run(x))
    (gradient,) = torch.autograd.grad(trace.run(x)[0].sum(), x)
    np.testing.assert_array_equal(gradient[0], ramp(4, 30).sum(1))


def test_results_whose_sizes_differ_alike_share_a_symbol():
    body = """y, z = If(c) <
        then_branch = a () => (p, q) { p = Concat<axis = 0>(x, x) q = Neg(p) },
        else_branch = b () => (r, s) { r = Abs(x) s = Neg(x) }>"""
    chosen = model("bool c, float[n] x", body, "y, z")
    assert sizes(chosen, "y") == sizes(chosen, "z") == ["u0"]
    assert_agrees(chosen, True, ramp(3))
