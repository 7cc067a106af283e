"""Strides of dimensions of size 1. The sweeps ignore them, yet they order later results."""

import random

import pytest
import torch
import torch.nn.functional as F

import tensormeta as tm

CALLS = {
    "add": lambda a, b, c: a + b,
    "less": lambda a, b, c: a < b,
    "add with alpha": lambda a, b, c: torch.add(a, b, alpha=2),
    "addcmul": lambda a, b, c: torch.addcmul(a, b, c),
    "where": lambda a, b, c: torch.where(a.bool(), b, c),
    "lerp": lambda a, b, c: torch.lerp(a.float(), b.float(), 0.25),
    "add a number": lambda a, b, c: a + 1,
    "clamp": lambda a, b, c: a.clamp(0, 1.5),
    "dropout": lambda a, b, c: F.dropout(a.expand(2, *a.shape).movedim(0, -1)),
    "leaky_relu": lambda a, b, c: F.leaky_relu(a),
    "logical_not": lambda a, b, c: a.logical_not(),
    "pow": lambda a, b, c: a**3,
    "relu": lambda a, b, c: F.relu(a),
    "square": lambda a, b, c: a.square(),
    "div trunc": lambda a, b, c: torch.div(a, b, rounding_mode="trunc"),
    "half by an integer": lambda a, b, c: a.half() * b[..., :1].int() if b.ndim else a,
    "isfinite": lambda a, b, c: a.isfinite(),
    "isinf": lambda a, b, c: a.isinf(),
    "view": lambda a, b, c: a.view(a.shape),
}


def operand(choose, shape):
    shape = [choose.choice((1, n, n)) for n in shape[choose.choice((0, 0, 1, 2)) :]]
    order = choose.sample(range(len(shape)), len(shape))
    strides = torch.empty_permuted(shape, choose.choice((order, sorted(order)))).stride()
    storage = torch.ones(243, dtype=choose.choice((torch.float32, torch.float32, torch.float64)))
    return storage.as_strided(shape, strides)


@pytest.mark.parametrize("name", CALLS)
def test_every_stride_is_eagers(name):
    choose = random.Random(0)
    for _ in range(1500):
        shape = choose.choices((1, 2, 3), k=choose.randint(2, 5))
        operands = [operand(choose, shape) for _ in range(3)]
        got, want = tm.infer(CALLS[name], *operands), CALLS[name](*operands)
        assert got.stride() == want.stride(), [(a.shape, a.stride()) for a in operands]


# Each takes a tensor of rank 4, and another of the same shape.
COMPOSITES = {
    "addr": lambda a, b: torch.addr(a[0, 0], b[0, 0, :, 0], b[0, 0, 0]),
    "bce backward": lambda a, b: torch.ops.aten.binary_cross_entropy_backward(b, a, b, None, 0),
    "bce with logits": lambda a, b: F.binary_cross_entropy_with_logits(a, b, reduction="none"),
    "einsum": lambda a, b: torch.einsum("bhqd,bhkd->kqb", a, b),
    "einsum of a batch": lambda a, b: torch.einsum("bhqd,bhkd->bhqk", a, b),
    "gelu backward": torch.ops.aten.infinitely_differentiable_gelu_backward,
    "matrix_exp": lambda a, b: torch.matrix_exp(a[..., :1, :1]),
    "norm_except_dim": lambda a, b: torch.norm_except_dim(a, 2, 1),
    "nuclear norm": lambda a, b: torch.norm(a, "nuc", (0, 2), True),
    "quantile": lambda a, b: a.quantile(b[0, 0, 0], 1, keepdim=True),
    "rms_norm": lambda a, b: F.rms_norm(a, a.shape[-1:], b[0, 0, 0]),
    "spectral norm": lambda a, b: torch.linalg.matrix_norm(a, 2, (2, 0), keepdim=True),
    "weight norm": lambda a, b: torch._weight_norm(a, b[:1, :, :1, :1], 1),
}


@pytest.mark.parametrize("name", COMPOSITES)
def test_a_composite_has_the_strides_of_eagers_steps(name):
    choose = random.Random(0)
    for _ in range(200):
        shape = choose.choices((1, 2, 3), k=4)
        a, b = (torch.empty_permuted(shape, choose.sample(range(4), 4)).fill_(0.5) for _ in "ab")
        got, want = tm.infer(COMPOSITES[name], a, b), COMPOSITES[name](a, b)
        assert got.stride() == want.stride(), (shape, a.stride(), b.stride())


def test_a_dimension_that_broadcasting_adds_has_no_say():
    a, b = tm.TensorProxy((2, 1)), tm.TensorProxy((1, 1, 2), strides=(1, 2, 1))
    assert (a + b).stride() == (1, 1, 2)


def test_relu_makes_a_pooled_image_look_contiguous():
    def upsampled(x):
        return F.interpolate(x.relu(), scale_factor=2)

    pooled = torch.ones(2, 3, 1, 1).as_strided((2, 3, 1, 1), (3, 1, 3, 3))
    assert tm.infer(upsampled, pooled).stride() == upsampled(pooled).stride() == (12, 4, 2, 1)


@pytest.mark.parametrize("step", [1, 2])
def test_batch_norm_overlooks_them_only_with_dense_statistics(step):
    def normalized(x, statistics):
        return F.batch_norm(x, statistics, statistics)

    args = torch.ones(24).as_strided((4, 3, 1, 2), (6, 1, 1, 3)), torch.ones(3 * step)[::step]
    assert tm.infer(normalized, *args).stride() == normalized(*args).stride()


@pytest.mark.parametrize("depth", [1, 4])
def test_max_pool3d_keeps_a_volume_without_a_batch_channels_last(depth):
    x = torch.ones(depth, 6, 8, 5).permute(3, 0, 1, 2)
    assert tm.infer(F.max_pool3d, x, 1).stride() == F.max_pool3d(x, 1).stride()
    assert F.max_pool3d(x, 1).stride(0) == 1


def test_gradients_of_a_1d_convolution_follow_a_channels_last_weight():
    def input_gradient(*tensors):
        options = None, (1,), (0,), (1,), True, (0,), 1, (True, True, False)
        return torch.ops.aten.convolution_backward(*tensors, *options)[0]

    args = torch.ones(2, 1, 9), torch.ones(2, 5, 7), torch.ones(15).as_strided((5, 1, 3), (3, 1, 1))
    assert tm.infer(input_gradient, *args).stride() == input_gradient(*args).stride() == (35, 1, 5)
