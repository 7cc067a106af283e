"""Whatever is passed to an op, it answers or raises: it never crashes or hangs."""

import contextlib
import random

import pytest

import tensormeta as tm
from tensormeta import _core

T = tm.TensorProxy


class Refusal(Exception):
    pass


class BadIndex:
    def __index__(self):
        raise Refusal


class Shrinks:
    """Empties the list that it is in while it is being read."""

    def __init__(self, items):
        self.items = items

    def __index__(self):
        self.items.clear()
        return 1


def garbage():
    loop = []
    loop += [loop, loop]
    shrinking = [1, 2, 3]
    shrinking[0] = Shrinks(shrinking)
    numbers = [0, 1, -1, 2, 2**31, 2**62, -(2**63), 2**63, 10**40, True, 1j, 0.5]
    floats = [float("nan"), float("inf"), 1e308]
    lists = [(), [1], [2, 3], [-1, 2**62], [None], [[1], 2], [1.5], loop, shrinking]
    others = [None, "", "mean", "\ud800", ..., slice(2**70), object(), BadIndex(), {}, tm.int8]
    return [*numbers, *floats, *lists, *others]


def tensors():
    shapes = [(), (0,), (3,), (2, 3), (3, 3), (2, 3, 4), (1, 2, 3, 3)]
    return [T(shape, dtype) for shape in shapes for dtype in ("float32", "int64")]


def some_argument(rng, param_type):
    if param_type.startswith("Tensor") and rng.random() < 0.9:
        return [rng.choice(tensors())] * 2 if "[]" in param_type else rng.choice(tensors())
    return rng.choice(garbage())


@pytest.mark.parametrize("layer", ["prims.", "clang.", "torch.", "Tensor.", "aten."])
def test_every_op_survives_garbage(layer):
    functions = [_core.function(path) for path in _core.function_paths() if path.startswith(layer)]
    ops = {op: None for function in functions for op in function.overloads}
    assert ops
    for op in ops:
        rng = random.Random(op.path)
        for _ in range(12):
            given = {
                name: some_argument(rng, kind)
                for name, kind in zip(op.params, op.param_types, strict=True)
                if name not in op.defaults or rng.random() < 0.3
            }
            with contextlib.suppress(tm.MetaError, Refusal, UnicodeEncodeError):
                op(**given)


@pytest.mark.parametrize(
    "use",
    [
        T,
        lambda bad: T((2,), bad),
        lambda bad: T((2,), "int8", bad),
        lambda bad: T((2,), strides=bad),
        lambda bad: T((2,), storage_offset=bad),
        lambda bad: T((2, 3))[bad],
        lambda bad: T((2, 3))[bad:bad:bad],
        lambda bad: T((2, 3)).__setitem__(bad, bad),
        lambda bad: T((2, 3)).size(bad),
        lambda bad: T((2, 3)).is_contiguous(bad),
        lambda bad: T((2, 3)).shares_storage(bad),
        lambda bad: tm.torch.tensor(bad),
        lambda bad: tm.Dim("n", bad, bad, bad),
        lambda bad: tm.Dim("n") * bad,
        lambda bad: bad ** tm.Dim("n"),
        lambda bad: tm.Dim("n").evaluate(n=bad),
        tm.NumberProxy,
        tm.check,
    ],
)
def test_the_rest_survives_garbage(use):
    raised = 0
    for bad in garbage():
        try:
            use(bad)
        except (tm.MetaError, Refusal, UnicodeEncodeError, TypeError):
            raised += 1
    assert raised
