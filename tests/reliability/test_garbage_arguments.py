"""Whatever is passed to an op, it answers or raises: it never crashes or hangs."""

import contextlib
import itertools
import random

import pytest

import tensormeta as tm
from tensormeta import _core

T = tm.TensorProxy
PARTS = 4


class Refusal(Exception):
    pass


# Ours, the one that BadIndex raises, and Python's for text that is not Unicode.
REFUSALS = (tm.MetaError, Refusal, UnicodeEncodeError)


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
    numbers = [0, 1, -1, 2, 2**31, 2**62, 2**63 - 1, -(2**63), 2**63, -(10**40), True, 1j, 0.5]
    floats = [float("nan"), float("inf"), 1e308]
    lists = [(), [1], [2, 3], [None], [[1], 2], [1.5], [0] * 100, loop, shrinking]
    extremes = [[-1, 2**62], [2**63 - 1] * 3, [-(2**63)] * 2, [2**40] * 2]
    texts = ["", "mean", "\0\ud800", b"bytes"]
    others = [None, ..., slice(2**70), object(), BadIndex(), {}, tm.int8]
    return [*numbers, *floats, *lists, *extremes, *texts, *others]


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
            with contextlib.suppress(*REFUSALS):
                op(**given)


def spoiled(sample):
    """The sample's call, with each argument in turn replaced."""
    for bad in [*garbage(), T(()), T((0,), "bool"), T((1,) * 64)]:
        for i in range(len(sample.args)):
            yield (*sample.args[:i], bad, *sample.args[i + 1 :]), sample.kwargs
        for name in sample.kwargs:
            yield sample.args, {**sample.kwargs, name: bad}


@pytest.mark.parametrize("part", range(PARTS))
def test_a_valid_call_survives_one_garbage_argument(part):
    refused = 0
    for info in list(tm.opinfo.all())[part::PARTS]:
        dtype = tm.float32 if tm.float32 in info.dtypes else min(info.dtypes, key=str, default=None)
        if dtype is None:
            continue
        samples = list(itertools.islice(info.sample_inputs(dtype), 12))
        fullest = max(samples, key=lambda s: len(s.args) + len(s.kwargs), default=None)
        for args, kwargs in spoiled(fullest) if fullest else ():
            try:
                info.op(*args, **kwargs)
            except REFUSALS:
                refused += 1
            except Exception as error:
                raise AssertionError(f"{info.name}(*{args}, **{kwargs})") from error
    assert refused > 1000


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
        except (*REFUSALS, TypeError):
            raised += 1
    assert raised
