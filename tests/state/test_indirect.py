"""State that the program reaches through objects of Python's own, or that a library leads it to."""

import array
import concurrent.futures
import contextvars
import enum
import functools
import os
import sys
import threading
import types
import weakref

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import tensormeta as tm

X = torch.tensor([1.0, -2.0, 3.0])
GAIN = 2.0
UNRELATED = 0


class Settings:
    def __init__(self):
        self.gain = 2.0


def raising_gain(owner):
    return lambda: setattr(owner, "gain", 3.0)


def weak_reference():
    reference = weakref.ref(settings := Settings())
    return lambda: reference().gain, raising_gain(settings)


def weak_proxy():
    proxy = weakref.proxy(settings := Settings())
    return lambda: proxy.gain, raising_gain(settings)


def weak_keys():
    gains = weakref.WeakKeyDictionary({(key := Settings()): 2.0})
    return lambda: gains[key], lambda: gains.update({key: 3.0})


def weak_values():
    named = weakref.WeakValueDictionary(main=(settings := Settings()))
    return lambda: named["main"].gain, raising_gain(settings)


def weak_set():
    muted, key = weakref.WeakSet(), Settings()
    return lambda: 0.0 if key in muted else 2.0, lambda: muted.add(key)


def thread_local():
    local = threading.local()
    return lambda: getattr(local, "gain", 2.0), raising_gain(local)


def thread_locals_class():
    class Local(threading.local):
        gain = 2.0

    local = Local()
    return lambda: local.gain, raising_gain(Local)


def context_variable():
    variable = contextvars.ContextVar("gain")
    return lambda: variable.get(2.0), lambda: variable.set(3.0)


def mapping_proxy():
    view = types.MappingProxyType(table := {"gain": 2.0})
    return lambda: view["gain"], lambda: table.update(gain=3.0)


def dict_view():
    view = (table := {"gain": 2.0}).items()
    return lambda: dict(view)["gain"], lambda: table.update(gain=3.0)


def typed_array():
    gains = array.array("d", [2.0])
    return lambda: gains[0], lambda: gains.insert(0, 3.0)


def enum_member():
    member = enum.Enum("Preset", {"LOUD": Settings()}).LOUD
    return lambda: member.value.gain, raising_gain(member.value)


def singleton(maxsize=None):
    @functools.lru_cache(maxsize)
    def settings():
        return {"gain": 2.0}

    table = settings()
    return lambda: settings()["gain"], lambda: table.update(gain=3.0)


def bounded_singleton():
    return singleton(maxsize=4)


def single_dispatch():
    gain = functools.singledispatch(lambda value: 2.0)
    return lambda: gain(1), lambda: gain.register(int, lambda value: 3.0)


def machinery_subclass():
    class Samples(torch.utils.data.Dataset):
        def scale(self):
            return self.gain

    samples = Samples()
    samples.gain = 2.0
    return samples.scale, raising_gain(samples)


def shadowed_class_attribute():
    class Base:
        gain = 2.0

    class Derived(Base):
        pass

    return lambda: Derived.gain, raising_gain(Derived)


def metaclass_property():
    class Meta(type):
        scale = property(lambda cls: cls.gain)

    class Preset(metaclass=Meta):
        gain = 2.0

    return lambda: Preset.scale, raising_gain(Preset)


def frozen_set():
    members = frozenset([settings := Settings()])
    return lambda: sum(member.gain for member in members), raising_gain(settings)


def memory_view():
    view = memoryview(data := bytearray([2]))
    return lambda: view[0], lambda: data.__setitem__(0, 3)


def reloaded_code():
    def gain():
        return 2.0

    return gain, lambda: setattr(gain, "__code__", (lambda: 3.0).__code__)


@pytest.mark.parametrize(
    "make",
    [
        *(weak_reference, weak_proxy, weak_keys, weak_values, weak_set),
        *(thread_local, thread_locals_class, context_variable, mapping_proxy, dict_view),
        *(typed_array, enum_member, singleton, bounded_singleton, single_dispatch, reloaded_code),
        *(machinery_subclass, shadowed_class_attribute, metaclass_property),
        *(frozen_set, memory_view),
    ],
)
def test_what_is_read_indirectly_is_guarded(make):
    gain, change = make()
    trace = tm.trace(lambda x: x * gain(), X)
    assert_close(trace.run(X), X * 2)
    change()
    with pytest.raises(tm.GuardError):
        trace.run(X)


def total_in_thread_local():
    local = threading.local()
    return lambda: local.total, lambda total: setattr(local, "total", total)


