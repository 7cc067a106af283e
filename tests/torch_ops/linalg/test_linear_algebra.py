"""What the sweeps leave out: random equations, guards, and results that depend on values."""

import math
import random

import pytest
import torch
import torch.nn.functional as F

import tensormeta as tm


def layout(t):
    return tuple(t.shape), [
        stride for stride, size in zip(t.stride(), t.shape, strict=True) if size > 1
    ]


def random_einsum(rng):
    sizes = {letter: rng.randint(1, 4) for letter in "abcdE"}
    batch = rng.choices([1, 2, 3], k=2)
    terms, operands = [], []
    for _ in range(rng.randint(1, 4)):
        letters = rng.choices("abcdE", k=rng.randint(0, 4))
        own = {letter: rng.choice([size] * 6 + [1]) for letter, size in sizes.items()}
        shape = [own[letter] for letter in letters]
        if rng.random() < 0.3:
            at = rng.randint(0, len(letters))
            letters.insert(at, "...")
            shape[at:at] = batch[rng.randint(0, 2) :]
        order = rng.sample(range(len(shape)), len(shape))
        terms.append("".join(letters))
        operands.append(torch.empty_permuted(shape, order, dtype=torch.float64).normal_())
    equation = ",".join(terms)
    if rng.random() < 0.8:
        used = [*sorted(set(equation) & set(sizes)), "..."]
        equation += "->" + "".join(rng.sample(used, rng.randint(0, len(used))))
    return equation, operands


def test_einsum_has_eagers_values_and_strides(monkeypatch):
    monkeypatch.setattr(torch.backends.opt_einsum, "enabled", False)
    rng = random.Random(0)
    for _ in range(400):
        equation, operands = random_einsum(rng)
        expected = torch.einsum(equation, *operands)
        trace = tm.trace(torch.einsum, equation, *operands)
        assert layout(trace.outputs) == layout(expected), (equation, [*map(layout, operands)])
        torch.testing.assert_close(trace.lower("prims").run(equation, *operands), expected)


WITHOUT_GUARDS = {
    "sum": lambda x: x.sum(1),
    "mean": lambda x: x.mean((0, 1), keepdim=True),
    "var": lambda x: x.var(1, correction=0),
    "logsumexp": lambda x: x.logsumexp(1),
    "softmax": lambda x: x.softmax(1),
    "cummax": lambda x: x.cummax(1),
    "diff": lambda x: x.diff(2, 1),
    "sort": lambda x: x.sort(1),
    "topk": lambda x: x.topk(2),
    "histc": lambda x: x.histc(3),
    "vector_norm": lambda x: torch.linalg.vector_norm(x, dim=1),
    "matrix_norm": lambda x: torch.linalg.matrix_norm(x, 1),
    "linear": lambda x: F.linear(x, torch.ones(3, 4), torch.ones(3)),
    "einsum": lambda x: torch.einsum("bqd,bkd->bqk", x, x),
    "tensordot": lambda x: torch.tensordot(x, x, ([0, 2], [0, 2])),
    "qr": torch.linalg.qr,
    "svdvals": torch.linalg.svdvals,
}


@pytest.mark.filterwarnings("ignore:var")
@pytest.mark.parametrize("name", WITHOUT_GUARDS)
def test_one_trace_serves_every_size(name):
    fn = WITHOUT_GUARDS[name]
    batch, seq = tm.Dim("batch", min=0, example=2), tm.Dim("seq", min=0, example=5)
    trace = tm.trace(fn, tm.TensorProxy((batch, seq, 4)))
    assert not trace.guards
    lowered = trace.lower("prims")
    for shape in (3, 7, 4), (1, 1, 4), (2, 0, 4), (0, 3, 4):
        x = torch.randn(shape)
        torch.testing.assert_close(lowered.run(x), fn(x), equal_nan=True)


def test_a_beta_of_zero_at_run_time_ignores_the_addend():
    def fn(bias, a, beta):
        return torch.addmm(bias, a, a, beta=beta)

    bias, a = torch.full((2,), math.nan), torch.eye(2)
    trace = tm.trace(fn, bias, a, tm.NumberProxy("float64")).lower("prims")
    assert torch.equal(trace.run(bias, a, 0.0), a)
    assert trace.run(bias, a, 0.5).isnan().all()


def test_covariance_weights_are_checked_at_run_time():
    x, weights = torch.randn(2, 3), torch.tensor([1, 2, 3])
    trace = tm.trace(lambda x, w: torch.cov(x, fweights=w), x, weights)
    torch.testing.assert_close(trace.run(x, weights), torch.cov(x, fweights=weights))
    for bad in -weights, 0 * weights:
        with pytest.raises(tm.GuardError):
            trace.run(x, bad)


def residuals(a, b):
    return torch.linalg.lstsq(a, b, driver="gelsd").residuals


def test_least_squares_residuals_depend_on_the_rank():
    a, b = torch.randn(5, 3), torch.randn(5, 2)
    with pytest.raises(tm.DataDependentError):
        tm.trace(residuals, a, b)
    with tm.data_dependent_shapes():
        trace = tm.trace(residuals, a, b)
    assert trace.run(a, b).shape == (2,)
    assert trace.run(0 * a, b).shape == (0,)


def test_a_batch_of_least_squares_residuals_needs_full_rank():
    a, b = torch.randn(4, 5, 3), torch.randn(4, 5, 2)
    with tm.data_dependent_shapes():
        trace = tm.trace(residuals, a, b)
    assert trace.run(a, b).shape == (4, 2)
    with pytest.raises(tm.GuardError, match="full rank"):
        trace.run(0 * a, b)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (2, 3, 0)])
def test_empty_matrices_of_bools_have_a_product(shape):
    x = torch.ones(shape, dtype=torch.bool)
    trace = tm.trace(lambda x: x @ x.mT, x).lower("prims")
    torch.testing.assert_close(trace.run(x), x @ x.mT)
