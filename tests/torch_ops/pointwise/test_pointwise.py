"""What the sweeps cannot judge of the elementwise, creation and random ops."""

import math
import operator

import pytest
import torch
import torch.nn.functional as F

import tensormeta as tm

OPERATORS = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
]


def lowered(fn, *args):
    return tm.trace(fn, *args).lower("prims").run(*args)


@pytest.mark.parametrize("name", OPERATORS)
def test_operators_work_on_either_side_and_in_place(name):
    plain, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
    x = torch.tensor([[1, 2, 3], [4, 5, 6]], dtype=torch.float32 if name == "truediv" else None).t()

    def fn(a):
        return plain(a, 2), plain(3, a), plain(a, a), in_place(a + 1, 2)

    want = fn(x)
    torch.testing.assert_close(lowered(fn, x), want, check_stride=True)
    proxy = tm.TensorProxy(x.shape, x.dtype, strides=x.stride())
    assert [t.stride() for t in fn(proxy)] == [t.stride() for t in want]


@pytest.mark.parametrize("activation", [F.relu, F.silu, F.hardtanh, F.leaky_relu, F.elu])
def test_an_activation_in_place_changes_and_returns_its_input(activation):
    def fn(a):
        assert activation(a, inplace=True) is a
        return a + 1

    x = torch.tensor([-2.0, 0.5, 3.0])
    given = x.clone()
    for layer in ("torch", "prims"):
        given.copy_(x)
        result = tm.trace(fn, given).lower(layer).run(given)
        torch.testing.assert_close((given, result), (activation(x), activation(x) + 1))


def test_conversion_of_an_expanded_operand_decides_the_layout():
    expanded, permuted = torch.ones(4, dtype=torch.int32).expand(3, 4), torch.ones(4, 3).t()
    for fn in (torch.add, torch.xlogy, torch.special.zeta, torch.logical_and):
        assert tm.infer(fn, expanded, permuted).stride() == fn(expanded, permuted).stride()


def test_moving_to_an_accelerator():
    x = tm.TensorProxy((2, 3), device="cuda:2")
    assert x.cuda().shares_storage(x)
    assert [str(t.device) for t in (x.cuda(1), x.cpu(), x.cpu().cuda())] == [
        "cuda:1",
        "cpu",
        "cuda:0",
    ]


SYMBOLIC = {
    "arange": lambda n: torch.arange(3, n + 2, 2),
    "arange down": lambda n: torch.arange(n, 0, -3),
    "arange of floats": lambda n: torch.arange(0, n, 0.5),
    "linspace": lambda n: torch.linspace(-1, 1, n),
    "eye": lambda n: torch.eye(n, 3),
    "full": lambda n: torch.full((n, 2), n),
    "tril_indices": lambda n: torch.tril_indices(n, 4, -1),
    "hann_window": lambda n: torch.hann_window(n),
    "fftfreq": lambda n: torch.fft.fftfreq(n),
}


@pytest.mark.parametrize("name", SYMBOLIC)
def test_factories_take_a_symbolic_size_without_a_guard(name):
    fn = SYMBOLIC[name]
    trace = tm.trace(fn, tm.Dim("n", example=6))
    assert not trace.guards
    for n in (1, 2, 9):
        torch.testing.assert_close(trace.lower("prims").run(n), fn(n))


# How to draw, and the mean and the variance.
DISTRIBUTIONS = {
    "rand": (torch.rand_like, 0.5, 1 / 12),
    "randn": (torch.randn_like, 0, 1),
    "complex randn": (lambda x: torch.randn_like(x, dtype=torch.complex64).imag, 0, 0.5),
    "randint": (lambda x: torch.randint_like(x, 2, 5), 3, 2 / 3),
    "uniform": (lambda x: x.uniform_(-1, 5), 2, 3),
    "normal": (lambda x: torch.normal(x + 2, 3.0), 2, 9),
    "bernoulli": (lambda x: torch.bernoulli(x + 0.2), 0.2, 0.16),
    "exponential": (lambda x: x.exponential_(4), 0.25, 1 / 16),
    "geometric": (lambda x: x.geometric_(0.25), 4, 12),
    "log_normal": (lambda x: x.log_normal_(1, 0.5).log(), 1, 0.25),
    "cauchy": (lambda x: ((x.cauchy_(1, 2) - 1) / 2).atan(), 0, math.pi**2 / 12),
    "poisson": (lambda x: torch.poisson(x + 3), 3, 3),
    "rrelu": (lambda x: F.rrelu(x - 1, 0.1, 0.4, training=True), -0.25, 0.0075),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_draws_have_the_right_moments(name):
    draw, mean, variance = DISTRIBUTIONS[name]
    torch.manual_seed(0)
    sample = lowered(draw, torch.zeros(40_000))
    assert sample.mean().item() == pytest.approx(mean, abs=0.03 * math.sqrt(variance))
    assert sample.var().item() == pytest.approx(variance, rel=0.06)


def test_istft_checks_at_run_time_that_the_windows_cover_the_signal():
    def fn(spectrum, window):
        return torch.istft(spectrum, 8, window=window)

    spectrum = torch.ones(5, 7, dtype=torch.complex64)
    trace = tm.trace(fn, spectrum, torch.ones(8))
    with pytest.raises(tm.GuardError):
        trace.run(spectrum, torch.zeros(8))
