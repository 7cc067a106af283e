"""The functions of torch that are not ops: they parse Python's data, or only read metadata."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import _core
from . import control_flow, data


def _method(name: str) -> Callable[..., Any]:
    def function(input: Any, *args: Any, **kwargs: Any) -> Any:
        tensor = input if isinstance(input, _core.TensorProxy) else _core.as_current(input)
        return getattr(tensor, name)(*args, **kwargs)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"The same as `input.{name}()`."
    return function


def result_type(tensor: Any, other: Any) -> Any:
    """The dtype of an arithmetic op on two tensors or numbers."""
    return _core.result_type(tensor, other)


def promote_types(type1: Any, type2: Any) -> Any:
    """The smallest dtype that holds both."""
    return _core.promote_types(type1, type2)


def can_cast(from_: Any, to: Any) -> bool:
    """Whether a result of one dtype may be written to a tensor of the other."""
    return _core.can_cast(from_, to)


def broadcast_shapes(*shapes: Any) -> Any:
    """The shape that tensors of these shapes broadcast to. An integer is a shape of one size."""
    return _core.broadcast_shapes([s if isinstance(s, (tuple, list)) else (s,) for s in shapes])


_OWN: tuple[Callable[..., Any], ...] = (
    *(data.tensor, data.as_tensor, data.asarray, data.from_numpy),
    *(result_type, promote_types, can_cast, broadcast_shapes),
    *map(_method, ("numel", "get_device", "is_same_size", "is_nonzero", "is_signed")),
    *map(_method, ("is_floating_point", "is_complex", "is_conj", "is_neg", "is_inference")),
    *map(_method, ("detach_", "is_distributed")),
)

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"torch.{function.__name__}": function for function in _OWN},
    "clang.flex_attention": control_flow.flex_attention,
    "torch.is_tensor": _core.is_tensor,
    **{f"prims.{n}": getattr(control_flow, n) for n in ("cond", "while_loop", "scan", "map")},
}
