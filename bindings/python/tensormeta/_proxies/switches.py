"""Context managers that change how this thread's ops behave."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from .. import _core, _hooks, _types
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


_USUAL_CAPABILITY = 90


def _read_capability(capability: object) -> int:
    """As 10 * major + minor."""
    parts = capability if isinstance(capability, (tuple, list)) else (capability,)
    match = re.fullmatch(r"([1-9][0-9]?)\.([0-9])", ".".join(map(str, parts)).strip())
    if match is None:
        raise MetaValueError(f"a compute capability is such as (8, 6) or '8.6', not {capability!r}")
    return 10 * int(match[1]) + int(match[2])


@contextmanager
def target(device: object, capability: tuple[int, int] | str | None = None) -> Iterator[None]:
    """Traces for a device that need not be present.

    Inside it, a trace's weights stand on `device` wherever they really are, and `device` is the
    current one of its kind. If torch has been imported, its switches for the device work too, such
    as `torch.autocast("cuda")` and `torch.cuda.device`.

    Args:
        capability: CUDA's compute capability. By default 9.0.
    """
    place = _types.device(device)
    if capability is not None and place.type != "cuda":
        raise MetaValueError(f"only CUDA has a compute capability, and the target is {place}")
    number = _USUAL_CAPABILITY if capability is None else _read_capability(capability)
    with ExitStack() as stack:
        stack.callback(_core.set_target, *_core.target())
        _core.set_target(place, place, number)
        if sys.modules.get("torch"):
            stack.enter_context(_hooks.stand_ins())
        yield
