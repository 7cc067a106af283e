"""A trace calls `forward` by itself where torch would do no more, and guards that."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import tensormeta as tm

X = torch.tensor([1.0, -2.0, 3.0])


def model():
    return nn.Sequential(nn.Linear(3, 3), nn.Tanh())


def double(module, args, result):
    return result * 2


@pytest.mark.parametrize(
    "register, table",
    [
        (nn.Module.register_forward_hook, "_forward_hooks"),
        (nn.Module.register_forward_pre_hook, "_forward_pre_hooks"),
        (nn.Module.register_full_backward_hook, "_backward_hooks"),
        (nn.Module.register_full_backward_pre_hook, "_backward_pre_hooks"),
    ],
)
def test_a_later_hook_trips_a_guard_for_as_long_as_it_is_there(register, table):
    made = model()
    trace = tm.trace(made, X)
    with register(made[1], print), pytest.raises(tm.GuardError, match=f"1.{table}"):
        trace.run(X)
    assert_close(trace.run(X), made(X))


def test_a_hook_is_traced_and_its_removal_trips_a_guard():
    made = model()
    with made[0].register_forward_hook(double):
        trace = tm.trace(made, X)
        assert_close(trace.run(X), made(X))
    assert [node.module_path for node in trace.nodes] == ["0", "0", "1"]
    with pytest.raises(tm.GuardError, match=r"0._forward_hooks"):
        trace.run(X)


def test_a_hook_that_the_program_adds_between_two_calls():
    made = model()

    def function(x):
        x = made(x)
        with made[1].register_forward_hook(double):
            x = made(x)
        return made(x)

    trace = tm.trace(function, X)
    assert not made[1]._forward_hooks
    assert_close(trace.run(X), function(X))


def test_a_hook_that_the_program_leaves_is_left_by_a_run_alone():
    made = model()

    def function(x):
        x = made(x)
        made[1].register_forward_hook(double)
        return x

    plain = made(X)
    trace = tm.trace(function, X)
    assert_close(made(X), plain)
    assert_close(trace.run(X), plain)
    assert_close(made(X), plain * 2)


def test_a_hook_of_all_modules_is_traced():
    made = model()
    with nn.modules.module.register_module_forward_hook(double):
        assert_close(tm.trace(made, X).run(X), made(X))


def test_a_class_may_have_a_call_of_its_own():
    class Shifted(nn.Tanh):
        def __call__(self, x):
            return super().__call__(x + 1) - 1

    made = nn.Sequential(Shifted())
    assert_close(tm.trace(made, X).run(X), made(X))


def test_compiling_a_module_later_trips_a_guard():
    made = model()
    trace = tm.trace(made, X)
    made[1].compile(backend="eager")
    with pytest.raises(tm.GuardError, match=r"1._compiled_call_impl"):
        trace.run(X)


def test_a_run_inside_a_trace_hands_its_guard_on():
    made = model()
    inner = tm.trace(made, X)
    outer = tm.trace(lambda x: inner.run(x) + 1, X)
    with made[1].register_forward_hook(double), pytest.raises(tm.GuardError):
        outer.run(X)


def test_the_running_module_is_right_after_an_error():
    class Careful(nn.Module):
        def __init__(self):
            super().__init__()
            self.wrong = nn.Linear(5, 5)

        def forward(self, x):
            try:
                return self.wrong(x)
            except RuntimeError:
                return x.sin()

    trace = tm.trace(nn.Sequential(Careful()), X)
    assert [node.module_path for node in trace.nodes] == ["0"]
