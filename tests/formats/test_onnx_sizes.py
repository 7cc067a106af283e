"""Symbolic sizes in ONNX models."""

import itertools

import numpy as np
import pytest
import torch

import tensormeta as tm
from support.onnx_models import assert_agrees, model, ramp, sizes


def test_either_symbol_may_broadcast():
    added = model("float[a] p, float[b] q", "s = Add(p, q) t = Mul(q, s) y = Sub(t, p)")
    assert sizes(added) == sizes(added, "s") == ["b if a == 1 else a"]
    for a, b in ((1, 4), (4, 1), (3, 3), (0, 1), (1, 0)):
        assert_agrees(added, ramp(a), ramp(b))
    with pytest.raises(tm.GuardError):
        tm.onnx.load(added).run(torch.ones(2), torch.ones(3))


def test_a_chain_of_broadcasts_stays_short():
    names = [f"x{i}" for i in range(30)]
    total = model(", ".join(f"float[n{x}] {x}" for x in names), f"y = Sum({', '.join(names)})")
    assert len(sizes(total)[0]) < 2000


def test_expand_and_matmul_broadcast_symbols_too():
    body = "shape = Shape(q) wide = Expand(p, shape) y = MatMul(wide, p)"
    both = model("float[a, 2, 2] p, float[b, 2, 2] q", body)
    for a, b in ((1, 3), (3, 1), (2, 2)):
        assert_agrees(both, ramp(a, 2, 2), ramp(b, 2, 2))


@pytest.mark.parametrize(
    ("arithmetic", "expected"),
    [
        ("f = Cast<to = 1>(n) g = Mul(f, half) h = Floor(g) m = Cast<to = 7>(h)", "n // 2"),
        ("f = Cast<to = 1>(n) g = Div(f, three) h = Ceil(g) m = Cast<to = 7>(h)", "(n + 2) // 3"),
        ("f = Cast<to = 6>(n) g = Add(f, f) m = Cast<to = 7>(g)", "2*n"),
        ("f = Neg(n) g = Div(f, two) m = Neg(g)", "n // 2"),
        ("f = Neg(n) m = Mod(f, two)", "-n % 2"),
        ("f = Concat<axis = 0>(n, two) m = ReduceProd(f)", "2*n"),
        ("f = Less(n, two) m = Where(f, two, n)", "max(n, 2)"),
        # No formula rounds as float32 does.
        ("f = Cast<to = 1>(n) g = Mul(f, most) m = Cast<to = 7>(g)", "u0"),
    ],
)
def test_sizes_are_followed_through_arithmetic(arithmetic, expected):
    numbers = {"half": np.float32(0.5), "three": np.float32(3), "most": np.float32(0.7), "two": [2]}
    filled = model("float[n] x", f"n = Shape(x) {arithmetic} y = ConstantOfShape(m)", **numbers)
    assert sizes(filled) == [expected]
    for n in (0, 1, 7, 10):
        assert_agrees(filled, ramp(n))


def test_resize_multiplies_in_float32():
    resized = model("float[1, n] x", 'y = Resize(x, "", scales)', scales=np.float32([1, 0.7]))
    assert sizes(resized, x=tm.TensorProxy((1, 10))) == [1, 7]
    assert_agrees(resized, ramp(1, 10))


def test_slices_clamp_in_both_directions():
    far = 2**63 - 1
    for start, end, step in itertools.product((-far, -2, 1, far), (-far - 1, -1, 3), (2, -1, -3)):
        sliced = model(
            "float[n] x", "y = Slice(x, a, b, axes, c)", a=[start], b=[end], c=[step], axes=[0]
        )
        for n in (0, 1, 6):
            assert_agrees(sliced, ramp(n))


def test_one_size_from_data_does_not_hide_the_others():
    body = "n = Shape<end = 1>(x) shape = Concat<axis = 0>(n, k) y = ConstantOfShape(shape)"
    filled = model("float[n, 2] x, int64[1] k", body)
    assert sizes(filled) == ["n", "u0"]
    assert_agrees(filled, ramp(3, 2), [4])


@pytest.mark.parametrize("shape", [(0, -1), (-1, 4), (12, 2)])
def test_a_shape_that_is_known_only_at_run_time(shape):
    assert_agrees(
        model("float[2, 3, 4] x, int64[2] shape", "y = Reshape(x, shape)"), ramp(2, 3, 4), shape
    )


