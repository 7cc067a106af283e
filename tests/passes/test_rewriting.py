"""Each pass must keep a trace's values."""

import pytest
import torch
import transformers
from torch.testing import assert_close

import tensormeta as tm

T = tm.TensorProxy

PASSES = {
    "copy": lambda trace: trace.rewrite(lambda node, new: None),
    "dce": tm.Trace.eliminate_dead_code,
    "cse": tm.Trace.eliminate_common_subexpressions,
    "functionalize": tm.Trace.functionalize,
}


def names(trace):
    return [node.op.name for node in trace.nodes]


def through_slices(x):
    before = x + 0
    x[1:, ::2].mul_(3)
    x.t()[0] = 7
    return before, x.sum(0), x[1]


def through_a_reshape(x):
    y = x.sin()
    row = y[0]
    y.view(-1)[1:5].zero_()
    y.diagonal().add_(1)
    return row * 2, y


def through_other_views(x):
    y = x.cos()
    y.unsqueeze(0).squeeze(0).unfold(1, 2, 2)[:, 0].neg_()
    y.as_strided((2,), (3,), 1).fill_(4)
    y.view(torch.int32)[0, 1:].zero_()
    return y + 1


def copies_stay_apart(x):
    y, z = torch.empty_like(x), torch.empty_like(x)
    y.copy_(x)
    z.copy_(y)
    x.add_(1)
    return y, z


def equal_calls_around_a_write(x):
    first, also_first = x.exp(), x.exp()
    x.mul_(2)
    written = x.exp()
    written.add_(1)
    return first + also_first + x.exp() + written


def values_from_data(x):
    kept = x[x > 0]
    count = (x > 0).sum().item()
    y = torch.nn.functional.linear(x[None], x).relu_()
    y[y > 1] = 0
    return kept * count + x[x > 0], y


@pytest.mark.parametrize("layer", ["torch", "prims"])
@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize(
    "fn",
    [
        through_slices,
        through_a_reshape,
        through_other_views,
        copies_stay_apart,
        equal_calls_around_a_write,
        values_from_data,
    ],
)
def test_passes_keep_values_and_writes(fn, name, layer):
    with tm.data_dependent_shapes():
        trace = PASSES[name](tm.trace(fn, T((tm.Dim("n", min=3), 4))).lower(layer))
    ours = torch.randn(5, 4)
    theirs = ours.clone()
    got, want = trace.run(ours), fn(theirs)
    assert_close((got, ours), (want, theirs))
    if fn is copies_stay_apart:
        assert len({t.data_ptr() for t in (*got, ours)}) == 3
    if name == "functionalize":
        writes = [n for n in trace.lower("prims").nodes if "mutates" in n.op.traits]
        assert all(n.args[0].value_id == trace.inputs[0].value_id for n in writes)
        assert len(writes) <= 1


@pytest.mark.parametrize("architecture", ["LlamaForCausalLM", "BertModel"])
def test_passes_keep_a_models_values(architecture):
    cls = getattr(transformers, architecture)
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2}
    model = cls(cls.config_class(vocab_size=20, num_hidden_layers=2, **sizes)).eval()
    declared = T((tm.Dim("batch", example=2), tm.Dim("seq", example=5)), "int64")
    trace = original = tm.trace(model, declared).lower("prims")
    ids = torch.randint(20, (3, 6))
    for apply in PASSES.values():
        trace = apply(trace)
        assert_close(trace.run(ids)[0], model(ids)[0], rtol=1e-3, atol=1e-4)
    assert len(trace.nodes) < len(original.nodes)


def test_dead_code_goes_but_effects_stay():
    def fn(x, y):
        x.sin().add_(1)
        torch.rand(2)
        x @ y
        return y.cos()

    trace = tm.trace(fn, T((tm.Dim("a"),)), T((tm.Dim("b"),)))
    assert names(trace.eliminate_dead_code()) == ["rand", "matmul", "cos"]


def test_equal_calls_merge_but_random_ones_do_not():
    def fn(x):
        return x.sin().t() * x.sin().t() + torch.rand(2) - torch.rand(2)

    merged = names(tm.trace(fn, T((2, 2))).eliminate_common_subexpressions())
    assert [merged.count(name) for name in ("sin", "t", "rand")] == [1, 1, 2]


def test_a_rewrite_keeps_guards_sites_and_autocast():
    def fn(x):
        with torch.autocast("cpu"):
            return (x @ x.t()).neg() if x.sum() > 0 else x

    x = torch.ones(2, 2)
    trace = tm.trace(fn, x)
    new = trace.rewrite(lambda node, new: new(node.args[0]) * -1 if node.op.name == "neg" else None)
    assert names(new)[-1] == "mul"
    assert new.nodes[-1].source.line == trace.nodes[-1].source.line
    assert_close(new.run(x), fn(x))
    with pytest.raises(tm.GuardError):
        new.run(-x)


def test_a_replacement_must_keep_its_type():
    trace = tm.trace(torch.sin, T((2, 3)))
    with pytest.raises(ValueError, match=r"float32\[2, 3\].*float32\[3, 2\]"):
        trace.rewrite(lambda node, new: new(node.args[0]).t())


def test_a_replacement_is_copied_where_its_aliasing_would_show():
    trace = tm.trace(lambda x: (x * 1).add_(1), T((2,)))
    new = trace.rewrite(lambda node, new: new(node.args[0]) if node.op.name == "mul" else None)
    x = torch.zeros(2)
    assert (new.run(x).tolist(), x.tolist()) == ([1, 1], [0, 0])


def test_new_cannot_outlive_its_rule():
    trace, kept = tm.trace(torch.sin, T((2,))), []
    trace.rewrite(lambda node, new: kept.append(new))
    with pytest.raises(RuntimeError, match="rule"):
        kept[0](trace.inputs[0])


def test_a_long_chain_of_views_is_functionalized():
    def fn(x):
        view = x
        for _ in range(20_000):
            view = tm.prims.transpose(view, (1, 0))
        x.add_(1)
        return view

    assert tm.trace(fn, T((2, 3))).functionalize().outputs.shape == (2, 3)


def test_aliased_inputs_of_two_dtypes_cannot_be_functionalized():
    x = torch.zeros(4)
    with pytest.raises(tm.UnsupportedError, match="share"):
        tm.trace(lambda a, b: a.add_(1) + b, x[:2], x[1:3].view(torch.int32)).functionalize()