def total_in_context_variable():
    variable = contextvars.ContextVar("total")
    return variable.get, variable.set


def total_in_machinery_subclass():
    class Worker(threading.Thread):
        def put(self, total):
            self.total = total

    worker = Worker()
    return lambda: worker.total, worker.put


def total_in_weak_dict():
    totals, key = weakref.WeakKeyDictionary(), Settings()
    return lambda: totals[key], lambda total: totals.update({key: total})


@pytest.mark.parametrize(
    "make",
    [
        total_in_thread_local,
        total_in_context_variable,
        total_in_machinery_subclass,
        total_in_weak_dict,
    ],
)
def test_what_is_written_indirectly_is_put_back_and_repeated(make):
    get, put = make()
    put(first := torch.zeros(3))

    def accumulate(x):
        put(get() + x)

    trace = tm.trace(accumulate, X)
    assert get() is first
    for step in (1, 2):
        trace.run(X)
        assert_close(get(), X * step)


def test_a_run_reads_the_values_of_its_own_thread():
    local = threading.local()
    local.scale = torch.tensor(2.0)
    trace = tm.trace(lambda x: x * local.scale, X)

    def run_with_another_scale():
        local.scale = torch.tensor(5.0)
        return trace.run(X)

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        with pytest.raises(tm.GuardError, match="scale"):
            pool.submit(trace.run, X).result()
        assert_close(pool.submit(run_with_another_scale).result(), X * 5)


def test_a_weakly_held_weight_is_still_found_in_its_owner():
    model = nn.Linear(3, 3)
    first = weakref.ref(model.weight)
    trace = tm.trace(lambda x: model(x) if first else x, X)
    model.load_state_dict(nn.Linear(3, 3).state_dict(), assign=True)
    assert_close(trace.run(X), model(X))


def test_the_environment_variables_that_the_code_names(monkeypatch):
    monkeypatch.delenv("MODEL_GAIN", raising=False)
    monkeypatch.setenv("MODEL_RAN", "no")

    def program(x):
        os.environ["MODEL_RAN"] = "yes"
        return x * float(os.getenv("MODEL_GAIN", "2"))

    trace = tm.trace(program, X)
    assert os.environ["MODEL_RAN"] == "no"
    monkeypatch.setenv("MODEL_OTHER", "1")
    assert_close(trace.run(X), X * 2)
    assert os.environ["MODEL_RAN"] == "yes"

    trace = tm.trace(program, X)
    monkeypatch.setenv("MODEL_GAIN", "3")
    with pytest.raises(tm.GuardError, match=r"os.environ\['MODEL_GAIN'\] .* is '3', and was None"):
        trace.run(X)


def test_a_module_that_the_function_imports(monkeypatch):
    settings = types.ModuleType("model_settings")
    settings.gain = 2.0
    monkeypatch.setitem(sys.modules, "model_settings", settings)

    def program(x):
        from model_settings import gain

        return x * gain

    trace = tm.trace(program, X)
    settings.gain = 3.0
    with pytest.raises(tm.GuardError, match=r"model_settings\.gain"):
        trace.run(X)


def test_the_globals_of_a_function_that_only_a_library_knows(monkeypatch):
    monkeypatch.setattr(torch.nn.functional, "gelu", lambda x, approximate: x * GAIN)
    trace = tm.trace(nn.GELU(), X)
    assert_close(trace.run(X), X * 2)
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    with pytest.raises(tm.GuardError, match="GAIN"):
        trace.run(X)


def test_the_closure_of_a_custom_backward():
    settings = Settings()

    class Scaled(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 1)
        backward = staticmethod(lambda ctx, grad: grad * settings.gain)

    x = X.clone().requires_grad_()
    trace = tm.trace(lambda x: torch.autograd.grad(Scaled.apply(x).sum(), x), x)
    settings.gain = 3.0
    with pytest.raises(tm.GuardError, match="gain"):
        trace.run(x)


def test_the_caller_of_trace_is_no_part_of_the_program(monkeypatch):
    trace = tm.trace(nn.ReLU(), X + UNRELATED)
    monkeypatch.setitem(globals(), "UNRELATED", 1)
    assert_close(trace.run(X), X.relu())


def test_globals_that_the_program_makes_are_not_state():
    def program(x):
        values = [x]
        values.append(eval("v[0].sin()", {"v": values}))
        return values

    step = tm.cached(program)
    for x in (X, X + 1):
        assert_close(step(x), program(x))
    assert not step.reasons
