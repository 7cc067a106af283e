"""Times ONNX shape inference from a file, beside the other tools, and its growth.

    python benchmarks/onnx_inference.py [MODEL.onnx ...]

Without models it writes transformers of its own: a usual one, one with ten times the weights, and
one with ten times the layers. Time and memory should follow the layers and not the weights.
"""

from __future__ import annotations

import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

import tensormeta as tm

HEAD = 64
# Layers and width.
SIZES = {"usual": (6, 384), "weights x10": (6, 1216), "layers x10": (60, 384)}


def with_onnxruntime(path: Path) -> object:
    tool = import_module("onnxruntime.tools.symbolic_shape_infer").SymbolicShapeInference
    return tool.infer_shapes(onnx.load(path), auto_merge=True)


def with_onnx_shape_inference(path: Path) -> object:
    model = import_module("onnx_ir").load(path)
    return import_module("onnx_shape_inference").infer_symbolic_shapes(model)


ENGINES: dict[str, Callable[[Path], object]] = {
    "tensormeta": tm.onnx.infer,
    "onnx": lambda path: onnx.shape_inference.infer_shapes(path.read_bytes(), data_prop=True),
    "onnxruntime": with_onnxruntime,
    "onnx-shape-inference": with_onnx_shape_inference,
}


def transformer(layers: int, width: int) -> onnx.ModelProto:
    """With its sizes computed from shapes, as exporters write them."""
    nodes: list[onnx.NodeProto] = []
    weights: list[onnx.TensorProto] = []

    def op(kind: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(kind, inputs, [f"/layer/{kind}_{len(nodes)}"], **attributes))  # type: ignore[arg-type]
        return nodes[-1].output[0]

    def weight(*shape: int) -> str:
        weights.append(numpy_helper.from_array(np.ones(shape, np.float32), f"w{len(weights)}"))
        return weights[-1].name

    def ints(value: int | list[int]) -> str:
        return op("Constant", value=numpy_helper.from_array(np.array(value)))

    def reshaped(x: str, *rest: int) -> str:
        kept = [op("Unsqueeze", op("Gather", op("Shape", x), ints(i)), ints([0])) for i in (0, 1)]
        return op("Reshape", x, op("Concat", *kept, ints(list(rest)), axis=0))

    def linear(x: str, features: int, out: int) -> str:
        return op("Add", op("MatMul", x, weight(features, out)), weight(out))

    x = "x"
    for _ in range(layers):
        normal = op("LayerNormalization", x, weight(width))
        q, k, v = (
            op("Transpose", reshaped(linear(normal, width, width), width // HEAD, HEAD), perm=order)
            for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        )
        heads = op("MatMul", op("Softmax", op("MatMul", q, k)), v)
        x = op(
            "Add",
            x,
            linear(reshaped(op("Transpose", heads, perm=[0, 2, 1, 3]), width), width, width),
        )
        x = op("Add", x, linear(op("Relu", linear(x, width, 4 * width)), 4 * width, width))
    given = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", "seq", width])
    graph = helper.make_graph(nodes, "transformer", [given], [onnx.ValueInfoProto(name=x)], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def best_time(engine: Callable[[Path], object], path: Path) -> float | None:
    """The least CPU time of up to ten tries, or None if it fails or is not installed."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 10 and sum(times) < 2):
        start = time.process_time()
        try:
            engine(path)
        except Exception:
            return None
        times.append(time.process_time() - start)
    return min(times)


def added_megabytes(path: Path) -> float:
    """The growth in a new process's own memory, which leaves out the mapped file."""
    script = """if True:
        import re, sys, tensormeta as tm
        def own(): return int(re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1])
        infer, before = tm.onnx.infer, own()
        types = infer(sys.argv[1])
        print(own() - before)
    """
    return int(subprocess.check_output([sys.executable, "-c", script, path])) / 1024


def models() -> Iterator[tuple[str, Path]]:
    yield from ((Path(name).name, Path(name)) for name in sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        for name, size in SIZES.items() if len(sys.argv) == 1 else ():
            onnx.save(transformer(*size), path := Path(folder, "model.onnx"))
            yield name, path


def main() -> None:
    logging.disable(logging.CRITICAL)
    print(f"| Model | File | Our memory | {' | '.join(ENGINES)} |")
    print("|---" * (3 + len(ENGINES)) + "|")
    for name, path in models():
        times = [best_time(engine, path) for engine in ENGINES.values()]
        cells = " | ".join("-" if t is None else f"{t * 1e3:.2f} ms" for t in times)
        file, memory = path.stat().st_size / 1e6, added_megabytes(path)
        print(f"| {name} | {file:.0f} MB | {memory:.1f} MB | {cells} |")


if __name__ == "__main__":
    main()
