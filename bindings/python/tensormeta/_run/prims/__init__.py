"""What each prim does on real tensors.

Each module here implements one family of prims, and is imported with the package:

    from .._table import prim, prims

    prims(sin=torch.sin, cos=torch.cos)

    @prim("slice")
    def slice_(a: Tensor, dim: int, start: int, stop: int, step: int) -> Tensor: ...

An implementation takes real values in the order of the prim's schema. A view must return a view.
For other results the executor enforces fresh storage and the traced strides.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
