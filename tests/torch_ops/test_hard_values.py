"""Decompositions at values and sizes where a plain formula leaves eager's answer."""

import copy

import pytest
import torch
import torch.nn.functional as F

import tensormeta as tm


def lowered(fn, *example):
    with tm.data_dependent_shapes():
        return tm.trace(fn, *example).lower("prims")


def assert_agrees(fn, *args, example=None):
    got = lowered(fn, *(example or args)).run(*args)
    torch.testing.assert_close(got, fn(*args), check_stride=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_threshold_is_not_rounded(dtype):
    assert_agrees(lambda x: F.threshold(x, 0.3, -1), torch.tensor([0.2, 0.3, 0.4], dtype=dtype))


def test_a_logical_op_narrows_a_wide_scalar_first():
    assert_agrees(torch.logical_and, torch.ones(2, dtype=torch.uint8), torch.tensor(256))


@pytest.mark.parametrize("scale", [1e25, 1e-25])
def test_a_deviation_whose_square_is_out_of_range(scale):
    assert_agrees(lambda x: x.std() / scale, torch.tensor([1.0, -2, 3]) * scale)


@pytest.mark.parametrize(
    ("op", "left", "right"),
    [
        (torch.addmm, (2, 8), (8, 3)),
        (torch.baddbmm, (2, 2, 8), (2, 8, 3)),
        (torch.addbmm, (2, 2, 8), (2, 8, 3)),
    ],
)
def test_a_half_product_is_scaled_before_it_is_rounded(op, left, right):
    operands = (torch.full(shape, 128.0, dtype=torch.half) for shape in ((), left, right))
    assert_agrees(lambda *args: op(*args, alpha=2**-4), *operands)


@pytest.mark.parametrize("draw", [torch.bernoulli, lambda x: torch.normal(0.0, x)])
def test_a_run_checks_the_parameters_of_a_distribution(draw):
    trace = lowered(draw, tm.TensorProxy((2,)))
    assert trace.run(torch.zeros(2)).tolist() == [0, 0]
    with pytest.raises(tm.GuardError):
        trace.run(torch.tensor([0.5, -0.5]))


@pytest.mark.parametrize("width", [3, 70, 80])
def test_nearest_neighbours_follow_eagers_kernel_at_each_size(width):
    example = tm.TensorProxy((1, 2, 4, tm.Dim("w")))
    x = torch.randn(1, 2, 4, width)
    assert_agrees(lambda x: F.interpolate(x, scale_factor=(2.2, 1.6)), x, example=[example])


@pytest.mark.parametrize("product", [torch.inner, lambda a, b: torch.einsum("ji,jk", a, b)])
def test_a_size_of_1_that_decides_autocasts_dtype_is_guarded(product):
    def fn(x):
        with torch.autocast("cpu"):
            return product(x, x)

    trace = lowered(fn, tm.TensorProxy((tm.Dim("n", example=3), 4)))
    assert trace.run(torch.ones(5, 4)).dtype == torch.bfloat16
    assert fn(torch.ones(1, 4)).dtype == torch.float32
    with pytest.raises(tm.GuardError):
        trace.run(torch.ones(1, 4))


@pytest.mark.parametrize(
    "crop",
    [slice(1, -1), slice(2, -3, 2), slice(-900, -1), slice(1, 900), slice(-900, 800)],
    ids=str,
)
def test_repeated_crops_keep_a_short_size(crop):
    def fn(x):
        for _ in range(16):
            x = x[crop]
        return x

    trace = lowered(fn, tm.TensorProxy((tm.Dim("n", min=0, example=5000),)))
    assert len(str(trace.outputs.shape[0])) < 1000
    for size in (0, 1, 20, 850, 5000, 400_000):
        assert torch.equal(trace.run(torch.arange(size).float()), fn(torch.arange(size).float()))


def test_a_slice_from_the_far_ends_of_int64():
    example = tm.TensorProxy((tm.Dim("n", min=0),))
    for bounds in (slice(1, -(2**63)), slice(2**63 - 1, -1)):
        assert len(lowered(lambda x, key=bounds: x[key], example).run(torch.ones(4))) == 0


@pytest.mark.parametrize(
    "rounded", [lambda n: round(n, -1), lambda n: round(n / 2), lambda n: round(n * 0.7)]
)
def test_a_rounded_size_stays_symbolic(rounded):
    trace = lowered(lambda x: x.new_ones(rounded(x.shape[0])), tm.TensorProxy((tm.Dim("n"),)))
    assert [len(trace.run(torch.ones(n))) for n in range(1, 40)] == [*map(rounded, range(1, 40))]


@pytest.mark.parametrize("length", [7, 10, 13, 1003])
def test_a_size_stays_known_through_float_tensors(length):
    def fn(x):
        frames = ((x.shape[0] - torch.tensor(3)) / torch.tensor(5) + 1).ceil().long()
        return x.new_ones(frames * 2)

    assert tm.infer(fn, tm.TensorProxy((length,))).shape == fn(torch.ones(length)).shape


def test_a_deep_copy_keeps_layouts_and_what_they_share():
    def fn(x):
        part, whole = copy.deepcopy([x[1:, ::2], x])
        part.zero_()
        return part, whole, x

    x = torch.randn(3, 4)
    assert_agrees(fn, x)
    assert tm.infer(fn, x)[0].storage_offset() == 4


def test_a_convolution_of_one_channel_by_a_weight_with_gaps():
    operands = torch.ones(17, 1, 4), torch.ones(12).as_strided((3, 1, 1), (4, 2, 4))
    assert tm.infer(F.conv1d, *operands).stride() == F.conv1d(*operands).stride()


def jagged(values, offsets, **options):
    return torch.nested.nested_tensor_from_jagged(values, offsets, **options)


@pytest.mark.parametrize("options", [{}, {"max_seqlen": 4}], ids=str)
@pytest.mark.parametrize(
    "op",
    [
        torch.relu,
        lambda x: x.softmax(1),
        lambda x: x @ torch.ones(2, 8, 3),
        lambda x: F.scaled_dot_product_attention(
            *[x.unflatten(2, (2, 4)).transpose(1, 2)] * 3
        ).transpose(1, 2),
    ],
)
def test_a_jagged_tensor_is_padded_to_eagers_length(op, options):
    operands = torch.randn(5, 8), torch.tensor([0, 2, 5])
    assert_agrees(lambda *args: op(jagged(*args, **options)).to_padded_tensor(0.0), *operands)
    trace = lowered(lambda x: op(x).to_padded_tensor(0.0), jagged(*operands, **options))
    want = op(jagged(*operands, **options)).to_padded_tensor(0.0)
    torch.testing.assert_close(trace.run(jagged(*operands, **options)), want)
    with pytest.raises(tm.GuardError, match="max_seqlen 5"):
        trace.run(jagged(*operands, max_seqlen=5))


def test_a_sum_over_the_ragged_dimension_has_no_offset():
    trace = lowered(lambda *args: jagged(*args).sum(1), torch.ones(5, 8), torch.tensor([0, 2, 5]))
    assert trace.outputs.storage_offset() == 0


@pytest.mark.parametrize("source", ["size", "data", "argument"])
def test_a_jagged_result_keeps_a_symbolic_max_seqlen(source):
    def fn(values, offsets, longest):
        length = values.shape[0] - 1 if source == "size" else longest
        return jagged(values, offsets, max_seqlen=length.item() if source == "data" else length) * 2

    def number(value):
        return torch.tensor(value) if source == "data" else value

    offsets = torch.tensor([0, 2, 5])
    longest = tm.Dim("longest") if source == "argument" else number(3)
    trace = lowered(fn, tm.TensorProxy((tm.Dim("rows"), 8)), offsets, longest)
    args = torch.randn(5, 8), offsets, number(4 if source == "data" else 3)
    got, want = trace.run(*args).to_padded_tensor(0.0), fn(*args).to_padded_tensor(0.0)
    assert want.shape[1] < 5
    torch.testing.assert_close(got, want)


SLICES = {
    "from": lambda x, i, j: x[i:],
    "stepped": lambda x, i, j: x[i:j:2],
    "tensor_split": lambda x, i, j: x.tensor_split([i, j])[1],
}


@pytest.mark.parametrize("name", SLICES)
def test_repeated_slices_by_bounds_of_unknown_sign_stay_small(name):
    def fn(x, bounds):
        for i, j in bounds.tolist():
            x = SLICES[name](x, i, j)
        return x

    x, bounds = torch.arange(90.0), torch.tensor([[1, -1], [-70, 80], [0, 99], [2, -2]])
    trace = tm.trace(fn, tm.TensorProxy((tm.Dim("n"),)), tm.TensorProxy(bounds.shape, "int64"))
    assert len(str(trace.outputs.shape)) < 200
    for each in (trace, trace.lower("prims").simplify()):
        for given in (bounds, -bounds, bounds.roll(1, 0), bounds * 0):
            torch.testing.assert_close(each.run(x, given), fn(x, given))


def test_attention_without_features_is_the_mean_of_the_values():
    given = torch.ones(2, 3, 0), torch.ones(2, 5, 0), torch.randn(2, 5, 4)
    trace = tm.trace(torch.nn.functional.scaled_dot_product_attention, *given).lower("prims")
    torch.testing.assert_close(trace.run(*given), given[2].mean(1, True).expand(2, 3, 4))
