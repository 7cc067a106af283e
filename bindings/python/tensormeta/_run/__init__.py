"""Runs traces with torch.

Each module named `prims_*` implements one family of prims, and is found by its name:

    from ._table import prim, prims

    prims(sin=torch.sin, cos=torch.cos)

    @prim("slice")
    def slice_(a: Tensor, dim: int, start: int, stop: int, step: int) -> Tensor: ...

An implementation takes real values in the order of the prim's schema. A view must return a view.
For other results the executor enforces fresh storage and the traced strides.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    if _module.name.startswith("prims_"):
        importlib.import_module(f"{__name__}.{_module.name}")
