"""What may be passed to a traced function, and what it may return."""

import collections
import dataclasses
import enum
import logging
import types
from typing import NamedTuple

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import tensormeta as tm

T = tm.TensorProxy


class Pair(NamedTuple):
    first: object
    second: object


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    value: object
    label: str = "frozen"


class Plain:
    def __init__(self, value):
        self.value = value


class Cache:
    def __init__(self):
        self.steps = 0
        self.keys = []

    def update(self, key):
        self.steps += 1
        self.keys.append(key)
        return torch.cat(self.keys)


WRAPPERS = [
    (lambda x: [(x, 1)], lambda w: w[0][0]),
    (lambda x: {"a": None, 2: x}, lambda w: w[2]),
    (lambda x: Pair("a", x), lambda w: w.second),
    (Frozen, lambda w: w.value),
    (Plain, lambda w: w.value),
    (lambda x: types.SimpleNamespace(x=x), lambda w: w.x),
    (lambda x: collections.OrderedDict(x=x), lambda w: w["x"]),
    (lambda x: collections.defaultdict(list, x=x), lambda w: w["x"]),
    (lambda x: collections.deque([x], maxlen=3), lambda w: w[0]),
]


@pytest.mark.parametrize(("wrap", "unwrap"), WRAPPERS)
def test_containers_go_in_and_come_out(wrap, unwrap):
    trace = tm.trace(lambda w: wrap(unwrap(w) * 2), wrap(torch.ones(3)))
    assert len(trace.inputs) == 1
    assert type(trace.outputs) is type(wrap(0))
    assert type(unwrap(trace.outputs)) is T
    assert_close(unwrap(trace.run(wrap(torch.arange(3.0)))), torch.arange(3.0) * 2)


def test_inputs_are_in_order_and_share_storage_as_given():
    base = torch.zeros(4, 3)
    inputs = tm.trace(lambda a, b, c: None, base[1:], c=torch.zeros(2), b=base.t()).inputs
    assert [x.shape for x in inputs] == [(3, 3), (2,), (3, 4)]
    assert inputs[0].shares_storage(inputs[2])
    assert not inputs[0].shares_storage(inputs[1])


def test_a_tensor_passed_twice_is_two_inputs():
    x = torch.ones(2)
    assert_close(tm.trace(torch.sub, x, x).run(x * 3, x), x * 2)


def test_the_values_of_an_input_are_never_constants():
    trace = tm.trace(lambda x: x[1].item(), tm.torch.arange(3))
    assert trace.run(torch.tensor([5, 6, 7])) == 6


def test_real_tensors_and_proxies_are_left_alone():
    real, proxy = torch.zeros(2), T((2,))
    tm.trace(lambda a, b: (a.add_(1).unsqueeze_(0), b.unsqueeze_(0)), real, proxy)
    assert (real.tolist(), proxy.shape) == ([0, 0], (2,))


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


@pytest.mark.parametrize(
    ("traced", "other"),
    [
        (1, 2),
        (1, 1.0),
        (0.0, -0.0),
        (None, torch.ones(1)),
        ([1], [1, 2]),
        ([1], (1,)),
        ({"a": 1}, {"b": 1}),
        (Plain(1), Plain(2)),
        (Colour.RED, Colour.BLUE),
        (np.ones(2), np.zeros(2)),
        (torch.float32, torch.int8),
    ],
)
def test_a_run_needs_the_same_constants(traced, other):
    trace = tm.trace(lambda x, option: x + 1, T((1,)), traced)
    assert trace.run(torch.ones(1), traced).item() == 2
    with pytest.raises(tm.GuardError, match="option"):
        trace.run(torch.ones(1), other)


def test_a_constant_that_changed_since_is_noticed():
    config = Plain(2)
    trace = tm.trace(lambda x, config: x * config.value, T((1,)), config)
    config.value = 3
    with pytest.raises(tm.GuardError, match=r"config\.value"):
        trace.run(torch.ones(1), config)


def test_keywords_may_come_in_any_order():
    trace = tm.trace(lambda a, b: a - b, a=T(()), b=T(()))
    assert trace.run(b=torch.tensor(1.0), a=torch.tensor(3.0)).item() == 2
    with pytest.raises(tm.GuardError, match="positional"):
        trace.run(torch.tensor(1.0), torch.tensor(3.0))


def test_objects_without_tensors_keep_their_identity():
    marker, log = Plain(None), logging.getLogger("test")
    assert tm.infer(lambda a, b: a is marker and b is log, marker, log)


def test_a_trace_leaves_a_cache_alone_and_a_run_updates_it():
    def step(x, cache):
        return cache.update(x * 2), cache

    cache = Cache()
    trace = tm.trace(step, T((2,)), cache)
    assert (cache.steps, cache.keys) == (0, [])
    assert trace.outputs[1].keys[0].shape == (2,)

    out, returned = trace.run(torch.ones(2), cache)
    assert returned is cache
    assert (cache.steps, cache.keys[0].tolist(), out.tolist()) == (1, [2, 2], [2, 2])

    second = tm.trace(step, T((2,)), cache)
    assert cache.steps == 1
    assert second.run(torch.zeros(2), cache)[0].tolist() == [2, 2, 0, 0]
    assert (cache.steps, len(cache.keys)) == (2, 2)


def test_sizes_come_out_as_numbers():
    trace = tm.trace(lambda x: x.shape, T((tm.Dim("n"), 3)))
    assert [str(size) for size in trace.outputs] == ["n", "3"]
    assert trace.run(torch.ones(5, 3)) == torch.Size([5, 3])


def test_cycles_and_deep_nesting():
    loop = [T((2,))]
    loop.append(loop)
    assert tm.infer(lambda items: items[0] + 1, loop).shape == (2,)
    deep = []
    for _ in range(10_000):
        deep = [deep]
    with pytest.raises(tm.MetaError, match="nested"):
        tm.trace(len, deep)


@pytest.mark.parametrize(
    "fn",
    [
        lambda x, out: x.t_().add_(1),
        lambda x, out: x.unsqueeze_(0).sum(),
        lambda x, out: torch.add(x, 1, out=out) * 2,
        lambda x, out: setattr(x, "data", x * 2),
    ],
)
def test_a_run_lays_its_inputs_out_as_eager_does(fn):
    ours, eager = ((torch.arange(6.0).view(2, 3), torch.empty(0)) for _ in range(2))
    assert_close(tm.trace(fn, *ours).run(*ours), fn(*eager))
    assert_close(ours, eager, check_stride=True)
