"""The one resizing leaf that torch has under no name of its own."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from .._table import leaf


@leaf("aten._upsample_bytes2d")
def upsample_bytes2d(
    a: torch.Tensor,
    output_size: Sequence[int],
    align_corners: bool,
    cubic: bool,
    scales_h: float | None,
    scales_w: float | None,
) -> torch.Tensor:
    op = torch.ops.aten.upsample_bicubic2d if cubic else torch.ops.aten.upsample_bilinear2d
    result: torch.Tensor = op.default(a, output_size, align_corners, scales_h, scales_w)
    return result
