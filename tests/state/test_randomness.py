"""torch's generators are effects in a trace. What cannot be recorded is a caveat."""

import random
import tempfile

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import tensormeta as tm

X = torch.tensor([1.0, 2.0, 3.0])


def seeded(x, generator):
    torch.manual_seed(2**63 + 7)
    return x + torch.rand(3) + torch.initial_seed() % 5


def forked(x, generator):
    with torch.random.fork_rng():
        torch.manual_seed(1)
        first = torch.randn(3)
    return first + torch.randn(3)


def rewound(x, generator):
    state = torch.get_rng_state()
    first = torch.rand(3)
    torch.set_rng_state(state)
    return first, torch.rand(3)


def given(x, generator):
    noise = torch.randn(3, generator=generator) + torch.rand(3)
    return noise, x.clone().uniform_(generator=generator), torch.poisson(x, generator)


def reseeded(x, generator):
    return nn_init(x, generator.manual_seed(4)), torch.multinomial(x, 2, generator=generator)


def nn_init(x, generator):
    return torch.nn.init.normal_(torch.empty_like(x), generator=generator)


def own(x, generator):
    return torch.rand(3, generator=torch.Generator()) + torch.rand(3)


def branching(x, generator):
    return x if torch.rand((), generator=generator.manual_seed(0)) + x[0] > 1.2 else -x


@pytest.mark.parametrize("fn", [seeded, forked, rewound, given, reseeded, own, branching])
def test_runs_draw_as_eager_and_tracing_draws_nothing(fn):
    generator = torch.Generator()

    def states():
        return torch.get_rng_state(), generator.get_state()

    def twice(call):
        torch.manual_seed(11), generator.manual_seed(12)
        return call(X, generator), call(X, generator), states()

    before = states()
    trace = tm.trace(fn, X, generator)
    assert_close(states(), before)
    want = twice(fn)
    for variant in (trace, trace.eliminate_common_subexpressions().eliminate_dead_code()):
        assert_close(twice(variant.run), want, rtol=0, atol=0)


def test_a_failed_draw_gives_the_default_generator_back():
    generator = torch.Generator().manual_seed(1)
    trace = tm.trace(lambda p: torch.bernoulli(p, generator=generator), X / 4)
    before = torch.get_rng_state()
    with pytest.raises((RuntimeError, tm.GuardError)):
        trace.run(X)
    assert_close(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    "source, state",
    [
        (random, random.getstate),
        (mine := random.Random(1), mine.getstate),
        (np.random, lambda: repr(np.random.get_state()[1:3])),
        (numpys := np.random.default_rng(1), lambda: numpys.bit_generator.state),
    ],
)
def test_other_generators_are_a_caveat_and_stay_as_they_were(source, state):
    def fn(x):
        y = x + 1
        return y * source.random()

    before = state()
    with pytest.warns(tm.TraceWarning, match="draw with torch"):
        (caveat,) = tm.trace(fn, X).caveats
    assert (caveat.kind, caveat.source.line) == ("random", fn.__code__.co_firstlineno + 2)
    assert state() == before


def test_a_caught_refusal_is_a_caveat_and_a_caught_mistake_is_not():
    def fn(x, attempt):
        try:
            return attempt(x)
        except RuntimeError:
            return x

    with pytest.warns(tm.TraceWarning, match="caught a refusal"):
        trace = tm.trace(fn, X, lambda x: x.numpy())
    assert [caveat.kind for caveat in trace.lower("prims").caveats] == ["swallowed"]
    assert not tm.trace(fn, X, lambda x: x.view(7)).caveats


@pytest.mark.parametrize(
    "text",
    [
        lambda x: f"{x.shape[0]:d}",
        lambda x: str(x.shape),
        lambda x: f"{x.sum()}",
        lambda x: f"{x!r}",
    ],
)
def test_text_is_a_silent_caveat_without_a_guard(text, recwarn):
    trace = tm.trace(text, tm.TensorProxy((tm.Dim("n", example=3),)))
    assert [caveat.kind for caveat in trace.caveats] == ["text"]
    assert not trace.guards and not recwarn


def test_an_integer_from_data_is_formatted_under_a_guard():
    trace = tm.trace(lambda x: f"expert_{x.argmax()}", X)
    assert (trace.run(X), trace.caveats) == ("expert_2", ())
    with pytest.raises(tm.GuardError):
        trace.run(-X)


@pytest.mark.parametrize("make", [random.Random, np.random.default_rng])
def test_a_generator_made_inside_is_a_caveat_unless_it_is_seeded(make):
    assert not tm.trace(lambda x: x * make(1).random(), X).caveats
    with pytest.warns(tm.TraceWarning):
        (caveat,) = tm.trace(lambda x: x * make().random(), X).caveats
    assert caveat.source.file == __file__


def test_generators_in_fx():
    generator = torch.Generator()
    graph = tm.trace(lambda x: reseeded(x, generator), X).to_fx()
    assert_close(graph(X), reseeded(X, generator))


def test_naming_a_temporary_file_is_no_draw(monkeypatch):
    monkeypatch.setattr(tempfile, "_name_sequence", None)  # As in a new process.

    def program(x):
        with tempfile.TemporaryDirectory():
            return x + 1

    assert not tm.trace(program, torch.ones(2)).caveats
