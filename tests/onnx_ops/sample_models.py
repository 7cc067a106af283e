"""Writes each sample of an ONNX op's OpInfo as a model of one node.

    python -m tests.onnx_ops.sample_models FOLDER

saves them all there, to seed the loader's fuzzer.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

import tensormeta as tm

INFOS = [info for info in tm.opinfo.all() if info.layer == "onnx"]
# The newest that ONNX Runtime has kernels for, of most ops.
USUAL_OPSET = 23
OLDER_OPSETS = {
    "Scatter": 10,
    "Upsample": 9,
    "GlobalLpPool": 21,
    "MaxRoiPool": 21,
    "Multinomial": 21,
}
# Their samples are not nodes as they stand: tests/formats has those.
NOT_NODES = ("Constant", "Sequence", "ConcatFromSequence", "SplitToSequence", "Optional")


def element_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(str(dtype).rpartition(".")[2]))


def opset_of(op_type, kwargs):
    if op_type == "Split" and "outputs" in kwargs:
        return 13
    schemas = [
        s for s in onnx.defs.get_all_schemas_with_history() if (s.name, s.domain) == (op_type, "")
    ]
    first = min((schema.since_version for schema in schemas), default=1)
    return kwargs.get("opset", OLDER_OPSETS.get(op_type, max(first, USUAL_OPSET)))


def as_model(info, args, kwargs, symbolic=False):
    """The model, and its feeds. With `symbolic`, each size above 1 is named for its value."""
    name = info.path.removeprefix("onnx.")
    op_type = name.removeprefix("ms_")
    domain = "com.microsoft" if name != op_type else "ai.tensormeta" * (name == "DynamicSlice")
    feeds, constants, names = {}, [], []
    for position, arg in enumerate(args):
        names.append("" if arg is None else f"x{position}")
        if isinstance(arg, torch.Tensor):
            feeds[names[-1]] = arg.contiguous().numpy()
        elif arg is not None:
            array = np.array(arg)
            constants.append(
                numpy_helper.from_array(
                    array.astype("f") if array.dtype.kind == "f" else array, names[-1]
                )
            )
    attributes = {
        key: element_type(value) if isinstance(value, torch.dtype) else value
        for key, value in kwargs.items()
        if key not in ("outputs", "opset")
    }
    with tm.data_dependent_shapes():
        results = tm.infer(info.op, *args, **kwargs)
    outputs = [f"y{i}" for i in range(len(results) if isinstance(results, (tuple, list)) else 1)]
    # These are defined only in training, or only after a cache.
    if op_type.startswith("Skip"):
        outputs[1:3] = "", ""
    if op_type in ("Attention", "MultiHeadAttention") and len(args) < 6:
        del outputs[1:]
    inputs = [
        helper.make_tensor_value_info(
            key, element_type(a.dtype), [f"n{n}" if symbolic and n > 1 else n for n in a.shape]
        )
        for key, a in feeds.items()
    ]
    node = helper.make_node(op_type, names, outputs, domain=domain, **attributes)
    graph = helper.make_graph(
        [node], name, inputs, [onnx.ValueInfoProto(name=y) for y in outputs if y], constants
    )
    opsets = {"": opset_of(op_type, kwargs)} | ({domain: 1} if domain else {})
    return helper.make_model(
        graph, ir_version=10, opset_imports=[helper.make_opsetid(*pair) for pair in opsets.items()]
    ), feeds


def written_calls(info):
    if (
        info.path.removeprefix("onnx.").startswith(NOT_NODES)
        and info.path != "onnx.ConstantOfShape"
    ):
        return
    for dtype in info.dtypes:
        for sample in info.sample_inputs(dtype):
            if sample.variant == "written":
                yield sample, *sample.materialize()


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for info in INFOS:
        for number, (_, args, kwargs) in enumerate(written_calls(info)):
            onnx.save(
                as_model(info, args, kwargs, symbolic=number % 2 == 0)[0],
                folder / f"{info.path}.{number}.onnx",
            )
