"""Reading ONNX files, sound and unsound, from Python and from the command line."""

import gzip
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper

import tensormeta as tm
from support.onnx_models import model, ramp, sizes
from tensormeta._cli import main


def linear():
    return model("float[batch, 4] x", "y = MatMul(x, w)", w=ramp(4, 30))


@pytest.fixture
def path(tmp_path):
    onnx.save(linear(), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


@pytest.fixture
def external(path):
    onnx.save(linear(), path, save_as_external_data=True, location="weights", size_threshold=0)
    return path


def product(path):
    return tm.onnx.load(path).run(torch.eye(4))[0].numpy()


def test_a_path_needs_no_other_package(path):
    script = f"""if True:
        import sys, tensormeta as tm
        tm.onnx.infer({str(path)!r}), str(tm.onnx.load({str(path)!r}).summary())
        assert not {{"torch", "numpy", "onnx"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize(
    "name",
    [
        "FLOAT",
        "DOUBLE",
        "FLOAT16",
        "BFLOAT16",
        "FLOAT8E4M3FN",
        "FLOAT8E5M2FNUZ",
        "INT8",
        "UINT16",
        "INT64",
        "UINT64",
        "BOOL",
    ],
)
def test_elements_of_each_type(name, raw):
    code = getattr(TensorProto, name)
    values = np.array([0, 1, 2, -3 if name[0] != "U" else 3]).astype(
        helper.tensor_dtype_to_np_dtype(code)
    )
    stored = helper.make_tensor("w", code, [4], values.tobytes() if raw else values, raw)
    both = model(
        "", "c = Constant<value_int = 0>() y = Cast<to = 11>(w) z = Cast<to = 11>(c)", "y, z"
    )
    both.graph.initializer.append(stored)
    both.graph.node[0].attribute[0].CopyFrom(helper.make_attribute("value", stored))
    assert [t.tolist() for t in tm.onnx.load(both).run()] == [values.astype(float).tolist()] * 2


def test_external_data(external):
    np.testing.assert_array_equal(product(external), ramp(4, 30))
    assert sizes(external.read_bytes()) == ["batch", 30]
    with pytest.raises(tm.MetaError, match="given by its path"):
        product(external.read_bytes())


def test_external_data_that_is_short_or_missing(external):
    data = external.with_name("weights")
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(
        tm.MetaError, match=r"model\.onnx: the MatMul node.*'weights': it is cut short"
    ):
        tm.onnx.infer(external)
    data.unlink()
    with pytest.raises(tm.MetaError, match=r"'w'.*'weights': it cannot be opened"):
        tm.onnx.infer(external)


def test_links_may_lead_only_to_where_the_model_is(external):
    (snapshot := external.parent / "snapshot").mkdir()
    for name in ("model.onnx", "weights"):
        (snapshot / name).symlink_to(f"../{name}")
    np.testing.assert_array_equal(product(snapshot / "model.onnx"), ramp(4, 30))
    (snapshot / "copy.onnx").write_bytes(external.read_bytes())
    with pytest.raises(tm.MetaError, match="inside the model's folder"):
        tm.onnx.infer(snapshot / "copy.onnx")


def test_a_file_that_changes_before_the_first_run(path):
    trace = tm.onnx.load(path)
    path.write_bytes(b"")
    with pytest.raises(tm.MetaError, match="has changed"):
        trace.run(torch.eye(4))


def test_each_prefix_of_a_file_is_refused():
    only_default = linear()
    del only_default.opset_import[1:]
    whole = only_default.SerializeToString()
    for length in range(len(whole)):
        with pytest.raises(tm.MetaError):
            tm.onnx.infer(whole[:length])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
        (gzip.compress(b"model", mtime=0), "gzip"),
        (b"<!DOCTYPE html><html>", "web page"),
        (onnx.printer.to_text(linear()).encode(), "text"),
        (bytes(range(256)), "not an ONNX model"),
    ],
)
def test_a_file_that_is_not_a_model(path, content, words):
    path.write_bytes(content)
    with pytest.raises(tm.MetaError, match=rf"model\.onnx: .*{words}"):
        tm.onnx.infer(path)


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("a = Add(x, y) y = Neg(a)", ValueError, "cycle"),
        ("y = Add(x, lost)", ValueError, "the Add node that gives 'y'.*'lost'"),
        ("z = Neg(x)", ValueError, "gives the value 'y'"),
        ("y = Neg(x) y = Abs(x)", ValueError, "defined twice"),
        ("y = Concat(x, x)", TypeError, "needs the attribute axis"),
        ("y = Concat<axis = 0.5>(x, x)", TypeError, "cannot take 0.5 as axis"),
        ("y = Relu<slope = 1>(x)", tm.UnsupportedError, "'slope' of Relu"),
        ("y = Cast<to = 22>(x)", tm.UnsupportedError, "int4"),
        ("y = Cast<to = 8>(x)", tm.UnsupportedError, "string"),
        ("y = DynamicSlice(x, x)", tm.UnsupportedError, "DynamicSlice is not supported"),
    ],
)
def test_a_graph_that_cannot_be_read(body, kind, words):
    with pytest.raises(kind, match=words):
        tm.onnx.infer(model("float[2] x", body))


def test_a_newer_opset_is_refused():
    with pytest.raises(tm.UnsupportedError, match="opsets up to"):
        tm.onnx.infer(model("float[2] x", "y = Neg(x)", opset=1000))


def test_annotate_leaves_its_argument_alone():
    given = model("float[n] x", "h = Concat<axis = 0>(x, x) y = ReduceSum<keepdims = 0>(h)")
    before = given.SerializeToString()
    annotated = tm.onnx.annotate(given)
    onnx.checker.check_model(annotated)
    assert annotated.graph.value_info[0].type.tensor_type.shape.dim[0].dim_param == "2*n"
    assert given.SerializeToString() == before


@pytest.mark.parametrize("spec", ["x=float32[7,4]", "float32[7, 4]", " batch = 7"])
def test_the_trace_command_overrides_sizes(path, capsys, spec):
    assert main(["trace", str(path), "--format", "python", "--input", spec]) == 0
    assert "float32[7, 30]" in capsys.readouterr().out


def test_an_input_may_have_any_name(path, capsys):
    renamed = linear()
    renamed.graph.input[0].name = renamed.graph.node[0].input[0] = "onnx::past.0"
    onnx.save(renamed, path)
    assert main(["trace", str(path), "-l", "prims", "-i", "onnx::past.0=float32[n=3,4]"]) == 0
    assert "float32[n, 30]" in capsys.readouterr().out
    assert main(["trace", str(path), "-i", "past=float32[3,4]"]) == 2
    assert "onnx::past.0" in capsys.readouterr().err


def test_the_annotate_command_writes_all_or_nothing(path, monkeypatch, capsys):
    assert main(["annotate", str(path), str(path), "-i", "batch=2"]) == 0
    written = path.read_bytes()
    assert onnx.load(path).graph.output[0].type.tensor_type.shape.dim[0].dim_value == 2

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    assert main(["annotate", str(path), str(path), "-i", "float32[3,4]"]) == 1
    assert "No space left" in capsys.readouterr().err
    assert path.read_bytes() == written and os.listdir(path.parent) == ["model.onnx"]


def test_the_annotate_command_keeps_weights_within_reach(external, capsys):
    (elsewhere := external.parent / "elsewhere").mkdir()
    for output in (elsewhere / "out.onnx", external.with_name("weights")):
        assert main(["annotate", str(external), str(output)]) == 2
        assert "weights" in capsys.readouterr().err
    assert main(["annotate", str(external), str(external.with_name("out.onnx"))]) == 0
    np.testing.assert_array_equal(product(external.with_name("out.onnx")), ramp(4, 30))
