"""Small ONNX models from text, and ONNX Runtime as the oracle."""

import numpy as np
import onnx.parser
import onnxruntime
import torch

import tensormeta as tm

onnxruntime.set_default_logger_severity(4)


def model(inputs, body, outputs="y", opset=21, functions="", **initializers):
    """The outputs have no declared types."""
    domains = f'"" : {opset}, "ai.tensormeta" : 1, "local" : 1, "com.microsoft" : 1'
    header = f"<ir_version: 10, opset_import: [{domains}]>"
    proto = onnx.parser.parse_model(
        f"{header} main ({inputs}) => ({outputs}) {{ {body} }} {functions}"
    )
    for name, value in initializers.items():
        proto.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return proto


def sizes(proto, name="y", **inputs):
    return [n if type(n) is int else str(n) for n in tm.onnx.infer(proto, inputs)[name].shape]


def run_elsewhere(proto, *arrays):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    return session.run(None, {i.name: a for i, a in zip(session.get_inputs(), arrays, strict=True)})


def assert_agrees(proto, *arrays):
    """A run also checks each traced size against the real one."""
    arrays = [np.asarray(array) for array in arrays]
    results = tm.onnx.load(proto).lower("prims").run(*map(torch.tensor, arrays))
    for got, want in zip(results, run_elsewhere(proto, *arrays), strict=True):
        torch.testing.assert_close(
            got, list(map(torch.tensor, want)) if isinstance(want, list) else torch.tensor(want)
        )


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
