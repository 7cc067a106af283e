"""What an error says beyond its reason."""

import re

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import tensormeta as tm


def t(*shape, dtype="float32", device="cpu"):
    return tm.TensorProxy(shape, dtype, device)


def message(fn, *args):
    with pytest.raises(tm.MetaError) as error:
        tm.trace(fn, *args)
    return str(error.value)


MISTAKES = [
    (nn.Conv2d(3, 4, 3), [t(2, 8, 8, 3)], 0, "input.permute(0, 3, 1, 2)"),
    (nn.Conv2d(1, 4, 3), [t(8, 8)], 0, "input.unsqueeze(0)"),
    (nn.Conv2d(1, 4, 3), [t(5, 8, 8)], 0, "input.unsqueeze(1)"),
    (nn.Conv1d(3, 4, 3), [t(2, 8, 3)], 0, "input.transpose(-2, -1)"),
    (nn.BatchNorm1d(3), [t(2, 8, 3)], 0, "input.transpose(-2, -1)"),
    (nn.Linear(12, 2), [t(5, 3, 4)], 0, "input.flatten(1)"),
    (nn.Linear(3, 2), [t(5, 3, dtype="float64")], 0, "input.to(torch.float32)"),
    (nn.Embedding(9, 4), [t(3)], 0, "input.long()"),
    (F.cross_entropy, [t(2, 9, 5), t(2, 9, dtype="int64")], 0, "input.transpose(-2, -1)"),
    (F.cross_entropy, [t(2, 5), t(2, 1, dtype="int64")], 1, "target.squeeze(-1)"),
    (F.cross_entropy, [t(2, 5), t(2, dtype="int32")], 1, "target.long()"),
    (torch.add, [t(3, 7), t(3)], 1, "other.unsqueeze(-1)"),
    (torch.matmul, [t(3, 7), t(5, 7)], 1, "other.transpose(-2, -1)"),
    (torch.matmul, [t(3, 7, dtype="float16"), t(7, 2)], 0, "input.to(torch.float32)"),
    (torch.mean, [t(3, dtype="int64")], 0, "input.float()"),
    (lambda x, mask: x.masked_fill(mask, 0), [t(3), t(3)], 1, "mask.bool()"),
]


@pytest.mark.parametrize("fn, args, position, fix", MISTAKES)
def test_a_fix_is_named_and_passes_in_eager(fn, args, position, fix):
    assert f"the call passes with {fix}" in message(fn, *args)
    real = [torch.zeros(a.shape, dtype=getattr(torch, a.dtype.name)) for a in args]
    real[position] = eval(re.sub(r"^\w+", "x", fix), {"x": real[position], "torch": torch})
    fn(*real)


def test_a_device_is_named():
    assert "other.to('cuda:0')" in message(torch.add, t(3, device="cuda"), t(3))


@pytest.mark.parametrize(
    "fn, args",
    [
        (torch.matmul, [t(3, 7), t(5, 6)]),
        (torch.matmul, [t(3, 7), t(5, tm.Dim("n"))]),
        (torch.matmul, [t(3, 7, dtype="float16"), t(5, 7)]),
        (nn.Linear(8, 4, bias=False), [t(2, 4)]),
        (lambda x: x.sum(2), [t(2, 4)]),
    ],
)
def test_no_fix_is_guessed(fn, args):
    assert "fix:" not in message(fn, *args)


def test_the_operand_at_fault_is_traced_to_its_line():
    def fn(x):
        pooled = x.mean(1)
        return x.sin() + pooled

    notes = message(fn, t(2, 3)).splitlines()[-1]
    assert "other came from" in notes and f"line {fn.__code__.co_firstlineno + 1} " in notes


def test_defaults_are_left_out():
    text = message(nn.Conv2d(3, 4, 3, padding=1), t(2, 5, 8, 8))
    assert "float32[4], padding=[1, 1]):" in text
