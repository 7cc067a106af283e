"""Gradients, giant tensors, executors that die, and reports that are read back."""

import json
import multiprocessing
import os
import signal
import time

import pytest
import torch

from tensormeta import opinfo
from tensormeta.opinfo import _outcome, _sweep

pytest_plugins = ["pytester"]


def sound(info, args, kwargs):
    return info.torch_reference(*args, **kwargs)


def sweep(executor, op, dtype="float32", **options):
    return opinfo.sweep(executor, op, dtype, errors=False, progress=False, **options)


def assert_reproduces(failure, executor):
    exec(failure.reproducer, {"executor": sound})
    with pytest.raises(AssertionError, match=failure.check):
        exec(failure.reproducer, {"executor": executor})


@pytest.mark.parametrize(
    ("op", "formula"),
    [
        ("relu", lambda x: torch.maximum(x, torch.zeros_like(x))),
        ("abs", lambda x: torch.where(x >= 0, x, -x)),
        ("exp", lambda x: x.detach().exp() + x.clamp(0, 0).nan_to_num() * 0),
    ],
)
def test_a_wrong_gradient_is_found_on_request(op, formula):
    def executor(info, args, kwargs):
        return NotImplemented if kwargs else formula(*args)

    assert not sweep(executor, op, ignore=["strides"]).failures
    (failure,) = sweep(executor, op, ignore=["strides"], gradients=True).failures
    assert failure.check == "gradient"
    assert_reproduces(failure, executor)


def test_a_gradient_by_another_formula_passes():
    def executor(info, args, kwargs):
        x, dim = args[0], kwargs["dim"]
        return x.double().exp().sum(dim).log().float() if x.abs().sum() < 1e3 else NotImplemented

    report = sweep(
        lambda *call: executor(*call) if [*call[2]] == ["dim"] else NotImplemented,
        "logsumexp",
        gradients=True,
    )
    assert report.total > 30 and not report.failures, report


def test_a_failure_at_a_long_size_shrinks_to_the_first_that_fails():
    def executor(info, args, kwargs):
        out = sound(info, args, kwargs)
        return out + 1 if out.numel() > 1024 else out

    (failure,) = sweep(executor, "neg").failures
    (sample,) = opinfo.get("neg").parse(failure.call)
    assert 1024 < sample.args[0].numel() < 1100
    assert_reproduces(failure, executor)


def test_a_wrong_distribution_has_a_reproducer():
    def executor(info, args, kwargs):
        return sound(info, args, kwargs).sort().values

    (failure,) = sweep(executor, "randperm", "int64").failures
    assert "the correlation" in failure.detail
    assert_reproduces(failure, executor)
    assert not sweep(executor, "randperm", "int64", ignore=["values"]).failures


def test_a_giant_tensor_is_tried_on_request(monkeypatch):
    monkeypatch.setattr(_sweep, "_GIANT_ELEMENTS", 2**17)
    monkeypatch.setattr(_outcome, "MANY_ELEMENTS", 2**16)
    monkeypatch.setattr("tensormeta.opinfo._closeness.MANY_ELEMENTS", 2**16)

    def executor(info, args, kwargs):
        """Its index wraps around."""
        if args[0].numel() <= 2**17:
            return sound(info, args, kwargs)
        return -args[0].flatten()[torch.arange(args[0].numel()) % 2**17].view_as(args[0])

    assert not sweep(executor, "neg", "int8").failures
    (failure,) = sweep(executor, "neg", "int8", giant=True).failures
    assert failure.variants == ("giant",) and "at [13107" in failure.detail
    assert len(failure.reproducer) < 2500
    assert_reproduces(failure, executor)


def dies_on_strided_matrices(how):
    def executor(info, args, kwargs):
        if info.name == "exp" and args[0].ndim == 2 and not args[0].is_contiguous():
            how()
        return sound(info, args, kwargs)

    return executor


@pytest.mark.parametrize(
    ("how", "words"),
    [(lambda: os.kill(os.getpid(), signal.SIGKILL), "Killed"), (lambda: os._exit(3), "code 3")],
)
def test_a_sweep_survives_a_crash(how, words):
    report = sweep(dies_on_strided_matrices(how), ["exp", "sin"], timeout=60)
    (failure,) = report.failures
    assert (failure.name, failure.check) == ("exp", "crash") and words in failure.detail
    assert failure.call == "float32[2,2]{order(1,0)}"
    assert report.total == sweep(sound, ["exp", "sin"]).total


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("_neg_view", "uint16"),
        ("_weight_int8pack_mm", "bfloat16"),
        ("aten._foreach_copy", "float32"),
        ("aten.native_batch_norm_backward", "float32"),
        ("linalg.lstsq", "float32"),
    ],
)
def test_a_sweep_leaves_out_the_calls_that_eager_dies_on(name, dtype):
    def sweep():
        torch.set_num_threads(1)
        report = opinfo.sweep(
            lambda info, args, kwargs: info.torch_reference(*args, **kwargs), [name], [dtype]
        )
        assert not report.failures

    process = multiprocessing.get_context("fork").Process(target=sweep)
    process.start()
    process.join()
    assert process.exitcode == 0


def test_a_sweep_survives_a_hang():
    executor = dies_on_strided_matrices(lambda: time.sleep(600))
    report = sweep(executor, ["exp", "sin"], timeout=2, shrink=False)
    assert [(failure.name, failure.check) for failure in report.failures] == [("exp", "timeout")]
    assert report.skipped and report.total > sweep(sound, "sin").total


def test_a_worker_finds_what_this_process_does():
    def executor(info, args, kwargs):
        return sound(info, args, kwargs).bfloat16().float()

    ops = ["threshold", "sum"]
    assert sweep(executor, ops, timeout=60) == sweep(executor, ops)


def test_a_report_loads(tmp_path):
    path = tmp_path / "report.json"
    report = sweep(lambda *call: sound(*call) + 1, "exp")
    report.save(path)
    assert opinfo.Report.load(path) == report

    path.write_text(json.dumps({**json.loads(report.to_json()), "version": 2}))
    with pytest.raises(ValueError, match="version 2"):
        opinfo.Report.load(path)
    for text in ("", "[]", '{"version": 1}'):
        path.write_text(text)
        with pytest.raises(ValueError, match="not the report of a sweep"):
            opinfo.Report.load(path)


def test_xdist_spreads_a_sweep(pytester):
    pytester.makepyfile(
        """
        from tensormeta import opinfo

        @opinfo.parametrize(["neg", "abs"], ["int8", "float32"])
        def test_op(info, dtype):
            executor = lambda info, args, kwargs: args[0].neg()
            assert not opinfo.sweep(executor, [info], [dtype], errors=False, timeout=60).failures
        """
    )
    pytester.runpytest_subprocess("-n", "2").assert_outcomes(passed=2, failed=2)


def test_integers_that_become_floats_may_cancel():
    def in_double(info, args, kwargs):
        want = info.torch_reference(*args, **kwargs)
        got = info.torch_reference(args[0].double(), *args[1:], **kwargs)
        return torch.empty_like(want).copy_(got)

    report = opinfo.sweep(in_double, ["fft.fft", "fft.ifft"], ["int64"], ignore=["conj"])
    assert not report.failures, report
