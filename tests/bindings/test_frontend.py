"""Tracing code that is written against torch."""

import copy
import functools
import gc
import queue
import subprocess
import sys
import threading
import warnings
import weakref

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torch.utils.checkpoint
from torch import nn
from torch.testing import assert_close

import tensormeta as tm
from tensormeta._frontend import private

T = tm.TensorProxy


def torch_state():
    return (
        torch.compiler.is_compiling(),
        private.mode_count(),
        torch.is_grad_enabled(),
        torch.from_numpy,
        vars(private.ScriptFunction)["__call__"],
    )


@pytest.fixture(autouse=True)
def nothing_is_left_behind():
    before = torch_state()
    yield
    assert torch_state() == before


@pytest.mark.parametrize("path", private.PATHS.copy())
def test_private_name_exists(path):
    assert private.find(path) is not None


def test_a_private_name_that_moved_is_reported():
    with pytest.raises(tm.UnsupportedError, match=r"torch\._C\._moved.*torch 2\."):
        private.find("torch:_C._moved")


def test_a_process_that_has_imported_only_torch():
    code = (
        "import sys, torch, tensormeta as tm\n"
        "model, x = torch.nn.Linear(2, 3), torch.ones(2)\n"
        "assert tm.trace(model, x).run(x).shape == (3,)\n"
        "assert 'torch._dynamo' not in sys.modules\n"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_traced_code_sees_torchs_types():
    def fn(x):
        assert isinstance(x, torch.Tensor)
        assert type(x.shape) is torch.Size
        assert (x.dtype, x.device, x.layout) == (torch.int8, torch.device("cuda:1"), torch.strided)
        assert type(x.max(0)) is torch.return_types.max
        assert torch.compiler.is_compiling()
        assert "int8" in repr(x)
        return tm.torch.abs(x)

    assert type(tm.infer(fn, T((2,), "int8", "cuda:1"))) is T


@pytest.mark.parametrize(
    "fn",
    [
        torch.Tensor.sin,
        torch._VF.sin,
        torch.ops.aten.sin,
        torch.ops.aten.sin.default,
        lambda x: torch._C._nn.gelu(x),
        lambda x: F.softmax(x, dim=0),
        lambda x: F.softmin(x, dim=0),
        lambda x: x.data.type(torch.DoubleTensor).type("torch.FloatTensor"),
        lambda x: torch.stack(list(reversed(x))),
        lambda x: x.new(2, 3).fill_(1) + x.new([1, 2, 3]),
        lambda x: copy.deepcopy(x).add_(1) + x,
        lambda x: nn.Parameter(x, requires_grad=False) * 2,
    ],
)
def test_spellings(fn):
    x = torch.randn(2, 3)
    assert_close(tm.trace(fn, x).run(x), fn(x))


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.tensor(1.5),
        lambda: torch.tensor([[1, 2], [3, 4]]),
        lambda: torch.tensor([True, 2]),
        lambda: torch.tensor([[], []]),
        lambda: torch.tensor(range(3), dtype=torch.half),
        lambda: torch.tensor([np.float32(1), np.float32(2)]),
        lambda: torch.tensor([np.int8(1), 2.5]),
        lambda: torch.tensor([np.ones(2, "int16"), np.ones(2, "int16")]),
        lambda: torch.tensor([torch.tensor(1, dtype=torch.int8), torch.tensor(2.0).double()]),
        lambda: torch.tensor(np.arange(6).reshape(2, 3).T),
        lambda: torch.as_tensor(np.float64(2)),
        lambda: torch.asarray([1, 2], dtype=torch.float64),
        lambda: torch.from_numpy(np.arange(4.0)).add_(1),
        lambda: torch.from_numpy(np.arange(4000.0)).add_(1),
        lambda: torch.FloatTensor([1, 2]).add_(1),
        lambda: torch.ones(1).half().new_tensor([1, 2]),
    ],
)
def test_tensors_from_data(make):
    trace = tm.trace(make)
    assert (trace.outputs.dtype, trace.outputs.stride()) == (make().dtype, make().stride())
    for _ in range(2):
        assert_close(trace.run(), make())


@pytest.mark.parametrize("data", [[[1], [1, 2]], [1, [2]], [[1], 2], "text", ["a"], None, [None]])
def test_bad_data_raises_as_in_eager(data):
    with pytest.raises(Exception) as eager:
        torch.tensor(data)
    with pytest.raises(eager.type):
        tm.trace(lambda: torch.tensor(data))


def test_data_may_hold_sizes():
    trace = tm.trace(lambda x: torch.tensor([x.shape[0], 2]), T((tm.Dim("n"),)))
    assert trace.run(torch.ones(7)).tolist() == [7, 2]


def test_a_real_tensor_on_the_left_keeps_its_place():
    weight = torch.rand(3, 2).t() + 1
    x = torch.rand(2, 3) + 1
    for fn in (lambda t: weight * t, lambda t: weight / t, lambda t: weight - t):
        trace = tm.trace(fn, x)
        assert trace.outputs.stride() == fn(x).stride()
        assert_close(trace.run(x), fn(x))


