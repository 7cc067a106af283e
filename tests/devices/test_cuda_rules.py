"""CUDA's dtypes, layouts and autocast. With no GPU, the references are torch's own tables."""

import contextlib
import itertools
import warnings

import pytest
import torch
import torch.nn.functional as F
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils import _pytree as pytree

import tensormeta as tm
from tensormeta.opinfo._compare import leaves

from . import sweep

sdpa = F.scaled_dot_product_attention


def on_gpu(*shape, dtype="float32"):
    return tm.TensorProxy(shape, dtype, "cuda")


def channels_last(dtype="float32"):
    return on_gpu(2, 6, 6, 4, dtype=dtype).permute(0, 3, 1, 2)


def faked(function, *args, **kwargs):
    """What torch's meta functions say of a call whose proxies are on CUDA."""
    mode = FakeTensorMode(allow_fallback_kernels=False)

    def fake(a):
        dtype = getattr(torch, a.dtype.name)
        meta = torch.empty_strided(a.shape, a.stride(), dtype=dtype, device="meta")
        return FakeTensor(mode, meta, torch.device("cuda:0"))

    args, kwargs = pytree.tree_map_only(tm.TensorProxy, fake, (args, kwargs))
    with mode:
        return function(*args, **kwargs)


@pytest.mark.parametrize(
    "name, only_cpu, only_cuda",
    [
        ("mm", "int64", None),
        ("conv2d", "int64", None),
        ("nn.functional.avg_pool3d", "int64", "float16"),
        ("histc", "float16", "int32"),
        ("angle", "bfloat16", "complex32"),
        ("abs", None, "bool"),
        ("exp", None, "complex32"),
        ("_scaled_dot_product_flash_attention", None, "bfloat16"),
    ],
)
def test_dtypes_by_device(name, only_cpu, only_cuda):
    info = tm.opinfo.get(name)
    on_cpu, on_cuda = ({dtype.name for dtype in info.dtypes_on(d)} for d in ("cpu", "cuda"))
    assert {only_cpu} - {None} <= on_cpu - on_cuda
    assert {only_cuda} - {None} <= on_cuda - on_cpu
    assert not only_cpu or not info.sample_inputs(only_cpu, "cuda")
    assert not only_cuda or info.sample_inputs(only_cuda, "cuda")


@pytest.mark.parametrize(
    "function, operand",
    [
        (torch.exp, tm.TensorProxy((2,), "complex32")),
        (torch.fft.rfft, tm.TensorProxy((8,), "float16")),
        (torch.fft.rfft, on_gpu(6, dtype="float16")),
        (lambda a: a @ a, on_gpu(2, 2, dtype="int32")),
        (lambda a: torch._int_mm(a, a), on_gpu(8, 8, dtype="int8")),
        (lambda a: F.group_norm(a, 2, a[0].float()), on_gpu(2, 4, dtype="float16")),
    ],
)
def test_an_error_names_the_device_that_differs(function, operand):
    with pytest.raises(RuntimeError, match="CUDA"):
        tm.infer(function, operand)


@pytest.mark.parametrize(
    "function, dtypes, expected",
    [
        (torch.div, ("float16", "complex32"), "complex32"),
        (torch.div, ("complex32", "float32"), "complex64"),
        (torch.angle, ("complex32",), "float16"),
        (torch.abs, ("bool",), "bool"),
        (lambda a: a.sum(dtype=torch.complex64), ("complex32",), "complex64"),
        (torch.fft.irfft, ("complex32",), "float16"),
    ],
)
def test_results_in_dtypes_that_only_cuda_has(function, dtypes, expected):
    assert tm.infer(function, *(on_gpu(5, dtype=d) for d in dtypes)).dtype.name == expected


