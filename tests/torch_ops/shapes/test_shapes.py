"""Views and indexing in whole programs, and at sizes other than the traced ones."""

import random

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import tensormeta as tm

T = tm.TensorProxy


def numbered(*shape):
    return torch.arange(float(torch.Size(shape).numel())).view(shape)


def layout(t):
    strides = [stride for size, stride in zip(t.shape, t.stride(), strict=True) if size > 1]
    return tuple(t.shape), strides, t.storage_offset()


def assigned(x, index, value):
    x = x.clone()
    x[index] = value
    return x


SYMBOLIC = {
    "slices": lambda x: (x[:, 1:], x[:, :-1], x[:, -2:], x[::2, 1:3, None], x[:, -1]),
    "halves": lambda x: torch.cat([x, x], 1).chunk(2, 1),
    "thirds": lambda x: torch.cat([x, x, x], 1).split(x.shape[1], 1),
    "tensor_split": lambda x: x.tensor_split(3, 1),
    "stack": lambda x: (torch.stack([x, x], 1), torch.stack([x, x], -1)),
    "cache": lambda x: torch.cat([torch.tensor([]), x], -2),
    "roll": lambda x: (x.roll((1, -2), (0, 1)), x.roll(3)),
    "repeat": lambda x: x.repeat(2, 1, x.shape[0], 1),
    "triangles": lambda x: (x.tril(), x.triu(x.shape[0]), x.diagonal(1), x.diag_embed(-1)),
    "pad": lambda x: (F.pad(x, (0, 0, 0, -x.shape[1] % 4)), F.pad(x, (1, 1, 2, 0), "replicate")),
    "scatters": lambda x: (x.slice_scatter(-x[:, 1:], 1, 1), x.select_scatter(-x[0], 0, -1)),
    "positions": lambda x: x[torch.arange(x.shape[0]), :, torch.arange(x.shape[0]) % 4],
    "masked_number": lambda x: assigned(x, x > 3, 0),
    "masked_rows": lambda x: assigned(x, x[..., 0] > 3, torch.ones(4)),
    "masked_scatter": lambda x: x.masked_scatter(x % 3 == 0, -x),
    "fold": lambda x: F.fold(F.unfold(x, 3, padding=1), x.shape[1:], 3, padding=1),
    "bags": lambda x: F.embedding_bag(x[..., 0].long() % 3, numbered(3, 2)),
}


@pytest.mark.parametrize("name", SYMBOLIC)
def test_holds_at_every_size_without_guards(name):
    trace = tm.trace(SYMBOLIC[name], T((tm.Dim("b"), tm.Dim("s"), 4))).lower("prims")
    assert list(trace.guards) == []
    for shape in [(1, 1, 4), (2, 5, 4), (7, 3, 4)]:
        assert_close(trace.run(numbered(*shape)), SYMBOLIC[name](numbered(*shape)))


def test_a_count_of_pieces_is_guarded():
    trace = tm.trace(lambda x: x.chunk(3), T((tm.Dim("n", example=9),)))
    assert_close(trace.run(numbered(5)), numbered(5).chunk(3))
    with pytest.raises(tm.GuardError):
        trace.run(numbered(4))


def random_subscript(rng, shape):
    def item(size):
        positions = torch.tensor(rng.sample(range(size), 2))
        mask = torch.zeros(size, dtype=torch.bool).index_fill(0, positions, True)
        basic = [rng.randrange(-size, size), slice(None), slice(1, None), slice(None, None, 2)]
        return rng.choice([*basic, positions, positions - size, positions[0], mask])

    items = [item(size) for size in shape]
    start = rng.randrange(len(items) + 1)
    items[start : start + rng.randrange(3)] = [...]
    if rng.random() < 0.4:
        items.insert(rng.randrange(len(items)), rng.choice([None, True]))
    return tuple(items)