def test_a_missing_op_is_named():
    with pytest.raises(tm.UnsupportedError, match="_test_serialization_subcmul"):
        tm.trace(lambda x: torch._test_serialization_subcmul(x, x), T((2,)))
    with pytest.raises(tm.UnsupportedError, match="sparse"):
        tm.trace(lambda x: x.to_sparse(), T((2,)))


def test_reading_strides_guards_them():
    trace = tm.trace(lambda x: x + x.stride(0), torch.zeros(2, 3))
    with pytest.raises(tm.GuardError):
        trace.run(torch.zeros(3, 2).t())


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3)
        self.register_buffer("scale", torch.ones(3))
        self.calls, self.seen, self.cache = 0, [], {"inner": {}}

    def forward(self, x):
        self.calls += 1
        self.seen.append(x)
        self.cache["inner"]["x"] = self.last = x
        self.scale = self.scale * 2
        return self.linear(x) * self.scale


def test_nodes_know_their_line_and_module():
    trace = tm.trace(nn.Sequential(nn.Identity(), Block()), T((3,)))
    assert [node.module_path for node in trace.nodes] == ["1", "1.linear", "1"]
    line = Block.forward.__code__.co_firstlineno
    assert [node.source.line - line for node in trace.nodes] == [4, 5, 5]
    assert {node.source.file for node in trace.nodes} == {__file__}
    assert set(trace.weights) == {"1.scale", "1.linear.weight", "1.linear.bias"}


def test_errors_know_their_line_and_module():
    with pytest.raises(RuntimeError, match=r"test_frontend\.py:\d+, in forward of 0\.linear"):
        tm.trace(nn.Sequential(Block()), T((4,)))


@pytest.mark.parametrize(
    "entry", [lambda m: m, lambda m: m.forward, lambda m: lambda x: m(x), functools.partial]
)
@pytest.mark.parametrize("size", [3, 4])
def test_module_state_is_restored(entry, size):
    block = Block()
    scale = block.scale
    try:
        tm.trace(entry(block), T((size,)))
    except RuntimeError:
        assert size == 4
    assert (block.calls, block.seen, block.cache) == (0, [], {"inner": {}})
    assert block.scale is scale
    assert not hasattr(block, "last")


def test_modules_inside_other_objects_are_restored():
    class Pipeline:
        def __init__(self):
            self.stages = {"block": Block()}

        def __call__(self, x):
            return self.stages["block"](x)

    pipeline = Pipeline()
    assert "stages.block.scale" in tm.trace(pipeline, T((3,))).weights
    assert pipeline.stages["block"].seen == []


def test_a_lazy_module_gives_its_shapes_and_stays_lazy():
    lazy = nn.LazyLinear(2)
    trace = tm.trace(lazy, T((5,)))
    assert trace.outputs.shape == (2,)
    with pytest.raises(tm.UnsupportedError, match="lazy"):
        trace.run(torch.ones(5))
    assert lazy(torch.ones(3)).shape == (2,)


def test_a_run_reads_the_weights_as_they_are_then():
    model = nn.Linear(2, 2)
    trace = tm.trace(model, T((2,)))
    with torch.no_grad():
        model.weight.add_(1)
    assert_close(trace.run(torch.ones(2)), model(torch.ones(2)))


def test_an_escaped_tensor_says_so():
    unwatched = queue.SimpleQueue()
    tm.trace(lambda x: unwatched.put(x + 1), T((2,)))
    kept = [unwatched.get()]
    assert kept[0].shape == (2,)
    for use in (lambda: kept[0] + 1, lambda: torch.sin(kept[0]), lambda: tm.trace(kept[0].sin)):
        with pytest.raises(tm.UnsupportedError, match="escaped"):
            use()


def test_traced_tensors_that_are_kept_or_marked_are_not_reused():
    def fn(x):
        kept, marked = x[:1], x[:2]
        marked.note = "mine"
        watched = weakref.ref(marked + 0)
        del marked
        for _ in range(1000):
            fresh = x + 1
            assert not hasattr(fresh, "note")
            assert fresh is not watched()
        return kept

    assert tm.infer(fn, T((3,))).shape == (1,)


def test_grad_mode():
    def fn(x):
        with torch.no_grad():
            off = x * 2
        with torch.inference_mode():
            inference = x * 2
        return (x * 2).requires_grad, off.requires_grad, inference.requires_grad

    assert tm.infer(fn, T((2,), requires_grad=True)) == (True, False, False)
    with torch.no_grad():
        assert not tm.infer(nn.Linear(2, 2), T((2,))).requires_grad


def test_an_autograd_function_passes_grad_on():
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * 2

    trace = tm.trace(Double.apply, T((2,), requires_grad=True))
    assert trace.outputs.requires_grad
    assert trace.run(torch.ones(2, requires_grad=True)).tolist() == [2, 2]