@pytest.mark.parametrize("name", ["fftn", "rfftn", "irfftn"])
@pytest.mark.parametrize("dims", [(1,), (0, 1), (3, 1), (2, 0, 3), (4, 0, 2, 1)])
def test_layouts_of_transforms(name, dims):
    signal = on_gpu(2, 3, 4, 5, 6, dtype="float32" if name == "rfftn" else "complex64")
    for x in (signal, signal.permute(3, 0, 4, 1, 2)):
        transform = getattr(torch.fft, name)
        assert tm.infer(transform, x, dim=dims).stride() == faked(transform, x, dim=dims).stride()


@pytest.mark.parametrize(
    "function, operand, strides",
    [
        (lambda x: F.pixel_shuffle(x, 2), channels_last(), (144, 144, 12, 1)),
        (lambda x: F.pad(x, (1, 0, 0, 0), "replicate"), channels_last(), (168, 42, 7, 1)),
        (lambda x: F.conv2d(x, x.new_ones(4, 4, 3, 3)), channels_last(), (64, 1, 16, 4)),
        (lambda x: F.conv2d(x, x.new_ones(4, 4, 3, 3)), channels_last("float64"), (64, 16, 4, 1)),
        (lambda x: torch.nonzero_static(x, size=5), on_gpu(2, 3), (1, 5)),
        (lambda x: torch.linalg.eig(x).eigenvectors, on_gpu(3, 3), (3, 1)),
        (lambda x: torch.svd(x).V, on_gpu(5, 3), (1, 3)),
        (lambda x: F.batch_norm(x.mT, None, None, training=True), on_gpu(2, 3, 4), (12, 1, 4)),
        (lambda x: F.batch_norm(x.mT, None, None, *x[0, :2], True), on_gpu(2, 3, 4), (12, 3, 1)),
    ],
)
def test_layouts(function, operand, strides):
    assert tm.infer(function, operand).stride() == strides


def kernel_of(*operands, backends=None, capability=None, **options):
    """The kernel that attention calls when it is to be differentiated, or "math"."""
    chosen = sdpa_kernel(backends, set_priority=True) if backends else contextlib.nullcontext()
    with tm.target("cuda", capability), chosen:
        trace = tm.trace(lambda q, *rest: sdpa(q.requires_grad_(), *rest, **options), *operands)
    names = {child.op.name for node in trace.nodes for child in (node, *node.children)}
    kinds = ("flash", "efficient", "cudnn")
    return next(
        (kind for kind in kinds if f"_scaled_dot_product_{kind}_attention" in names), "math"
    )


@pytest.mark.parametrize(
    "dtype, features, options, expected",
    [
        ("bfloat16", 64, {}, "cudnn"),
        ("bfloat16", 64, {"capability": (8, 0)}, "flash"),
        ("bfloat16", 64, {"capability": (7, 5)}, "math"),
        ("float16", 64, {"capability": (7, 5)}, "efficient"),
        ("bfloat16", 64, {"dropout_p": 0.1}, "flash"),
        ("bfloat16", 20, {}, "flash"),
        ("bfloat16", 512, {}, "efficient"),
        ("bfloat16", 208, {"capability": (8, 6)}, "efficient"),
        ("float32", 64, {}, "efficient"),
        ("float32", 6, {}, "math"),
        ("float64", 64, {}, "math"),
        ("bfloat16", 64, {"backends": [SDPBackend.MATH]}, "math"),
        (
            "bfloat16",
            64,
            {"backends": [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION]},
            "efficient",
        ),
    ],
)
def test_attention_chooses_its_backend(dtype, features, options, expected):
    operands = [on_gpu(2, 4, 16, features, dtype=dtype) for _ in range(3)]
    assert kernel_of(*operands, **options) == expected


@pytest.mark.parametrize("features, masked", itertools.product([20, 32], [False, True]))
@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_attentions_layout_does_not_depend_on_grad(dtype, features, masked):
    def attend(x, mask, trains):
        q = x.requires_grad_(trains).transpose(1, 2)
        return sdpa(q, q, q, mask if masked else None)

    x, mask = on_gpu(2, 15, 4, features, dtype=dtype), on_gpu(15, 15, dtype="bool")
    assert tm.infer(attend, x, mask, True).stride() == tm.infer(attend, x, mask, False).stride()


