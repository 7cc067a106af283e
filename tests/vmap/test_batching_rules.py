"""Under vmap, each op gives what a loop over its OpInfo samples gives."""

import itertools

import pytest
import torch
from torch.utils import _pytree as pytree

import tensormeta as tm

INFOS = [i for i in tm.opinfo.all() if i.layer in ("torch", "prims") and i.dtypes]
BATCH = 3
LEAVE_ELEMENTS_UNSET = {"empty", "_ctc_loss"}


def is_tensor(value):
    return isinstance(value, torch.Tensor)


def tensors(tree):
    return list(filter(is_tensor, pytree.tree_leaves(tree)))


def calls(info):
    """Each written call, as the function of its tensors and their values for each example."""
    seeded = [info.sample_inputs(info.dtypes[0], seed=seed) for seed in range(BATCH)]
    written = [[sample for sample in samples if sample.variant == "written"] for samples in seeded]
    for samples in zip(*written, strict=True):
        proxies = pytree.tree_leaves((samples[0].args, samples[0].kwargs))
        if any(
            isinstance(t, tm.TensorProxy) and (t.requires_grad or not t.is_cpu) for t in proxies
        ):
            continue
        examples = [tensors(sample.materialize()) for sample in samples]
        if any(t.is_nested for t in examples[0]):
            continue
        leaves, spec = pytree.tree_flatten(samples[0].materialize())

        def function(*operands, op, leaves=leaves, spec=spec):
            own = (operand.clone() for operand in operands)  # The op may write to them.
            given = [next(own) if is_tensor(leaf) else leaf for leaf in leaves]
            args, kwargs = pytree.tree_unflatten(given, spec)
            return tensors(op(*args, **kwargs))

        yield samples[0], function, [torch.stack(column) for column in zip(*examples, strict=True)]


def check(info, function, stacks, mapped):
    traced_op = info.torch_reference if info.layer == "torch" else info.op

    def one(*operands):
        return function(*operands, op=traced_op)

    def example(i):
        return [stack[i if position in mapped else 0] for position, stack in enumerate(stacks)]

    try:
        with tm.data_dependent_shapes():
            single = tm.trace(one, *example(0)).lower("prims")
        # The decomposition's own accuracy is for the sweeps to judge.
        each = [single.run(*example(i)) for i in range(BATCH)]
        want = [torch.stack(column) for column in zip(*each, strict=True)]
    except (RuntimeError, IndexError, ValueError):
        return  # These values do not go together.
    if any(t.is_nested for t in want):
        return

    in_dims = tuple(0 if position in mapped else None for position in range(len(stacks)))
    operands = [s if dim == 0 else s[0] for s, dim in zip(stacks, in_dims, strict=True)]
    try:
        with tm.data_dependent_shapes():
            trace = tm.trace(torch.vmap(one, in_dims, randomness="different"), *operands)
    except tm.MetaError as error:
        sizes = [size for output in single.outputs for size in output.shape]
        depends_on_values = {"item", "nonzero", "unique", "resize_"} & names(single)
        assert depends_on_values or not all(type(size) is int for size in sizes), error
        return
    is_random = any("random" in node.op.traits for node in single.nodes)
    for variant in (trace, trace.lower("prims")):
        got = variant.run(*operands)
        assert [(t.shape, t.dtype) for t in got] == [(t.shape, t.dtype) for t in want]
        if not is_random and not names(single) & LEAVE_ELEMENTS_UNSET:
            tolerance = 10 * info.tolerance(info.dtypes[0])
            torch.testing.assert_close(got, want, rtol=tolerance, atol=tolerance, equal_nan=True)


def names(trace):
    return {node.op.name for node in trace.nodes}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("info", INFOS, ids=lambda info: info.name)
def test_vmap_is_a_loop(info):
    is_leaf = info.layer == "prims" or any("leaf" in op.traits for op in info.op.overloads)
    for sample, function, stacks in itertools.islice(calls(info), None if is_leaf else 1):
        everything = range(len(stacks))
        alone = [[i] for i in everything if len(stacks) > 1]
        for mapped in [everything, *alone[: None if is_leaf else 1]] if stacks else ():
            try:
                check(info, function, stacks, mapped)
            except Exception as error:
                raise AssertionError(f"{sample}, mapped over {list(mapped)}") from error
