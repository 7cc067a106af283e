"""Symbolic numbers agree with Python's, and print as Python that gives the same value."""

import math
import operator
import random

import pytest

import tensormeta as tm

INTEGER = [operator.add, operator.sub, operator.mul]
COMPARISONS = [operator.lt, operator.ge, operator.eq, operator.ne]


def build(rng, depth, leaves, least, greatest):
    """The same seed gives the same formula, on numbers or on symbols."""
    if depth == 0:
        return rng.choice([*leaves, rng.randint(-4, 9)])
    a, b = (build(rng, d, leaves, least, greatest) for d in (depth - 1, rng.randrange(depth)))
    divisor = rng.choice([leaves[0], leaves[0] + 1, 2, 3, -4])
    return rng.choice(
        [
            lambda: rng.choice(INTEGER)(a, b),
            lambda: rng.choice([least, greatest])(a, b),
            lambda: rng.choice([operator.floordiv, operator.mod])(a, divisor),
            lambda: rng.choice([math.floor, math.ceil, math.trunc])(a / divisor),
            lambda: math.floor(a * rng.choice([0.5, 0.7, -1.25]) - b),
            lambda: rng.choice(COMPARISONS)(a * rng.choice([1, 0.5, 0.3]), b) + a,
        ]
    )()


def extreme(builtin):
    """What torch.sym_min and torch.sym_max do, which Python's own would do by a branch."""

    def function(a, b):
        a, b = (b, a) if isinstance(a, int) else (a, b)
        return builtin(a, b) if isinstance(a, int) else getattr(a, f"__sym_{builtin.__name__}__")(b)

    return function


@pytest.mark.parametrize("seed", range(10))
def test_random_formulas_agree_with_python(seed):
    dims = [tm.Dim("n"), tm.Dim("k", min=-9, max=9)]
    for formula in range(seed * 30, seed * 30 + 30):
        symbolic = build(random.Random(formula), 3, dims, extreme(min), extreme(max))
        for n, k in [(1, 0), (4, -7), (90, 3)]:
            expected = build(random.Random(formula), 3, [n, k], min, max)
            assert eval(str(symbolic), {"math": math, "n": n, "k": k}) == expected, symbolic
            if not isinstance(symbolic, int):
                assert symbolic.evaluate(n=n, k=k) == expected, symbolic
