"""The tensors that traced code sees, and the mode that catches torch's functions."""

from __future__ import annotations

import contextlib
from typing import Any, NoReturn

import torch
from torch.overrides import TorchFunctionMode

from .. import _core
from .._calls.caveats import note_text
from .._errors import UndecidableError, UnsupportedError
from .._proxies import tensor_api
from .._proxies.values import call
from . import private


class TracedTensor(torch.Tensor):
    """A torch.Tensor that stands for a TensorProxy.

    Its methods and attributes go straight to the native module. To torch's C++ it is one int64 with
    no data, which its argument parser takes wherever any tensor could be valid.
    """

    __slots__ = ("_proxy",)
    __torch_function__ = classmethod(_core.torch_function)
    layout = torch.strided

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> NoReturn:
        raise UnsupportedError(
            f"{func} was called on a traced tensor from compiled code, which tracing cannot see "
            "into. Call torch's Python functions, or wrap the code in a torch.library custom op"
        )

    def __repr__(self) -> str:  # type: ignore[override]
        note_text(tensor_api.describe(self))
        return repr(_core.as_proxy(self))

    def __dir__(self) -> list[str]:
        return dir(type(self))

    def __copy__(self) -> Any:
        return call("aten.alias", self)

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise UnsupportedError("a traced tensor has no data to pickle: return it from the trace")

    __deepcopy__ = tensor_api.deep_copy


def format_tensor(self: Any, spec: str) -> str:
    """An integer from data follows the example, since it may well be a key such as "expert_3"."""
    if self.ndim == 0 and spec:
        return format(_core.guard(_core.read_scalar(self)), spec)
    if self.ndim == 0 and not (self.is_floating_point() or self.is_complex()):
        with contextlib.suppress(UnsupportedError, UndecidableError):
            value = _core.read_scalar(self)
            if not any(type(symbol) is _core.Dim for symbol in _core.free_symbols(value)):
                return format(_core.guard(value))
    note_text(tensor_api.describe(self))
    return repr(_core.as_proxy(self))


def _install() -> None:
    for name, member in tensor_api.members(TracedTensor, traced=True).items():
        setattr(TracedTensor, name, member)
    TracedTensor.__format__ = format_tensor  # type: ignore[method-assign]


_install()
proxy_slot = vars(TracedTensor)["_proxy"]
_CPU = torch.device("cpu")


def new_traced() -> Any:
    # It may be used again after inference mode has ended.
    if torch.is_inference_mode_enabled():
        with torch.inference_mode(False):
            return new_traced()
    return private.make_wrapper_subclass(TracedTensor, (), dtype=torch.int64, device=_CPU)


class Mode(TorchFunctionMode):
    """Sends each of torch's functions to `dispatch.resolve`'s answer for it."""

    __torch_function__ = _core.as_method(_core.torch_function)


MODE = Mode()
