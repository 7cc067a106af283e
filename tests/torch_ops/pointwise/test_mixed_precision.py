"""A 16-bit tensor with an operand that its dtype cannot hold. Eager rounds some, and not others."""

import itertools

import pytest
import torch
import torch.nn.functional as F

import tensormeta as tm

NAMES = "add sub mul div floor_divide remainder pow atan2 ldexp logaddexp xlogy fmin lt kron"
OPS = {name: getattr(torch, name) for name in NAMES.split()} | {
    "trunc": lambda a, b: torch.div(a, b, rounding_mode="trunc"),
    "alpha": lambda a, b: torch.add(a, b, alpha=0.25),
    "addcmul": lambda a, b: torch.addcmul(a, a, b, value=0.25),
    "addcdiv": lambda a, b: torch.addcdiv(a, a, b),
    "lerp": lambda a, b: torch.lerp(a, a * 2, b),
    "mul_": lambda a, b: a.clone().mul_(b),
    "foreach": lambda a, b: torch._foreach_mul([a], b)[0],
    "mse_loss": lambda a, b: F.mse_loss(a, b, reduction="none"),
}
VALUES = [0, 1e-3, -0.5, 1, -6e4, 2048, 256, -300]
OTHERS = {torch.float16: (100_000, 2049, 1e-9, 7e4), torch.bfloat16: (257,)}


def assert_within_rounding(got, want, note):
    rtol = 2 * torch.finfo(want.dtype).eps if want.is_floating_point() else 0
    torch.testing.assert_close(got, want, rtol=rtol, atol=1e-7, equal_nan=True, msg=f"{note}")


@pytest.mark.filterwarnings("ignore:Using a target size")
@pytest.mark.parametrize("name", OPS)
def test_an_operand_is_rounded_where_eager_rounds_it(name):
    compared = 0
    for dtype, others in OTHERS.items():
        x = torch.tensor(VALUES, dtype=dtype)
        for value, shape in itertools.product(others, (None, (), (1,), (8,))):
            other = value if shape is None else torch.full(shape, value)
            for args in ((x, other), (other, x)):
                try:
                    want = OPS[name](*args)
                except (RuntimeError, TypeError, AttributeError):
                    continue
                got = tm.trace(OPS[name], *args).lower("prims").run(*args)
                assert_within_rounding(got, want, args)
                compared += 1
    assert compared >= 4


@pytest.mark.parametrize("name", ["mul", "div", "floor_divide", "trunc"])
def test_a_symbolic_operand_may_turn_out_to_have_one_element(name):
    n = tm.Dim("n")
    trace = tm.trace(OPS[name], tm.TensorProxy((8, n), "float16"), tm.TensorProxy((n,), "int64"))
    assert not trace.guards
    for size, value in itertools.product((1, 3), (100_000, 2049)):
        args = torch.tensor(VALUES).half()[:, None].repeat(1, size), torch.full((size,), value)
        assert_within_rounding(trace.lower("prims").run(*args), OPS[name](*args), args)


@pytest.mark.parametrize("shape", [None, (), (1,), (3,)])
def test_a_quotient_by_one_divisor_is_truncated_before_it_is_rounded(shape):
    x = torch.tensor([2046.0, 2045, 7]).half()
    divisor = 1.0009765625 if shape is None else torch.full(shape, 1.0009765625).half()
    got = tm.trace(OPS["trunc"], x, divisor).lower("prims").run(x, divisor)
    assert torch.equal(got, OPS["trunc"](x, divisor))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_ldexp_by_a_power_far_out_of_range(dtype):
    least = torch.finfo(dtype).tiny * torch.finfo(dtype).eps
    x = torch.tensor([0, least, 1, torch.finfo(dtype).max, torch.inf], dtype=dtype)[:, None]
    n = torch.tensor([-(10**6), -2090, -270, -1, 0, 1, 270, 2090, 10**6])
    args = [each.contiguous() for each in torch.broadcast_tensors(x, n)]
    got = tm.trace(torch.ldexp, *args).lower("prims").run(*args)
    torch.testing.assert_close(got, torch.ldexp(*args), rtol=1e-6, atol=0)


def test_lerp_in_place_narrows_what_a_0d_weight_widened():
    def fn(a, b, weight):
        return a.clone().lerp_(b, weight)

    args = torch.tensor(1.0), torch.tensor(3.0), torch.tensor(0.25).double()
    torch.testing.assert_close(tm.trace(fn, *args).lower("prims").run(*args), fn(*args))


def test_a_foreach_sum_whose_dtype_depends_on_its_spelling_is_refused():
    counts, step = [torch.ones(3, dtype=torch.int64)], torch.tensor(0.5, dtype=torch.float64)
    with pytest.raises(tm.UnsupportedError, match="counts as a number"):
        tm.infer(torch._foreach_add, counts, step)
    for args in ((counts, step.float()), ([counts[0].half()], step), (counts, step.item())):
        assert tm.infer(torch._foreach_add, *args)[0].dtype == torch._foreach_add(*args)[0].dtype
    assert tm.infer(torch.ops.aten._foreach_add.Tensor, counts, step)[0].dtype == torch.float64
