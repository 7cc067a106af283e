"""torch.vmap in traced code, against eager's."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn, vmap
from torch._higher_order_ops import scan
from torch._higher_order_ops.map import map as map_rows
from torch.utils import _pytree as pytree

import tensormeta as tm


def R(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def copies(args):
    return pytree.tree_map_only(torch.Tensor, torch.clone, args)


def agrees(fn, *args, traced_on=None, reference=None):
    trace = tm.trace(fn, *(traced_on or args))
    theirs = copies(args)
    want = (reference or fn)(*theirs)
    for variant in (trace, trace.lower("prims"), trace.lower("prims").functionalize()):
        ours = copies(args)
        torch.testing.assert_close((variant.run(*ours), ours), (want, theirs), rtol=1e-4, atol=1e-5)
    return trace


def fill_new_tensor(x):
    out = x.new_zeros(2, 3)
    row = out[1]
    out.view(-1)[:3] = x
    return out, row + 1


def write_through_a_reshape(x):
    y = x * 2
    y.view(-1)[::2] = 0
    return y


def set_item(x, i):
    y = x.clone()
    y[i] = 7.0
    return y


TABLE = R(5, 3)
POSITIONS = torch.tensor([2, 0, 1, 2])
PROGRAMS = {
    "dims": (vmap(lambda a, b: a @ b, (1, -1), 2), R(2, 4, 3), R(3, 5, 4)),
    "shared operand": (vmap(torch.mv, (None, 0)), R(2, 3), R(4, 3)),
    "nested": (vmap(vmap(torch.dot, (None, 0)), (0, None)), R(4, 3), R(5, 3)),
    "nested closure": (lambda x: vmap(lambda a: vmap(lambda b: a * b)(x))(x), R(4, 3)),
    "mapped and captured": (lambda x: vmap(lambda row: row + x)(x), R(4, 3)),
    "containers": (vmap(lambda d: {"s": d["a"] + d["b"][0]}), {"a": R(4, 3), "b": [R(4)]}),
    "shared result": (vmap(lambda x: (torch.ones(2), TABLE.sum()), out_dims=(0, None)), R(4, 3)),
    "chunks": (vmap(torch.sin, chunk_size=3), R(7, 2)),
    "no examples": (vmap(torch.sin), R(0, 2)),
    "promotion of 0-d": (vmap(lambda x, s: x * s), R(4, 3), R(4).double()),
    "known values": (lambda: vmap(lambda i: torch.where(i > 0, i, 9))(torch.arange(3)),),
    "index": (vmap(lambda i: TABLE[i]), POSITIONS),
    "own index": (vmap(lambda x, i: x[i, i]), R(4, 3, 3), POSITIONS),
    "set item": (vmap(set_item), R(4, 3), POSITIONS),
    "shared index": (lambda x, i: vmap(lambda row: row[i])(x), R(4, 3), torch.tensor(1)),
    "write to input": (vmap(lambda x: x.add_(1), 1), R(3, 4)),
    "write and no result": (vmap(lambda x: x.zero_().dim(), out_dims=None), R(3, 4)),
    "write to new tensor": (vmap(fill_new_tensor), R(4, 3)),
    "write through reshape": (
        vmap(lambda x: write_through_a_reshape(x.contiguous()), 1),
        R(2, 4, 3),
    ),
    "as_strided": (vmap(lambda x: (x + 1).as_strided((2, 2), (1, 1), 1)), R(3, 4)),
    "attention": (vmap(lambda q: F.scaled_dot_product_attention(q, q, q)), R(3, 1, 2, 4, 8)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name):
    fn, *args = PROGRAMS[name]
    if name == "promotion of 0-d":  # Eager's vmap promotes otherwise than a loop does.
        loop = lambda x, s: torch.stack([a * b for a, b in zip(x, s, strict=True)])  # noqa: E731
        agrees(fn, *args, reference=loop)
    else:
        agrees(fn, *args)


def test_a_symbolic_batch_needs_no_guard():
    model = nn.Sequential(nn.Conv1d(2, 3, 2), nn.GELU(), nn.LayerNorm(4), nn.Linear(4, 2))
    example = tm.TensorProxy((2, tm.Dim("n"), 5))
    for size in (1, 6):
        assert not agrees(vmap(model, 1, 2), R(2, size, 5), traced_on=[example]).guards


def test_an_ensemble():
    models = [
        nn.Sequential(nn.Conv2d(2, 4, 3, groups=2), nn.Flatten(), nn.Linear(8, 2)) for _ in "abc"
    ]
    weights, _ = torch.func.stack_module_state(models)

    def one(own, x):
        return torch.func.functional_call(models[0], own, (x,))

    agrees(vmap(one, (0, None)), {k: v.detach() for k, v in weights.items()}, R(2, 2, 3, 4))


def test_common_calls_stay_one_node():
    weight = R(2, 3)
    trace = tm.trace(vmap(lambda x: F.linear(x, weight).relu().softmax(0)), R(4, 3))
    assert [node.op.name for node in trace.nodes] == ["linear", "relu", "softmax"]


def test_sizes_that_must_agree_are_asserted():
    a, b = (tm.TensorProxy((tm.Dim(name), tm.Dim(name * 2))) for name in "ab")
    trace = tm.trace(vmap(torch.add), a, b)
    for other in (R(3, 2), R(4, 3)):
        with pytest.raises(tm.GuardError):
            trace.run(R(4, 2), other)


@pytest.mark.parametrize(("randomness", "distinct"), [("same", 1), ("different", 4)])
def test_randomness(randomness, distinct):
    def fn(x):
        return torch.rand(64), F.dropout(x), torch.randperm(64), torch.empty(64).normal_()

    for result in tm.trace(vmap(fn, randomness=randomness), x := torch.ones(4, 64)).run(x):
        assert len(result.unique(dim=0)) == distinct


@pytest.mark.parametrize(
    ("fn", "reason"),
    [
        (lambda x: x + torch.rand(3), "pass randomness="),
        (lambda x: x * x.sum().item(), "each example has its own"),
        (lambda x: x[x > 0], "would differ between examples"),
        (lambda x: TABLE[0].add_(x), "tensor that they share"),
    ],
)
def test_what_cannot_be_batched_names_its_line(fn, reason):
    with pytest.raises(RuntimeError, match=reason) as error, tm.data_dependent_shapes():
        tm.trace(vmap(fn), R(4, 3))
    assert f"test_vmap.py:{fn.__code__.co_firstlineno}" in str(error.value)


def test_a_branch_on_an_example_is_refused():
    with pytest.raises(RuntimeError, match="each example has its own"):
        tm.trace(vmap(lambda x: x if x.sum() > 0 else -x), R(4, 3))


def test_an_example_that_escapes_is_refused():
    def fn(x):
        kept = []
        vmap(lambda row: kept.append(row * 2) or row)(x)
        return kept[0] + 1

    with pytest.raises(RuntimeError, match="vmap"):
        tm.trace(fn, R(4, 3))


def test_a_caught_error_leaves_no_nodes():
    def fn(x):
        try:
            return vmap(lambda row: row.sin().view(7))(x)
        except RuntimeError:
            return x.cos()

    assert [node.op.name for node in agrees(fn, R(4, 3)).nodes] == ["cos"]


def test_an_exported_vmap():
    class Model(nn.Module):
        def forward(self, x):
            return vmap(lambda row: (row.sin(), row.cos()))(x)

    program = torch.export.export(Model(), (x := R(2, 3),))
    assert [t.shape for t in tm.propagate(program)["output"]] == [(2, 3), (2, 3)]
    agrees(program.module(), x, reference=Model())


def branch(x, flag):
    return torch.cond(flag, lambda x: x.sin(), lambda x: x @ TABLE[:3], (x,))


def halve_until_small(x):
    def step(count, x):
        return count + 1, x / 2

    return torch.while_loop(lambda _, x: x.abs().max() > 0.3, step, (torch.tensor(0), x))


def add_rows(x):
    def step(i, total):
        return i + 1, total + x[i.item()]

    return torch.while_loop(lambda i, _: i < 2, step, (torch.tensor(0), torch.zeros(3)))


def running_product(x):
    return scan(lambda carry, row: (carry * row, carry + 1), torch.ones(3), x, reverse=True)


LOOPS = {
    "shared predicate": (branch, (0, None), R(4, 3), torch.tensor(False)),
    "own predicate": (branch, (0, 0), R(4, 3), torch.tensor([True, False, False, True])),
    "own trip count": (halve_until_small, (0,), R(4, 3) * torch.arange(4)[:, None]),
    "shared counter": (add_rows, (0,), R(4, 2, 3)),
    "scan": (running_product, (0,), R(4, 5, 3)),
    "map": (lambda x: map_rows(lambda row: row * x.sum(), TABLE), (0,), R(4, 3)),
    "a loop in a loop": (
        lambda x: scan(lambda c, r: (c + 1, vmap(torch.sin)(r)), x[0], x),
        (0,),
        R(4, 2, 3),
    ),
}


@pytest.mark.parametrize("name", LOOPS)
def test_control_flow(name):
    fn, in_dims, *args = LOOPS[name]

    def loop(*args):
        single = tm.trace(
            fn, *(a if d is None else a[0] for a, d in zip(args, in_dims, strict=True))
        )
        each = [
            single.run(*(a if d is None else a[i] for a, d in zip(args, in_dims, strict=True)))
            for i in range(4)
        ]
        return pytree.tree_map(lambda *results: torch.stack(results), *each)

    agrees(vmap(fn, in_dims), *args, reference=loop)
