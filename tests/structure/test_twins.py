"""A function of torch.nn.functional calls its ATen twin, so that each rule is written once."""

import pytest

import tensormeta as tm
from tensormeta.opinfo._native import generator

OPS = [op for op, _ in generator.ops() if op.layer == "torch"]
ATEN_NAMES = {op.name for op in OPS if op.scope != "nn"}

# Twins that go by another name.
RENAMED = {
    "affine_grid": "affine_grid_generator",
    "cross_entropy": "cross_entropy_loss",
    "dropout1d": "feature_dropout",
    "dropout2d": "feature_dropout",
    "dropout3d": "feature_dropout",
    "fold": "col2im",
    "grid_sample": "grid_sampler",
    "grouped_mm": "_grouped_mm",
    "max_unpool1d": "max_unpool2d",
    "nll_loss": "nll_loss_nd",
    "pad": "constant_pad_nd",
    "softmin": "softmax",
    "unfold": "im2col",
}
# Its twin is a leaf, and it has a decomposition.
DECOMPOSED = {"embedding_bag"}

NAMES = {op.name for op in OPS if op.scope == "nn"}
TWINS = {name: name for name in sorted((NAMES & ATEN_NAMES) - DECOMPOSED)} | RENAMED


def calls_within(info, sample):
    trace = tm.trace(info.op, *sample.args, **sample.kwargs)
    return [child for node in trace.nodes for child in node.children]


@pytest.mark.parametrize("name", TWINS)
def test_it_calls_its_twin(name):
    info = tm.opinfo.get(f"nn.functional.{name}")
    written = (sample for sample in info.sample_inputs("float32") if sample.variant == "written")
    called = (child.op.name for sample in written for child in calls_within(info, sample))
    assert TWINS[name] in called


def test_embedding_passes_on_what_its_gradient_depends_on():
    def lookup(indices, weight):
        return tm.torch.nn.functional.embedding(indices, weight, -2, scale_grad_by_freq=True)

    (node,) = tm.trace(lookup, tm.TensorProxy((3,), "int64"), tm.TensorProxy((5, 4))).nodes
    assert node.children[0].args[2:] == (3, True, False)


@pytest.mark.parametrize("scaled", [False, True])
def test_embedding_bag_calls_its_twin_for_a_gradient_that_only_the_kernel_has(scaled):
    def bags(indices, weight):
        return tm.torch.nn.functional.embedding_bag(indices, weight, scale_grad_by_freq=scaled)

    weight = tm.TensorProxy((5, 4), requires_grad=True)
    trace = tm.trace(bags, tm.TensorProxy((2, 3), "int64"), weight)
    assert trace.outputs.shape == (2, 4)
    assert ("embedding_bag" in [child.op.name for child in trace.nodes[0].children]) == scaled
