"""Every leaf can be run."""

from tensormeta._run import _table
from tensormeta.opinfo._native import generator

LEAVES = [op for op, _ in generator.ops() if "leaf" in op.traits]
# The executor checks assertions itself, to name the line and the sizes that broke them.
RUN_BY_THE_EXECUTOR = {"prims.check"}


def test_each_leaf_has_an_implementation():
    lacking = {
        op.path
        for op in LEAVES
        if op.path not in _table._BY_PATH and _table.torch_function(op) is None
    }
    assert lacking == RUN_BY_THE_EXECUTOR


def test_each_implementation_is_of_a_leaf():
    # These two composites run whole, for the gradients that they carry.
    markers = {"autograd.function", "autograd.hook"}
    assert _table._BY_PATH.keys() - markers <= {op.path for op in LEAVES}
