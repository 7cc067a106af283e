"""Every op's first sample keeps its values in an FX graph, and through the rewriting passes."""

import warnings

import pytest
import torch
from torch.utils import _pytree as pytree

import tensormeta as tm

INFOS = [info for info in tm.opinfo.all() if info.layer == "torch" and info.dtypes]


def tensors(tree):
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def check(info, sample):
    def call(function):
        args, kwargs = sample.materialize()
        torch.manual_seed(0)
        return tensors(function(args, kwargs))

    args, kwargs = sample.materialize()
    if any(t.is_nested or t.is_meta for t in tensors((args, kwargs))):
        return
    try:
        with tm.data_dependent_shapes():
            trace = tm.trace(info.torch_reference, *args, **kwargs)
    except tm.MetaError:
        return  # The op's own sweep judges that.
    leaves = {node.op.name for node in trace.lower("prims").nodes}
    is_random = any("random" in node.op.traits for node in trace.lower("prims").nodes)
    graph, simple = trace.to_fx(), trace.eliminate_common_subexpressions().eliminate_dead_code()
    want = call(lambda args, kwargs: trace.lower("prims").run(*args, **kwargs))
    want_dense = [t for t in want if not t.is_nested]
    if len(want_dense) < len(want) or any(not t.isfinite().all() for t in want_dense):
        return  # A kernel and a decomposition may differ at infinities.
    tolerance = 10 * info.tolerance(info.dtypes[0])
    for got in (
        call(lambda args, kwargs: graph(*tensors((args, kwargs)))),
        call(lambda args, kwargs: simple.run(*args, **kwargs)),
        call(lambda args, kwargs: simple.lower("prims").run(*args, **kwargs)),
    ):
        assert [(t.shape, t.dtype) for t in got] == [(t.shape, t.dtype) for t in want], sample
        if not is_random and not leaves & {"empty", "resize_"}:
            torch.testing.assert_close(got, want, rtol=tolerance, atol=tolerance, equal_nan=True)


@pytest.mark.parametrize("info", INFOS, ids=lambda info: info.name)
def test_fx_and_passes_agree_with_run(info):
    written = [s for s in info.sample_inputs(info.dtypes[0]) if s.variant == "written"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for sample in written[:1]:
            check(info, sample)
