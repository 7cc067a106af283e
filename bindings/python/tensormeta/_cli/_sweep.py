"""`tensormeta sweep`."""

from __future__ import annotations

import argparse
from pathlib import Path

import tensormeta as tm

from ._errors import CommandError, UsageError
from ._targets import find_object, require_module
from ._trace import word

SUMMARY = "Run an executor on the ops' samples, and compare it with eager PyTorch."
EXAMPLES = """\
the executor is called as executor(info, args, kwargs), and may return NotImplemented to skip a call

examples:
  tensormeta sweep mybackend.testing:executor
  tensormeta sweep backend.py:executor --ops add matmul --dtypes float32 --json report.json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def add_list(flag: str, metavar: str, text: str) -> None:
        parser.add_argument(flag, nargs="+", action="extend", metavar=metavar, help=text)

    parser.add_argument("executor", help="package.module:name or file.py:name")
    add_list("--ops", "OP", "the ops to sweep (default: the torch layer)")
    add_list("--dtypes", "DTYPE", "the dtypes to sweep (default: the common ones)")
    add_list("--ignore", "CHECK", "checks to leave out, such as strides")
    parser.add_argument("--device", type=word, default="cpu", help="where the executor runs")
    parser.add_argument("--seed", type=int, default=0, help="chooses values and random calls")
    parser.add_argument("--forms", action="store_true", help="also methods, in-place and out=")
    parser.add_argument("--gradients", action="store_true", help="also compare autograd's results")
    parser.add_argument("--giant", action="store_true", help="also tensors past 2**31 elements")
    parser.add_argument(
        "--timeout", type=float, metavar="SECONDS", help="survive calls that crash or take longer"
    )
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="save the report, with reproducers"
    )


def _names(words: list[str] | None) -> list[str] | None:
    """Names may also be separated by commas, or quoted together."""
    return None if words is None else " ".join(words).replace(",", " ").split()


def _info(name: str) -> tm.opinfo.OpInfo:
    try:
        return tm.opinfo.get(name)
    except KeyError:
        return tm.opinfo.get(name.lower())


def run(options: argparse.Namespace) -> None:
    torch = require_module("torch")
    executor = find_object(options.executor)
    ops, dtypes = _names(options.ops), _names(options.dtypes)
    if options.json is not None and not options.json.parent.is_dir():
        raise UsageError(f"--json: there is no folder {options.json.parent}")
    try:
        torch.device(options.device)
        if options.timeout is None:  # Otherwise the worker must be the first to touch it.
            torch.empty(0, device=options.device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UsageError(f"--device {options.device}: {error}") from None
    try:
        report = tm.opinfo.sweep(
            executor,
            None if ops is None else [_info(name) for name in ops],
            None if dtypes is None else [name.lower() for name in dtypes],
            device=options.device,
            seed=options.seed,
            forms=options.forms,
            gradients=options.gradients,
            giant=options.giant,
            timeout=options.timeout,
            ignore=[name.lower() for name in _names(options.ignore) or ()],
        )
    except (KeyError, ValueError, tm.MetaError) as error:
        raise UsageError(error.args[0]) from None
    print(report)
    if options.json is not None:
        try:
            report.save(options.json)
        except OSError as error:
            raise CommandError(f"cannot write {options.json}: {error.strerror}") from None
    if report.failures:
        raise CommandError(f"{report.failed} of {report.total} calls differ from eager")
    if report.total == 0:
        raise CommandError("no call was compared: do these ops take these dtypes?")
