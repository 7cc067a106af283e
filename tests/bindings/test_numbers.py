"""Symbolic numbers, in our classes and in torch's."""

import copy
import math
import pickle

import pytest
import torch
from torch.fx.experimental import symbolic_shapes

import tensormeta as tm

T = tm.TensorProxy

EXPRESSIONS = [
    lambda n: 2 * n + 1 - n // 3,
    lambda n: (100 - n) % 7,
    lambda n: -n // 4,
    lambda n: n**2,
    lambda n: n / 4,
    lambda n: 3.5 * n - 1,
    lambda n: math.ceil(n / 4) + math.floor(n * 0.3) + math.trunc(-n / 2),
    lambda n: abs(5 - n),
    lambda n: (n << 2) + (n >> 1) + ~n,
    lambda n: divmod(n, 3)[1],
    lambda n: (n > 2) & (n <= 8) | (n == 1),
    lambda n: round(n),
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_arithmetic_is_pythons(expression):
    symbolic = expression(tm.Dim("n"))
    for n in (1, 2, 7, 12):
        got, want = symbolic.evaluate(n=n), expression(n)
        assert (type(got), got) == (type(want), pytest.approx(want))


@pytest.mark.parametrize(
    "expression",
    [
        *EXPRESSIONS,
        lambda n: torch.sym_max(n, 4) + torch.sym_min(3, n),
        lambda n: torch.sym_ite(n > 3, n, 2 * n),
        lambda n: torch.sym_int(torch.sym_float(n) * 1.5),
        lambda n: torch.sym_sum([n, 2, n]) * 2,
    ],
)
def test_traced_arithmetic_needs_no_guard(expression):
    trace = tm.trace(lambda x: expression(x.shape[0]), T((tm.Dim("n", example=5),)))
    assert not trace.guards
    for n in (1, 7):
        assert trace.run(torch.empty(n)) == pytest.approx(expression(n))


@pytest.mark.parametrize(
    "expression",
    [
        int,
        float,
        lambda n: torch.Size([n, 3]).numel(),
        lambda n: n ^ 3,
        lambda n: 2**n,
        lambda n: n // 1.5,
        lambda n: {5: 1}.get(n, 0),
    ],
)
def test_what_has_no_expression_is_guarded(expression):
    trace = tm.trace(lambda x: expression(x.shape[0]), T((tm.Dim("n", example=5),)))
    assert trace.run(torch.empty(5)) == expression(5)
    with pytest.raises(tm.GuardError):
        trace.run(torch.empty(6))


def test_a_dim_is_a_declaration():
    n = tm.Dim("n", max=9, example=4)
    assert (n.name, n.min, n.max, n.example) == ("n", 1, 9, 4)
    assert isinstance(T((n,)).shape[0], tm.Dim)
    assert {n: "found"}[pickle.loads(pickle.dumps(n))] == "found"
    assert str(copy.deepcopy(n + 1)) == f"{n + 1}" == "n + 1"
    with pytest.raises(tm.UnsupportedError, match="evaluate"):
        pickle.dumps(n + 1)


@pytest.mark.parametrize("values", [{}, {"n": 0}, {"n": 10}, {"n": 1.5}, {"n": "4"}])
def test_evaluate_checks_its_values(values):
    with pytest.raises(tm.MetaError):
        (tm.Dim("n", max=9) + 1).evaluate(**values)


def test_a_branch_outside_a_trace_is_refused():
    n = tm.Dim("n", example=4)
    assert n >= 1
    with pytest.raises(tm.UndecidableError):
        bool(n > 2)


def test_dividing_by_a_size_asserts_that_it_is_not_zero():
    trace = tm.trace(lambda n: 12 // n, tm.Dim("n", min=0))
    assert trace.run(5) == 2
    with pytest.raises(tm.GuardError):
        trace.run(0)


@pytest.mark.parametrize(
    ("dtype", "kind"), [("bool", tm.SymBool), ("int32", tm.SymInt), ("float16", tm.SymFloat)]
)
def test_a_number_proxy_has_a_kind(dtype, kind):
    assert isinstance(tm.NumberProxy(dtype), kind)
    assert str(tm.NumberProxy(dtype)) != str(tm.NumberProxy(dtype))


@pytest.mark.parametrize("check", [tm.check, torch._check])
def test_checks_teach_and_assert(check):
    def fn(x):
        check(x.shape[0] > 4)
        return x * 2 if x.shape[0] > 2 else x

    trace = tm.trace(fn, T((tm.Dim("n"),)))
    assert trace.run(torch.ones(5)).tolist() == [2] * 5
    with pytest.raises(tm.GuardError):
        trace.run(torch.ones(2))
    with pytest.raises(RuntimeError):
        tm.trace(fn, T((3,)))


def test_torchs_helpers_understand_our_sizes():
    def fn(x):
        n = x.shape[0]
        assert isinstance(n, torch.SymInt)
        assert symbolic_shapes.statically_known_true(n + 1 > n)
        assert not symbolic_shapes.statically_known_true(n > 5)
        assert not symbolic_shapes.guard_or_false(n > 5)
        assert symbolic_shapes.guard_or_true(n > 5)
        return torch.zeros(n, 2 * n)

    trace = tm.trace(fn, T((tm.Dim("n"),)))
    assert not trace.guards
    assert trace.run(torch.ones(3)).shape == (3, 6)
