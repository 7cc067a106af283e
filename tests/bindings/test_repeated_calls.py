"""A call that has been seen before is answered sooner, and no differently."""

import contextlib
import threading

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close

import tensormeta as tm
from tensormeta import opinfo

# The second sight stores an answer, and the third recalls it.
SIGHTS = 4
X = torch.tensor([[1.0, -2.0], [3.0, 0.5]])


def facts(result, operands=()):
    if isinstance(result, (tuple, list)):
        return [facts(item, operands) for item in result]
    if not isinstance(result, tm.TensorProxy):
        return str(result)
    tensors = [x for x in operands if isinstance(x, tm.TensorProxy)]
    return str(
        (
            (result.shape, result.dtype, result.device, result.stride(), result.storage_offset()),
            (result.storage_bytes, result.requires_grad, result.is_conj(), result.is_neg()),
            [(result is x, result.shares_storage(x)) for x in tensors],
        )
    )


def settled(call):
    first, *later = (facts(call()) for _ in range(SIGHTS))
    assert later == [first] * len(later)
    return call()


def test_every_sight_of_a_sample_has_the_same_answer():
    count = 0
    for info in opinfo.all():
        if not info.dtypes or "nested" in info.path:
            continue
        dtype = next((d for d in info.dtypes if d == tm.complex64), info.dtypes[0])
        for sample in info.sample_inputs(dtype)[:40:4]:
            answers = []
            for _ in range(SIGHTS):
                fresh = opinfo.Sample(sample._spec)  # An in-place op changes its proxies.
                args, kwargs = fresh.args, fresh.kwargs
                with contextlib.suppress(tm.DataDependentError):
                    answers.append(facts(info.op(*args, **kwargs), args))
            assert answers == answers[:1] * len(answers), f"{info.path}({sample})"
            count += bool(answers)
    assert count > 5000


def test_each_answer_has_storage_of_its_own():
    x = tm.TensorProxy((2, 3))
    assert len({y.storage_id for y in [x.sin() for _ in range(SIGHTS)]}) == SIGHTS
    for base in [tm.TensorProxy((2, 3)) for _ in range(SIGHTS)]:
        assert base.t().shares_storage(base)


def test_changing_an_answer_leaves_the_next_alone():
    x = tm.TensorProxy((2, 3))
    for _ in range(SIGHTS):
        y = x.cos()
        assert (y.shape, y.requires_grad) == ((2, 3), False)
        y.t_().requires_grad_()


def test_settings_are_part_of_the_question():
    x = tm.TensorProxy((2, 2))
    assert settled(lambda: x @ x.t().contiguous()).dtype == tm.float32
    with tm.autocast("cpu", "bfloat16"):
        assert settled(lambda: x @ x.t().contiguous()).dtype == tm.bfloat16
    assert str(settled(x.cuda).device) == "cuda:0"
    with tm.target("cuda:2"):
        assert str(settled(x.cuda).device) == "cuda:2"


def test_equal_numbers_of_other_kinds_are_other_questions():
    x = tm.TensorProxy((2,), "bool")
    dtypes = [settled(lambda n=n: x * n).dtype for n in (True, 1, 1.0, 1 + 0j)]
    assert dtypes == [tm.bool, tm.int64, tm.float32, tm.complex64]


def test_the_rest_of_a_storage_is_part_of_the_question():
    roomy, tight = tm.TensorProxy((8,))[:2], tm.TensorProxy((3,))[:2]
    assert settled(lambda: roomy.as_strided((6,), (1,))).shape == (6,)
    with pytest.raises(RuntimeError, match="storage"):
        tight.as_strided((6,), (1,))


def test_requiring_grad_is_part_of_the_question():
    plain, learned = tm.TensorProxy((2,)), tm.TensorProxy((2,), requires_grad=True)
    assert not settled(plain.exp).requires_grad
    assert settled(learned.exp).requires_grad


def test_torchs_functions_stay_themselves_and_go_on_working():
    cat = torch.cat

    def function(x):
        assert torch.cat is cat
        for _ in range(SIGHTS):
            x = torch.cat((x, x), dim=0)
        return x

    assert_close(tm.trace(function, X).run(X), function(X))


def test_a_mode_sees_a_function_that_tracing_has_met():
    class Doubling(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            result = func(*args, **(kwargs or {}))
            return result * 2 if func is torch.sin else result

    def function(x):
        for _ in range(SIGHTS):
            x = torch.sin(x)
        with Doubling():
            x = torch.sin(x)
        return torch.sin(x)

    assert_close(tm.trace(function, X).run(X), function(X))


def test_a_call_that_torch_rejects_is_rejected_after_good_ones():
    def function(x):
        for _ in range(SIGHTS):
            torch.flip(x, (0,))
        return torch.flip(x, (0.5,))

    with pytest.raises(TypeError):
        tm.trace(function, X)


def test_a_thread_that_is_not_tracing_has_real_results():
    layer = torch.nn.Linear(2, 2)

    def function(x):
        return torch.cat((layer(x), torch.sin(x)), dim=1) * x.sum()

    got = {}

    def traced(x):
        for _ in range(SIGHTS):
            function(x)
        thread = threading.Thread(target=lambda: got.update(sums=function(X).sum(0).tolist()))
        thread.start()
        thread.join()
        raise LookupError(got["sums"])

    with pytest.raises(LookupError) as raised:
        tm.trace(traced, X)
    assert raised.value.args[0] == function(X).sum(0).tolist()
