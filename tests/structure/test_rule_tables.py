"""No op lacks a rule."""

import pytest

from tensormeta import _core

FAULTS = _core.rule_faults()


@pytest.mark.parametrize("table", FAULTS)
def test_each_op_has_one_rule_or_a_reason(table):
    assert not FAULTS[table], "\n".join(FAULTS[table])
