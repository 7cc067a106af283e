"""The summary of a step, against torch's flop_counter and MemTracker."""

import json

import pytest
import torch
from torch import nn
from torch.distributed._tools.mem_tracker import MemTracker
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

import tensormeta as tm
from tensormeta._cli import main

WIDTH = 32


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        return x + self.down(nn.functional.gelu(self.up(self.norm(x))))


class Stack(nn.Module):
    def __init__(self, checkpoints=False):
        super().__init__()
        self.blocks = nn.ModuleList(Block() for _ in range(20))
        self.checkpoints = checkpoints

    def forward(self, x):
        for block in self.blocks:
            x = checkpoint(block, x, use_reentrant=False) if self.checkpoints else block(x)
        return x.square().mean()


def make_step(checkpoints):
    model = Stack(checkpoints)
    optimizer = torch.optim.AdamW(model.parameters())

    def step(x):
        optimizer.zero_grad()
        model(x).backward()
        optimizer.step()

    return model, optimizer, step


def at(formula, batch):
    return formula if isinstance(formula, int) else formula.evaluate(batch=batch)


X = tm.TensorProxy((tm.Dim("batch", example=8), WIDTH))


@pytest.mark.parametrize("checkpoints", [False, True])
def test_flops_and_memory_are_torchs(checkpoints):
    model, optimizer, step = make_step(checkpoints)
    first = tm.trace(step, X).summary().step
    with FlopCounterMode(display=False) as counter:
        step(torch.ones(8, WIDTH))
    later = tm.trace(step, X).summary().step
    for rows in (first, later):
        assert at(sum(rows[""].flops.values()), 8) == counter.get_total_flops()
        block = rows["model.blocks.3"]
        assert block.weights == block.gradients == block.optimizer_state // 2
        assert block.weights == sum(p.nbytes for p in model.blocks[3].parameters())

    # From a peak that is all weights to one that is all activations, with one formula.
    for batch in (1, 64, 2048):
        optimizer.zero_grad()
        tracker = MemTracker()
        tracker.track_external(model, optimizer, x := torch.ones(batch, WIDTH))
        with tracker:
            step(x)
        (peak,) = (kinds["Total"] for kinds in tracker.get_tracker_snapshot("peak").values())
        for rows in (first, later):
            assert at(rows[""].peak_bytes, batch) == pytest.approx(peak, rel=0.05)


def test_saved_bytes_are_eagers():
    model, x, kept = Stack(), torch.ones(8, WIDTH), []
    with torch.autograd.graph.saved_tensors_hooks(kept.append, lambda _: x):
        model(x)
    storages = {t.untyped_storage().data_ptr(): t.untyped_storage().nbytes() for t in kept}
    given = {t.data_ptr() for t in (x, *model.parameters())}
    want = sum(size for address, size in storages.items() if address not in given)
    assert at(tm.trace(model, X).differentiate().saved_bytes, 8) == want
    assert at(tm.trace(Stack(True), X).differentiate().saved_bytes, 8) == 20 * 8 * WIDTH * 4


def test_a_forward_trace_has_no_step():
    assert tm.trace(Stack(), X).summary().step is None


def saved_and_peak(capsys, *arguments):
    assert not main(["trace", *arguments])
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].split()[:5] == ["Module", "Weights", "Gradients", "Optimizer", "Saved"]
    formulas = dict(line.split(": ", 1) for line in lines if line.startswith(("Saved", "Peak b")))
    sizes = {"batch": 4, "seq": 512}
    return [eval(formulas[name], sizes) for name in ("Saved bytes", "Peak bytes")]


def test_the_command(capsys, tmp_path):
    pytest.importorskip("transformers")
    config = {"architectures": ["LlamaForCausalLM"], "model_type": "llama", "vocab_size": 100}
    config |= {"hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 3}
    (path := tmp_path / "config.json").write_text(json.dumps(config))
    plain = saved_and_peak(capsys, str(path), "--train", "adamw")
    recomputed = saved_and_peak(capsys, str(path), "--train", "AdamW", "--checkpoint")
    assert recomputed[0] < plain[0] / 5 and recomputed[1] < plain[1]


def test_the_command_on_a_module_of_ones_own(capsys):
    arguments = f"{__file__}:Stack", "-i", f"float32[batch,seq,{WIDTH}]", "--train", "sgd"
    saved, _ = saved_and_peak(capsys, *arguments, "--checkpoint", "--device", "cpu")
    assert saved == 20 * 4 * 512 * WIDTH * 4


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("torch.nn:ReLU", "--train", "sgd"), "parameters that require grad"),
        ((f"{__file__}:Block", "--checkpoint"), "needs --train"),
        ((f"{__file__}:Block", "--train", "sgd", "--checkpoint"), "no Sequential"),
    ],
)
def test_the_command_says_what_is_missing(capsys, arguments, words):
    assert main(["trace", "-i", f"float32[2,{WIDTH}]", *arguments]) == 2
    assert words in capsys.readouterr().err
