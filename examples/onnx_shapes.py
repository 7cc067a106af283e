"""Prints the sizes in an ONNX model as formulas, and a summary of what it costs.

    python examples/onnx_shapes.py [MODEL.onnx]

Without a model it builds a small one: a strided convolution, whose patches become a sequence.
"""

import sys

import numpy as np
import onnx
import onnx.parser

import tensormeta as tm


def patch_embedding() -> onnx.ModelProto:
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21]>
        embed (float[batch, 3, height, width] image) => (float[a, b, c] tokens) {
            patches = Conv<strides = [16, 16]>(image, filters)
            leading = Shape<end = 2>(patches)
            rest = Constant<value_ints = [-1]>()
            shape = Concat<axis = 0>(leading, rest)
            flat = Reshape(patches, shape)
            tokens = Transpose<perm = [0, 2, 1]>(flat)
        }""")
    filters = np.zeros((192, 3, 16, 16), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(filters, "filters"))
    return model


model = sys.argv[1] if len(sys.argv) > 1 else patch_embedding()
for name, tensor in tm.onnx.infer(model).items():
    print(f"{name:12} {tensor.dtype.name}{list(tensor.shape)}")
print(tm.onnx.load(model).summary())
