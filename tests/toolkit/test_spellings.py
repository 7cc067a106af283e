"""Each of ATen's overloads is traced, or refused with a reason."""

import re

import pytest
import torch
import torch.ao.quantization.fx._decomposed
from torch.testing import assert_close

import tensormeta as tm
from tensormeta._frontend import dispatch

aten, prims, quantized = torch.ops.aten, torch.ops.prims, torch.ops.quantized_decomposed

EXAMPLES = {
    **{"bool": False, "int": 1, "SymInt": 1, "float": 1.0, "number": 1, "str": "none"},
    **{"ScalarType": torch.float32, "Device": torch.device("cpu"), "Layout": torch.strided},
    "MemoryFormat": torch.contiguous_format,
}


def example(kind, x):
    if kind.startswith("Optional["):
        return None
    if kind.startswith("List["):
        return [example(kind[5:-1].removeprefix("Optional[").rstrip("]"), x)] * 2
    return x.clone() if kind == "Tensor" else EXAMPLES[kind]


def argument(param, x):
    kind = str(param.real_type)
    is_enum = any(name in kind for name in ("ScalarType", "Layout", "MemoryFormat"))
    if param.has_default_value() and not is_enum:
        return param.default_value
    return example(kind, x)


def fault_of(name):
    """Calls it with every argument given. The values need not be valid."""
    namespace, _, rest = name.partition("::")
    base, _, overload = rest.partition(".")
    op = getattr(getattr(getattr(torch.ops, namespace), base), overload or "default")

    def call(x):
        params = op._schema.arguments
        args = [argument(param, x) for param in params if not param.kwarg_only]
        dispatch.resolve(op)(*args, **{p.name: argument(p, x) for p in params if p.kwarg_only})

    try:
        tm.trace(call, tm.TensorProxy((2, 2)))
    except KeyError:  # It takes a storage, a stream or the like.
        return None
    except Exception as error:
        text = str(error)
        is_misfit = type(error) is TypeError or re.search(
            "fits no signature|= is not supported", text
        )
        return text if is_misfit or "no such op" in text else None
    return None


def test_a_fault_would_be_seen(monkeypatch):
    monkeypatch.setattr(
        dispatch.overloads.Respelling, "_call", lambda *_: dispatch.overloads._MISFIT
    )
    monkeypatch.setattr(dispatch.refusals, "_REASONS", ())
    assert fault_of("aten::to.dtype") and fault_of("aten::q_scale")


def test_every_overload_binds_or_is_refused_with_a_reason():
    names = [
        n for n in torch._C._dispatch_get_all_op_names() if n.startswith(("aten::", "prims::"))
    ]
    assert len(names) > 3000
    assert {name: fault for name in sorted(names) if (fault := fault_of(name))} == {}


CHANNELS = torch.tensor([0.1, 0.2]), torch.tensor([1, 2], dtype=torch.int32)
LEVELS = -8, 7
KERNEL = torch.arange(4.0).view(1, 1, 2, 2)
CALLS = [
    lambda x: aten.to.device(x, torch.device("cpu"), torch.half, False, True, None),
    lambda x: aten.max.dim_max(x, 0, False, max=x.new_empty(0), max_values=x.new_empty(0).long()),
    lambda x: aten.flip.out(x, [0], out=x.new_empty(0)),
    lambda x: aten.lift_fresh_copy(x),
    lambda x: aten._add_relu(x, x),
    lambda x: aten._pad_enum(x, [1, 1], 0),
    lambda x: aten.gelu_(x.clone()),
    lambda x: aten.thnn_conv2d(x[None, None], KERNEL, [2, 2], None, [1, 1], [1, 0]),
    lambda x: aten.slow_conv_transpose2d(x[None, None], KERNEL, [2, 2], None, [2, 1]),
    lambda x: aten.unflatten_dense_tensors(aten.flatten_dense_tensors([x, x[0]]), [x[0], x]),
    lambda x: aten.fake_quantize_per_tensor_affine_cachemask(x, 0.1, 1, *LEVELS),
    lambda x: aten.fake_quantize_per_channel_affine_cachemask(x, *CHANNELS, 0, *LEVELS),
    lambda x: prims.broadcast_in_dim(x, [2, 4, 3], [0, 2]),
    lambda x: prims.collapse_view(prims.split_dim(x, 0, 1), 1, 2),
    lambda x: prims.div(prims.convert_element_type(x * 9, torch.int64), 2),
    lambda x: (prims.sum(x, [1]), prims.prod(x, [0, 1]), prims.var(x, [0], 0), prims.amax(x, [0])),
    lambda x: prims.iota(
        3, start=2, step=3, dtype=torch.int32, device=x.device, requires_grad=False
    ),
    lambda x: (prims.cbrt(x), prims.rev(x, [1]), prims.fft_r2c(x, dim=[1], onesided=True)),
    lambda x: quantized.dequantize_per_tensor(
        quantized.quantize_per_tensor(x, 0.1, 1, *LEVELS, torch.int8), 0.1, 1, *LEVELS, torch.int8
    ),
    lambda x: quantized.quantize_per_channel(x, *CHANNELS, 0, *LEVELS, torch.int8),
    lambda x: quantized.quantize_per_tensor.tensor(
        x, *quantized.choose_qparams.tensor(x, -128, 127, 1e-7, torch.int8), -128, 127, torch.int8
    ),
]


@pytest.mark.parametrize("fn", CALLS)
def test_a_spelling_gives_eagers_values(fn):
    x = torch.randn(2, 3, generator=torch.Generator().manual_seed(0))
    assert_close(tm.trace(fn, x).lower("prims").run(x), fn(x))


def test_fake_quantization_passes_gradients_inside_its_range():
    def fn(x):
        return torch.autograd.grad(
            torch.fake_quantize_per_channel_affine(x, *CHANNELS, 0, *LEVELS).sum(), x
        )

    x = torch.linspace(-2, 2, 12).view(2, 6).requires_grad_()
    assert_close(tm.trace(fn, x).run(x), fn(x))


@pytest.mark.parametrize(
    ("op", "dtype", "other"),
    [
        (aten.mm.default, torch.int32, torch.full((8, 8), 100, dtype=torch.int8)),
        (aten.linear.default, torch.int32, torch.full((2, 8), 0.3)),
        (aten.mul.Tensor, torch.float16, torch.tensor(0.3, dtype=torch.float64)),
        (aten.mul.Tensor, torch.int32, torch.tensor(0.3, dtype=torch.float64)),
        (aten.mul.Scalar, torch.int16, 100),
        (aten.div.Scalar, torch.int32, 0.3),
    ],
)
def test_out_dtype(op, dtype, other):
    def program(x):
        return torch.ops.higher_order.out_dtype(op, dtype, x, other)

    x = torch.arange(-96, 96, dtype=torch.int8).view(24, 8)
    torch.testing.assert_close(tm.trace(program, x).run(x), program(x), rtol=0, atol=0)


def test_out_dtype_takes_cudas_product_of_bytes():
    a, b = tm.TensorProxy((32, 8), "int8", "cuda"), tm.TensorProxy((8, 8), "int8", "cuda")
    trace = tm.trace(torch.ops.higher_order.out_dtype, aten.mm.default, torch.int32, a, b)
    assert [node.op.name for node in trace.nodes] == ["_int_mm"]
