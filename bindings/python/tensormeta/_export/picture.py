"""A trace as a Graphviz picture."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._core import Graph, Names, Node, TensorProxy, free_symbols
from .._errors import MetaValueError, UnsupportedError
from .._proxies.values import is_symbolic, leaves, type_text

if TYPE_CHECKING:
    from .._core import Recording

_HEADER = """digraph trace {
  graph [fontname=Helvetica, fontsize=11, labeljust=l, nodesep=0.25, ranksep=0.3, newrank=true];
  node [fontname=Helvetica, fontsize=10, shape=box, style="rounded,filled", color="#64748b",
        height=0.3, margin="0.1,0.04"];
  edge [color="#64748b", arrowsize=0.6];"""
_COLORS = {
    "end": "#dcfce7",
    "module": "#ede9fe",
    "view": "white",
    "write": "#fee2e2",
    "op": "#dbeafe",
}
_MOST_TYPES_SHOWN = 3


class Picture:
    """Graphviz source, which notebooks show as a picture if `dot` is installed.

    Attributes:
        dot: The source.
    """

    def __init__(self, dot: str) -> None:
        self.dot = dot

    def __repr__(self) -> str:
        return self.dot

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a .dot file, or renders an .svg, .png or .pdf with Graphviz's `dot`."""
        path = Path(path)
        kind = path.suffix.lower().lstrip(".")
        if kind not in ("dot", "svg", "png", "pdf"):
            raise MetaValueError(f"{path.name} must end in .dot, .svg, .png or .pdf")
        path.write_bytes(self.dot.encode() if kind == "dot" else self._render(kind))

    def _repr_svg_(self) -> str | None:
        return self._render("svg").decode() if shutil.which("dot") else None

    def _render(self, kind: str) -> bytes:
        if shutil.which("dot") is None:
            raise UnsupportedError(
                "rendering needs Graphviz's dot: install it, or save a .dot file"
            )
        command = ["dot", f"-T{kind}"]
        return subprocess.run(
            command, input=self.dot.encode(), capture_output=True, check=True
        ).stdout


def _quoted(*lines: str) -> str:
    """A DOT string in which nothing is markup, an entity or an escape."""

    def escape(line: str) -> str:
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
        return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")

    return '"' + "\\n".join(map(escape, lines)) + '"'


@dataclass(eq=False)
class _Box:
    number: int
    title: str
    kind: str
    # What other boxes read from it, by identity.
    types: dict[Any, str] = field(default_factory=dict)

    def statement(self) -> str:
        types = list(self.types.values())
        if len(types) > _MOST_TYPES_SHOWN:
            types[_MOST_TYPES_SHOWN:] = [f"and {len(types) - _MOST_TYPES_SHOWN} more"]
        label = _quoted(self.title, *types)
        return f'n{self.number} [label={label}, fillcolor="{_COLORS[self.kind]}"];'


@dataclass(eq=False)
class _Frame:
    """Names the cluster of a graph. Unlike those of modules, two with one title stay apart."""

    title: str

    def __str__(self) -> str:
        return self.title


@dataclass
class _Cluster:
    boxes: list[_Box] = field(default_factory=list)
    inner: dict[str | _Frame, _Cluster] = field(default_factory=dict)


def _key(value: Any) -> Any:
    return value.value_id if isinstance(value, TensorProxy) else str(value)


def _label(value: Any) -> str:
    return type_text(value, with_device=False) if isinstance(value, TensorProxy) else str(value)


class _Drawing:
    def __init__(self, recording: Recording, depth: int | None) -> None:
        self._depth = depth
        self._count = 0
        self._root = _Cluster()
        self._makers: dict[Any, _Box] = {}
        self._edges: dict[tuple[int, int], None] = {}
        # The last module drawn closed, which takes the following nodes of the same call.
        self._closed: tuple[list[str], _Box] | None = None
        # The frames around the graph that is being drawn, and the module that its node is in.
        self._frames: list[str | _Frame] = []
        self._module: list[str] = []

        names = Names(recording)
        for name, value in recording.inputs():
            box = self._new_box(
                [], names.of(value) if isinstance(value, TensorProxy) else name, "end"
            )
            box.types[_key(value)] = _label(value)
            self._makers[_key(value)] = box
        for node in recording.nodes():
            self._add(node)
        self._connect(recording.outputs(), self._new_box([], "outputs", "end"))

    def _new_box(self, path: list[str], title: str, kind: str) -> _Box:
        cluster = self._root
        is_below = path[: len(self._module)] == self._module
        for name in [*self._frames, *(path[len(self._module) :] if is_below else path)]:
            cluster = cluster.inner.setdefault(name, _Cluster())
        self._count += 1
        cluster.boxes.append(_Box(self._count, title, kind))
        return cluster.boxes[-1]

    def _box_for(self, node: Node) -> _Box:
        path = node.module_path.split(".") if node.module_path else []
        if self._depth is not None and len(path) >= self._depth:
            path = path[: self._depth]
            if self._closed is None or self._closed[0] != path:
                self._closed = path, self._new_box(path[:-1], path[-1], "module")
            return self._closed[1]
        self._closed = None
        results = [value for value in node.outputs if isinstance(value, TensorProxy)]
        is_view = results and any(map(results[0].shares_storage, node.operands))
        kind = "write" if node.written else "view" if is_view else "op"
        box = self._new_box(path, node.op.name.removeprefix("__").removesuffix("__"), kind)
        box.types.update({_key(value): _label(value) for value in node.outputs})
        return box

    def _add(self, node: Node) -> None:
        if not node.is_leaf and not node.children:
            return  # It did nothing.
        path = node.module_path.split(".") if node.module_path else []
        is_open = self._depth is None or len(path) < self._depth
        pairs = zip(node.op.params, node.args, strict=True)
        graphs = [(name, arg) for name, arg in pairs if is_open and isinstance(arg, Graph)]
        ends = [self._add_graph(node, path, name, graph) for name, graph in graphs]
        box = self._box_for(node)
        # The graphs show what reads each captured tensor.
        self._connect(node.args[:-1] if graphs else node.args, box)
        self._edges.update({(end.number, box.number): None for end in ends})
        for value in (*node.outputs, *node._made_symbols()):
            self._makers[_key(value)] = box

    def _add_graph(self, node: Node, path: list[str], name: str, graph: Graph) -> _Box:
        """Draws it in a frame of its own, and gives the box of its outputs."""
        outer = self._frames, self._module
        title = _Frame(f"{node.op.name}: {name.removesuffix('_graph')}")
        self._frames = [*self._frames, *path[len(self._module) :], title]
        self._module, self._closed = path, None
        if graph.params:
            start = self._new_box(path, "inputs", "end")
            start.types.update({_key(param): _label(param) for param in graph.params})
            self._makers.update(dict.fromkeys(start.types, start))
        for inner in graph.nodes:
            self._add(inner)
        end = self._new_box(path, "outputs", "end")
        self._connect(graph.outputs, end)
        (self._frames, self._module), self._closed = outer, None
        return end

    def _connect(self, values: Any, reader: _Box) -> None:
        for item in leaves(values):
            is_tensor = isinstance(item, TensorProxy)
            for value in [item] if is_tensor else free_symbols(item) if is_symbolic(item) else []:
                maker = self._makers.get(_key(value))
                if maker is not None and maker is not reader:
                    maker.types[_key(value)] = _label(value)
                    self._edges[maker.number, reader.number] = None

    def _statements(self, cluster: _Cluster, indent: str) -> Iterator[str]:
        for box in cluster.boxes:
            yield indent + box.statement()
        for name, inner in cluster.inner.items():
            # A container that holds only one module shares its frame.
            while not inner.boxes and len(inner.inner) == 1:
                ((child, inner),) = inner.inner.items()
                name = f"{name}.{child}"
            if len(inner.boxes) == 1 and not inner.inner:
                (box,) = inner.boxes
                title = f"{name}{'.' if box.kind == 'module' else ': '}{box.title}"
                yield indent + replace(box, title=title).statement()
                continue
            self._count += 1
            yield f"{indent}subgraph cluster_{self._count} {{"
            style = 'style="rounded,filled"; color="#cbd5e1"; fillcolor="#64748b10";'
            yield f"{indent}  label={_quoted(str(name))}; {style}"
            yield from self._statements(inner, indent + "  ")
            yield indent + "}"

    def source(self) -> str:
        edges = [f"  n{start} -> n{end};" for start, end in self._edges]
        return "\n".join([_HEADER, *self._statements(self._root, "  "), *edges, "}", ""])


def draw(recording: Recording, depth: int | None) -> Picture:
    if depth is not None and depth < 1:
        raise MetaValueError(f"depth must be at least 1, not {depth}")
    return Picture(_Drawing(recording, depth).source())
