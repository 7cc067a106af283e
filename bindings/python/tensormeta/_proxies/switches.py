"""Context managers that change how this thread's ops behave."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from .. import _core, _types
from .._errors import MetaValueError


@contextmanager
def data_dependent_shapes(enabled: bool = True) -> Iterator[None]:
    """Lets `nonzero`, mask indexing, `unique` and the like give bounded symbolic sizes."""
    before = _core.exchange_data_dependent_shapes(enabled)
    try:
        yield
    finally:
        _core.exchange_data_dependent_shapes(before)


@contextmanager
def no_grad() -> Iterator[None]:
    """Results do not require grad. If torch has been imported, this is `torch.no_grad` too."""
    with ExitStack() as stack:
        stack.callback(_core.exchange_grad_enabled, _core.exchange_grad_enabled(False))
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.no_grad())
        yield


@contextmanager
def autocast(device_type: str, dtype: object = None, enabled: bool = True) -> Iterator[None]:
    """Like `torch.autocast`, but it stays on when no such device is present.

    `dtype` defaults to bfloat16 on the CPU and float16 elsewhere. If torch has been imported, its
    own state is set too, so that a traced model can ask for it and turn it off.
    """
    kind = _types.device(device_type).type
    lowered = _core.as_dtype(dtype or ("bfloat16" if kind == "cpu" else "float16"))
    if kind == "meta":
        raise MetaValueError("the meta device has no autocast: name the device to run on")
    if not lowered.is_floating_point:
        raise MetaValueError(f"autocast needs a floating dtype, not {lowered.name}")
    with ExitStack() as stack:
        before = _core.exchange_autocast(kind, lowered if enabled else None)
        stack.callback(_core.exchange_autocast, kind, before)
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_autocast_enabled, kind, torch.is_autocast_enabled(kind))
            stack.callback(torch.set_autocast_dtype, kind, torch.get_autocast_dtype(kind))
            torch.set_autocast_enabled(kind, enabled)
            torch.set_autocast_dtype(kind, _core.to_torch(lowered))
        yield
