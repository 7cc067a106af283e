"""Shapes, strides and aliasing for PyTorch programs, without data.

Importing this imports neither torch nor numpy.
"""

from . import _core, _numbers, _tensor_api, _types
from ._core import (
    Dim,
    Function,
    Node,
    NumberProxy,
    Op,
    Source,
    SymBool,
    SymFloat,
    SymInt,
    TensorProxy,
    __version__,
)
from ._errors import (
    DataDependentError,
    GuardError,
    MetaError,
    UndecidableError,
    UnsupportedError,
)
from ._numbers import check
from ._types import (
    channels_last,
    channels_last_3d,
    contiguous_format,
    device,
    dtype,
    jagged,
    layout,
    memory_format,
    preserve_format,
    strided,
)

_numbers.install()
_tensor_api.install()

# Public names that are imported on first use, and their modules. "" is for a submodule.
_LAZY = {
    "Guard": "_guard",
    "NestedProxy": "_nested",
    "Refusal": "_trace",
    "Trace": "_trace",
    "autocast": "_switches",
    "clang": "",
    "data_dependent_shapes": "_switches",
    "define_op": "_define",
    "infer": "_tracing",
    "is_constant": "_trace",
    "no_grad": "_switches",
    "opinfo": "",
    "prims": "",
    "propagate": "_propagate",
    "ragged": "_nested",
    "torch": "",
    "trace": "_tracing",
}

__all__ = [
    "DataDependentError",
    "Dim",
    "Function",
    "Guard",
    "GuardError",
    "MetaError",
    "NestedProxy",
    "Node",
    "NumberProxy",
    "Op",
    "Refusal",
    "Source",
    "SymBool",
    "SymFloat",
    "SymInt",
    "TensorProxy",
    "Trace",
    "UndecidableError",
    "UnsupportedError",
    "__version__",
    "autocast",
    "channels_last",
    "channels_last_3d",
    "check",
    "contiguous_format",
    "data_dependent_shapes",
    "define_op",
    "device",
    "dtype",
    "infer",
    "is_constant",
    "jagged",
    "layout",
    "memory_format",
    "no_grad",
    "preserve_format",
    "propagate",
    "ragged",
    "strided",
    "trace",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import clang as clang
    from . import opinfo as opinfo
    from . import prims as prims
    from . import torch as torch
    from ._define import define_op as define_op
    from ._guard import Guard as Guard
    from ._nested import NestedProxy as NestedProxy
    from ._nested import ragged as ragged
    from ._propagate import propagate as propagate
    from ._switches import autocast as autocast
    from ._switches import data_dependent_shapes as data_dependent_shapes
    from ._switches import no_grad as no_grad
    from ._trace import Refusal as Refusal
    from ._trace import Trace as Trace
    from ._trace import is_constant as is_constant
    from ._tracing import infer as infer
    from ._tracing import trace as trace

    def __getattr__(name: str) -> dtype: ...

else:

    def __getattr__(name):
        from importlib import import_module

        if name not in _LAZY:
            try:
                found = _core.as_dtype(name)
            except MetaError:
                raise AttributeError(f"module 'tensormeta' has no attribute {name!r}") from None
        elif _LAZY[name]:
            found = getattr(import_module(f"tensormeta.{_LAZY[name]}"), name)
        else:
            found = import_module(f"tensormeta.{name}")
        globals()[name] = found
        return found

    def __dir__():
        return sorted({*__all__, *_LAZY, *_types.DTYPES})
