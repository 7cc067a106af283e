"""Comparison operators between a traced tensor and a real one.

The order of the operands decides the result's strides, and Python asks a subclass first whichever
side it is on: `real < traced` arrives as `traced > real`.
"""

from __future__ import annotations

import dis
import sys
from types import FrameType
from typing import Any

import torch

from .. import _core
from .._errors import UnsupportedError
from .._proxies.tensor_api import describe
from .._proxies.values import call

_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}
_INEQUALITIES = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


def compare(name: str, traced: Any, real: Any) -> Any:
    """What eager would compute where Python has called `traced.__<name>__(real)`."""
    if type(real) is not torch.Tensor:
        # In eager it is the real one, such as a Parameter, that is the subclass.
        swapped = _order_matters(name, traced, real)
    elif _order_matters(name, traced, real):
        written = _inequality_at(sys._getframe(2))
        if written is None:
            raise UnsupportedError(
                f"a traced {describe(traced)} is compared with a real {describe(real)} of another "
                "layout. The result takes the layout of the left one, and Python does not tell "
                f"which that is: call torch.{name}(){_core.whereabouts()}"
            )
        swapped = written != name
    else:
        swapped = False
    if swapped:
        return call(f"Tensor.__{_MIRRORED[name]}__", real, traced)
    return call(f"Tensor.__{name}__", traced, real)


def _order_matters(name: str, traced: Any, real: Any) -> bool:
    a, b = _core.as_proxy(traced), _core.as_proxy(real)
    if all(_core.layout_of(x)[2] for x in (a, b)):
        return False

    def strides(left: Any, right: Any) -> str:
        result = call(f"Tensor.__{name}__", left, right)
        pairs = zip(result.shape, _core.layout_of(result)[0], strict=True)
        return str([stride for size, stride in pairs if type(size) is not int or size > 1])

    # In a recording of its own, which is thrown away.
    return _core.record(lambda: strides(a, b) != strides(b, a), False)


def _inequality_at(frame: FrameType) -> str | None:
    """The operator that the frame is evaluating, if it is one of <, <=, > and >=."""
    for instruction in dis.get_instructions(frame.f_code):
        if instruction.offset == frame.f_lasti and instruction.opname == "COMPARE_OP":
            return _INEQUALITIES.get(instruction.argval)
    return None
