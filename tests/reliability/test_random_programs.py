"""Random programs against eager. Set TENSORMETA_PROGRAMS to run more of them."""

import contextlib
import os
import random

import pytest
import torch

import tensormeta as tm
from reliability.programs import SIZES, Program

BATCH = 25
FIRST_SEEDS = range(0, int(os.environ.get("TENSORMETA_PROGRAMS", "300")), BATCH)


def layouts(values, shares):
    def layout(a):
        if 0 in a.shape:
            return tuple(a.shape), a.dtype
        strides = [stride for stride, size in zip(a.stride(), a.shape, strict=True) if size > 1]
        aliases = [i for i, b in enumerate(values) if 0 not in b.shape and shares(a, b)]
        return tuple(a.shape), a.dtype, strides, a.storage_offset(), aliases

    return [layout(a) for a in values]


def same_storage(a, b):
    return a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr()


def assert_same_values(trace, program, make_inputs):
    ours, theirs = make_inputs(), make_inputs()
    got = trace.run(*ours)
    torch.testing.assert_close([got, ours], [program(*theirs), theirs])


def check_static(program):
    trace = tm.trace(program, *program.inputs())
    want = layouts(program(*program.inputs()), same_storage)
    assert layouts(trace.outputs, tm.TensorProxy.shares_storage) == want
    lowered = trace.lower("prims")
    assert_same_values(lowered, program, program.inputs)
    simplified = lowered.eliminate_common_subexpressions().eliminate_dead_code()
    for rewritten in (simplified, lowered.functionalize()):
        assert_same_values(rewritten, program, program.inputs)


def check_errors(program):
    for count, step, error_type in program.rejected:
        with pytest.raises(error_type) as caught:
            tm.trace(program, *program.inputs(), steps=[*program.steps[:count], step])
            pytest.fail(f"accepted {step}")
        assert not isinstance(caught.value, tm.UnsupportedError), step


def replays(trace, program, make_inputs):
    """Whether the trace gave an answer. If eager does too, they are the same."""
    try:
        program(*make_inputs())
    except (RuntimeError, IndexError):
        return False
    with contextlib.suppress(tm.GuardError):
        assert_same_values(trace, program, make_inputs)
        return True
    return False


def check_other_inputs(program):
    static = tm.trace(program, *program.inputs()).lower("prims")
    answered = replays(static, program, lambda: program.inputs(layout_seed=program.seed + 1))

    dims = {n: tm.Dim(f"n{n}", min=0, example=n) for n in SIZES}
    proxies = [
        tm.TensorProxy([dims[n] for n in shape], dtype)
        for shape, dtype in zip(program.shapes, program.dtypes, strict=True)
    ]
    try:
        program(*program.inputs({}))
    except RuntimeError:
        return answered  # It needs the odd layouts.
    try:
        symbolic = tm.trace(program, *proxies).lower("prims")
    except tm.UnsupportedError as error:
        # A write to a copy in the odd layouts is here a write to an expanded tensor.
        assert "share one address" in str(error)
        return answered
    try:
        assert_same_values(symbolic, program, lambda: program.inputs({}))
    except tm.GuardError as error:
        # A reshape that is a view only at some sizes is traced as a copy, even at those.
        assert "needs a copy" in str(error)
    choose = random.Random(program.seed)
    for _ in range(4):
        sizes = {n: choose.choice((0, 1, 1, 2, 3, 5, n, n)) for n in SIZES}
        answered += replays(symbolic, program, lambda sizes=sizes: program.inputs(sizes))
    return answered


@pytest.mark.parametrize("first", FIRST_SEEDS)
def test_programs_agree_with_eager(first):
    answered = 0
    for seed in range(first, first + BATCH):
        program = Program(seed)
        try:
            check_static(program)
            check_errors(program)
            answered += check_other_inputs(program)
        except (Exception, pytest.fail.Exception) as error:
            raise AssertionError(f"{error}\n{program}") from error
    assert answered >= BATCH, "guards refuse nearly every other input"
