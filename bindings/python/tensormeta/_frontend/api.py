"""What the native module takes from torch and from the front end, by these names."""

from __future__ import annotations

import os

import torch
from torch import (
    Generator,
    Size,
    Tensor,
    device,
    get_default_dtype,
    is_grad_enabled,
    return_types,
    strided,
)
from torch.nn import Module, Parameter

from .. import _core
from . import func, optimizers, private  # noqa: F401  The first two add their patches.
from .dispatch import resolve
from .numbers import TracedBool, TracedFloat, TracedInt
from .private import (
    IS_PARAMETER,
    global_hook_tables,
    has_active_mode,
    mode_count,
    module_call_with_hooks,
    plain_module,
    pop_mode,
    push_mode,
    without_modes,
)
from .tensor import MODE, TracedTensor, new_traced, proxy_slot

__all__ = [
    "IS_PARAMETER",
    "MODE",
    "Generator",
    "Module",
    "Parameter",
    "Size",
    "Tensor",
    "TracedBool",
    "TracedFloat",
    "TracedInt",
    "TracedTensor",
    "autocast_state",
    "default_device",
    "device",
    "get_default_dtype",
    "global_hook_tables",
    "has_active_mode",
    "is_any_autocast_enabled",
    "is_grad_enabled",
    "library_folder",
    "mode_count",
    "module_call_with_hooks",
    "module_globals",
    "new_traced",
    "plain_module",
    "pop_mode",
    "proxy_slot",
    "push_mode",
    "resolve",
    "return_types",
    "strided",
    "without_modes",
]

library_folder = os.path.dirname(torch.__file__) + os.sep
module_globals = module_call_with_hooks.__globals__

_core.divert_module_calls(private.module_call, module_call_with_hooks)
# These reach the mode under the names of their methods, so it cannot divert them by itself.
for _operator in ("add", "sub", "mul", "matmul"):
    _core.divert_to_mode(getattr(torch.Tensor, f"__{_operator}__"))

_AUTOCAST_DEVICES = list(
    filter(
        torch.amp.is_autocast_available, ("cpu", "cuda", "mps", "xpu", "xla", "hpu", "mtia", "ipu")
    )
)


# A quick test before `autocast_state`. It leaves MPS out, so where that exists there is none.
is_any_autocast_enabled = (
    (lambda: True) if torch.backends.mps.is_built() else private.is_any_autocast_enabled
)


def autocast_state() -> dict[str, torch.dtype]:
    enabled = filter(torch.is_autocast_enabled, _AUTOCAST_DEVICES)
    return {kind: torch.get_autocast_dtype(kind) for kind in enabled}


def default_device() -> torch.device | str:
    for position in reversed(range(mode_count())):
        mode = private.mode_at(position)
        if isinstance(mode, private.DeviceContext):
            return mode.device  # type: ignore[no-any-return]
    return "cpu"
