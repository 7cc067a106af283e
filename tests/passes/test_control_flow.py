"""Branches and loops: one trace holds for every path, through every pass and exporter."""

import json
import subprocess
import sys

import pytest
import torch
from torch import nn
from torch._higher_order_ops import map as torch_map
from torch._higher_order_ops import scan
from torch._higher_order_ops.associative_scan import associative_scan
from torch.testing import assert_close

import tensormeta as tm
from tensormeta import TensorProxy as T
from tensormeta import _core, prims

N = tm.Dim("n", example=3)
ROWS = [
    torch.randn(n, 2, generator=torch.manual_seed(n)) * sign for n in (1, 4) for sign in (1, -1)
]
WEIGHT = torch.tensor([[0.5, -1.0], [2.0, 0.25]])


def as_printed(trace):
    names = {"torch": tm.torch, "clang": tm.clang, "prims": prims}
    exec(str(trace), names)
    function = names[str(trace).split("(")[0].removeprefix("def ")]
    weights = dict.fromkeys(trace.weights, WEIGHT)
    with tm.data_dependent_shapes():
        return tm.trace(lambda x: function(x, **weights), *trace.inputs).run


FORMS = {
    "traced": lambda trace: trace.run,
    "prims": lambda trace: trace.lower("prims").run,
    "passes": lambda trace: (
        (
            trace.lower("clang")
            .functionalize()
            .eliminate_common_subexpressions()
            .eliminate_dead_code()
        ).run
    ),
    "rewritten": lambda trace: trace.rewrite(lambda node, new: None).run,
    "fx": lambda trace: trace.to_fx(),
    "fx of prims": lambda trace: trace.lower("prims").to_fx(),
}


def branches(x):
    return torch.cond(x.sum() > 0, lambda x: x @ WEIGHT, lambda x: x.cos(), (x,))


def branches_of_other_sizes(x):
    return torch.cond(x.sum() > 0, lambda: x.repeat(2, 1), lambda: x[:1] * 2).sum(1)


def branches_on_a_size(x):
    return torch.cond(x.shape[0] % 2 == 0, lambda: x.view(2, -1).sum(0)[0], lambda: x.sum())


def branches_with_data_sizes(x):
    count = (x > 0).sum().item()
    return torch.cond(x[0, 0] > 0, lambda: x[x > 0] + count, lambda: x[x < 0] * 2)


def branches_that_write(x):
    def edit(y):
        y = y.clone()
        y[:, 0].mul_(3)
        return y

    y = x * 1
    column = y[:, 1]
    y.add_(1)
    out = torch.cond(x.sum() > 0, edit, lambda y: y + column[:, None], (y,))
    y.zero_()
    return out.add_(y)


def nested(x):
    def row(total, r):
        total = torch.cond(r[0] > r[1], lambda: total + r @ WEIGHT, lambda: total * 0.5)
        return total, total * 2

    return scan(row, torch.zeros(2), x)[1]


def counts_rows(x):
    def step(i, total):
        return i + 1, total * 0.5 + x[i]

    return torch.while_loop(lambda i, total: i < x.shape[0] - 1, step, (0, torch.ones(2)))[1]


def scans_columns_backwards(x):
    def step(carry, column):
        return {"sum": carry["sum"] + column}, carry["sum"] * column

    carry, ys = scan(step, {"sum": x[:, 0] * 0}, x, dim=1, reverse=True)
    return ys + carry["sum"][:, None]


def maps(x):
    return torch_map(lambda row, w: {"y": row @ w}, x, WEIGHT)["y"]


def python_scan(step, carry, xs):
    ys = []
    for x in xs:
        carry, y = step(carry, x)
        ys.append(y)
    return torch.stack(ys)


def recurrence(x):
    from torch._higher_order_ops.associative_scan import associative_scan

    return associative_scan(lambda a, b: (a[0] * b[0], b[0] * a[1] + b[1]), (x, x + 1), 0)[1]


def eager_columns(x):
    second = x[:, 1] * 0
    return torch.stack([x[:, 1] * x[:, 0], second], 1) + x.sum(1, keepdim=True)


def eager_nested(x):
    def row(total, r):
        total = total + r @ WEIGHT if r[0] > r[1] else total * 0.5
        return total, total * 2

    return python_scan(row, torch.zeros(2), x)


