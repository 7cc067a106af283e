"""TensorProxy and the namespaces, outside a trace."""

import copy
import inspect
import pickle
import subprocess
import sys
import weakref

import numpy as np
import pytest
import torch

import tensormeta as tm

T = tm.TensorProxy


def test_importing_needs_neither_torch_nor_numpy():
    code = (
        "import sys, tensormeta as tm\n"
        "import tensormeta.torch.nn.functional as F\n"
        "x = tm.TensorProxy((3, 2))\n"
        "out = tm.infer(lambda x: F.relu(x)[[0, 1]] + tm.torch.tensor([1.5]), x)\n"
        "assert out.shape == (2, 2)\n"
        "assert not {'torch', 'numpy'} & sys.modules.keys()\n"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_attributes():
    x = T((2, 3), "int16", "cuda:3", strides=(1, 2), storage_offset=5)
    assert (x.shape, x.stride(), x.storage_offset()) == ((2, 3), (1, 2), 5)
    assert (x.size(-1), x.stride(dim=0), x.dim(), x.ndim, x.numel(), len(x)) == (3, 1, 2, 2, 6, 2)
    assert (x.dtype, str(x.device), x.get_device()) == (tm.int16, "cuda:3", 3)
    assert (x.element_size(), x.nbytes, x.type()) == (2, 12, "torch.cuda.ShortTensor")
    assert x.is_cuda
    assert not (x.is_cpu or x.is_contiguous() or x.is_floating_point() or x.requires_grad)


@pytest.mark.parametrize("dtype", ["float64", "double", tm.float64, torch.float64, float])
def test_spellings_of_a_dtype(dtype):
    assert T((), dtype).dtype is tm.float64


@pytest.mark.parametrize("device", ["cuda", "cuda:0", 0, tm.device("cuda"), torch.device("cuda")])
def test_spellings_of_a_device(device):
    assert T((), device=device).device == tm.device("cuda", 0)


def test_dtypes_agree_with_torch():
    names = [name for name in dir(tm) if isinstance(getattr(tm, name), tm.dtype)]
    assert len(names) > 20
    for name in names:
        ours, theirs = getattr(tm, name), getattr(torch, name)
        assert ours == theirs
        assert str(ours) == f"tensormeta.{name}"
        for fact in ("itemsize", "is_floating_point", "is_complex"):
            assert getattr(ours, fact) == getattr(theirs, fact)
    assert tm.float32 != torch.float64


def test_repr_makes_an_equal_proxy():
    x = T((2, 3), "float16", "mps", strides=(1, 4), storage_offset=1, requires_grad=True)
    assert repr(eval(repr(x), {"TensorProxy": T})) == repr(x)
    assert repr(T((2,))) == "TensorProxy((2,), 'float32')"


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_deep_copies_are_on_new_storage(duplicate):
    x = T((tm.Dim("n", max=9), 3), "int8", strides=(4, 1), storage_offset=2)
    assert repr(duplicate(x)) == repr(x)
    assert not duplicate(x).shares_storage(x)
    for constant in (tm.int8, tm.channels_last, tm.torch.add, tm.torch.add.overloads[0]):
        assert duplicate(constant) is constant
    assert duplicate(x.device) == x.device


def test_a_pickle_keeps_the_conjugate_and_negative_bits():
    x = T((2, 3), "complex64").conj()
    for proxy, bits in ((x, (True, False)), (x.imag, (False, True))):
        loaded = pickle.loads(pickle.dumps(proxy))
        assert (repr(loaded), (loaded.is_conj(), loaded.is_neg())) == (repr(proxy), bits)


def test_a_shallow_copy_shares_storage():
    x = T((2,))
    assert copy.copy(x) is not x
    assert copy.copy(x).shares_storage(x)
    assert weakref.ref(x)() is x


def test_an_operand_that_passes_through_is_the_same_object():
    x = T((2, 3))
    assert x.contiguous() is x
    assert x.to("float32") is x
    assert x.add_(1) is x
    assert tm.torch.add(x, 1, out=x) is x


def test_in_place_ops_rebind_the_handle():
    x = T((2, 3))
    x.unsqueeze_(0)
    assert x.shape == (1, 2, 3)
    out = T((0,))
    tm.torch.add(x, 1, out=out)
    assert out.shape == (1, 2, 3)


def test_results_have_names():
    result = T((2, 3)).max(1)
    assert (result.values.shape, result.indices.dtype) == ((2,), tm.int64)
    assert pickle.loads(pickle.dumps(result)).indices.shape == (2,)


def test_operators_decline_what_is_no_operand():
    x = T((2,))
    assert (x == None) is False  # noqa: E711
    assert (1 - x).shape == (np.float32(2) * x).shape == (2,)
    with pytest.raises(TypeError):
        x + "text"


@pytest.mark.parametrize(
    "key",
    [
        (slice(None), None, 0),
        (..., slice(1, 10**30, 2)),
        [0, 1, 1],
        ([[0], [1]], [0, 2]),
        (np.int64(1), np.array([0, 1])),
        (slice(None), range(2)),
        [],
        True,
    ],
)
def test_indices(key):
    assert T((2, 3, 4))[key].shape == torch.empty(2, 3, 4)[key].shape


@pytest.mark.parametrize("key", ["a", 1.5, {0}, (0, object())])
def test_bad_indices(key):
    with pytest.raises(IndexError) as caught:
        T((2, 3))[key]
    assert isinstance(caught.value, tm.MetaError)


def test_torch_functions_take_proxies():
    assert isinstance(torch.sin(T((2,))), T)
    assert (torch.ones(3, 1) + T((2,))).shape == (3, 2)


def test_a_missing_op_is_named():
    assert not hasattr(tm.torch, "no_such_op")
    with pytest.raises(tm.UnsupportedError, match=r"torch\.linalg\.no_such_op"):
        tm.torch.linalg.no_such_op  # noqa: B018


def test_namespaces_describe_themselves():
    assert {"add", "tensor", "nn"} <= set(dir(tm.torch))
    assert "alpha" in inspect.getdoc(tm.torch.add)
    assert tm.torch.float32 is tm.float32
    (op,) = tm.prims.add.overloads
    assert (op.layer, op.name, op.path) == ("prims", "add", "prims.add")
    assert op(T((2,)), T((2,))).shape == (2,)


@pytest.mark.parametrize(
    ("call", "word"),
    [
        (lambda: tm.torch.sin(torch.eye(2).to_sparse()), "sparse"),
        (lambda: tm.torch.zeros(2, layout=torch.sparse_coo), "sparse"),
        (lambda: tm.torch.zeros(2, names=("a",)), "named"),
        (lambda: T((2,)).numpy(), "data"),
        (lambda: T((), requires_grad=True).backward(), "backward"),
    ],
)
def test_refusals_say_why(call, word):
    with pytest.raises(tm.UnsupportedError, match=word):
        call()


def test_switches_work_outside_a_trace():
    x = T((2, 2), device="cuda", requires_grad=True)
    with tm.no_grad():
        assert not (x + 1).requires_grad
    with tm.autocast("cuda"):
        assert (x @ x).dtype is tm.float16
    assert (x @ x).dtype is tm.float32
    assert (x + 1).requires_grad
    assert not torch.is_autocast_enabled("cuda")
