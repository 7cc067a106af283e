"""Switches on the stand-ins for the parts of torch.distributed that have been imported."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from typing import Any

from . import c10d, ddp, functional, refusals, stand_ins  # noqa: F401  Some only add stand-ins.
from .stand_ins import AtEnd, per_trace

# Our modules for those that a program may never import, and that take seconds to.
_OPTIONAL = {
    "torch.distributed.tensor": "dtensor_functions",
    "torch.distributed.fsdp": "fsdp",
}


def around(function: Callable[..., Any]) -> Callable[..., Any]:
    for theirs, ours in _OPTIONAL.items():
        if theirs in sys.modules:
            importlib.import_module(f"{__package__}.{ours}")
    stand_ins.install()

    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        for finish in per_trace(AtEnd):
            finish()
        return result

    return call
