"""Interrupts, threads and nesting leave torch and the caller's objects as they were."""

import contextlib
import itertools
import sys
import threading

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import tensormeta as tm

X = torch.tensor([1.0, -2.0, 3.0])


class Running(nn.Module):
    def __init__(self):
        super().__init__()
        self.total = nn.Buffer(torch.zeros(3))

    def forward(self, x, pause=None):
        with torch.no_grad():
            self.total = self.total + x
        if pause:
            pause()
        return x * 2


def trace_interrupted(model, count):
    """Interrupts at the call or return with this number. Gives how many there were."""
    events = itertools.count()

    def profile(frame, event, arg):
        if event in ("call", "c_return") and next(events) == count:
            raise KeyboardInterrupt

    try:
        sys.setprofile(profile)
        tm.trace(model, X)
    except KeyboardInterrupt:
        pass
    finally:
        sys.setprofile(None)
    return next(events)


def test_an_interrupt_anywhere_leaves_nothing_behind(monkeypatch):
    monkeypatch.setattr(sys, "unraisablehook", lambda _: None)
    model = Running()
    total, members = model.total, dict(vars(Running))
    tm.trace(model, X)
    for count in range(0, trace_interrupted(model, -1), 3):
        trace_interrupted(model, count)
        assert model.total is total and vars(Running) == members, count
        assert type(torch.ones(1)) is torch.Tensor and torch.is_grad_enabled(), count
        assert not torch.compiler.is_compiling(), count
        assert torch._C._is_torch_function_enabled(), count


def test_modes_are_put_back():
    def fn():
        torch.set_default_dtype(torch.float64)
        torch.autocast("cpu").__enter__()
        torch.device("meta").__enter__()
        raise ValueError

    with pytest.raises(ValueError):
        tm.trace(fn)
    made = torch.ones(1, 1) @ torch.ones(1, 1)
    assert (made.dtype, made.is_cpu) == (torch.float32, True)


def test_threads_that_change_one_module_leave_it_whole_and_say_so():
    model, inside, finish = Running(), threading.Event(), threading.Event()
    total = model.total

    def second():
        with contextlib.suppress(tm.UnsupportedError):
            tm.trace(model, X, lambda: (inside.set(), finish.wait(10)))
        inside.set()

    thread = threading.Thread(target=second)
    first = tm.trace(model, X, pause := lambda: (thread.start(), inside.wait(10)))
    finish.set()
    thread.join()
    assert model.total is total
    with contextlib.suppress(tm.UnsupportedError):
        first.run(X, pause)
        assert_close(model.total, X)


def test_what_another_thread_assigns_meanwhile_stays():
    model = Running()
    thread = threading.Thread(target=setattr, args=(model, "note", "mine"))
    pause = lambda: (thread.start(), thread.join())  # noqa: E731
    trace = tm.trace(model, X, pause)
    assert model.note == "mine"
    model.note = "changed"
    trace.run(X, pause)
    assert model.note == "changed"


def test_a_run_inside_a_trace_keeps_its_state():
    model = Running()
    inner = tm.trace(model, X)
    outer = tm.trace(lambda x: inner.run(inner.run(x)), X)
    assert_close(model.total, torch.zeros(3))
    outer.run(X), outer.run(X)
    assert_close(model.total, 6 * X)


def test_traces_nest_only_so_deep():
    def fn(x):
        return tm.trace(fn, x)

    with pytest.raises(tm.UnsupportedError, match="nest"):
        fn(X)


def test_a_trace_keeps_its_lines_after_many_others_have_come_and_gone():
    def program(name, lines):
        variables = {}
        exec(compile("def f(x):\n" + "  x = x.sin()\n" * lines, name, "exec"), variables)
        return variables["f"]

    def place_of(node):
        return node.source.file, node.source.line

    x = tm.TensorProxy((2,))
    first = tm.trace(program("first.py", 2), x).lower("prims")
    for index in range(12):
        later = tm.trace(program(f"later{index}.py", 2000), x)
        assert place_of(later.nodes[-1]) == (f"later{index}.py", 2001)
    assert list(map(place_of, first.nodes)) == [("first.py", 2), ("first.py", 3)]