@pytest.mark.parametrize("backend", [SDPBackend.MATH, SDPBackend.FLASH_ATTENTION])
def test_sdpa_kernel_on_the_cpu(backend):
    def attend(q, mask):
        with sdpa_kernel(backend):
            return sdpa(q, q, q, mask)

    q, mask = torch.randn(2, 5, 3, 8).transpose(1, 2), torch.rand(5, 5) > 0.3
    trace, expected = tm.trace(attend, q, mask), attend(q, mask)
    assert trace.outputs.stride() == expected.stride()
    torch.testing.assert_close(trace.lower("prims").run(q, mask), expected)


def test_no_backend_fits():
    q = torch.randn(3, 5, 8)
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION), pytest.raises(RuntimeError, match="needs 4-d"):
        tm.infer(sdpa, q, q, q)


# Where torch's fake tensors decompose an op otherwise than its CUDA kernel does.
FAKED_OTHERWISE = {
    "affine_grid_generator",
    "nn.functional.affine_grid",
    "aten.mish_backward",
    "aten._batch_norm_with_update_functional",
    "aten._native_batch_norm_legit_functional",
    # Without cuDNN, whose networks autocast always runs in float16.
    *("rnn_tanh", "rnn_relu", "gru", "lstm"),
}


@pytest.mark.parametrize("cls", [torch.nn.RNN, torch.nn.GRU, torch.nn.LSTM])
def test_autocast_runs_networks_in_float16(cls):
    network = cls(3, 4)
    with tm.target("cuda"), tm.autocast("cuda", "bfloat16"):
        output, _ = tm.infer(network, tm.TensorProxy((5, 2, 3), "float32", "cuda"))
    assert output.dtype == tm.float16


def test_autocast_agrees_with_torchs_dispatcher():
    def dtypes(call, *args, **kwargs):
        with contextlib.suppress(Exception), tm.autocast("cuda", "bfloat16"):
            results = leaves(call(*args, **kwargs))
            floating = (a for a in results if hasattr(a, "shape") and a.dtype.is_floating_point)
            return [str(a.dtype).rpartition(".")[2] for a in floating]

    compared, differing = 0, []
    infos = (info for info in tm.opinfo.all() if info.layer == "torch" and info.family != "nested")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for info, dtype in itertools.product(infos, (tm.float32, tm.bfloat16)):
            specs = sweep.written_on(info._form, dtype, "cuda")
            if not specs or not specs[0].specs() or info.name in FAKED_OTHERWISE:
                continue
            args, kwargs = specs[0].arguments(specs[0].proxies(False), list, True, False)
            reference = getattr(info, "torch_reference", None)
            ours = dtypes(tm.infer, reference, *args, **kwargs)
            theirs = ours and dtypes(faked, reference, *args, **kwargs)
            compared += bool(theirs)
            if theirs and ours != theirs:
                differing.append(f"{info.name} on {dtype}: {ours}, and torch has {theirs}")
    assert not differing, "\n".join(differing)
    assert compared > 800


def test_the_sweep_of_a_device_agrees_on_the_cpu(capsys):
    assert sweep.main(["--device", "cpu", "mm"]) == 0
    assert "of 1 ops; 0 ops differ" in capsys.readouterr().out


def test_the_sweep_of_a_device_lists_what_differs(monkeypatch):
    infer = sweep.inferred

    def transposed(info, sample):
        outcome = infer(info, sample)
        outcome.results = [result.t().contiguous().t() for result in outcome.results]
        return outcome

    monkeypatch.setattr(sweep, "inferred", transposed)
    count, lines = sweep.differences("mm", "cpu")
    assert count > 20 and lines and all("strides" in line for line in lines)
