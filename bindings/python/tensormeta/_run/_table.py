"""Which torch code runs each leaf op."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch

from .._core import Node, Op
from .._errors import UnsupportedError
from .._proxies.define import implementations

Function = TypeVar("Function", bound=Callable[..., Any])

_BY_PATH: dict[str, Callable[..., Any]] = {}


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


def torch_arguments(node: Node) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The node's arguments as torch's function of the same name takes them."""
    args, kwargs = node._call_arguments()
    op = node.op
    if op.path == "torch.einsum":
        kwargs.pop("path", None)
    if op.scope != "nn" or "pool" not in op.name:
        return args, kwargs

    # One number for all dimensions is held as a list of one, which some pools do not take.
    def spelled(name: str, value: Any) -> Any:
        single = isinstance(value, tuple) and len(value) == 1
        return value[0] if single and not (name == "output_size" and "unpool" in op.name) else value

    return tuple(map(spelled, op.params, args)), {k: spelled(k, v) for k, v in kwargs.items()}


def call_for(node: Node) -> Call:
    """How to run a leaf."""
    op = node.op
    function = implementations.get(op) or _BY_PATH.get(op.path)
    if function is not None:
        return Call(function, node.args, {})
    function = op.target or torch_function(op)
    if function is None:
        fix = ": pass one as `run` to tensormeta.define_op" if op.layer == "custom" else ""
        raise UnsupportedError(f"{op.path} has no implementation to run{fix}")
    return Call(function, *torch_arguments(node))
