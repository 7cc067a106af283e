"""Random programs of views, copies and writes: every pass gives eager's answer, or refuses."""

import contextlib
import random

import pytest
import torch
from torch.testing import assert_close

import tensormeta as tm

MAKERS = [
    lambda a: a.transpose(0, -1),
    lambda a: a[..., 1:],
    lambda a: a[::2],
    lambda a: a[-1:][0, None],
    lambda a: a.unsqueeze(1),
    lambda a: a.reshape(-1),
    lambda a: a.contiguous(),
    lambda a: a.expand(2, *a.shape)[1],
    lambda a: a.diagonal(0, 0, -1),
    lambda a: a.unfold(0, 2, 1)[-1],
    lambda a: a.split(2)[0],
    lambda a: a.detach(),
    lambda a: a.clone(),
    lambda a: a * 2,
    lambda a: a * 2,
    lambda a: a.flip(0),
    lambda a: a.sum(0, keepdim=True),
]
WRITERS = [
    lambda a, b: a.add_(1),
    lambda a, b: a.mul_(b.sum()),
    lambda a, b: a.copy_(a.flip(0)),
    lambda a, b: a.__setitem__(0, b.amax()),
    lambda a, b: a.__setitem__(a > 20, 0),
    lambda a, b: torch.neg(a.clone(), out=a),
]


def inputs(rows=4, transposed=False):
    x = torch.arange(rows * 4.0, dtype=torch.float64)
    return x.view(4, rows).t() if transposed else x.view(rows, 4), torch.ones(3, 3).double()


def program_of(steps):
    def program(*values):
        values = list(values)
        for step, a, b in steps:
            if step in WRITERS:
                step(values[a], values[b])
            else:
                values.append(step(values[a]))
        return values[-3:]

    return program


def random_program(seed):
    generator, steps, count = random.Random(seed), [], 2
    while len(steps) < 12:
        step = generator.choice(WRITERS if generator.random() < 0.3 else MAKERS)
        candidate = (
            step,
            generator.randrange(max(count - 4, 0), count),
            generator.randrange(count),
        )
        with contextlib.suppress(RuntimeError, IndexError):
            if all(t.numel() for t in program_of([*steps, candidate])(*inputs())):
                steps.append(candidate)
                count += step in MAKERS
    return program_of(steps)


def observed(function, args):
    results = [*function(*args), *args]
    storages = [t.untyped_storage().data_ptr() for t in results]
    return results, [storages.index(storage) for storage in storages]


@pytest.mark.parametrize("seed", range(24))
def test_passes_agree_with_eager(seed):
    program = random_program(seed)
    rows = tm.Dim("rows", example=4) if seed % 2 else 4
    trace = tm.trace(program, tm.TensorProxy((rows, 4), "float64"), inputs()[1])
    for start in (trace, trace.lower("prims")):
        simple = start.eliminate_common_subexpressions().eliminate_dead_code()
        pure = start.functionalize().eliminate_common_subexpressions().eliminate_dead_code()
        for run in (start.run, simple.run, pure.run, pure.to_fx(), start.to_fx()):
            (got, got_aliases), (want, want_aliases) = (
                observed(f, inputs()) for f in (run, program)
            )
            assert_close(got, want)
            assert seed % 2 or got_aliases == want_aliases
            for other in ({"transposed": True}, {"rows": 1}, {"rows": 5}):
                try:
                    want = observed(program, inputs(**other))[0]
                except (RuntimeError, IndexError):
                    continue
                with contextlib.suppress(tm.GuardError):
                    assert_close(observed(run, inputs(**other))[0], want)