def test_autocast():
    def fn(x):
        with torch.autocast(x.device.type, enabled=False):
            exact = x @ x
        return (x @ x).dtype, exact.dtype

    with torch.autocast("cpu"):
        assert tm.infer(fn, T((2, 2))) == (torch.bfloat16, torch.float32)
    with tm.autocast("cuda"):
        assert tm.infer(fn, T((2, 2), device="cuda")) == (torch.float16, torch.float32)
    assert (T((2, 2)) @ T((2, 2))).dtype is tm.float32


def test_default_dtype_and_device():
    def fn():
        with torch.device("cuda:2"):
            inside = torch.zeros(1)
        return inside, torch.zeros(1), torch.tensor([1.0])

    torch.set_default_dtype(torch.float64)
    try:
        with torch.device("meta"):
            outputs = tm.infer(fn)
    finally:
        torch.set_default_dtype(torch.float32)
    assert [str(x.device) for x in outputs] == ["cuda:2", "meta", "meta"]
    assert {x.dtype for x in outputs} == {tm.float64}
    assert tm.torch.zeros(1).dtype is tm.float32


def halve(x: torch.Tensor) -> torch.Tensor:
    return x[: x.size(0) // 2]


def test_scripted_helpers_are_traced_from_their_source():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        scripted, module = torch.jit.script(halve), torch.jit.script(nn.ReLU())
    assert str(tm.infer(scripted, T((tm.Dim("n"),))).shape[0]) == "n // 2"
    assert scripted(torch.ones(4)).shape == (2,)
    with pytest.raises(tm.UnsupportedError, match="TorchScript"):
        tm.trace(module, T((2,)))


def test_compiled_functions_are_traced_from_their_source():
    assert tm.infer(torch.compile(halve, backend="eager"), T((4,))).shape == (2,)


def test_a_trace_inside_a_trace():
    def fn(x):
        inner = tm.infer(lambda t: torch.cat([t, t]), x)
        return x.new_zeros(inner.shape)

    trace = tm.trace(fn, T((3,)))
    assert [node.op.name for node in trace.nodes] == ["new_zeros"]
    assert trace.outputs.shape == (6,)


def test_other_threads_stay_eager():
    results = queue.SimpleQueue()

    def eager():
        results.put(torch.from_numpy(np.ones(2)).sum().item())

    def fn(x):
        thread = threading.Thread(target=eager)
        thread.start()
        thread.join()

    tm.trace(fn, T((1,)))
    assert results.get() == 2


def test_overlapping_traces_on_threads():
    barrier, shapes = threading.Barrier(3), {}

    def fn(x):
        barrier.wait(10)
        return torch.cat([x, x])

    def work(size):
        shapes[size] = tm.infer(fn, T((size,))).shape

    threads = [threading.Thread(target=work, args=(size,)) for size in (1, 2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert shapes == {1: (2,), 2: (4,), 3: (6,)}


def test_an_interrupt_leaves_nothing_behind():
    def fn(x):
        torch.set_grad_enabled(False)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tm.trace(fn, T((1,)))
    assert type(torch.ones(1)) is torch.Tensor


def test_a_dropped_trace_frees_its_model_and_inputs():
    model, x = nn.Linear(2, 2), torch.ones(2)
    watched = [weakref.ref(model), weakref.ref(model.weight), weakref.ref(x)]
    tm.trace(model, x)
    del model, x
    gc.collect()
    assert [ref() for ref in watched] == [None] * 3


def test_while_loop():
    def fn(x):
        return torch.while_loop(
            lambda i, x: i < 3, lambda i, x: (i + 1, x * 2), (torch.tensor(0), x)
        )

    assert tm.trace(fn, T((2,))).run(torch.ones(2))[1].tolist() == [8, 8]


@pytest.mark.parametrize("reverse", [False, True])
def test_associative_scan(reverse):
    def fn(x):
        from torch._higher_order_ops.associative_scan import associative_scan

        return associative_scan(torch.add, x, 1, reverse=reverse, combine_mode="generic")

    x = torch.randn(2, 5)
    want = x.flip(1).cumsum(1).flip(1) if reverse else x.cumsum(1)
    assert_close(tm.trace(fn, x).run(x), want)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_converting_a_module_inside_a_trace_does_not_change_it(dtype):
    model, x = nn.Linear(2, 2), torch.ones(2, dtype=dtype)
    trace = tm.trace(lambda x: model.to(dtype)(x), x)
    assert (type(model.weight), model.weight.dtype) == (nn.Parameter, torch.float32)
    assert_close(trace.run(x), copy.deepcopy(model).to(dtype)(x))


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_is_traced_through(reentrant):
    model, x = nn.Linear(2, 2), torch.ones(2, requires_grad=True)
    trace = tm.trace(
        lambda x: torch.utils.checkpoint.checkpoint(model, x, use_reentrant=reentrant), x
    )
    assert trace.outputs.requires_grad
    assert_close(trace.run(x), model(x))
