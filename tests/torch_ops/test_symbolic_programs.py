"""Random chains of shape-changing calls, traced once and run at other sizes."""

import os
import random

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import tensormeta as tm

SEEDS = int(os.environ.get("TENSORMETA_SEEDS", "40"))

# Each takes a matrix `x`, the input's sizes `n` and `m`, and a small constant `k`.
STEPS = [
    "x[k:]",
    "x[:-k]",
    "x[-k:]",
    "x[1::k]",
    "x[m:]",
    "x[:, : n - k]",
    "x[x.shape[0] // 2 :]",
    "x.t()",
    "x.repeat(k, 1)",
    "x.repeat_interleave(k, 1)",
    "x.roll(m, 0)",
    "x.reshape(1, x.numel())",
    "x.reshape(-1, k)",
    "x[1:] - x[:-1]",
    "x.unfold(0, k, 2).sum(-1)",
    "x.tril(k).diagonal(1).unsqueeze(1)",
    "torch.cat([x, x[:k]])",
    "torch.cat(x.tensor_split(k)[::-1])",
    "x.chunk(2)[-1]",
    "x if x.shape[0] > k else x.t()",
    "x[x.sum(1) % 2 == 0]",
    "F.pad(x, (0, -x.shape[1] % k))",
    "F.pad(x, (0, -x.shape[1] % k)).unflatten(1, (-1, k)).sum(-1)",
    "F.max_pool1d(x[None], k, ceil_mode=True)[0]",
    "x[: torch.sym_int(x.shape[0] * (k / 4 + 0.1 * (k - 1)))]",
]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_trace_is_right_or_refuses(seed):
    rng = random.Random(seed)
    steps = [(rng.choice(STEPS), rng.randint(1, 3)) for _ in range(rng.randint(2, 5))]

    def fn(x):
        n, m = x.shape
        for step, k in steps:
            x = eval(step, {"torch": torch, "F": F, "x": x, "n": n, "m": m, "k": k})
        return x

    def eager(*shape):
        x = torch.arange(float(shape[0] * shape[1])).view(shape)
        try:
            return x, fn(x)
        except (RuntimeError, IndexError):
            return x, None

    proxy = tm.TensorProxy((tm.Dim("n", min=0, example=18), tm.Dim("m", example=6)))
    example, expected = eager(18, 6)
    try:
        with tm.data_dependent_shapes():
            trace = tm.trace(fn, proxy)
    except tm.DataDependentError:
        assert any("% 2 == 0" in step for step, _ in steps), steps
        return
    except (RuntimeError, IndexError):
        assert expected is None, steps
        return
    for shape in [(18, 6), (0, 3), (1, 1), (2, 5), (7, 2), (12, 12), (25, 4)]:
        x, expected = eager(*shape)
        try:
            actual = trace.lower("prims").run(x)
        except tm.GuardError:
            # Without guards, only what eager rejects may be refused.
            assert expected is None or (trace.guards and shape != example.shape), (steps, shape)
        else:
            assert expected is not None, (steps, shape)
            assert_close(actual, expected, msg=f"{steps} at {shape}")


def test_a_guarded_size_of_1_broadcasts_after_a_symbol_in_it_is_fixed():
    def program(matrix, vector):
        diagonal = matrix.diagonal(2)
        vector.unbind()
        return diagonal + vector

    rows, columns = tm.Dim("rows", min=0, example=4), tm.Dim("columns", min=0, example=3)
    trace = tm.trace(program, tm.TensorProxy((rows, columns)), tm.TensorProxy((rows,)))
    args = torch.randn(4, 3), torch.randn(4)
    assert_close(trace.run(*args), program(*args))
    with pytest.raises(tm.GuardError):
        trace.run(torch.randn(4, 6), torch.randn(4))
