"""Shapes, strides and aliasing for PyTorch programs, without data.

Importing this imports neither torch nor numpy.
"""

from . import _core, _types
from ._core import (
    Dim,
    Function,
    Graph,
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
    TraceWarning,
    UndecidableError,
    UnsupportedError,
)
from ._proxies.numbers import check
from ._proxies.numbers import install as _install_numbers
from ._proxies.tensor_api import install as _install_tensor_api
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

_install_numbers()
_install_tensor_api()

# Public names that are imported on first use, and their modules. "" is for a submodule.
_LAZY = {
    "Cached": "_traces.cached",
    "Caveat": "_calls.caveats",
    "Differentiated": "_traces.gradients",
    "Guard": "_calls.guard",
    "NestedProxy": "_proxies.nested",
    "Refusal": "_traces.trace",
    "Trace": "_traces.trace",
    "autocast": "_proxies.switches",
    "backend": "_tracing.backend",
    "cached": "_tracing.cached",
    "clang": "",
    "data_dependent_shapes": "_proxies.switches",
    "define_op": "_proxies.define",
    "infer": "_tracing.tracing",
    "is_constant": "_traces.trace",
    "load": "_traces.files",
    "no_grad": "_proxies.switches",
    "onnx": "",
    "opinfo": "",
    "prims": "",
    "propagate": "_tracing.propagate",
    "ragged": "_proxies.nested",
    "target": "_proxies.switches",
    "torch": "",
    "trace": "_tracing.tracing",
}

__all__ = [
    "Cached",
    "Caveat",
    "DataDependentError",
    "Differentiated",
    "Dim",
    "Function",
    "Graph",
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
    "TraceWarning",
    "UndecidableError",
    "UnsupportedError",
    "__version__",
    "autocast",
    "backend",
    "cached",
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
    "load",
    "memory_format",
    "no_grad",
    "preserve_format",
    "propagate",
    "ragged",
    "strided",
    "target",
    "trace",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import clang as clang
    from . import onnx as onnx
    from . import opinfo as opinfo
    from . import prims as prims
    from . import torch as torch
    from ._calls.caveats import Caveat as Caveat
    from ._calls.guard import Guard as Guard
    from ._proxies.define import define_op as define_op
    from ._proxies.nested import NestedProxy as NestedProxy
    from ._proxies.nested import ragged as ragged
    from ._proxies.switches import autocast as autocast
    from ._proxies.switches import data_dependent_shapes as data_dependent_shapes
    from ._proxies.switches import no_grad as no_grad
    from ._proxies.switches import target as target
    from ._traces.cached import Cached as Cached
    from ._traces.files import load as load
    from ._traces.gradients import Differentiated as Differentiated
    from ._traces.trace import Refusal as Refusal
    from ._traces.trace import Trace as Trace
    from ._traces.trace import is_constant as is_constant
    from ._tracing.backend import backend as backend
    from ._tracing.cached import cached as cached
    from ._tracing.propagate import propagate as propagate
    from ._tracing.tracing import infer as infer
    from ._tracing.tracing import trace as trace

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
