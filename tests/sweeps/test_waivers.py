"""The sweep objects to a waiver that is stale, wide or misspelt."""

import contextlib

import pytest

from tensormeta import opinfo

from . import checks
from .cases import Plan
from .waivers import Waiver


class Unwatched:
    eager = contextlib.nullcontext

    def begin(self, case):
        return True


def findings(monkeypatch, name, tags, call):
    info = opinfo.get(name)
    monkeypatch.setattr(checks, "waivers", lambda info: [Waiver(info, tags, "a reason", call)])
    checker = checks.Checker(info, Plan(), Unwatched())
    checker.check_waivers()
    return [finding.detail for finding in checker.result.findings]


@pytest.mark.parametrize(
    ("tags", "call", "words"),
    [
        ("accepted empty", "[3,0,5], dim=0", "stale"),
        ("values empty", "[0,4,5], dim=0", "stale"),
        ("accepted emtpy", "[0,4,5], dim=0", "no call has the tag 'emtpy'"),
        ("accepted strided", "[0,4,5], dim=0", "does not have the tag 'strided'"),
        ("accepted", "[0,4,5], dim=0", "no condition"),
        ("empty float32", "[0,4,5], dim=0", "not a check"),
        ("near-mis", "", "no call has the tag"),
        ("dim=77", "", "no call has the tag"),
    ],
)
def test_a_bad_waiver_is_found(monkeypatch, tags, call, words):
    (detail,) = findings(monkeypatch, "norm_except_dim", tags, call)
    assert words in detail


def test_a_true_waiver_passes(monkeypatch):
    assert findings(monkeypatch, "norm_except_dim", "accepted empty", "[0,4,5], dim=0") == []
