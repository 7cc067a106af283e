"""A trace as JSON, for other tools to read."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .._calls.guard import guards_of
from .._core import Graph, Names, Node, Source, TensorProxy, free_symbols
from .._proxies.values import is_symbolic, is_torch_constant

if TYPE_CHECKING:
    from .._calls.boundary import Boundary
    from .._core import Recording

VERSION = 1


def _source(source: Source | None) -> dict[str, Any] | None:
    return None if source is None else {"file": source.file, "line": source.line}


def _assertions(node: Node) -> Iterator[Any]:
    """Those in its decomposition. One in a graph is listed there."""
    for child in node.children if node.is_leaf or not node.graphs else ():
        if child.op.path == "prims.check":
            yield child.args[0]
        else:
            yield from _assertions(child)


class _Encoder:
    def __init__(self, recording: Recording) -> None:
        self._names = Names(recording)
        # By storage, the first tensor on it.
        self._owners: dict[int, str] = {}
        self.tensors: dict[str, dict[str, Any]] = {}
        self.symbols: dict[str, dict[str, Any]] = {}

    def value(self, value: Any) -> Any:
        if value is None or type(value) in (int, bool, str):
            return value
        if isinstance(value, TensorProxy):
            return {"tensor": self._tensor(value)}
        if isinstance(value, Graph):
            return {"graph": self._graph(value)}
        if isinstance(value, (tuple, list)):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {key: self.value(item) for key, item in value.items()}
        if isinstance(value, slice):
            return {"slice": self.value((value.start, value.stop, value.step))}
        if is_symbolic(value):
            return {"expression": self.number(value)}
        if is_torch_constant(value):
            return {type(value).__name__: str(value).removeprefix("tensormeta.")}
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if isinstance(value, complex):
            return {"complex": self.value((value.real, value.imag))}
        if isinstance(value, (int, float, str)):
            return value
        return {"object": repr(value)}

    def number(self, number: Any) -> int | str:
        if type(number) is int:
            return number
        for symbol in free_symbols(number):
            least, greatest = getattr(symbol, "bounds", (None, None))
            self.symbols[str(symbol)] = {
                "dtype": symbol.dtype.name,
                "min": least,
                "max": greatest,
                "example": getattr(symbol, "example", None),
            }
        return str(number)

    def _tensor(self, tensor: TensorProxy) -> str:
        name = self._names.of(tensor)
        if name not in self.tensors:
            self.tensors[name] = {
                "dtype": tensor.dtype.name,
                "device": str(tensor.device),
                "shape": list(map(self.number, tensor.shape)),
                "strides": list(map(self.number, tensor.stride())),
                "offset": self.number(tensor.storage_offset()),
                "storage": self._owners.setdefault(tensor.storage_id, name),
                "requires_grad": tensor.requires_grad,
            }
        return name

    def _graph(self, graph: Graph) -> dict[str, Any]:
        return {
            "inputs": self.value(graph.inputs),
            "nodes": [self.node(node) for node in graph.nodes],
            "outputs": self.value(graph.outputs),
        }

    def node(self, node: Node) -> dict[str, Any]:
        op = node.op
        return {
            "op": op.path,
            "layer": op.layer,
            "args": dict(zip(op.params, self.value(node.args), strict=True)),
            "result": self.value(node.result),
            "module": node.module_path,
            "source": _source(node.source),
            "assertions": [self.number(c) for c in _assertions(node)] if node._assertions() else [],
        }


def to_json(recording: Recording, boundary: Boundary) -> str:
    encoder = _Encoder(recording)
    document = {
        "version": VERSION,
        "name": boundary.name,
        "inputs": [{"name": n, "value": encoder.value(v)} for n, v in recording.inputs()],
        "weights": [{"name": n, "value": encoder.value(v)} for n, v in recording.captured()],
        "guards": [
            {"kind": guard.kind, "text": str(guard), "source": _source(guard.source)}
            for guard in guards_of(recording)
        ],
        "nodes": [encoder.node(node) for node in recording.nodes()],
        "outputs": encoder.value(recording.outputs()),
        "tensors": encoder.tensors,
        "symbols": encoder.symbols,
    }
    return json.dumps(document, allow_nan=False)
