"""A sweep on CUDA does not hold a backend to what only the CPU does. The GPU here is a mock."""

import pytest

from tensormeta import opinfo
from tensormeta.opinfo._runner import Runner


@pytest.fixture(autouse=True)
def mock_gpu(monkeypatch):
    """CUDA's samples get their values on the CPU."""
    materialize = opinfo.Sample.materialize

    def on_the_cpu(sample):
        text = str(sample).replace("{cuda:0}", "").replace(" cuda:0", "")
        spec = sample._spec
        (plain,) = opinfo.get("add")._form.parse(text, spec.dtype())
        plain.seed, plain.variant = spec.seed, spec.variant
        return materialize(opinfo.Sample(plain))

    monkeypatch.setattr(opinfo.Sample, "materialize", on_the_cpu)
    monkeypatch.setattr(Runner, "use_device", lambda self, device: setattr(self, "device", device))


def failures(executor, name, dtypes, device):
    report = opinfo.sweep(executor, [name], dtypes, device=device, shrink=False)
    assert report.total > 10
    return {failure.check for failure in report.failures}


def test_dtypes_that_cuda_lacks_are_left_out():
    def executor(info, args, kwargs):
        if not args[0].is_floating_point():
            raise NotImplementedError("no integer products")
        return info.torch_reference(*args, **kwargs)

    assert failures(executor, "mm", ["float32", "int64"], "cuda:0") == set()
    assert "raised" in failures(executor, "mm", ["float32", "int64"], "cpu")


def test_cudas_own_layout_is_no_failure():
    def executor(info, args, kwargs):
        return info.torch_reference(*args, **kwargs).contiguous()

    assert failures(executor, "pixel_shuffle", ["float32"], "cuda:0") == set()
    assert failures(executor, "pixel_shuffle", ["float32"], "cpu") == {"strides"}
    assert failures(executor, "relu", ["float32"], "cuda:0") == {"strides"}


def test_wrong_values_still_fail():
    def executor(info, args, kwargs):
        return info.torch_reference(*args, **kwargs).contiguous() + 1

    assert "values" in failures(executor, "pixel_shuffle", ["float32"], "cuda:0")
