"""What a program reads from Python objects is guarded, and what it assigns to them is repeated."""

import collections
import copy
import dataclasses
import functools
import gc
import itertools
import types
import weakref

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

import tensormeta as tm

X = torch.tensor([1.0, -2.0, 3.0])
GAIN = 2.0
TOTAL = torch.zeros(3)


def model_with(forward, **attributes):
    made = type("Model", (nn.Module,), {"forward": forward})()
    for name, value in attributes.items():
        setattr(made, name, value)
    return made


def assert_follows_twin(make, calls=3, lower=False):
    """One trace of `make()`, run several times, beside a second one that is called in eager."""
    ours, twin = make(), make()
    trace = tm.trace(ours, X)
    trace = trace.lower("prims").functionalize() if lower else trace
    for step in range(calls):
        assert_close(trace.run(X + step), twin(X + step))
    assert_close(ours(X), twin(X))


class Slotted:
    __slots__ = ("total", "unset")

    def __init__(self):
        self.total = torch.zeros(3)


@dataclasses.dataclass(frozen=True)
class Frozen:
    total: torch.Tensor


def in_buffer():
    def forward(self, x):
        self.total = self.total * 0.5 + x
        return self.total

    return model_with(forward, total=nn.Buffer(torch.zeros(3)))


def in_data():
    def forward(self, x):
        self.total.data = self.total * 0.5 + x
        return self.total + 0

    return model_with(forward, total=nn.Buffer(torch.zeros(3)))


def in_new_tuple():
    def forward(self, x):
        a, b = self.pair
        self.pair = (b + x, a)
        return a - b

    return model_with(forward, pair=(torch.zeros(3), torch.ones(3)))


def in_new_object():
    def forward(self, x):
        self.memory = Frozen(self.memory.total + x)
        return self.memory.total

    return model_with(forward, memory=Frozen(torch.zeros(3)))


def in_object(make):
    memory = make()

    def step(x):
        object.__setattr__(memory, "total", memory.total + x)
        return memory.total

    return step


def in_cell():
    total = torch.zeros(3)

    def step(x):
        nonlocal total
        total = total + x
        return total

    return step


def in_default():
    def step(x, memory={"total": torch.zeros(3)}):  # noqa: B006, B008
        memory["total"] = memory["total"] + x
        return memory["total"]

    return step


def in_deque():
    window = collections.deque([torch.zeros(3), torch.ones(3)], maxlen=2)
    return lambda x: (window.append(x * 2), window[0] + window[1])[1]


def in_class():
    class Counter:
        total = torch.zeros(3)

        def __call__(self, x):
            type(self).total = self.total + x
            return self.total

    return Counter()


def in_partial():
    def step(memory, x):
        memory[0] = memory[0] + x
        return memory[0]

    return functools.partial(step, [torch.zeros(3)])


def behind_decorator():
    return torch.no_grad()(in_cell())


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        *(in_buffer, in_data, in_new_tuple, in_new_object, in_cell, in_default, in_deque),
        *(in_class, in_partial, behind_decorator),
        lambda: in_object(Slotted),
        lambda: in_object(lambda: Frozen(torch.zeros(3))),
        lambda: in_object(lambda: types.SimpleNamespace(total=torch.zeros(3))),
    ],
)
def test_one_trace_carries_state_from_run_to_run(make, lower):
    assert_follows_twin(make, lower=lower)


def test_a_weight_that_the_function_makes_longer():
    def make():
        memory = [torch.zeros(1)]
        return lambda x: (memory.append(torch.cat([memory.pop(), x])), memory[0])[1]

    assert_follows_twin(make)


def test_fx_refuses_a_weight_that_each_call_replaces():
    with pytest.raises(tm.UnsupportedError, match=r"replaces Model\.total"):
        tm.trace(in_buffer(), X).to_fx()


def test_globals_are_state(monkeypatch):
    def step(x):
        global TOTAL
        TOTAL = TOTAL + x * GAIN

    monkeypatch.setitem(globals(), "TOTAL", start := torch.zeros(3))
    trace = tm.trace(step, X)
    assert TOTAL is start
    trace.run(X), trace.run(X)
    assert_close(TOTAL, 4 * X)
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    with pytest.raises(tm.GuardError, match=r"GAIN \(a global of .*\) is 3.0, and was 2.0"):
        trace.run(X)