def eager_writes(x):
    y = x + 1
    return y * torch.tensor([3, 1]) if x.sum() > 0 else y + y[:, 1:]


def eager_counts(x):
    total = torch.ones(2)
    for row in x[:-1]:
        total = total * 0.5 + row
    return total


# torch's own forms compile their functions, which takes seconds, so these say the same in Python.
EAGER = {
    branches: lambda x: x @ WEIGHT if x.sum() > 0 else x.cos(),
    branches_of_other_sizes: lambda x: (x.repeat(2, 1) if x.sum() > 0 else x[:1] * 2).sum(1),
    branches_on_a_size: lambda x: x.view(2, -1).sum(0)[0] if len(x) % 2 == 0 else x.sum(),
    branches_with_data_sizes: lambda x: x[x > 0] + (x > 0).sum() if x[0, 0] > 0 else x[x < 0] * 2,
    branches_that_write: eager_writes,
    nested: eager_nested,
    counts_rows: eager_counts,
    scans_columns_backwards: eager_columns,
    maps: lambda x: x @ WEIGHT,
    recurrence: lambda x: python_scan(lambda c, r: (r * c + r + 1,) * 2, torch.zeros(2), x),
}


def traced(fn):
    with tm.data_dependent_shapes():
        return tm.trace(fn, T((N, 2)))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fn", EAGER, ids=lambda fn: fn.__name__)
def test_one_trace_holds_for_every_path(fn, form):
    trace = traced(fn)
    assert not [guard for guard in trace.guards if guard.kind == "value"]
    run = FORMS[form](trace)
    for x in ROWS:
        assert_close(run(x), EAGER[fn](x))


@pytest.mark.parametrize("fn", [branches, nested, maps], ids=lambda fn: fn.__name__)
def test_a_printed_trace_is_the_same_program(fn):
    run = as_printed(traced(fn))
    for x in ROWS:
        assert_close(run(x), EAGER[fn](x))


def test_a_graph_lists_what_it_captures():
    trace = traced(branches)
    node = trace.nodes[-1]
    assert [[inner.op.name for inner in g.nodes] for g in node.graphs] == [["matmul"], ["cos"]]
    captured = [t.value_id for t in (*trace.inputs, *trace.weights.values())]
    for graph in node.graphs:
        assert [t.value_id for t in graph.inputs] == captured == [t.value_id for t in node.args[-1]]
        assert trace.producer(graph.outputs[0]) == graph.nodes[0]
    assert trace.users(node.args[-1][1]) == (node,)
    assert trace.nodes[0].graphs == ()


def test_a_backend_is_asked_about_the_nodes_inside():
    trace = traced(nested)
    (refusal,) = trace.unsupported(lambda node: node.is_leaf and node.op.name != "matmul")
    assert refusal.call.op.name == "matmul" and refusal.call.source.function == "<lambda>"
    lowered = trace.lower(lambda node: node.is_leaf or node.op.name == "matmul")
    assert "torch.matmul" in str(lowered) and "torch.add" not in str(lowered)


def test_a_rule_is_offered_the_nodes_inside():
    def rule(node, new):
        return tm.torch.sin(*new(node.args)) if node.op.name == "cos" else None

    assert_close(traced(branches).rewrite(rule).run(-torch.ones(1, 2)), (-torch.ones(1, 2)).sin())


def test_the_passes_clean_up_inside():
    def fn(x):
        unused = x.exp()
        return torch.cond(
            x.sum() > 0, lambda: (unused.tan(), x.sin() + x.sin())[1], lambda: x.sin()
        )

    text = str(traced(fn).eliminate_common_subexpressions().eliminate_dead_code())
    assert (text.count("sin"), text.count("tan"), text.count("exp")) == (2, 0, 0)
    assert "copy_" not in str(traced(branches_that_write).functionalize().lower("prims"))


def test_random_draws_inside_are_neither_merged_nor_dropped():
    def fn(x):
        return [torch.cond(x.sum() > 0, torch.rand_like, torch.sin, (x,)) for _ in range(3)][1:]

    trace = traced(fn).eliminate_common_subexpressions().eliminate_dead_code()
    assert str(trace).count("rand_like") == 3


def test_results_are_tensors_of_their_own():
    x = torch.ones(2, 2)
    a, b = traced(lambda x: torch.cond(x.sum() > 0, lambda: (x, x), lambda: (-x, x))).run(x)
    assert len({t.data_ptr() for t in (a, b, x)}) == 3