@pytest.mark.parametrize("seed", range(4))
def test_random_subscripts_read_and_write_as_in_eager(seed):
    rng = random.Random(seed)
    for _ in range(25):
        x = numbered(3, 5, 4, 6)[1:].permute(rng.sample(range(4), 4))
        index = random_subscript(rng, x.shape)
        with tm.data_dependent_shapes():
            read = tm.trace(lambda t, i: t[i], x, index)
            write = tm.trace(assigned, x, index, -x[index])
        assert_close(read.lower("prims").run(x, index), x[index])
        assert_close(write.lower("prims").run(x, index, -x[index]), assigned(x, index, -x[index]))
        if all(type(n) is int for n in (*read.outputs.shape, read.outputs.storage_offset())):
            assert layout(read.outputs) == layout(x[index]), index


def test_assigning_under_a_mask_needs_no_data_dependent_size():
    trace = tm.trace(assigned, T((4, 2)), T((4,), "bool"), T((3, 2)))
    x, values = numbered(4, 2), -numbered(3, 2)
    for mask in ([True, False, True, True], [False, True, True, True]):
        mask = torch.tensor(mask)
        assert_close(trace.lower("prims").run(x, mask, values), assigned(x, mask, values))
    with pytest.raises(tm.GuardError):
        trace.lower("prims").run(x, torch.tensor([True, False, False, True]), values)


def test_a_0d_index_gives_a_view_wherever_it_points():
    def bump(x, i):
        x[i].add_(1)
        return x

    trace = tm.trace(bump, numbered(3, 2), torch.tensor(0)).lower("prims")
    for i in map(torch.tensor, (2, -3)):
        assert_close(trace.run(numbered(3, 2), i), bump(numbered(3, 2), i))
    with pytest.raises(tm.GuardError):
        trace.run(numbered(3, 2), torch.tensor(3))


@pytest.mark.parametrize(
    "fn, error",
    [
        (lambda x: x[[0, 3]], IndexError),
        (lambda x: F.embedding(torch.arange(4), x), IndexError),
        (lambda x: x.gather(1, torch.tensor([[2]])), RuntimeError),
        (lambda x: x.masked_scatter(torch.tensor([True, False]), x[0]), RuntimeError),
    ],
)
def test_values_known_while_tracing_are_checked(fn, error):
    with pytest.raises(error):
        fn(numbered(3, 2))
    with pytest.raises(error) as caught:
        tm.trace(fn, T((3, 2)))
    assert isinstance(caught.value, tm.MetaError)


UNCHANGED = {
    "getitem": lambda x: x[...],
    "view": lambda x: x.view(3),
    "reshape": lambda x: x.reshape(-1),
    "expand": lambda x: x.expand(3),
    "t": lambda x: x.t(),
    "squeeze": lambda x: x.squeeze(),
    "narrow": lambda x: x.narrow(0, 0, 3),
    "ravel": lambda x: x.ravel(),
    "split": lambda x: x.split(5)[0],
    "chunk": lambda x: x.chunk(1)[0],
    "flatten": lambda x: x.flatten(),
    "atleast_1d": torch.atleast_1d,
    "set_": lambda x: torch.empty(0).set_(x),
}


@pytest.mark.parametrize("name", UNCHANGED)
def test_a_view_that_changes_nothing_is_its_input_only_where_eager_says(name):
    def fn(x):
        return UNCHANGED[name](x).unsqueeze_(0), x

    assert [t.shape for t in tm.infer(fn, T((3,)))] == [t.shape for t in fn(torch.ones(3))]


def test_writing_to_a_rearranged_copy_guards_no_strides():
    def fn(x):
        return x.repeat(2, 1).add_(1), x.roll(1).add_(1), torch.stack([x, x]).add_(1)

    transposed = numbered(3, 2).t()
    assert_close(tm.trace(fn, T((2, 3))).lower("prims").run(transposed), fn(transposed))


def test_as_strided_reaches_storage_that_a_resize_added():
    def fn(x):
        return torch.cat([x, x], out=x.new_empty(0)).as_strided((3,), (2,))

    assert_close(tm.trace(fn, T((3,))).lower("prims").run(numbered(3)), fn(numbered(3)))
