"""The mutation score: a default sweep catches every faulty executor, and passes the valid ones."""

import pytest

from tensormeta import opinfo

from .mutants import FAULTY, VALID

# A mutant's results are new tensors.
LAYOUT = ("aliasing", "strides", "offset", "conj", "requires_grad")


def swept(mutant):
    return opinfo.sweep(
        mutant,
        [mutant.op],
        [mutant.dtype],
        errors=False,
        ignore=LAYOUT,
        shrink=False,
        progress=False,
    )


def label(mutant):
    return f"{mutant.op}-{mutant.dtype}-{mutant.name}"


@pytest.mark.parametrize("mutant", FAULTY, ids=label)
def test_a_faulty_executor_is_caught(mutant):
    checks = {failure.check for failure in swept(mutant).failures}
    assert checks in ({"values"}, {"distribution"})


@pytest.mark.parametrize("mutant", VALID, ids=label)
def test_a_valid_executor_passes(mutant):
    report = swept(mutant)
    assert report.total > 10
    assert not report.failures, report