def test_what_is_only_written_or_added_to_is_not_guarded():
    by_name = {}

    def forward(self, x):
        self.last = x * 2
        self.history.append(x + 1)
        by_name["x"] = x - 1
        self.is_stale = False

    model = model_with(forward, last=None, history=[], is_stale=False)
    trace = tm.trace(model, X)
    assert (model.last, model.history, by_name) == (None, [], {})
    model.is_stale = True
    trace.run(X), trace.run(-X)
    assert_close((model.last, model.history, by_name), (-2 * X, [X + 1, 1 - X], {"x": -X - 1}))
    assert model.is_stale is False


def test_what_is_not_read_is_not_guarded():
    class Trainer:
        def __init__(self):
            self.model, self.step, self.losses = nn.Linear(3, 1), 0, []

        def predict(self, x):
            return self.model(x)

    trainer = Trainer()
    trace = tm.trace(trainer.predict, X)
    trainer.step, trainer.model = 7, nn.Linear(3, 1)
    trainer.losses.append(1.0)
    assert_close(trace.run(X), trainer.predict(X))


def tied():
    model = nn.Sequential(nn.Linear(3, 3), nn.Dropout(0.0), nn.Linear(3, 3), nn.LeakyReLU(0.5))
    model[2].weight = model[0].weight
    return model


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda m: m.eval(), r"Sequential.1.training \(in a Dropout\) is False, and was True"),
        (lambda m: setattr(m[3], "negative_slope", 0.25), "is 0.25, and was 0.5"),
        (lambda m: setattr(m[0], "bias", None), r"0.bias \(in a Linear\) is None, and was a Param"),
        (lambda m: m.__setitem__(3, nn.ReLU()), "is a ReLU, and was a LeakyReLU"),
        (lambda m: m.append(nn.ReLU()), "has the keys '0', '1', '2', '3', '4', and had"),
        (lambda m: m[0].register_forward_hook(print), "0._forward_hooks .* and had no keys"),
        (lambda m: setattr(m[1], "forward", torch.sin), "is .*sin, and was Dropout.forward"),
        (lambda m: setattr(m[2], "weight", copy.deepcopy(m[0].weight)), "was Sequential.0.weight"),
        (lambda m: m.double(), "float64"),
    ],
)
def test_a_guard_names_the_attribute_its_owner_and_both_values(change, message):
    model = tied()
    trace = tm.trace(model, X)
    change(model)
    with pytest.raises(tm.GuardError, match=message):
        trace.run(X)


def test_a_missing_attribute_and_a_global_hook_are_guarded():
    model = model_with(lambda self, x: x * getattr(self, "gain", 1))
    trace = tm.trace(model, X)
    with nn.modules.module.register_module_forward_hook(print), pytest.raises(tm.GuardError):
        trace.run(X)
    assert_close(trace.run(X), X)
    model.gain = 1.0
    with pytest.raises(tm.GuardError, match=r"is 1.0, and was missing"):
        trace.run(X)


def test_weights_are_found_by_name_at_each_run():
    model, other = nn.Linear(3, 3), nn.Linear(3, 3)
    trace = tm.trace(model, X)
    model.load_state_dict(other.state_dict(), assign=True)
    assert_close(trace.run(X), other(X))


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize(
    "wrap",
    [
        nn.utils.weight_norm,
        nn.utils.spectral_norm,
        nn.utils.parametrizations.weight_norm,
        nn.utils.parametrizations.spectral_norm,
    ],
)
def test_parametrizations(wrap):
    assert_follows_twin(lambda: (torch.manual_seed(0), wrap(nn.Linear(3, 4)))[1])


def test_a_returned_object_is_the_callers_own():
    memory = {"total": torch.zeros(3)}

    def step(x):
        memory["total"] = memory["total"] + x
        return memory

    trace = tm.trace(step, X)
    assert trace.outputs["total"].shape == (3,)
    assert trace.run(X) is memory


def test_flags_and_attributes_of_tensors():
    def step(x):
        weight.requires_grad_(False)
        x.seen = True
        return x * x.scale * weight.scale

    weight, x = nn.Parameter(torch.ones(3)), X.clone()
    weight.scale, x.scale = 2, 3
    trace = tm.trace(step, x)
    assert weight.requires_grad and not hasattr(x, "seen")
    assert_close(trace.run(x), 6 * X)
    assert x.seen and not weight.requires_grad
    for tensor in (weight, x):
        tensor.scale += 1
        with pytest.raises(tm.GuardError, match="scale"):
            trace.run(x)
        tensor.scale -= 1


