"""Ops defined from Python."""

from __future__ import annotations

from .. import _core
from .._errors import MetaTypeError, MetaValueError, UnsupportedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# What Trace.run calls for each leaf that was given an implementation.
implementations: dict[_core.Op, Callable[..., Any]] = {}

# By path, for trace files.
definitions: dict[str, _core.Function] = {}

_BUILT_IN_SCOPES = ("torch", "Tensor", "aten", "clang", "prims")
_TYPES = {"TensorProxy": "Tensor", "SymInt": "int", "SymFloat": "float"}


def define_op(
    path: str,
    *,
    leaf: bool = False,
    run: Callable[..., Any] | None = None,
    mutates: bool = False,
    random: bool = False,
    unsupported: str | None = None,
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator that makes a function one overload of an op of the "custom" layer.

    The function's annotations give the types by which overloads are chosen, in the order of their
    definitions. By default its body is the op's decomposition.

    Args:
        path: Such as "mylib.swish".
        leaf: The body is a meta function: it checks its arguments and returns proxies that describe
            the results. No lowering removes a leaf.
        run: A leaf's implementation on real tensors, for `Trace.run`. It takes every argument by
            position.
        mutates: The leaf writes to its first argument, and returns it.
        random: The leaf draws random numbers, so passes must not merge or drop it.
        unsupported: Why a call that fits this overload is refused. The body is not used.
    """
    scope, _, name = path.partition(".")
    if not (path.isascii() and scope.isidentifier() and name.isidentifier()):
        raise MetaValueError(f"an op's path has the form 'mylib.name', unlike {path!r}")
    if scope in _BUILT_IN_SCOPES:
        raise MetaValueError(f"{scope} is a built-in namespace: choose another for {name}")
    if not leaf and (run is not None or mutates or random):
        raise MetaValueError("run, mutates and random describe a leaf: pass leaf=True")

    def define(function: Callable[..., Any]) -> Callable[..., Any]:
        params = _parameters(function)
        keywords = [param[0] for param in params if param[3]]

        def body(*args: Any) -> Any:
            if unsupported is not None:
                raise UnsupportedError(f"this overload of {path} is not supported: {unsupported}")
            count = len(args) - len(keywords)
            return function(*args[:count], **dict(zip(keywords, args[count:], strict=True)))

        op, overloads = _core.define_op(scope, name, params, body, leaf, mutates, random)
        definitions[path] = overloads
        if run is not None:
            implementations[op] = run
        return overloads

    return define


def _parameters(function: Callable[..., Any]) -> list[tuple[Any, ...]]:
    import inspect

    params = []
    for param in inspect.signature(function, eval_str=True).parameters.values():
        if param.kind in (param.VAR_POSITIONAL, param.VAR_KEYWORD):
            raise MetaTypeError(f"an op cannot take {param}: take a list, or name each one")
        type_name, optional = _describe(param.annotation)
        default = () if param.default is param.empty else (param.default,)
        keyword_only = param.kind is param.KEYWORD_ONLY
        params.append(
            (param.name, type_name, optional or param.default is None, keyword_only, *default)
        )
    return params


def _describe(annotation: Any) -> tuple[str, bool]:
    """The name of a type, and whether it allows None. Unknown names stand for anything."""
    import types
    import typing

    members = typing.get_args(annotation)
    if typing.get_origin(annotation) in (typing.Union, types.UnionType):
        names = {_describe(member)[0] for member in members if member is not type(None)}
        if "Tensor" in names and len(names) > 1 and names <= {"Tensor", "int", "float", "bool"}:
            names = {"Operand"}
        return names.pop() if len(names) == 1 else "", type(None) in members
    name = getattr(annotation, "__name__", "")
    if members and name in ("list", "List", "tuple", "Tuple", "Sequence"):
        return f"{_describe(members[0])[0]}[]", False
    return _TYPES.get(name, name), False
