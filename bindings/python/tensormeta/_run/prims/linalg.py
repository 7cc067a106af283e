"""The linear algebra leaves whose results a trace assumes something of."""

from __future__ import annotations

import torch
from torch import Tensor

from ..._core import GuardError
from .._table import leaf


@leaf("torch.linalg.lstsq")
def lstsq(a: Tensor, b: Tensor, rcond: float | None, driver: str | None) -> tuple[Tensor, ...]:
    result = torch.linalg.lstsq(a, b, rcond, driver=driver)
    rows, columns = a.shape[-2:]
    by_svd = driver is not None and driver.lower() in ("gelsd", "gelss")
    if by_svd and a.ndim > 2 and rows > columns and result.residuals.ndim == 1:
        raise GuardError(
            "torch.linalg.lstsq: the trace has residuals for each matrix of the batch, which "
            "needs them all to have full rank. Use driver='gelsy', which gives no residuals."
        )
    return tuple(result)
