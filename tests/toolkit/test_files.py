"""Trace.save and tm.load, pickles and copies."""

import collections
import copy
import dataclasses
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import tensormeta as tm

T = tm.TensorProxy
STORED = Path(__file__).parents[1] / "released" / "traces" / "version1.trace"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.trace"


def reloaded(trace):
    return pickle.loads(pickle.dumps(trace))


def stored_program(x, count, *, scale):
    """What version1.trace was saved from."""
    y = (x[:, ::2] * WEIGHT[:2] + WEIGHT[2:]).to(torch.float64) * scale
    if x.shape[0] > 2:
        y[0] = count
    kept = y[y > 3]
    return {"best": y.max(1), "kept": torch.cond(kept.sum() > 0, torch.sin, torch.cos, (kept,))}


WEIGHT = torch.arange(4.0)


def test_a_file_of_version_1_still_runs():
    trace, x = tm.load(STORED), torch.arange(16.0).view(4, 4)
    got, wanted = trace.run(x, 7, scale=0.5), stored_program(x, 7, scale=0.5)
    assert_close((got["best"].indices, got["kept"]), (wanted["best"].indices, wanted["kept"]))
    for rows, scale in ((2, 0.5), (9, 0.5), (4, 2.0)):
        with pytest.raises(tm.GuardError):
            trace.run(torch.ones(rows, 4), 7, scale=scale)


def test_loading_needs_no_torch():
    code = f"""
import struct, sys, tensormeta as tm
trace = tm.load({str(STORED)!r})
assert str(trace.lower("prims").outputs["best"].values.shape) == "(n,)" and trace.to_json()
assert struct.unpack("4f", trace.read_weight(*trace.weights)) == (0, 1, 2, 3)
assert trace.summary() and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("layer", ["torch", "prims"])
def test_a_model_keeps_its_text_weights_and_gradients(path, layer):
    model = nn.Sequential(nn.Embedding(9, 4), nn.LayerNorm(4), nn.Linear(4, 9))
    model[2].weight = model[0].weight
    trace = tm.trace(model, T((tm.Dim("n"), 3), "int64")).lower(layer)
    trace.save(path)
    loaded, ids = tm.load(path), torch.randint(9, (5, 3))
    assert str(loaded) == str(trace) and loaded.to_json() == trace.to_json()
    assert_close(loaded.run(ids), model(ids))
    if layer == "prims":
        with pytest.raises(tm.UnsupportedError, match="all that the file holds"):
            loaded.differentiate()
        return
    parts = loaded.differentiate()
    output, saved = reloaded(parts.forward).run(ids)
    gradients = reloaded(parts.backward).run(saved, [output])[1]
    model(ids).backward(output)
    assert_close(gradients["0.weight"], model[0].weight.grad, rtol=1e-4, atol=1e-4)


def test_weights_are_read_late_and_from_the_file_that_was_opened(path):
    first, second, x = nn.Linear(2, 2), nn.Linear(2, 2), torch.ones(2)
    tm.trace(first, x).save(path)
    loaded = tm.load(path)
    tm.trace(second, x).save(path)
    assert_close(loaded.run(x), first(x))
    data = bytearray(path.read_bytes())
    data[64] ^= 1
    path.write_bytes(data)
    damaged = tm.load(path)
    with pytest.raises(ValueError, match=r"model\.trace: the data of weight is damaged"):
        damaged.run(x)


def test_copies_have_buffers_of_their_own():
    model, x = nn.BatchNorm1d(2), torch.randn(4, 2)
    trace = tm.trace(model, x)
    for other in (copy.deepcopy(trace), reloaded(trace)):
        other.run(x)
        assert any(other.read_weight("running_mean")) and not model.running_mean.any()


def test_layout_guards_and_modes_survive():
    trace = reloaded(tm.trace(lambda x, y: x.contiguous().add_(y), torch.ones(2, 2), torch.ones(2)))
    with pytest.raises(tm.GuardError, match="strides"):
        trace.run(torch.ones(2, 2).t(), torch.ones(2))
    with pytest.raises(tm.GuardError, match="autocast"), torch.autocast("cpu"):
        trace.run(torch.ones(2, 2), torch.ones(2))


@dataclasses.dataclass
class Batch:
    x: torch.Tensor
    dtype: torch.dtype


Pair = collections.namedtuple("Pair", "low high")


def test_classes_are_matched_by_name_and_never_made():
    def fn(batch, seen):
        seen.append(batch.x + 1)
        return Pair(Batch(batch.x.to(batch.dtype), batch.dtype), float("inf"))

    x, seen = torch.ones(2), []
    trace = reloaded(tm.trace(fn, Batch(x, torch.half), []))
    result = trace.run(Batch(x, torch.half), seen)
    assert_close((result.low.x, result[1], seen), (x.half(), float("inf"), [x + 1]))
    assert result.low.dtype is torch.half and not isinstance(result.low, Batch)
    for wrong in (Batch(x, torch.float), Pair(x, torch.half)):
        with pytest.raises(tm.GuardError):
            trace.run(wrong, [])


class Counter(nn.Module):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return x * 2


def test_what_a_file_cannot_hold_is_refused_and_leaves_the_old_file(path):
    path.write_bytes(b"old")
    with pytest.raises(tm.UnsupportedError, match="calls"):
        tm.trace(Counter(), T((2,))).save(path)
    with pytest.raises(tm.UnsupportedError, match="lambda"):
        tm.trace(lambda x, f: f(x), T((2,)), lambda x: -x).save(path)
    model = nn.Sequential(nn.Linear(2, 2), nn.Dropout())
    trace = tm.trace(model, T((2,)))
    model[0].weight.data = torch.ones(3, 3)
    with pytest.raises(tm.GuardError, match="weight"):
        trace.save(path)
    model.eval()
    with pytest.raises(tm.GuardError, match="training"):
        trace.save(path)
    assert [(p.name, p.read_bytes()) for p in path.parent.iterdir()] == [("model.trace", b"old")]


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 1

    @staticmethod
    def backward(ctx, grad):
        return -grad


def test_a_lost_gradient_is_refused():
    x = torch.ones(2, requires_grad=True)
    trace = reloaded(tm.trace(lambda x: Reverse.apply(x) + x, x))
    assert_close(trace.run(x), x * 2)
    for action in (trace.differentiate, trace.run(x).sum().backward):
        with pytest.raises(tm.UnsupportedError, match="Reverse"):
            action()


def test_custom_ops_go_by_name():
    @tm.define_op("files.double", leaf=True, run=lambda x: x * 2)
    def double(x: T):
        return x

    @torch.library.custom_op("files::triple", mutates_args=())
    def triple(x: torch.Tensor) -> torch.Tensor:
        return x * 3

    triple.register_fake(torch.empty_like)
    x = torch.ones(2)
    assert_close(reloaded(tm.trace(lambda x: triple(double(x)), x)).run(x), x * 6)


def test_other_files_are_named(path):
    with pytest.raises(FileNotFoundError):
        tm.load(path)
    whole = STORED.read_bytes()
    for data, error in (
        (whole[:-1], ValueError),
        (whole + b"\n", ValueError),
        (b"PK" * 99, ValueError),
        (whole[:8] + b"\2" + whole[9:], tm.UnsupportedError),
    ):
        path.write_bytes(data)
        with pytest.raises(error, match=r"model\.trace"):
            tm.load(path)
