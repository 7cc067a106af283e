"""Infers every value of an exported program or an FX graph."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import fx
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind

from .. import _core
from .._errors import MetaError, MetaTypeError
from .._frontend import patches
from .._proxies.switches import autocast, data_dependent_shapes
from .._proxies.values import map_leaves
from .torch_symbols import TorchSymbols
from .tracing import infer


def _with_grad_mode(enabled: bool, body: Callable[..., Any], *operands: Any) -> Any:
    with torch.set_grad_enabled(enabled):
        return body(*operands)


def _with_autocast(
    device: str, dtype: Any, enabled: bool, _cache: Any, body: Any, *args: Any
) -> Any:
    with autocast(device, dtype or torch.get_autocast_dtype(device), enabled):
        return body(*args)


def _nothing(*_args: Any, **_kwargs: Any) -> None:
    return None


def _to(a: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    """ATen takes the memory format by position too."""
    if args and isinstance(args[-1], torch.memory_format):
        args, kwargs = args[:-1], {**kwargs, "memory_format": args[-1]}
    return torch.ops.aten.to(a, *args, **kwargs)


# The bookkeeping that export adds, and its other spellings of public calls.
_STRUCTURAL: dict[str, Callable[..., Any]] = {
    "wrap_with_set_grad_enabled": _with_grad_mode,
    "wrap_with_autocast": _with_autocast,
    "aten::_assert_tensor_metadata": _nothing,
    "aten::_linalg_check_errors": _nothing,
    "aten::lift_fresh_copy": torch.clone,
    "aten::nonzero_numpy": functools.partial(torch.nonzero, as_tuple=True),
    "aten::to": _to,
}


def _snapshot(value: Any) -> Any:
    """Later in-place ops change a tensor's handle, so each node keeps one of its own."""
    traced = (torch.Tensor, torch.SymInt, torch.SymFloat, torch.SymBool)
    return map_leaves(lambda x: _core.as_ours(x) if isinstance(x, traced) else x, value)


class _Inference(fx.Interpreter):
    def __init__(self, module: fx.GraphModule) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self.values: dict[str, Any] = {}

    def run_node(self, n: fx.Node) -> Any:
        try:
            value = super().run_node(n)
        except MetaError as error:
            error.args = (f"{error} (at the node {n.name})",)
            raise
        if not isinstance(value, torch.nn.Module):
            self.values[n.name] = _snapshot(value)
        return value

    def call_function(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # ATen's operators and the higher-order ones have a namespace and a name.
        name = target.name().partition(".")[0] if hasattr(target, "namespace") else ""
        if name in _STRUCTURAL:
            args = map_leaves(_interpreted, args)
            return _STRUCTURAL[name](*args, **kwargs)
        if name and "::" not in name:
            args = map_leaves(_interpreted, args)
        return patches.in_place_of(target)(*args, **kwargs)


def _interpreted(value: Any) -> Any:
    return _Inference(value).run if isinstance(value, fx.GraphModule) else value


def _declared_input(placeholder: fx.Node, program: ExportedProgram) -> Any:
    value = placeholder.meta["val"]
    symbols = TorchSymbols(program.range_constraints)
    if not isinstance(value, torch.Tensor):
        return symbols.number(value)
    shape = list(map(symbols.number, value.shape))
    static = all(type(size) is int for size in shape)
    strides = value.stride() if static else None
    return _core.TensorProxy(shape, value.dtype, value.device, strides=strides)


def _user_inputs(program: ExportedProgram, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    specs = program.graph_signature.input_specs
    placeholders = program.graph.find_nodes(op="placeholder")
    users = [p for p, s in zip(placeholders, specs, strict=True) if s.kind == InputKind.USER_INPUT]
    if not args and not kwargs:
        return [_declared_input(placeholder, program) for placeholder in users]
    spec = program.call_spec.in_spec
    positional, keywords = spec.unflatten(range(spec.num_leaves))
    names = list(keywords)
    ordered = {name: kwargs[name] for name in names if name in kwargs} | kwargs
    try:
        return spec.flatten_up_to((args, ordered))
    except ValueError as error:
        raise MetaTypeError(
            f"the program was exported with {len(positional)} positional arguments and "
            f"the keywords {names}, and these arguments have another structure: {error}"
        ) from None


def _run_exported(inference: _Inference, program: ExportedProgram, *user_inputs: Any) -> None:
    stored = {**program.state_dict, **program.constants}
    remaining = iter(user_inputs)
    values = []
    for spec in program.graph_signature.input_specs:
        if spec.kind == InputKind.USER_INPUT:
            values.append(next(remaining))
        else:
            values.append(None if spec.target is None else stored[spec.target])
    inference.run(*values, enable_io_processing=False)


def _run_graph(inference: _Inference, /, *args: Any, **kwargs: Any) -> None:
    bound = inspect.signature(inference.module.forward).bind(*args, **kwargs)
    bound.apply_defaults()
    inference.run(*bound.args)


def propagate(program: Any, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """The value of each node of an ExportedProgram or a GraphModule, by name, as proxies.

    Arguments are as for `trace`. An exported program that gets none takes those that it was
    exported with, symbolic sizes included.
    """
    if isinstance(program, ExportedProgram):
        inference = _Inference(program.graph_module)
        run = functools.partial(_run_exported, inference, program)
        args, kwargs = tuple(_user_inputs(program, args, kwargs)), {}
    elif isinstance(program, fx.GraphModule):
        inference = _Inference(program)
        run = functools.partial(_run_graph, inference)
    else:
        raise MetaTypeError(
            f"propagate() takes an ExportedProgram or a GraphModule, not {type(program).__name__}: "
            "use tensormeta.trace for modules and functions"
        )
    with data_dependent_shapes():
        infer(run, *args, **kwargs)
    return inference.values
