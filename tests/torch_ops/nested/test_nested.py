"""Nested tensors, against PyTorch where it can do the operation and a loop over lists elsewhere."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import tensormeta as tm

T = tm.TensorProxy
nest = tm.torch.nested.as_nested_tensor
LENGTHS = (1, 4, 2, 5, 3, 2)
SHAPES = {
    "first": [(k, 4) for k in LENGTHS],
    "middle": [(2, k, 4) for k in LENGTHS],
    "two": [(k, 7 - k, 4) for k in LENGTHS],
}
GROUPINGS = {
    "flat": lambda p: p,
    "even": lambda p: [p[:3], p[3:]],
    "uneven": lambda p: [p[:1], p[1:4], p[4:]],
    "deep": lambda p: [[p[:2], p[2:3]], [p[3:]]],
}


def tensors(shapes, **options):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator, **options) for shape in shapes]


def as_lists(value):
    if isinstance(value, (list, tuple)):
        return [as_lists(item) for item in value]
    return list(value.unbind()) if value.is_nested else value


def components(value, depth):
    if depth == 0:
        return [value]
    return [
        c
        for member in (value.unbind() if torch.is_tensor(value) else value)
        for c in components(member, depth - 1)
    ]


def depth_of(lists):
    return 1 + depth_of(lists[0]) if isinstance(lists, list) else 0


def run(fn, *args):
    with tm.data_dependent_shapes():
        return tm.trace(fn, *args).lower("prims").run(*args)


WEIGHT, BIAS = tensors([(3, 4), (4,)])
# Each is given a tensor, and the position of its first dimension that is not a level.
PER_COMPONENT = {
    "relu": lambda x, d: x.relu(),
    "operators": lambda x, d: 1 - x * x / 2 + BIAS,
    "in place": lambda x, d: x.clone().add_(x).clamp_(max=1),
    "where": lambda x, d: torch.where(x > 0, x, BIAS),
    "convert": lambda x, d: x.to(torch.float64).type_as(x),
    "like": lambda x, d: torch.full_like(x, 2),
    "linear": lambda x, d: F.linear(x, WEIGHT),
    "matmul": lambda x, d: x @ WEIGHT.T,
    "gram": lambda x, d: x @ x.mT,
    "covariance": lambda x, d: x.transpose(-1, -2) @ x,
    "layer_norm": lambda x, d: F.layer_norm(x, (4,), BIAS),
    "embedding": lambda x, d: F.embedding((x > 0).long(), WEIGHT),
    "attention": lambda x, d: F.scaled_dot_product_attention(x, x, x, is_causal=True),
    "heads": lambda x, d: x.unflatten(-1, (2, 2)).transpose(d, -2).flatten(-2),
    "chunk": lambda x, d: x.chunk(2, -1)[1],
    "subscript": lambda x, d: x[..., None, 1:3],
    "first row": lambda x, d: x.select(d, 0),
    "cat last": lambda x, d: torch.cat([x, x * 2], -1),
    "cat ragged": lambda x, d: torch.cat([x, x * 2], d),
    "stack": lambda x, d: torch.stack([x, -x], -2),
    "max": lambda x, d: x.max(-2).values,
    **{
        f"{name} {dim}": lambda x, d, name=name, dim=dim: getattr(x, name)(dim)
        for name in ("sum", "mean", "amax", "prod", "softmax", "log_softmax", "cumsum", "argmin")
        for dim in (-1, -2)
    },
    "mean of both": lambda x, d: x.mean((-1, -2), keepdim=True),
}


@pytest.mark.parametrize("layout", [torch.strided, torch.jagged])
@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("shapes", SHAPES)
def test_ops_act_on_each_component(shapes, grouping, layout):
    parts = tensors(SHAPES[shapes])
    depth = depth_of(GROUPINGS[grouping](parts))
    for name, op in PER_COMPONENT.items():
        got = run(lambda p, op=op: op(nest(GROUPINGS[grouping](p), layout=layout), depth), parts)
        assert_close(
            components(got, depth), [op(a, 0) for a in parts], msg=lambda m, n=name: f"{n}: {m}"
        )


@pytest.mark.parametrize(
    ("op", "oracle"),
    [
        (lambda n: n[1], lambda g: g[1]),
        (lambda n: n[1][-1], lambda g: g[1][-1]),
        (lambda n: n[0, 2, 1:], lambda g: g[0][2][1:]),
        (lambda n: n[:, 1], lambda g: [row[1] for row in g]),
        (lambda n: n[:, ::2], lambda g: [row[::2] for row in g]),
        (lambda n: n[None], lambda g: [g]),
        (lambda n: n.flatten(0, 1), lambda g: g[0] + g[1]),
        (lambda n: n.view(-1).unflatten(0, (3, 2))[1], lambda g: [g[0][2], g[1][0]]),
        (lambda n: n.transpose(0, 1), lambda g: [list(pair) for pair in zip(*g, strict=True)]),
        (lambda n: n.unbind(), lambda g: g),
        (lambda n: n.split([1, 2], 1)[1], lambda g: [row[1:] for row in g]),
        (lambda n: torch.cat([n, n[:1]]), lambda g: g + g[:1]),
        (lambda n: torch.cat([n, n[:, :1]], 1), lambda g: [row + row[:1] for row in g]),
        (lambda n: torch.stack([n, n], 1), lambda g: [[row, row] for row in g]),
        (lambda n: n.view(2, 3, -1, 2, 2), lambda g: [[a.view(-1, 2, 2) for a in r] for r in g]),
        (lambda n: n.sum(), lambda g: torch.cat(g[0] + g[1]).sum()),
        (lambda n: n.mean((0, 1, 2)), lambda g: torch.cat(g[0] + g[1]).mean(0)),
        (
            lambda n: n * torch.arange(6.0).view(2, 3, 1, 1),
            lambda g: [[a * (3 * i + j) for j, a in enumerate(row)] for i, row in enumerate(g)],
        ),
    ],
)
def test_levels_behave_as_lists(op, oracle):
    parts = tensors(SHAPES["first"])
    groups = GROUPINGS["even"]
    assert_close(as_lists(run(lambda p: op(nest(groups(p))), parts)), oracle(groups(parts)))


def test_views_regroup_without_a_copy():
    flat = nest([T(shape) for shape in SHAPES["first"]])
    for grouping in GROUPINGS.values():
        sizes = grouping(SHAPES["first"])
        view = flat.view(sizes)
        assert view.nested_size() == sizes
        assert view.nested_dim == depth_of(sizes)
        assert view.shares_storage(flat)
    assert flat.view(2, 3).shape == (2, 3, tm.ragged, 4)
    assert flat.view(GROUPINGS["uneven"](SHAPES["first"])).shape == (3, tm.ragged, tm.ragged, 4)
    assert not flat.relu().shares_storage(flat)


def test_view_keeps_pytorchs_meaning():
    shapes = [(2, 3), (3, 2)]
    real = torch.nested.nested_tensor(tensors(shapes)).view(2, 6)
    assert nest([T(s) for s in shapes]).view(2, 6).nested_size() == [a.shape for a in real.unbind()]


@pytest.mark.parametrize("layout", [torch.strided, torch.jagged])
@pytest.mark.parametrize(
    "fn",
    [
        lambda n: F.linear(F.gelu(n), WEIGHT),
        lambda n: F.softmax(n * n, -1),
        lambda n: n.reshape(6, -1, 2, 2).transpose(1, 2),
        lambda n: n.to_padded_tensor(-1.0),
        lambda n: torch.nested.to_padded_tensor(n, 0.0, (6, 7, 4)),
        lambda n: n.values(),
        lambda n: n.unbind(),
        lambda n: torch.nested.nested_tensor(list(n.unbind())[::2], layout=torch.jagged),
        lambda n: n.sum(-1, keepdim=True),
    ],
)
def test_real_nested_tensors_go_in_and_come_out(fn, layout):
    real = torch.nested.nested_tensor(tensors(SHAPES["first"]), layout=layout)
    got, want = run(fn, real), fn(real)
    assert getattr(got, "layout", None) == getattr(want, "layout", None)
    assert_close(as_lists(got), as_lists(want))


@pytest.mark.parametrize(
    "op",
    [
        lambda x: x.exp() @ WEIGHT.T,
        lambda x: x.softmax(-2),
        lambda x: x - x.mean(-2, keepdim=True),
        lambda x: x.amin(-2),
        lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True),
    ],
)
def test_the_number_of_components_may_be_symbolic(op):
    def fn(values, offsets):
        return op(torch.nested.nested_tensor_from_jagged(values, offsets))

    trace = tm.trace(fn, T((tm.Dim("rows"), 4)), T((tm.Dim("bounds", min=2),), "int64"))
    assert not trace.guards
    for bounds in ([0, 3], [0, 1, 5, 7], [2, 4, 5]):
        (values,) = tensors([(7, 4)])
        want = [op(values[a:b]) for a, b in itertools.pairwise(bounds)]
        got = trace.run(values, torch.tensor(bounds))
        if got.is_nested:
            got = [got.values()[a:b] for a, b in itertools.pairwise(got.offsets().tolist())]
        assert_close(list(got), want)


def test_separately_built_structures_are_compared_at_run_time():
    def fn(values, a, b):
        build = torch.nested.nested_tensor_from_jagged
        return (build(values, a) + build(values, b)).values()

    values, offsets = torch.ones(5, 2), torch.tensor([0, 2, 5])
    trace = tm.trace(fn, values, offsets, offsets.clone())
    assert_close(trace.run(values, offsets, offsets.clone()), values * 2)
    with pytest.raises(tm.GuardError):
        trace.run(values, offsets, torch.tensor([0, 3, 5]))


def test_gradients_reach_the_components():
    parts = tensors(SHAPES["first"], requires_grad=True)
    trace = tm.trace(lambda p: (nest(p).view(2, 3) ** 2)[1], parts)
    assert trace.outputs.requires_grad
    sum(a.sum() for a in trace.run(parts).unbind()).backward()
    assert_close([a.grad for a in parts], [2 * a.detach() * (i >= 3) for i, a in enumerate(parts)])
    assert not tm.infer(torch.nested.nested_tensor, parts).requires_grad


def test_writes_reach_a_real_input():
    def fn(n):
        n[1] = 7
        return n.mul_(2).sum()

    real = torch.nested.nested_tensor(tensors(SHAPES["first"]))
    want = [torch.full_like(a, 14) if i == 1 else 2 * a for i, a in enumerate(real.unbind())]
    run(fn, real)
    assert_close(as_lists(real), want)


A, B = T((2, 4)), T((3, 4))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: nest([[A, B], [A, T((3,))]]), r"component \[1\]\[1\].*rank"),
        (lambda: nest([A, T((3, 4), "int64")]), r"component \[1\].*dtype"),
        (lambda: nest([A, T((3, 4), device="cuda")]), r"component \[1\] is on cuda"),
        (lambda: nest([nest([A, B]), A]), r"component \[1\] is at depth 1"),
        (
            lambda: nest([[A, A], [A, B]]) + nest([[A, A], [A, A]]),
            r"component \[1\]\[1\] has size 3",
        ),
        (lambda: nest([A, B]) + nest([[A, B]]), "nested 1 and 2 deep"),
        (lambda: nest([A, B]) + nest([A, B, A]), "grouped differently"),
        (lambda: nest([A, B]) + A, r"component \[1\].*broadcast"),
        (lambda: nest([A, B])[:, 2], r"component \[0\].*out of range"),
        (lambda: nest([A, B]).view(3, 1), "2 components"),
        (lambda: nest([A, B]).transpose(0, 1), "level"),
        (lambda: nest([A, B]).softmax(0), "level"),
        (lambda: tm.torch.tril(nest([A, B])), "does not take nested"),
    ],
)
def test_errors_name_the_fault(call, words):
    with pytest.raises(tm.MetaError, match=words):
        call()