def test_numbers_and_constants_come_out_of_branches():
    def fn(x):
        return torch.cond(x.sum() > 0, lambda: (x.shape[0], 7, None), lambda: (-1, 7, None))

    trace = traced(fn)
    assert trace.outputs[1:] == (7, None)
    assert [trace.run(torch.ones(4, 2) * sign)[0] for sign in (1, -1)] == [4, -1]


def test_gradients_flow_through_a_run():
    x = ROWS[2].clone().requires_grad_()
    run = tm.trace(nested, T((N, 2), requires_grad=True)).run
    assert_close(*(torch.autograd.grad(f(x).sum(), x) for f in (run, eager_nested)))


@pytest.mark.parametrize("limit, trips", [(0, 0), (5, 3)])
@pytest.mark.parametrize("form", FORMS)
def test_a_loop_may_grow_a_carry_and_stack_outputs(form, limit, trips):
    def fn(x, limit):
        def body(y):
            return [torch.cat([y, y]), y.sum(0)]

        return prims.while_loop(lambda y: limit > y.shape[0], body, [x])

    run = FORMS[form](tm.trace(fn, T((1, 2)), T((), "int64")))
    grown, sums = run(torch.ones(1, 2), torch.tensor(limit))
    assert grown.shape == (2**trips, 2)
    assert_close(sums, 2.0 ** torch.arange(trips)[:, None].expand(-1, 2))


def test_the_prims_need_no_torch():
    code = """if True:
        import sys, tensormeta as tm
        def fn(x, flag):
            return tm.prims.map(lambda r: tm.prims.cond(flag, tm.prims.sin, tm.prims.cos, [r]), [x])
        x, flag = tm.TensorProxy((tm.Dim("n"), 2)), tm.TensorProxy((), "bool")
        assert str(tm.trace(fn, x, flag).outputs.shape) == str(fn(x, flag).shape) == "(n, 2)"
        assert "torch" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_associative_scan_that_was_imported_before_tracing():
    trace = traced(lambda x: associative_scan(torch.add, x, 0, combine_mode="generic"))
    assert_close(trace.run(ROWS[2]), ROWS[2].cumsum(0))


@pytest.mark.parametrize(
    "call",
    [
        "cond(x.sum() > 0, torch.sin, torch.cos, (x,))",
        "flex_attention(x, x, x, lambda score, b, h, i, j: score + j)",
    ],
)
def test_a_form_that_imports_the_compiler_while_it_is_traced(call):
    code = f"""if True:
        import torch, tensormeta as tm
        from torch import cond
        from torch.nn.attention.flex_attention import flex_attention
        x = torch.ones(1, 1, 2, 2)
        assert tm.trace(lambda x: {call}, x).nodes[-1].graphs
        assert torch.compile(lambda x: x + 1, backend="eager", fullgraph=True)(x).sum() == 8
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def widened(x):
    return x.double()


BAD = {
    r"float32\[n, 2\] \(from .*:\d+\) in the true .* float64\[n, 2\] \(from .*flow.py:\d+\)": (
        lambda x: torch.cond(x.sum() > 0, lambda x: x + 1, widened, (x,))
    ),
    r"true branch \(.*flow.py:\d+\) returns Tensor and the false branch \(.*\) \('Tensor',\)": (
        lambda x: torch.cond(x.sum() > 0, lambda: x + 1, lambda: (x + 1,))
    ),
    r"enters the body as float32\[n, 2\] and leaves it as float64\[n, 2\] \(from .*flow.py": (
        lambda x: torch.while_loop(lambda x: x.sum() > 0, lambda x: (widened(x),), (x,))
    ),
    r"enters the body as float32\[2\] and leaves it as float32\[4\]": (
        lambda x: scan(lambda c, row: (torch.cat([c, row]), row * 1), x[0], x)
    ),
    r"must return the next carry": lambda x: scan(lambda c, row: c + row, x[0], x),
    r"carries \('Tensor', 'number'\), but its body returns \('Tensor',\)": (
        lambda x: torch.while_loop(lambda x, i: i < 2, lambda x, i: (x + 1,), (x, 0))
    ),
    r"add_\(.*, at .*flow.py:\d+, writes to a tensor from outside": (
        lambda x: torch.cond(x.sum() > 0, lambda: x[0].add_(1) * 1, lambda: x[0] * 1)
    ),
    r"t_\(.*writes to a tensor from outside": (
        lambda x: torch.cond(x.sum() > 0, lambda: x.t_().sum(), lambda: x.sum())
    ),
    r"one element": lambda x: torch.cond(x > 0, torch.sin, torch.cos, (x,)),
    r"cannot be stacked": lambda x: torch_map(lambda row: row.nonzero(), x),
}


