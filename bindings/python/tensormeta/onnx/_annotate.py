"""Writes inferred types into a ModelProto."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import onnx
import onnx.parser

from .._core import TensorProxy
from .._errors import MetaValueError, UnsupportedError

_OWN_DOMAIN = "ai.tensormeta"
_TYPE_NAMES = {"float32": "FLOAT", "float64": "DOUBLE", "float8_e8m0fnu": "FLOAT8E8M0"}

# ONNX has no assertion, so what must not happen is an index past the end of `nothing`.
_DYNAMIC_SLICE = """
<domain: "{domain}", opset_import: ["" : {opset}]>
DynamicSlice <sizes, out_of_range> (data, starts) => (window) {{
    sizes = Constant<value_ints: ints = @sizes>()
    nothing = Constant<value_ints = [0]>()
    shape = Shape(data)
    given = Cast<to = 7>(starts)
    is_negative = Less(given, nothing)
    from_end = Add(given, shape)
    wrapped = Where(is_negative, from_end, given)
    last = Sub(shape, sizes)
    lowered = Min(wrapped, last)
    clamped = Max(lowered, nothing)
    excess = Sub({start}, last)
    shortfall = Neg({start})
    overhang = Max(excess, shortfall, nothing)
    checked = Gather(nothing, overhang)
    first = Add({start}, checked)
    ends = Add(first, sizes)
    window = Slice(data, first, ends)
}}
"""


def annotated(
    source: str | bytes, tensors: Mapping[str, TensorProxy], dim_params: Mapping[str, str]
) -> onnx.ModelProto:
    data = Path(source).read_bytes() if isinstance(source, str) else source
    try:
        model: onnx.ModelProto = onnx.ModelProto.FromString(data)
    except Exception as error:  # It also reads the parts that inference skips.
        name = source if isinstance(source, str) else "the model"
        raise MetaValueError(f"{name}: it is damaged: {error}") from error
    graph = model.graph
    described = {value.name for value in (*graph.input, *graph.output, *graph.value_info)}
    described.update(initializer.name for initializer in graph.initializer)
    graph.value_info.extend(onnx.ValueInfoProto(name=n) for n in tensors if n not in described)
    for value in (*graph.input, *graph.output, *graph.value_info):
        if value.name in tensors:
            _write_type(value.type.tensor_type, tensors[value.name], dim_params)
    _define_dynamic_slice(model)
    return model


def _write_type(target: Any, tensor: TensorProxy, dim_params: Mapping[str, str]) -> None:
    dtype = tensor.dtype.name
    target.elem_type = getattr(
        onnx.TensorProto, _TYPE_NAMES.get(dtype) or dtype.upper().replace("_", "")
    )
    target.shape.SetInParent()
    del target.shape.dim[tensor.ndim :]
    for axis, size in enumerate(tensor.shape):
        dim = target.shape.dim[axis] if axis < len(target.shape.dim) else target.shape.dim.add()
        if type(size) is int:
            dim.dim_value = size
        else:
            dim.dim_param = dim_params.get(str(size), str(size))


def _nodes(graph: Any) -> Iterator[Any]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.type == onnx.AttributeProto.GRAPH:
                yield from _nodes(attribute.g)


def _define_dynamic_slice(model: onnx.ModelProto) -> None:
    """Adds our op as a function of the model, so that any runtime can run it."""
    own = (_OWN_DOMAIN, "DynamicSlice")
    by_mode: dict[str, list[Any]] = {}
    for node in (node for body in (model.graph, *model.functions) for node in _nodes(body)):
        if (node.domain, node.op_type) == own:
            clamps = any(a.name == "out_of_range" and a.s == b"clamp" for a in node.attribute)
            by_mode.setdefault("clamp" if clamps else "raise", []).append(node)
    if not by_mode:
        return
    versions = {entry.domain or "ai.onnx": entry.version for entry in model.opset_import}
    for domain, version in {"ai.onnx": 13, _OWN_DOMAIN: 1}.items():
        if domain not in versions:
            model.opset_import.add(domain=domain.removeprefix("ai.onnx"), version=version)
    opset = versions.get("ai.onnx", 13)
    if opset < 12:
        raise UnsupportedError(
            f"DynamicSlice can be written from opset 12, and the model has {opset}"
        )
    for position in reversed(range(len(model.functions))):
        if (model.functions[position].domain, model.functions[position].name) == own:
            del model.functions[position]
    # A function cannot branch on a string, so a model that has both modes gets an overload of each.
    model.ir_version = max(model.ir_version, 10 if len(by_mode) > 1 else 8)
    for mode, nodes in by_mode.items():
        start = "clamped" if mode == "clamp" else "wrapped"
        function = onnx.parser.parse_function(
            _DYNAMIC_SLICE.format(domain=_OWN_DOMAIN, opset=opset, start=start)
        )
        for part in (function, *nodes) if len(by_mode) > 1 else ():
            part.overload = mode
        model.functions.append(function)
