"""The `tensormeta` command."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import tensormeta as tm

from . import _onnx, _ops, _sweep, _trace
from ._errors import CommandError, UsageError

_EXIT_CODES = "exit status: 0 on success, 1 if the command fails, 2 if it was written wrongly"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="tensormeta",
        description="Shapes, strides and aliasing for PyTorch programs, without data.",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="version", version=f"tensormeta {tm.__version__}")
    modules = {"trace": _trace, "annotate": _onnx, "ops": _ops, "sweep": _sweep}
    listed = f"{{{','.join(modules)}}}"
    commands = parser.add_subparsers(title="commands", required=True, metavar=listed)
    for name, module in modules.items():
        command = commands.add_parser(
            name,
            help=module.SUMMARY,
            description=module.SUMMARY,
            epilog=f"{module.EXAMPLES}\n{_EXIT_CODES}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    try:
        options = _parser().parse_args(argv)
        options.run(options)
        sys.stdout.flush()
    except CommandError as error:
        print(f"tensormeta: {' '.join(str(error).split())}", file=sys.stderr)
        return error.exit_code
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0
