"""Each op's samples, as models, agree with ONNX Runtime, or else ONNX's reference evaluator."""

import numpy as np
import onnx.reference
import onnxruntime
import pytest
import torch

import tensormeta as tm

from .sample_models import INFOS, as_model, written_calls

onnxruntime.set_default_logger_severity(4)
# These read a size as a count of outputs or of coordinates, which must be a constant.
NEED_CONSTANT_SIZES = {
    "GatherND",
    "ScatterND",
    "Squeeze",
    "DFT",
    "DynamicSlice",
    "ms_RotaryEmbedding",
}


def expected(model, feeds):
    if model.graph.node[0].domain == "ai.tensormeta":
        model = tm.onnx.annotate(model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    except Exception:  # It has no kernel for this op, opset or dtype.
        return onnx.reference.ReferenceEvaluator(model).run(None, feeds)
    return session.run(None, feeds)


@pytest.mark.parametrize(
    "info", [info for info in INFOS if any(written_calls(info))], ids=lambda info: info.name
)
def test_samples_agree(info):
    is_random = "random" in info.op.overloads[0].traits
    for sample, args, kwargs in written_calls(info):
        wanted = expected(*as_model(info, args, kwargs))
        for symbolic in {False, info.name.removeprefix("onnx.") not in NEED_CONSTANT_SIZES}:
            model, feeds = as_model(info, args, kwargs, symbolic)
            trace = tm.onnx.load(model).lower("prims")
            results = trace.run(*(torch.from_numpy(array.copy()) for array in feeds.values()))
            inferred = tm.onnx.infer(model)
            for output, traced, got, want in zip(
                model.graph.output, trace.outputs, results, wanted, strict=True
            ):
                where = f"{output.name} of {sample}, symbolic={symbolic}"
                assert str(inferred[output.name].shape) == str(traced.shape), where
                assert (got.numpy().dtype, got.shape) == (want.dtype, want.shape), where
                if want.dtype.kind != "f" and not is_random:
                    np.testing.assert_array_equal(got.numpy(), want, err_msg=where)
                elif not is_random:
                    np.testing.assert_allclose(got.numpy(), want, 1e-3, 1e-4, err_msg=where)