def test_a_parameter_that_the_function_makes_is_one_after_a_run():
    def forward(self, x):
        self.made = nn.Parameter(x * 2)

    model = model_with(forward)
    tm.trace(model, X).run(X)
    assert [type(p) for p in model.parameters()] == [nn.Parameter]


def test_arrays_are_guarded_by_value():
    table = np.ones(3, "float32")
    trace = tm.trace(lambda x: x * torch.from_numpy(table), X)
    assert_close(trace.run(X), X)
    table[0] = 5
    with pytest.raises(tm.GuardError, match="ndarray"):
        trace.run(X)


def test_identity_is_guarded_only_where_the_code_asks():
    def either(a, b):
        return a * 2 if a is b else a - b

    assert_close(tm.trace(lambda a, b: a - b, X, X).run(X, -X), 2 * X)
    assert_close(tm.trace(lambda a, b: a - b, X, -X).run(X, X), 0 * X)
    assert_close(tm.trace(either, X, X).run(X, X), 2 * X)
    for traced, given in itertools.permutations([(X, X), (X, -X)]):
        with pytest.raises(tm.GuardError, match=r"b is (not )?a, unlike"):
            tm.trace(either, *traced).run(*given)


@pytest.mark.parametrize(
    "fn, reason",
    [
        (lambda x: (item for item in [x * 2]), "hides traced values"),
        (lambda x: lambda: x, "hides traced values"),
        (lambda x, numbers=itertools.count(): x + next(numbers), "takes items from"),  # noqa: B008
        (lambda x: torch.set_default_device("meta"), "default device"),
    ],
)
def test_what_a_run_cannot_repeat_is_refused(fn, reason):
    trace = tm.trace(fn, X)
    assert torch.ones(1).is_cpu
    with pytest.raises(tm.UnsupportedError, match=reason):
        trace.run(X)


def test_a_cache_keeps_no_traced_value():
    @functools.cache
    def ramp(size):
        return torch.arange(size)

    for size in (3, tm.Dim("n", example=3)):
        tm.trace(lambda x: x + ramp(x.shape[0]), tm.TensorProxy((size,)))
        assert type(ramp(3)) is torch.Tensor
        ramp.cache_clear()


def test_classes_are_left_as_they_were():
    model = tied()
    before = [dict(vars(type(module))) for module in model.modules()]
    tm.trace(model, X)
    assert [dict(vars(type(module))) for module in model.modules()] == before


def test_a_model_that_keeps_its_trace_is_freed():
    model = nn.Linear(3, 3)
    model.trace = tm.trace(model, X)
    watched = weakref.ref(model)
    del model
    gc.collect()
    assert watched() is None


def test_long_chains_of_objects():
    chain = [torch.ones(3)]
    for _ in range(20_000):
        chain = [chain, lambda: None]
    assert_close(tm.trace(lambda x: x * len(chain), X).run(X), 2 * X)


def test_grad_mode():
    def fn(x):
        with torch.enable_grad():
            return x.exp()

    x = X.clone().requires_grad_()
    with_grad, plain = tm.trace(fn, x), tm.trace(torch.exp, x)
    with torch.no_grad():
        assert tm.trace(fn, x).run(x).requires_grad
        assert not plain.run(x).requires_grad
        with pytest.raises(tm.GuardError, match="grad is off"):
            with_grad.run(x)


def test_branches_on_values_see_earlier_writes():
    def fn(x):
        total, row, taken = x.clone(), x[:1], []
        for step in range(12):
            x.add_(1) if step % 3 else total.sub_(x)
            taken.append(bool((row if step % 2 else total).sum() > 4 - 3 * step))
            taken.append(int(total[0]))
        return taken

    x = X.clone()
    assert tm.infer(fn, x) == fn(X.clone())
    assert_close(x, X)


def test_a_cached_property_that_the_program_fills_trips_no_guard():
    class Padded(torch.nn.Module):
        @functools.cached_property
        def width(self):
            return 2

        def forward(self, x):
            return x * self.width

    trace = tm.trace(Padded(), x := torch.ones(2))
    for _ in range(3):
        assert trace.run(x).tolist() == [2, 2]
