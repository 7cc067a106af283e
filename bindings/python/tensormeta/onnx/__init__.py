"""ONNX models: their shapes, and their programs as traces.

ONNX's ops are here too, by name, such as `tensormeta.onnx.Gemm`.
"""

from __future__ import annotations

import os

from .. import _core
from .._errors import MetaTypeError, MetaValueError
from .._proxies.namespace import namespace as _namespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from onnx import ModelProto

    from .._core import TensorProxy
    from .._traces.trace import Trace

    _Model = str | os.PathLike[str] | bytes | bytearray | memoryview | ModelProto

__all__ = ["annotate", "infer", "load", "register"]

_REGISTERED: dict[tuple[str, str], Callable[..., Any]] = {}


def infer(model: _Model, inputs: Mapping[str, Any] | None = None) -> dict[str, TensorProxy]:
    """The type of each tensor in the main graph, by name.

    Args:
        model: A path, the bytes of a file, or a ModelProto.
        inputs: Tensors, by name, whose sizes and dtypes replace those that the model declares.
    """
    return _open(model).infer(_given(inputs), _REGISTERED)[0]


def load(model: _Model, inputs: Mapping[str, Any] | None = None) -> Trace:
    """The model as a trace, which takes the graph's inputs and gives a tuple of its outputs.

    The arguments are those of `infer`. Weights are read when the trace first runs.
    """
    from ._trace import make_trace

    return make_trace(*_open(model).load(_given(inputs), _REGISTERED))


def annotate(model: _Model, inputs: Mapping[str, Any] | None = None) -> ModelProto:
    """A copy of the model with the type of each tensor in its main graph filled in.

    The arguments are those of `infer`. It needs the onnx package. External data stays in its files.
    """
    from ._annotate import annotated

    source = _path_or_bytes(model)
    return annotated(source, *_open(source).infer(_given(inputs), _REGISTERED))


def register(domain: str, op: str, fn: Callable[..., Any] | None) -> None:
    """Supplies an op for every model that is read from now on, or with None takes it away.

    `fn(*inputs, **attributes)` gets proxies, and None for an input that is left out. It calls
    tensormeta's ops, and returns a tensor or a tuple of them. It comes before a built-in op.
    """
    if not (isinstance(domain, str) and isinstance(op, str) and (fn is None or callable(fn))):
        raise MetaTypeError("register() takes a domain and an op type as strings, and a function")
    key = ("" if domain == "ai.onnx" else domain, op)
    if fn is None:
        _REGISTERED.pop(key, None)
    else:
        _REGISTERED[key] = fn


def _path_or_bytes(model: Any) -> str | bytes:
    if isinstance(model, (str, os.PathLike)):
        return os.fsdecode(model)
    if isinstance(model, (bytes, bytearray, memoryview)):
        return bytes(model)
    if type(model).__name__ != "ModelProto":
        raise MetaTypeError(f"a model is a path, bytes or a ModelProto, not {type(model).__name__}")
    try:
        return bytes(model.SerializeToString())
    except Exception as error:  # Each implementation of protobuf has its own.
        raise MetaValueError(
            "a ModelProto of over 2 GB cannot be read: save it with external data, and pass a path"
        ) from error


def _open(model: Any) -> _core.OnnxModel:
    source = _path_or_bytes(model)
    if isinstance(source, bytes):
        return _core.OnnxModel.from_bytes(source)
    if "\0" in source:
        raise MetaValueError("a path must not have a null character: pass a model's data as bytes")
    return _core.OnnxModel.open(os.fsencode(source))


def _given(inputs: Mapping[str, Any] | None) -> dict[str, Any]:
    if inputs is None:
        return {}
    if not hasattr(inputs, "items") or not all(isinstance(name, str) for name in inputs):
        raise MetaTypeError("inputs must be a dict from the names of the model's inputs to tensors")
    return dict(inputs)


__getattr__, _op_names = _namespace(__name__)


def __dir__() -> list[str]:
    return [*__all__, *_op_names()]
