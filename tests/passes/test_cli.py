"""The tensormeta command."""

import json
import subprocess
import sys

import pytest

import tensormeta as tm
from tensormeta._cli import main

MODELS = """
import torch

def build():
    print("building")
    return torch.nn.Sequential(torch.nn.Linear(8, 2**36), torch.nn.ReLU())

def branch(x, scale=1):
    return x * scale if x.shape[0] > 4 else x

def sound(info, args, kwargs):
    return info.torch_reference(*args, **kwargs)

def faulty(info, args, kwargs):
    return sound(info, args, kwargs) + 1
"""
LLAMA_70B = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "hidden_size": 8192,
    "intermediate_size": 28672,
    "num_attention_heads": 64,
    "num_key_value_heads": 8,
    "num_hidden_layers": 80,
    "vocab_size": 128256,
    "torch_dtype": "bfloat16",
}


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    (tmp_path / "cli_models.py").write_text(MODELS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*argv, status=0):
        code, (out, err) = main(argv), capsys.readouterr()
        assert code == status, err
        return err.splitlines()[-1] if status else out

    return run


def test_prints_a_saved_trace(cli, tmp_path):
    path = tmp_path / "saved.trace"
    tm.trace(lambda x: x.t() @ x, tm.TensorProxy((tm.Dim("n"), 3))).save(path)
    assert "18*n" in cli("trace", "saved.trace")
    assert "prims.matmul" in cli("trace", "saved.trace", "--layer", "prims")
    assert "--input cannot change" in cli("trace", "saved.trace", "-i", "n=2", status=2)
    assert "cannot read missing.trace" in cli("trace", "missing.trace", status=2)
    path.write_bytes(path.read_bytes()[:-3])
    assert "saved.trace" in cli("trace", "saved.trace", status=2)


def test_summarises_a_70b_llama(cli, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(LLAMA_70B), encoding="utf-8-sig")
    out = cli("trace", "config.json", "--input", "input_ids=int64[batch,seq=512]")
    for text in ("70,553,706,496", "bfloat16[batch, seq, 128256]", "(each of 80)", "seq=512"):
        assert text in out
    assert "did you mean input_ids" in cli("trace", ".", "-i", "Input_IDs=int64[1,2]", status=2)


@pytest.mark.parametrize(
    "spec", ["float32[n=3,8]", " Float32 [ n = 3 , 8 , ] ", "input = torch.FLOAT[n=3:1..9,8]"]
)
@pytest.mark.parametrize("target", ["cli_models.py:build", " cli_models : build "])
def test_specs_tolerate_spacing_and_case(cli, target, spec):
    document = json.loads(cli("trace", target, "-i", spec, "--format", "JSON"))
    assert document["tensors"][document["outputs"][0]["tensor"]]["shape"] == ["n", 2**36]


def test_formats_and_guards(cli):
    command = ("trace", "cli_models.py:branch", "-i", "float32[rows]", "-i", "scale=2")
    assert "Guard: rows" in cli(*command)
    assert "prims.mul" in cli(*command, "--layer", "prims")
    assert cli(*command, "-f", "dot").startswith("digraph")
    assert "Guard" not in cli("trace", "cli_models.py:branch", "-i", "float32[rows:5..]")


@pytest.mark.parametrize(
    ("specs", "words"),
    [
        (["float33[2]"], "float33"),
        (["float32[2"], "float32[batch,8]"),
        (["float32[-2]"], "not a size"),
        (["float32[2,,3]"], "not a size"),
        (["float32[2 3]"], "not a size"),
        (["float32(2,3)"], "float32[batch,8]"),
        (["float32[n=2,n=3]"], "both 2 and 3"),
        (["float32[n=2:4..8]"], "example"),
        (["float32[seq,Seq]"], "case"),
        ([f"float32[{2**70}]"], "--input"),
        (["x=float32[2]", "x=float32[2]"], "twice"),
        (["y=float32[2]"], "takes x, scale"),
        ([], "takes x, scale"),
    ],
)
def test_bad_specs_get_one_line(cli, specs, words):
    inputs = [f"--input={spec}" for spec in specs]
    assert words in cli("trace", "cli_models.py:branch", *inputs, status=2)


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("missing.py:build", "no file"),
        ("cli_models.py:missing", "nothing named"),
        ("no_such_package:build", "cannot import"),
        ("cli_models.py", "file.py:name"),
        ("missing.json", "cannot read"),
    ],
)
def test_bad_targets_get_one_line(cli, target, words):
    assert words in cli("trace", target, "-i", "float32[2]", status=2)


def test_a_failed_trace_exits_with_1(cli):
    assert "linear" in cli("trace", "cli_models.py:build", "-i", "float32[2,7]", status=1)


def test_ops(cli):
    assert "torch.softmax(" in cli("ops", "SoftMax")
    assert all(line.startswith("prims.") for line in cli("ops", "-l", "prims").splitlines())
    assert "softmax" in cli("ops", "softmx", status=1)


def test_sweep(cli, tmp_path):
    options = ("--ops", "exp,Sin", "--dtypes", "Float32")
    assert "all agree" in cli("sweep", "cli_models.py:sound", *options)
    cli("sweep", "cli_models.py:faulty", *options, "--json", "report.json", status=1)
    assert json.loads((tmp_path / "report.json").read_text())["failures"]
    assert "exp" in cli("sweep", "cli_models.py:sound", "--ops", "expp", status=2)


def test_runs_as_a_module():
    done = subprocess.run([sys.executable, "-m", "tensormeta"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