def test_a_computed_size_of_zero_is_refused_and_not_misread():
    swapped = model(
        "float[a, b] x", "s = Shape(x) t = Gather(s, order) y = Reshape(x, t)", order=[1, 0]
    )
    assert sizes(swapped) == ["b", "a"]
    with pytest.raises(tm.GuardError):
        tm.onnx.load(swapped).run(torch.ones(0, 3))


def test_a_long_list_of_sizes_is_still_constant():
    outputs = ", ".join(f"y{i}" for i in range(100))
    split = model("float[200] x", f"{outputs} = Split(x, parts)", "y99", parts=[2] * 100)
    assert sizes(split, "y99") == [2]


@pytest.mark.parametrize("opset", [17, 22])
def test_no_window_begins_in_the_padding(opset):
    body = "y = MaxPool<kernel_shape = [1], strides = [2], ceil_mode = 1>(x)"
    pooled = model("float[1, 1, n] x", body, opset=opset)
    assert sizes(pooled) == [1, 1, "(n + 1) // 2"]
    assert_agrees(pooled, ramp(1, 1, 4))


def test_any_text_names_a_size():
    named = model("float[a, b, c, d, e, f, g] x", "y = Identity(x)")
    params = ["batch size", "batch_size", "past + 1", "max", "?", "?", "批"]
    for dim, param in zip(named.graph.input[0].type.tensor_type.shape.dim, params, strict=True):
        dim.dim_param = param
    assert sizes(named) == ["batch_size_1", "batch_size", "past_plus_1", "max_1", "x_4", "x_5", "_"]
    written = tm.onnx.annotate(named).graph.output[0].type.tensor_type.shape.dim
    assert [dim.dim_param for dim in written] == [*params[:4], "x_4", "x_5", "批"]


def test_a_given_symbol_stands_for_its_name_in_other_inputs():
    added = model("float[n] p, float[n] q", "s = Add(p, q) y = Squeeze(s)")
    with pytest.raises(tm.UnsupportedError, match="whether n is 1"):
        tm.onnx.infer(added)
    assert sizes(added, p=tm.TensorProxy((tm.Dim("n", min=2),))) == ["n"]
    with pytest.raises(tm.MetaError, match=r"no input named 'r'.*\[p, q\]"):
        sizes(added, r=tm.TensorProxy((1,)))


def test_an_initializer_that_is_an_input_is_only_a_default():
    filled = model("int64[1] shape", "y = ConstantOfShape(shape)", shape=[3])
    assert sizes(filled) == ["u0"]
    assert tm.onnx.load(filled).run()[0].shape == (3,)
    assert tm.onnx.load(filled, {"shape": torch.tensor([0])}).run(torch.tensor([5]))[0].shape == (
        5,
    )
    filled.ir_version = 3
    assert sizes(filled) == [3]


def test_unsigned_arithmetic_uses_all_64_bits():
    values = np.array([0, 1, 7, 2**63 - 1, 2**63, 2**64 - 3, 2**64 - 1], np.uint64)
    body = "q = Div(a, b) r = Mod(a, b) m = Max(a, b) c = Less(a, b)"
    a, b = values[:, None], values[1:]
    trace = tm.onnx.load(model("uint64[7, 1] a, uint64[6] b", body, "q, r, m, c"))
    results = trace.run(torch.from_numpy(a), torch.from_numpy(b))
    assert [r.tolist() for r in results] == [
        x.tolist() for x in (a // b, a % b, np.maximum(a, b), a < b)
    ]


def test_a_cache_grows_by_the_attention_mask():
    body = """
        shape = Shape(mask) length = Gather(shape, one) total = Cast<to = 6>(length)
        y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1>(
            q, k, k, past, past, lengths, total)"""
    inputs = """float[1, seq, 32] q, float[1, seq, 16] k, float[1, 1, past, 16] past,
        int32[1] lengths, int64[1, total] mask"""
    assert sizes(model(inputs, body, one=1), "keys") == [1, 1, "max(past, total)", 16]


def test_a_size_from_data_stays_a_formula_when_it_is_scaled():
    body = 'steps = Range(zero, limit, one) y = Resize(steps, "", scales)'
    numbers = {"zero": np.float32(0), "one": np.float32(1), "scales": np.float32([300])}
    stretched = model("float limit", body, **numbers)
    assert sizes(stretched) == ["300*u0"]
    assert_agrees(stretched, np.float32(2.5))
