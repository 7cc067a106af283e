"""Every prim is documented, and its example is true."""

import math
import runpy
from pathlib import Path

import pytest
import torch

import tensormeta as tm

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "prim_reference.py"))
ENTRIES = {entry.name: entry for family in SCRIPT["families"]() for entry in family.entries}
PRIMS = [name for name in dir(tm.prims) if not name.startswith("_")]
NAMES = {
    **{name: getattr(tm.prims, name) for name in PRIMS},
    **{name: getattr(torch, name) for name in ("float32", "int32", "int64")},
    "tensor": lambda *args, **kwargs: torch.tensor(*args, **kwargs),
    "cpu": torch.device("cpu"),
    "nan": math.nan,
    "inf": math.inf,
}


def assert_same(got, want):
    if isinstance(got, torch.Tensor):
        got = got.tolist()
    if isinstance(want, (list, tuple)):
        assert len(got) == len(want)
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    elif isinstance(want, complex):
        assert got == pytest.approx(want, abs=1e-6)
    elif isinstance(want, float):
        assert type(got) is float and got == pytest.approx(want, rel=1e-4, abs=0, nan_ok=True)
    else:
        assert type(got) is type(want) and got == want


# The examples of the collectives need two processes, so tests/distributed has them.
@pytest.mark.parametrize("name", [name for name in PRIMS if "rank" not in ENTRIES[name].call])
def test_a_prims_example_is_true(name):
    entry = ENTRIES[name]
    assert entry.meaning and entry.result, "its comment needs a meaning and an example"
    with tm.data_dependent_shapes():
        trace = tm.trace(lambda: eval(entry.call, dict(NAMES)))
    assert name in [node.op.name for node in trace.lower("prims").nodes]
    assert_same(trace.run(), eval(entry.result, dict(NAMES)))


def test_the_generated_files_are_current():
    stale = [p.name for p, text in SCRIPT["files"]().items() if p.read_text("utf-8") != text]
    assert not stale, "run python scripts/prim_reference.py"


def test_help_gives_the_meaning_constraints_and_example():
    text = tm.prims.fmod.__doc__
    for part in ("prims.fmod(", "sign of `a`", "same shape", "The dtype is ", "gives [1, -1]"):
        assert part in text
