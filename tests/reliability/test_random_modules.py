"""Random modules against eager, over several calls. Set TENSORMETA_PROGRAMS to run more of them."""

import os
import random

import pytest
import torch
from torch.utils._pytree import tree_leaves

import tensormeta as tm
from reliability.modules import Recipe, evaluate

BATCH = 25
FIRST_SEEDS = range(0, int(os.environ.get("TENSORMETA_PROGRAMS", "200")), BATCH)
PASSES = [
    lambda trace: trace.lower("clang"),
    lambda trace: trace.lower("prims"),
    lambda trace: trace.lower("prims"),
    tm.Trace.functionalize,
    tm.Trace.simplify,
    tm.Trace.simplify,
    tm.Trace.eliminate_dead_code,
    tm.Trace.eliminate_common_subexpressions,
]


def assert_same(got, want):
    for i, (a, b) in enumerate(zip(tree_leaves(got), tree_leaves(want), strict=True)):
        assert (a.shape, a.dtype) == (b.shape, b.dtype), f"tensor {i}"
        if not torch.equal(a, b):
            torch.testing.assert_close(a, b, equal_nan=True, msg=f"tensor {i}: {a}, not {b}")


def calls_answered(recipe):
    """Traces once, applies some passes, and calls the trace beside an untraced twin."""
    ours, twin = recipe.module(), recipe.module()
    inputs = recipe.inputs(0)
    trace = tm.trace(ours, *inputs)
    assert_same([inputs, ours.state()], [recipe.inputs(0), twin.state()])
    choose = random.Random(recipe.seed)
    for apply in choose.choices(PASSES, k=choose.randint(0, 3)):
        trace = apply(trace)

    for call, change in enumerate(("None", *recipe.changes)):
        our_inputs, their_inputs = recipe.inputs(call), recipe.inputs(call)
        try:
            evaluate(change, twin)
            want = twin(*their_inputs)
        except (RuntimeError, IndexError):
            return call  # The state has changed its shape or dtype.
        evaluate(change, ours)
        try:
            got = trace.run(*our_inputs)
        except tm.GuardError:
            if call == 0:
                raise
            return call
        assert_same([got, our_inputs, ours.state()], [want, their_inputs, twin.state()])
    return 1 + len(recipe.changes)


@pytest.mark.parametrize("first", FIRST_SEEDS)
def test_modules_agree_with_eager(first):
    answered = 0
    for seed in range(first, first + BATCH):
        recipe = Recipe(seed)
        try:
            answered += calls_answered(recipe)
        except Exception as error:
            raise AssertionError(f"{error}\n{recipe}") from error
    assert answered >= 2 * BATCH, "guards refuse most later calls"