@pytest.mark.parametrize("message", BAD)
def test_errors_name_both_sides_and_the_lines(message):
    with pytest.raises(tm.MetaError, match=message) as error:
        traced(BAD[message])
    assert f"\n  at {__file__}:" in str(error.value)


def test_a_tensor_that_leaves_a_branch_sideways_is_refused():
    def fn(x):
        kept = []
        torch.cond(x.sum() > 0, lambda: kept.append(x.sin()) or x + 1, lambda: x * 2)
        return kept[0].cos()

    _core.verify_every_trace(False)  # As for users.
    try:
        with pytest.raises(tm.UnsupportedError, match="return it from there"):
            tm.trace(fn, T((2,))).run(torch.ones(2))
    finally:
        _core.verify_every_trace(True)


def test_nesting_has_a_limit():
    def deep(x, levels):
        if levels == 0:
            return x + 1
        return torch.cond(x.sum() > 0, lambda: deep(x, levels - 1), lambda: x * 2)

    trace = tm.trace(deep, T((2,)), 32).lower("prims").functionalize()
    assert trace.run(torch.ones(2), 32).tolist() == [2, 2]
    with pytest.raises(tm.UnsupportedError, match="up to 32 deep"):
        tm.trace(deep, T((2,)), 33)


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.small, self.large = nn.Linear(2, 2), nn.Sequential(nn.Linear(2, 8), nn.Linear(8, 2))

    def forward(self, x):
        return torch_map(lambda r: torch.cond(r.sum() > 0, self.small, self.large, (r,)), x)


def test_reports_go_inside():
    trace = tm.trace(Gated(), T((N, 2)))
    summary = trace.summary()
    flops = {name: str(row.flops) for name, row in summary.rows.items()}
    assert flops == {"small": "8*n", "large": "64*n", "large.0": "32*n", "large.1": "32*n"}
    assert (str(summary.total.flops), summary.rows["large"].parameters) == ("64*n", 42)
    assert "large" in repr(summary)

    dot = trace.picture().dot
    assert all(f'label="{title}"' in dot for title in ("map: body", "cond: true", "cond: false"))

    (node,) = json.loads(trace.to_json())["nodes"]
    inner = node["args"]["body_graph"]["graph"]["nodes"][-1]["args"]["false_graph"]["graph"]
    assert [call["module"] for call in inner["nodes"]] == ["large.0", "large.1"]


def test_exported_programs():
    class Model(nn.Module):
        def forward(self, x):
            y = torch.cond(x.sum() > 0, lambda x: x.repeat(2, 1), lambda x: x.cos(), (x,))
            total, ys = scan(lambda c, row: (c + row, c * row), torch.zeros(2), x)
            (z,) = torch.while_loop(lambda z: z.sum() < 9, lambda z: (z.abs() * 2 + 1,), (total,))
            return y, ys, z, torch_map(torch.sin, x)

    program = torch.export.export(Model(), (ROWS[2],))
    shapes = [str(t.shape) for t in tm.propagate(program)["output"]]
    assert shapes == ["(u0, 2)", "(4, 2)", "(2,)", "(4, 2)"]
    trace = tm.trace(program.module(), T((4, 2)))
    for x in ROWS[2:]:
        assert_close(trace.run(x), program.module()(x))


def test_an_exported_associative_scan():
    class Model(nn.Module):
        def forward(self, x):
            return associative_scan(torch.mul, x, 0, combine_mode="generic")

    class Pointwise(nn.Module):
        def forward(self, x):
            return torch.ops.higher_order.associative_scan(lambda a, b: [a + b], [x], ())[0]

    for model in (Model(), Pointwise()):
        program = torch.export.export(model, (ROWS[2],))
        assert tm.propagate(program)["output"][0].shape == (4, 2)
        assert_close(tm.trace(program.module(), T((4, 2))).run(ROWS[3]), model(ROWS[3]))
