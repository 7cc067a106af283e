import json
import pickle
import re
import subprocess
import sys

import pytest
import torch

import tensormeta as tm
from tensormeta import opinfo

pytest_plugins = ["pytester"]


def sound(info, args, kwargs):
    return info.torch_reference(*args, **kwargs)


def test_samples_need_no_torch():
    code = (
        "import sys, tensormeta as tm\n"
        "assert 'tensormeta.opinfo' not in sys.modules\n"
        "info = tm.opinfo.get('add')\n"
        "assert all(info.op(*s.args, **s.kwargs) is not None for s in info.sample_inputs('int8'))\n"
        "assert 'torch' not in sys.modules\n"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_names_find_each_layer_and_form():
    layers = [opinfo.get(name).layer for name in ("where", "clang.where", "prims.where")]
    assert layers == ["torch", "clang", "prims"]
    assert opinfo.get("torch.add") is opinfo.get("add")
    assert (opinfo.get("add_").name, opinfo.get("add_").kind) == ("Tensor.add_", "in-place")
    assert pickle.loads(pickle.dumps(opinfo.get("add_"))).path == "Tensor.add_"
    with pytest.raises(KeyError, match="transpose"):
        opinfo.get("transpos")


def test_real_tensors_match_the_proxies():
    (sample,) = opinfo.get("add").parse("[2,3]{order(1,0) offset(1) grad}, @0[3]{step(2)}, alpha=2")
    (a, b), kwargs = sample.materialize()
    for real, proxy in zip((a, b), sample.args, strict=True):
        assert (real.shape, real.stride()) == (proxy.shape, proxy.stride())
        assert (real.storage_offset(), real.requires_grad) == (
            proxy.storage_offset(),
            proxy.requires_grad,
        )
    assert a.untyped_storage() is b.untyped_storage()
    assert sample.args[0].shares_storage(sample.args[1])
    assert kwargs == sample.kwargs == {"alpha": 2}


def test_each_materialization_is_new():
    sample = opinfo.get("exp").sample_inputs(torch.float32)[0]
    sample.materialize()[0][0].zero_()
    assert sample.materialize()[0][0].any()


def test_the_seed_decides_the_values():
    def first(seed):
        return opinfo.get("exp").sample_inputs("float32", seed=seed)[0].materialize()[0][0]

    assert torch.equal(first(1), first(1))
    assert not torch.equal(first(1), first(2))


def test_samples_go_to_the_device():
    assert str(opinfo.get("exp").sample_inputs("float32", "cuda:1")[0].args[0].device) == "cuda:1"
    args, kwargs = opinfo.get("zeros").sample_inputs("float32", "meta")[0].materialize()
    assert torch.zeros(*args, **kwargs).is_meta


def test_symbolic_and_resized_samples():
    info = opinfo.get("add")
    (sample,) = info.parse("[4,5], [5]")
    trace = tm.trace(info.op, *sample.symbolic().args)
    assert [str(size) for size in trace.outputs.shape] == ["n4", "n5"]
    args, _ = sample.resized({4: 0, 5: 7}).materialize()
    assert trace.run(*args).shape == (0, 7)


def test_eager_rejects_near_misses():
    info = opinfo.get("add")
    misses = info.near_misses("float32")
    assert len(misses) > 5
    for miss in misses:
        args, kwargs = miss.sample.materialize()
        with pytest.raises(RuntimeError):
            info.torch_reference(*args, **kwargs)


def test_a_report_prints_and_saves(tmp_path):
    report = opinfo.sweep(lambda *call: sound(*call) + 1, "exp", "float32")
    assert "exp(float32[])\n    values: " in str(report)
    report.save(tmp_path / "report.json")
    saved = json.loads((tmp_path / "report.json").read_text())
    assert (saved["version"], saved["total"]) == (1, report.total)
    assert saved["failures"][0]["reproducer"] == report.failures[0].reproducer


def test_an_executor_may_decline_and_checks_may_be_ignored():
    report = opinfo.sweep(lambda *call: NotImplemented, "exp", "float32")
    assert (report.total, report.failures) == (0, [])
    assert report.skipped > 10
    report = opinfo.sweep(
        lambda *call: sound(*call).contiguous(), "exp", "float32", ignore=["strides"]
    )
    assert report.failures == []


def test_a_sweep_of_prims_has_a_reference():
    report = opinfo.sweep(lambda info, args, kwargs: torch.sub(*args), "prims.add", "float32")
    assert "values" in [failure.check for failure in report.failures]


def test_a_sweep_leaves_the_random_state_alone():
    state = torch.get_rng_state()
    assert opinfo.sweep(sound, "rand", "float32").failures == []
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"ops": ["nope"]}, KeyError, "no OpInfo"),
        ({"dtypes": ["float33"]}, tm.MetaError, "float33"),
        ({"ignore": ["stride"]}, ValueError, "no check named 'stride'"),
        ({"seed": -1}, ValueError, "a seed"),
        ({"executor": None}, TypeError, "executor"),
    ],
)
def test_bad_arguments_are_refused(options, error, words):
    with pytest.raises(error, match=words):
        opinfo.sweep(**{"executor": sound, "ops": ["exp"], **options})


def test_the_decorator_names_skips_and_expects_failures(pytester):
    pytester.makepyfile("""
        from tensormeta import opinfo

        @opinfo.parametrize(
            ["exp", "add", "sum"],
            ["float32", "int64"],
            skip={"sum": "no reductions yet"},
            xfail={("exp", "int64"): "no promotion yet"},
        )
        def test_op(info, dtype):
            assert (info.name, dtype.name) != ("exp", "int64")
    """)
    result = pytester.runpytest_inprocess("-v", "-rsx", "-p", "no:cacheprovider")
    result.assert_outcomes(passed=3, skipped=2, xfailed=1)
    result.stdout.fnmatch_lines(
        ["*test_op?add-float32? PASSED*", "*no reductions yet*", "*no promotion yet*"]
    )
    with pytest.raises(KeyError, match="sun"):
        opinfo.parametrize(["sum"], skip={"sun": "misspelt"})


def test_an_op_from_outside_gets_an_opinfo():
    @tm.define_op("opinfo_test.add_sum")
    def add_sum(x: tm.TensorProxy, dim: int):
        return x + tm.clang.sum(x, [dim], True)

    def reference(x, dim):
        return x + x.sum(dim, keepdim=True)

    errors = [(IndexError, "[4], 1", "out of range")]
    info = opinfo.define(add_sum, ["[4,5], 0|-1"], errors=errors, reference=reference)
    assert issubclass(info.error_inputs()[0].error_type, IndexError)
    for miss in info.near_misses("float32"):
        with pytest.raises(miss.error_type, match=re.escape(miss.match)):
            info.op(*miss.sample.args)
    assert "empty" in [sample.variant for sample in info.sample_inputs("float32")]
    failure = opinfo.sweep(lambda info, args, kwargs: args[0] + 0, [info], "float32").failures[0]
    assert (failure.name, failure.check) == ("opinfo_test.add_sum", "values")
    exec(failure.reproducer, {"executor": sound})

    with pytest.raises(ValueError, match="an attribute"):
        opinfo.define(add_sum, ["[4]{shiny}, 0"])
    with pytest.raises(ValueError, match="accepts none"):
        opinfo.define(add_sum, ["[4], 3"])
    with pytest.raises(ValueError, match="built in"):
        opinfo.define(tm.torch.add, ["[4], [4]"])
