"""Which torch code runs each leaf op."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import torch

from .. import _core
from .._core import Node, Op, TensorProxy
from .._errors import UnsupportedError
from .._proxies.define import implementations
from .._proxies.values import leaves

Function = TypeVar("Function", bound=Callable[..., Any])

_BY_PATH: dict[str, Callable[..., Any]] = {}
# torch does not take these ops' arguments in the form that a node holds them.
_SPELLED_OTHERWISE = {
    "aten.tensor",
    "torch.tensordot",
    "torch.nn.functional.fold",
    "torch.nn.functional.unfold",
    "torch.rsub",
    "torch.unique_consecutive",
}


def leaf(path: str) -> Callable[[Function], Function]:
    """Implements the leaf op at `path`, for one that torch cannot run under that name."""

    def register(function: Function) -> Function:
        _BY_PATH[path] = function
        return function

    return register


def prim(name: str) -> Callable[[Function], Function]:
    """Implements `prims.<name>`."""
    return leaf(f"prims.{name}")


def prims(**functions: Callable[..., Any]) -> None:
    """Implements prims by functions that already take the same arguments."""
    for name, function in functions.items():
        prim(name)(function)


class Call(NamedTuple):
    """A function, and arguments that still hold proxies and symbols."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def torch_function(op: Op) -> Callable[..., Any] | None:
    """What has the op's name in torch."""
    root, *names = op.path.split(".")
    roots = {"torch": torch, "Tensor": torch.Tensor, "aten": torch.ops.aten}
    if root not in roots:
        return None
    found: Any = functools.reduce(
        lambda scope, name: getattr(scope, name, None), names, roots[root]
    )
    if found is None and "mutates" in op.traits and len(names) == 1:
        found = getattr(torch.Tensor, names[-1], None)  # Most in-place ops are methods alone.
    return found if callable(found) else None


def function_at(path: str) -> Callable[..., Any] | None:
    """What runs the built-in op at `path`."""
    if path in _BY_PATH or not _core.has_function(path):
        return _BY_PATH.get(path)
    return torch_function(_core.function(path).overloads[0])


def torch_arguments(node: Node) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The node's arguments as torch's function of the same name takes them."""
    args, kwargs = node._call_arguments()
    op = node.op
    if op.path == "torch.einsum":
        kwargs.pop("path", None)
    if op.path == "Tensor.__setitem__" and len(args[1]) == 1:
        args = (args[0], *args[1], args[2])  # x[True] = y converts y, and x[True,] = y does not.
    if op.name in ("im2col", "col2im"):  # They take pairs, where a node may hold one number.
        args = tuple(a * 2 if isinstance(a, tuple) and len(a) == 1 else a for a in args)
    if op.scope != "nn" or "pool" not in op.name:
        return args, kwargs

    # One number for all dimensions is held as a list of one, which some pools do not take.
    def spelled(name: str, value: Any) -> Any:
        single = isinstance(value, tuple) and len(value) == 1
        return value[0] if single and not (name == "output_size" and "unpool" in op.name) else value

    return tuple(map(spelled, op.params, args)), {k: spelled(k, v) for k, v in kwargs.items()}


def _count_tensors(values: Iterable[Any]) -> int:
    return sum(type(value) is TensorProxy for value in values)


def runs_by_name(node: Node) -> bool:
    """Whether torch's function of the same name gives what the node recorded."""
    op = node.op
    if op.layer == "custom" and op.path in _BY_PATH:
        return True
    if op.layer != "torch" or op.path in _SPELLED_OTHERWISE or torch_function(op) is None:
        return False
    # A nested tensor is one argument to torch, and several tensors to the trace.
    for whole, parts in ((node.args, node.operands), (node.result, node.outputs)):
        if _count_tensors(leaves(whole)) != _count_tensors(parts):
            return False
    return True


def _stacked_rows(node: Node) -> dict[str, Any]:
    """What a loop needs to know of the results that it stacks, if it makes no trip."""
    if node.op.path == "prims.cond":
        return {}
    carries = dict(zip(node.op.params, node.args, strict=True)).get("init", ())
    return {"rows": tuple((t.shape[1:], t.dtype, t.device) for t in node.result[len(carries) :])}


def call_for(node: Node) -> Call:
    """How to run a leaf, or a node that runs by name."""
    op = node.op
    function = implementations.get(op) or _BY_PATH.get(op.path)
    if function is not None:
        return Call(function, node.args, _stacked_rows(node) if node.graphs else {})
    function = op.target or torch_function(op)
    if function is None:
        fix = ": pass one as `run` to tensormeta.define_op" if op.layer == "custom" else ""
        raise UnsupportedError(f"{op.path} has no implementation to run{fix}")
    return Call(function, *torch_arguments(node))
