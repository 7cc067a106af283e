"""What traced code says about the choice of kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.backends import cuda

from .. import _core
from . import patches, private

# In the order of torch.nn.attention.SDPBackend. These hold for the CPU too.
_SWITCHES: tuple[Callable[[], bool], ...] = (
    cuda.math_sdp_enabled,
    cuda.flash_sdp_enabled,
    cuda.mem_efficient_sdp_enabled,
    cuda.cudnn_sdp_enabled,
)


def under_sdpa_kernel(attend: Callable[..., Any]) -> Callable[..., Any]:
    """`attend`, with the backends that torch.nn.attention.sdpa_kernel allows."""

    def call(*args: Any, **kwargs: Any) -> Any:
        enabled = [is_enabled() for is_enabled in _SWITCHES]
        try:
            _core.set_attention_backends(enabled, private.attention_priority())
            return attend(*args, **kwargs)
        finally:
            _core.reset_attention_backends()

    return call


@patches.patch(torch.nn.RNNBase, "flatten_parameters")
def _flatten_parameters(module: torch.nn.Module) -> None:
    """It only moves the weights into one buffer for cuDNN."""
