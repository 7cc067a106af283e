"""Subclasses and modes are traced through, and traced code sees what eager's would."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torch.utils import _pytree as pytree

import tensormeta as tm

X = torch.tensor([[1.0, -2.0, 3.0], [0.5, 4.0, -1.0]])


class Clipped(torch.Tensor):
    """Clips each sum, and passes its class on."""

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        result = super().__torch_function__(func, types, args, kwargs)
        return result.clamp(max=1) if func in (torch.add, torch.Tensor.add) else result


class Methodical(torch.Tensor):
    def sum(self):
        return super().sum() * 10


class Scaled(torch.Tensor):
    """Stands for `inner * scale`, and works below autograd."""

    @staticmethod
    def __new__(cls, inner, scale):
        made = torch.Tensor._make_wrapper_subclass(
            cls, inner.shape, inner.stride(), dtype=torch.float32
        )
        made.inner, made.scale = inner, scale
        return made

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        if func in (torch.ops.aten.t.default, torch.ops.aten.detach.default):
            return Scaled(func(args[0].inner), args[0].scale)
        args, kwargs = pytree.tree_map_only(Scaled, lambda a: a.inner * a.scale, (args, kwargs))
        return func(*args, **(kwargs or {}))


def plain(value):
    return value.inner * value.scale if type(value) is Scaled else value.as_subclass(torch.Tensor)


PROGRAMS = [
    lambda x, w: x + w,
    lambda x, w: torch.add(w * 2, x) + 3,
    lambda x, w: F.linear(x, w, x[0, :2]),
    lambda x, w: (x @ w.t()).sum(),
    lambda x, w: F.layer_norm(w, w.shape[1:]) - x,
    lambda x, w: torch.cat([x, w]).sum(),
    lambda x, w: w.t(),
    lambda x, w: (x * 1).add_(w)[1:],
]
MAKERS = [
    lambda data: data.as_subclass(Clipped),
    lambda data: data.as_subclass(Methodical),
    lambda data: Scaled(data.to(torch.int8), 0.5),
]


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("program", PROGRAMS)
def test_a_subclass_as_an_argument_and_as_a_weight(program, make):
    weight = make(X * 2)
    as_argument, as_weight = tm.trace(program, X, weight), tm.trace(lambda x: program(x, weight), X)
    weight = make(X + 1)
    want = program(X, weight)
    for got in (as_argument.run(X, weight), as_weight.run(X), as_weight.lower("prims").run(X)):
        assert type(got) is type(want)
        assert_close(plain(got), plain(want))


@pytest.mark.parametrize("make", MAKERS)
def test_a_subclass_made_inside(make):
    def fn(x):
        return plain(make(x) + x).sum() + make(x).sum()

    assert_close(plain(tm.trace(fn, X).run(-X)), plain(fn(-X)))


@pytest.mark.parametrize("make", MAKERS)
def test_the_class_is_guarded(make):
    for traced, given in ((X, make(X)), (make(X), X)):
        with pytest.raises(tm.GuardError, match=type(make(X)).__name__):
            tm.trace(torch.add, X, traced).run(X, given)


def test_a_wrappers_weights_are_the_tensors_that_it_holds():
    model = nn.Linear(3, 2, bias=False)
    model.weight = nn.Parameter(Scaled(X.to(torch.int8), 0.5), requires_grad=False)
    trace = tm.trace(model, X)
    assert {name: w.dtype for name, w in trace.weights.items()} == {"weight.inner": tm.int8}
    model.weight.scale = 2.0
    with pytest.raises(tm.GuardError, match=r"weight.scale \(in a Scaled\) is 2.0, and was 0.5"):
        trace.run(X)


def test_a_dispatch_on_its_own_data_is_refused():
    class Logged(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
            return super().__torch_dispatch__(func, types, args, kwargs or {})

    with pytest.raises(tm.UnsupportedError, match="Logged"):
        tm.trace(torch.exp, X.as_subclass(Logged))


def test_a_function_mode_sees_methods_and_operators():
    class Swapped(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            swaps = {torch.Tensor.mul: torch.sub, torch.Tensor.sin: torch.cos}
            return swaps.get(func, func)(*args, **(kwargs or {}))

    def fn(x):
        with Swapped():
            inside = (x * 2).sin()[0]
        return inside * 3

    assert_close(tm.trace(fn, X).run(X), fn(X))


def test_isinstance():
    def fn(x, weight):
        legacy = (torch.FloatTensor, torch.LongTensor, torch.ByteTensor, torch.cuda.FloatTensor)
        size = x.shape[0]
        return (
            [[isinstance(t, kind) for kind in legacy] for t in (x, x.long(), x.byte())],
            [isinstance(t, nn.Parameter) for t in (x, weight, weight * 2)],
            [
                isinstance(n, kind)
                for n in (size, size / 2, size > 1)
                for kind in (int, float, bool)
            ],
        )

    weight = nn.Parameter(X)
    trace = tm.trace(fn, tm.TensorProxy((tm.Dim("n"), 3)), weight)
    assert trace.run(X, weight) == fn(X, weight)
    with pytest.raises(tm.GuardError, match="weight is no Parameter"):
        trace.run(X, X)


def test_numpy_on_a_size():
    x = tm.TensorProxy((tm.Dim("n", example=2), 3))
    trace = tm.trace(lambda x: x / np.sqrt(x.shape[0]), x)
    assert_close(trace.run(X[:1]), X[:1])
    assert_close(tm.trace(lambda x: x * np.log2(x.shape[0]), x).run(X), X)


def test_a_caught_error_about_layout_guards_it():
    def fn(x):
        try:
            return x.view(-1) * 2
        except RuntimeError:
            return x.reshape(-1)

    trace = tm.trace(fn, X.t())
    assert_close(trace.run(X.t()), fn(X.t()))
    with pytest.raises(tm.GuardError, match="strides"):
        trace.run(X.t().contiguous())


def test_einops_keeps_sizes_symbolic_and_its_cache_clean():
    einops = pytest.importorskip("einops")

    def fn(x):
        return einops.rearrange(x, "b (h d) -> (b h) d", h=3)

    trace = tm.trace(fn, tm.TensorProxy((tm.Dim("b", example=2), 3)))
    assert not trace.guards
    for x in (X, X[:1]):
        assert_close(trace.run(x), fn(x))


def test_dynamo_can_be_imported_while_subclasses_are_followed():
    script = """
import torch, tensormeta as tm
class Named(torch.Tensor):
    def name(self): return "x"
def program(x):
    import torch._dynamo
    return x + 1
assert tm.trace(program, torch.ones(2).as_subclass(Named)).outputs.shape == (2,)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
