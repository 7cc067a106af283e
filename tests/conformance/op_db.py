"""Scores each entry of PyTorch's OpInfo database. From the project's root:

python -m tests.conformance.op_db add linalg.norm   # prints the faults of these entries
python -m tests.conformance.op_db --update          # rewrites known_gaps.txt, keeping its reasons
python -m tests.conformance.op_db --fake            # scores FakeTensor by the same rules
"""

import argparse
import concurrent.futures
import copy
import dataclasses
import functools
import itertools
import logging
import multiprocessing
import os
import pathlib
import random
import warnings

import numpy
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.testing._internal.common_methods_invocations import op_db

import tensormeta as tm
from tensormeta.opinfo import Outcome, compare, observe
from tensormeta.opinfo._compare import leaves

GAPS = pathlib.Path(__file__).with_name("known_gaps.txt")
DTYPES = (torch.float32, torch.int64, torch.bool)
SAMPLES_FOR_A_DTYPE = 40
ENTRIES = {op.full_name: op for op in op_db}


@dataclasses.dataclass
class Score:
    name: str
    samples: int = 0
    errors: int = 0
    sample_faults: list = dataclasses.field(default_factory=list)
    error_faults: list = dataclasses.field(default_factory=list)

    def gaps(self):
        """The first fault of each kind, by its key in the list of known gaps."""
        faults = {self.name: self.sample_faults, f"{self.name} (errors)": self.error_faults}
        return {key: found[0] for key, found in faults.items() if found}


def tensors_in(tree):
    return [leaf for leaf in leaves(tree) if isinstance(leaf, torch.Tensor)]


def arguments_of(sample):
    """New tensors with the same strides and aliasing, since a call may write to them."""
    memo = {}

    def duplicate(leaf):
        return copy.deepcopy(leaf.detach(), memo)

    arguments = ((sample.input, *sample.args), sample.kwargs)
    return torch.utils._pytree.tree_map_only(torch.Tensor, duplicate, arguments)


def eager(op, sample):
    """What eager does, or None for a call that is not all dense tensors."""
    if any(
        t.layout != torch.strided for t in tensors_in((sample.input, sample.args, sample.kwargs))
    ):
        return None
    outcome = observe(lambda args, kwargs: op.op(*args, **kwargs), arguments_of(sample))
    outcome.results = tensors_in(outcome.results)
    return outcome if all(t.layout == torch.strided for t in outcome.results) else None


def traced(function, args, kwargs):
    with tm.data_dependent_shapes():
        trace = tm.trace(function, *args, **kwargs)
    proxies = [leaf for leaf in leaves(trace.outputs) if isinstance(leaf, tm.TensorProxy)]
    return Outcome(list(trace.inputs), proxies)


def faked(function, args, kwargs):
    # A fallback kernel would answer by running the op on zeros.
    mode = FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True, allow_fallback_kernels=False)
    args, kwargs = torch.utils._pytree.tree_map_only(torch.Tensor, mode.from_tensor, (args, kwargs))
    with mode:
        return Outcome(tensors_in((args, kwargs)), tensors_in(function(*args, **kwargs)))


def fault(engine, op, sample, expected):
    args, kwargs = arguments_of(sample)
    try:
        actual = engine(op.op, args, kwargs)
    except Exception as error:
        actual = Outcome([], error=error)
    # Values are left out, so the OpInfo that would give their tolerances makes no difference.
    mismatch = compare(tm.opinfo.get("add"), actual, expected, ("values", "mutation"))
    return mismatch and str(mismatch)


def score(engine, name):
    op, result = ENTRIES[name], Score(name)
    # The generators are called directly: the methods around them spend far longer on the stack.
    for seed in (torch.default_generator.manual_seed, random.seed, numpy.random.seed):
        seed(0)
    for dtype in (dtype for dtype in DTYPES if dtype in op.supported_dtypes("cpu")):
        samples = op.sample_inputs_func(op, "cpu", dtype, False)
        for sample in itertools.islice(samples, SAMPLES_FOR_A_DTYPE):
            if (expected := eager(op, sample)) and expected.results:
                result.samples += 1
                result.sample_faults += filter(None, [fault(engine, op, sample, expected)])
    for error in op.error_inputs_func(op, "cpu") if op.error_inputs_func and result.samples else ():
        if (expected := eager(op, error.sample_input)) and expected.error:
            result.errors += 1
            result.error_faults += filter(None, [fault(engine, op, error.sample_input, expected)])
    return result


def prepare():
    warnings.simplefilter("ignore")
    logging.disable()
    torch.set_num_threads(1)


def score_all(names=ENTRIES, engine=traced):
    """The scores of the entries that have dense samples."""
    context = multiprocessing.get_context("fork")
    with concurrent.futures.ProcessPoolExecutor(min(os.cpu_count(), 8), context, prepare) as pool:
        scores = pool.map(functools.partial(score, engine), names, chunksize=4)
        return [result for result in scores if result.samples]


def gaps_of(scores):
    return {key: reason for result in scores for key, reason in result.gaps().items()}


def known_gaps():
    lines = [line for line in GAPS.read_text().splitlines() if line and not line.startswith("#")]
    return dict(line.split(": ", 1) for line in lines)


def summary(scores):
    errors = sum(result.errors for result in scores)
    caught = errors - sum(len(result.error_faults) for result in scores)
    passed = sum(not result.sample_faults for result in scores)
    return f"op_db: {passed}/{len(scores)} entries, {caught}/{errors} error inputs"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--update", action="store_true")
    action.add_argument("--fake", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.names) - set(ENTRIES):
        parser.error(f"op_db has no entry named {min(unknown)}")
    scores = score_all(options.names or ENTRIES, faked if options.fake else traced)
    found, known = gaps_of(scores), known_gaps()
    if options.update:
        scored = {result.name for result in scores}
        gaps = {key: why for key, why in known.items() if key.split()[0] not in scored}
        gaps |= {key: known.get(key, why) for key, why in found.items()}
        header = [line for line in GAPS.read_text().splitlines() if line.startswith("#")]
        lines = [f"{key}: {why}" for key, why in sorted(gaps.items())]
        GAPS.write_text("\n".join(header + lines) + "\n")
    else:
        print(*(f"{key}: {why}" for key, why in found.items()), sep="\n")
    print(summary(scores))


if __name__ == "__main__":
    main()
