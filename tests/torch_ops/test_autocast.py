"""Autocast: on the CPU against eager, and for CUDA by the rules that PyTorch documents."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

import tensormeta as tm

pytestmark = pytest.mark.filterwarnings("ignore")

SAMPLES_FOR_A_DTYPE = 3


def dtypes(tree):
    leaves = pytree.tree_leaves(tree)
    tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor | tm.TensorProxy)]
    return [str(t.dtype).rpartition(".")[2] for t in tensors]


def mismatches(op):
    samples = op.sample_inputs_func(op, "cpu", torch.float32, False)
    for sample in itertools.islice(samples, SAMPLES_FOR_A_DTYPE):
        if isinstance(sample.input, torch.Tensor) and not sample.input.numel():
            continue  # Some kernels then skip their check of the dtype.
        for dtype in (torch.float32, torch.bfloat16):
            args, kwargs = pytree.tree_map_only(
                torch.Tensor,
                lambda t, dtype=dtype: t.to(dtype) if t.dtype == torch.float32 else t,
                ((sample.input, *sample.args), sample.kwargs),
            )
            try:
                with torch.autocast("cpu"):
                    expected = dtypes(op.op(*args, **kwargs))
            except Exception:
                continue
            try:
                with torch.autocast("cpu"), tm.data_dependent_shapes():
                    actual = dtypes(tm.infer(op.op, *args, **kwargs))
            except tm.UnsupportedError:
                continue
            except tm.MetaError as error:
                actual = str(error)
            if expected and actual != expected:
                yield f"{op.full_name} on {dtype}: {actual}, and eager has {expected}"


def test_every_op_has_eagers_dtypes_under_cpu_autocast():
    faults = [found for op in op_db if (found := next(mismatches(op), None))]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("cls", [nn.RNN, nn.GRU, nn.LSTM, nn.RNNCell, nn.GRUCell, nn.LSTMCell])
def test_recurrent_networks_under_cpu_autocast(cls):
    module, x = cls(3, 4), torch.randn(5, 3)
    with torch.autocast("cpu"):
        trace = tm.trace(module, x)
    with torch.autocast("cpu"):
        try:
            expected = module(x)
        except RuntimeError:
            pytest.skip("this processor has no bfloat16 kernels")
    torch.testing.assert_close(trace.run(x), expected, atol=0.05, rtol=0.05)


def test_a_leaf_runs_on_its_converted_operands():
    x = (torch.eye(3) * 2).bfloat16()
    with torch.autocast("cpu"):
        trace = tm.trace(torch.linalg.inv, x)
    torch.testing.assert_close(trace.lower("prims").run(x), torch.eye(3) / 2)


def test_promotion_refuses_the_other_16_bit_type():
    half = torch.ones(2, dtype=torch.float16)
    with torch.autocast("cpu"), pytest.raises(RuntimeError, match="cannot promote float16"):
        tm.infer(torch.cat, (half, half))


@pytest.mark.parametrize(
    ("fn", "given", "expected"),
    [
        (lambda x: x @ x, "float32", "float16"),
        (lambda x: x @ x, "float64", "float64"),
        (lambda x: torch.einsum("ij,jk", x, x), "float32", "float16"),
        (lambda x: F.conv1d(x, x[..., None], padding="same"), "float32", "float16"),
        (lambda x: F.scaled_dot_product_attention(x, x, x), "float32", "float16"),
        (lambda x: x.exp(), "float16", "float32"),
        (lambda x: x.exp_(), "float16", "float16"),
        (lambda x: x**2, "float16", "float32"),
        (lambda x: 2**x, "float16", "float32"),
        (lambda x: 1 / x, "float16", "float32"),
        (lambda x: x.sin(), "float16", "float16"),
        (lambda x: x.sum(), "float16", "float32"),
        (lambda x: x.sum(dtype=torch.float16), "float16", "float16"),
        (lambda x: x.norm(), "float16", "float32"),
        (lambda x: F.softmax(x, -1), "float16", "float32"),
        (lambda x: F.softplus(x), "float16", "float32"),
        (lambda x: F.normalize(x), "float16", "float32"),
        (lambda x: F.layer_norm(x, (4,)), "float16", "float32"),
        (lambda x: F.group_norm(x, 2), "float16", "float32"),
        (lambda x: F.mse_loss(x, x), "float16", "float32"),
        (lambda x: F.cross_entropy(x, x.argmax(1)), "float16", "float32"),
        (lambda x: F.interpolate(x[None], 8), "float16", "float32"),
        (lambda x: torch.dot(x[0], x[0].float()), "float16", "float32"),
        (lambda x: torch.dot(x[0], x[0]), "float16", "float16"),
    ],
)
def test_cuda_autocast(fn, given, expected):
    with tm.autocast("cuda"):
        assert tm.infer(fn, tm.TensorProxy((4, 4), given, "cuda")).dtype.name == expected


def test_binary_cross_entropy_is_refused_under_cuda_autocast():
    x = tm.TensorProxy((4,), "float32", "cuda")
    with tm.autocast("cuda"), pytest.raises(RuntimeError, match="with_logits"):
        tm.infer(F.binary_cross_entropy, x, x)


def calls(trace):
    return [node.op.name for node in trace.nodes]


def test_casts_are_nodes_before_the_call():
    with torch.autocast("cpu"):
        trace = tm.trace(lambda x: (x @ x).sin(), tm.TensorProxy((4, 4)))
    assert calls(trace) == ["to", "to", trace.nodes[2].op.name, "sin"]
    assert [t.dtype.name for t in trace.nodes[2].operands] == ["bfloat16"] * 2


@pytest.fixture
def doubles():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def test_a_factory_holds_its_dtype_and_device(doubles):
    with torch.device("meta"):
        (node,) = tm.trace(lambda: torch.ones(2)).nodes
    assert (node.args[-1]["dtype"].name, str(node.args[-1]["device"])) == ("float64", "meta")


def test_only_what_reads_the_default_dtype_gives_way_to_its_children(doubles):
    ints, floats = tm.TensorProxy((2,), "int64"), tm.TensorProxy((2,), "float32")
    assert calls(tm.trace(lambda x: torch.mul(x, 0.5), floats)) == ["mul"]
    trace = tm.trace(lambda x: torch.mul(x, 0.5), ints)
    assert {node.op.layer for node in trace.lower("prims").nodes} == {"prims"}
    assert "torch" not in {node.op.layer for node in trace.nodes}
    assert calls(tm.trace(torch.special.bessel_j0, ints)) == ["to", "special_bessel_j0"]
