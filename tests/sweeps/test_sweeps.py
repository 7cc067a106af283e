"""The sweeps, a test for each family. Two variables of the environment widen them:

TENSORMETA_SWEEP_EFFORT multiplies the number of calls, or is `all`.
TENSORMETA_SWEEP_SEED draws other calls.
"""

import os

import pytest

from tensormeta.opinfo._native import generator

from .cases import Plan, parse_effort
from .coverage import unreached_checks, unsampled_ops
from .output import describe, totals
from .workers import check_ops

PLAN = Plan(
    effort=parse_effort(os.environ.get("TENSORMETA_SWEEP_EFFORT", "1")),
    seed=int(os.environ.get("TENSORMETA_SWEEP_SEED", "0")),
)
JOBS = min(os.cpu_count() or 1, 8)
MAX_GUARDS_FOR_A_TRACE = 1.0
MIN_CHECKS_REACHED = 0.8


@pytest.fixture(scope="module")
def results():
    """Those of every family that has run, for the figures that cover them all."""
    return []


@pytest.mark.parametrize("family", sorted({family for _, family in generator.names()}))
def test_ops_agree_with_eager(family, results):
    names = [name for name, own in generator.names() if own == family]
    found = list(check_ops(names, PLAN, JOBS))
    results += found
    if failed := [describe(result) for result in found if result.findings]:
        pytest.fail("\n".join(failed), pytrace=False)


def test_symbolic_traces_have_few_guards(results, capsys):
    traces = sum(result.symbolic_traces for result in results)
    guards = sum(result.guards for result in results)
    if not traces:
        pytest.skip("no family was swept")
    with capsys.disabled():
        print(f"\n{totals(results)}")
    assert guards <= MAX_GUARDS_FOR_A_TRACE * traces


def test_every_overload_has_a_sample():
    assert unsampled_ops() == []


def test_error_inputs_reach_the_checks(capsys):
    total, missed = unreached_checks()
    with capsys.disabled():
        print(f"\nError inputs reach {total - len(missed)} of {total} checks. The others:", *missed)
    assert total - len(missed) >= MIN_CHECKS_REACHED * total
