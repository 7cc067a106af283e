"""The summary, the picture and the JSON."""

import json
import shutil
from xml.etree import ElementTree

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import tensormeta as tm

T = tm.TensorProxy
ODD_NAME = '<script>"\\N&amp;\n'


@pytest.mark.parametrize(
    ("fn", "shapes"),
    [
        (F.linear, [(2, 3, 4), (5, 4), (5,)]),
        (torch.matmul, [(2, 1, 3, 4), (6, 4, 5)]),
        (torch.baddbmm, [(2, 3, 5), (2, 3, 4), (2, 4, 5)]),
        (lambda a, b: torch.einsum("bij,bkj->bik", a, b), [(2, 3, 4), (2, 5, 4)]),
        (lambda x, w: F.conv2d(x, w, stride=2, groups=2), [(2, 4, 9, 9), (6, 2, 3, 3)]),
        (lambda x, w: F.conv_transpose1d(x, w, stride=2), [(2, 4, 9), (4, 3, 5)]),
        (F.scaled_dot_product_attention, [(2, 3, 5, 8), (2, 3, 7, 8), (2, 3, 7, 4)]),
        (nn.TransformerEncoderLayer(8, 2, 16), [(5, 2, 8)]),
    ],
)
def test_flops_agree_with_torchs_counter(fn, shapes):
    args = [torch.randn(shape) for shape in shapes]
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        fn(*args)
    trace = tm.trace(fn, *args)
    assert trace.summary().total.flops == counter.get_total_flops() > 0
    assert trace.lower("prims").summary().total.flops == counter.get_total_flops()


def test_peak_memory_counts_a_storage_until_its_last_view_dies():
    def fn(x):
        corner = x.sin()[:1]
        return x.cos().exp().sum() + corner

    n = tm.Dim("n", min=8)
    assert str(tm.trace(fn, T((n,))).summary().total.peak_bytes) == "16*n"
    assert tm.trace(lambda x: x.t()[0].add_(1), T((4, 4))).summary().total.peak_bytes == 64


def test_rows_by_module():
    model = nn.Sequential(*[nn.Linear(4, 4) for _ in range(3)], nn.Linear(4, 2, bias=False))
    model[1].weight = model[0].weight
    summary = tm.trace(model, T((tm.Dim("b", example=10), 4))).summary()
    assert [row.parameters for row in summary.rows.values()] == [20, 20, 20, 8]
    assert (summary.total.parameters, summary.weight_bytes) == (52, 208)
    assert [str(t.shape) for t in summary.rows["3"].outputs] == ["(b, 2)"]
    for text in ("0..2 (each of 3)", "b=10", "FLOPs: 112*b"):
        assert text in str(summary)


@pytest.fixture
def oddly_named():
    model = nn.Sequential()
    model.add_module(ODD_NAME, nn.Linear(2, 2))
    return tm.trace(model, T((2,)))


def test_names_stay_text_in_html(oddly_named):
    assert "<script>" not in oddly_named.summary()._repr_html_()


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
@pytest.mark.parametrize("depth", [None, 1])
def test_names_stay_text_in_the_picture(oddly_named, depth):
    texts = list(ElementTree.fromstring(oddly_named.picture(depth)._repr_svg_()).itertext())
    assert any(text.startswith(ODD_NAME.replace("\n", "\\n")) for text in texts)


def test_a_picture_is_saved_by_its_suffix(oddly_named, tmp_path):
    oddly_named.picture().save(tmp_path / "trace.dot")
    assert (tmp_path / "trace.dot").read_text().count("->") == 2
    with pytest.raises(ValueError, match="svg"):
        oddly_named.picture().save(tmp_path / "trace.txt")


def test_json():
    trace = tm.trace(lambda x: x[1:].clamp(max=float("inf")), T((tm.Dim("n", min=2), 3)))
    document = json.loads(trace.to_json())
    view, clamp = document["nodes"]
    source = document["inputs"][0]["value"]["tensor"]
    sliced = document["tensors"][view["result"]["tensor"]]
    assert (sliced["shape"], sliced["offset"], sliced["storage"]) == (["n - 1", 3], 3, source)
    assert clamp["args"]["max"] == {"float": "inf"}
    assert (document["version"], document["outputs"]) == (1, [clamp["result"]])
