"""Compares what tensormeta infers for a device with what eager gives on it, and lists what differs.

python -m tests.devices.sweep                  # every op, on the first GPU
python -m tests.devices.sweep 'fft.*' matmul   # by name or pattern
"""

import argparse
import concurrent.futures
import contextlib
import fnmatch
import multiprocessing
import sys
import warnings

import torch

import tensormeta as tm
from tensormeta.opinfo import Outcome, Sample, compare, observe
from tensormeta.opinfo._compare import leaves
from tensormeta.opinfo._devices import written_on
from tensormeta.opinfo._native import generator

# Values are the business of the sweep on the CPU, and a missing kernel raises various types.
IGNORED = ("values", "mutation", "error-type")


def calls(info, device):
    """Samples, each with the dtype of autocast or None: every dtype, and then every layout."""
    form = info._form
    supported = info.dtypes_on(device)
    for dtype in generator.dtypes():
        specs = written_on(form, dtype, device)
        # An op that the CPU lacks has all its calls skipped, which does not hold here.
        if info.dtypes:
            specs = [spec for spec in specs if not form.is_waived(spec, "")]
        for spec in specs if dtype in supported else specs[:1]:
            yield Sample(spec), None
            if dtype in supported and dtype in (tm.float32, tm.bfloat16):
                yield Sample(spec), torch.bfloat16
    for dtype in dict.fromkeys((*supported[:1], *{tm.float16, tm.float64} & set(supported))):
        yield from ((sample, None) for sample in info.sample_inputs(dtype, device))


def inferred(info, sample):
    args, kwargs = sample.materialize()
    try:
        with tm.data_dependent_shapes():
            trace = tm.trace(info.torch_reference, *args, **kwargs)
    except Exception as error:
        return Outcome([], error=error)
    return Outcome(list(trace.inputs), list(leaves(trace.outputs)))


def eager(info, sample, device):
    def call(args, kwargs):
        results = info.torch_reference(*args, **kwargs)
        torch.get_device_module(device).synchronize()
        return results

    return observe(call, sample.materialize())


def differences(name, device):
    """The number of calls, and a line for the first that differs in each check and dtype."""
    warnings.simplefilter("ignore")
    info, kind = tm.opinfo.get(name), torch.device(device).type
    capability = torch.cuda.get_device_capability(device) if kind == "cuda" else None
    count, lines = 0, {}
    for sample, lowered in calls(info, device):
        if any(not tensor.device.startswith(kind) for tensor in sample._tensors):
            continue
        count += 1
        with torch.autocast(kind, lowered) if lowered else contextlib.nullcontext():
            with tm.target(device, capability):
                ours = inferred(info, sample)
            if isinstance(ours.error, tm.UnsupportedError):
                continue
            mismatch = compare(info, ours, eager(info, sample, device), IGNORED)
        if mismatch and not (info.dtypes and info._form.is_waived(sample._spec, mismatch.check)):
            line = f"{info.path}({sample}){' under autocast' if lowered else ''}\n    {mismatch}"
            lines.setdefault((mismatch.check, sample._spec.dtype(), lowered), line)
    return count, list(lines.values())


def in_workers(names, device):
    """A kernel's failed assertion spoils its process, so one that fails is replaced."""
    spawn = multiprocessing.get_context("spawn")
    waiting = list(names)
    while waiting:
        with concurrent.futures.ProcessPoolExecutor(1, spawn) as worker:
            try:
                while waiting:
                    name = waiting.pop(0)
                    yield worker.submit(differences, name, device).result()
            except Exception as error:
                yield 0, [f"{name}\n    crash: {type(error).__name__}: {error}"]


def main(argv=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", default=["*"], help="names of OpInfos, or patterns")
    parser.add_argument("--device", default="cuda:0")
    options = parser.parse_args(argv)
    if not torch.get_device_module(options.device).is_available():
        parser.error(f"torch {torch.__version__} finds no {options.device} on this machine")
    names = [
        info.name
        for info in tm.opinfo.all()
        if info.layer == "torch"
        and info.family != "nested"
        and hasattr(info, "torch_reference")
        and any(fnmatch.fnmatchcase(info.name, pattern) for pattern in options.names)
    ]
    if not names:
        parser.error("no OpInfo matches")
    total = differing = 0
    for count, lines in in_workers(names, options.device):
        total, differing = total + count, differing + bool(lines)
        for line in lines:
            print(line, flush=True)
    print(
        f"torch {torch.__version__}, {options.device}: {total} calls of {len(names)} ops;", end=""
    )
    print(f" {differing} ops differ")
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
