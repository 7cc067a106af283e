"""The convolution prim."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from .._table import prim

_PLAIN = (torch.conv1d, torch.conv2d, torch.conv3d)
_TRANSPOSED = (torch.conv_transpose1d, torch.conv_transpose2d, torch.conv_transpose3d)


@prim("convolution")
def convolution(
    a: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
) -> torch.Tensor:
    if a.size(1) == 0:
        # torch would give no channels. One of zeros gives the empty sums.
        a = a.new_zeros(a.size(0), groups, *a.shape[2:])
        weight = weight.new_zeros(weight.size(0), 1, *weight.shape[2:])
    # torch.convolution takes no complex operands, and these do.
    which = a.dim() - 3
    if transposed:
        return _TRANSPOSED[which](
            a, weight, bias, stride, padding, output_padding, groups, dilation
        )
    return _PLAIN[which](a, weight, bias, stride, padding, dilation, groups)
