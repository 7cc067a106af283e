"""tm.cached, and whole programs over several calls."""

import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import tensormeta as tm

transformers = pytest.importorskip("transformers")  # `./dev versions` leaves it out.


def test_it_traces_again_and_says_why():
    model = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3))
    twin, fast = copy.deepcopy(model), tm.cached(model, limit=2)
    for training, rows in [(True, 4), (True, 4), (False, 4), (True, 4), (True, 5)]:
        x = torch.randn(rows, 3)
        model.train(training), twin.train(training)
        assert_close(fast(x), twin(x))
    assert len(fast.traces) == 2
    first, second = fast.reasons
    assert "training (in a BatchNorm1d) is False, and was True" in first
    assert "float32[5, 3]" in second


def test_a_guard_that_fails_half_way_leaves_no_write_or_draw_behind():
    def step(x, total):
        total += torch.rand(3)
        return total * 2 if x.sum() > 0 else total

    def calls(fn):
        torch.manual_seed(0)
        total = torch.zeros(3)
        return [fn(torch.full((3,), sign), total).clone() for sign in (1.0, -1.0, 1.0, -1.0)]

    fast = tm.cached(step, transform=lambda trace: trace.lower("clang"))
    assert_close(calls(fast), calls(step))
    assert len(fast.reasons) == 1


def test_bad_arguments():
    with pytest.raises(TypeError, match="function or a module"):
        tm.cached(3)
    with pytest.raises(ValueError, match="limit"):
        tm.cached(abs, limit=0)


@pytest.fixture(scope="module")
def llama():
    sizes = {"vocab_size": 32, "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2}
    config = transformers.LlamaConfig(**sizes, num_attention_heads=2)
    return transformers.LlamaForCausalLM(config).eval()


def filled(llama, cache):
    llama(torch.tensor([[1, 2, 3]]), past_key_values=cache)
    return cache


@torch.no_grad()
def test_one_trace_decodes_with_a_static_cache(llama):
    ours, theirs = (filled(llama, transformers.StaticCache(llama.config, 8)) for _ in range(2))
    step = tm.cached(lambda token: llama(token, past_key_values=ours).logits)
    for token in torch.arange(4).view(4, 1, 1):
        assert_close(step(token), llama(token, past_key_values=theirs).logits)
    assert not step.reasons


@torch.no_grad()
def test_one_trace_decodes_with_a_dynamic_cache(llama):
    ours, theirs, example = (filled(llama, transformers.DynamicCache()) for _ in range(3))
    past = tm.Dim("past", example=3)
    for layer in example.layers:
        layer.keys, layer.values = (tm.TensorProxy((1, 2, past, 8)) for _ in range(2))
    step = tm.cached(llama)
    step.add(torch.tensor([[0]]), past_key_values=example)
    for token in torch.arange(4).view(4, 1, 1):
        want = llama(token, past_key_values=theirs).logits
        assert_close(step(token, past_key_values=ours).logits, want)
    assert not step.reasons and ours.get_seq_length() == 7


def test_it_follows_the_callers_modes():
    model, x = nn.Linear(3, 3), torch.ones(3)
    fast = tm.cached(model)
    with torch.no_grad(), torch.autocast("cpu"):
        assert fast(x).dtype == torch.bfloat16
    with torch.no_grad():
        assert fast(x).dtype == torch.float32
    assert fast(x).requires_grad


class Warming(nn.Module):
    table, calls = None, 0

    def forward(self, x):
        if self.table is None:
            self.table = torch.arange(3.0) + x.sum()
            return x
        self.calls += self.calls < 2
        return x * self.table + self.calls


@pytest.mark.parametrize("size", [2, tm.Dim("n")])
def test_a_run_follows_the_programs_own_changes(size):
    model, twin, seen = Warming(), Warming(), []
    trace = tm.trace(model, tm.TensorProxy((size, 3)))
    trace = trace.rewrite(lambda node, new: seen.append(node.op.name)).lower("prims")
    for step in range(5):
        x = torch.full((2, 3), float(step))
        assert_close(trace.run(x), twin(x))
    assert seen.count("arange") == 1 and seen.count("mul") == 3


def test_hooks_that_a_model_installs_for_itself_trip_no_guard(llama):
    model, ids = copy.deepcopy(llama), torch.tensor([[1, 2]])
    trace = tm.trace(model, ids, output_hidden_states=True)
    for call in (trace.run, trace.run):
        got, want = (f(ids, output_hidden_states=True).hidden_states for f in (call, llama))
        assert_close(got, want)
