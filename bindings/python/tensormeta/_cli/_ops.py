"""`tensormeta ops`."""

from __future__ import annotations

import argparse
import difflib
import fnmatch

from .. import _core
from ._errors import CommandError
from ._trace import word

SUMMARY = "Search the ops, and show their signatures."
EXAMPLES = """\
examples:
  tensormeta ops conv             every name that contains "conv"
  tensormeta ops 'torch.linalg.*' a pattern for the whole name
  tensormeta ops --layer prims
"""
_ROOTS = {
    "torch": ("torch", "Tensor", "aten"),
    "clang": ("clang",),
    "prims": ("prims",),
    "onnx": ("onnx",),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "pattern",
        nargs="?",
        default="",
        type=word,
        help="part of a name, or a pattern with * and ?",
    )
    parser.add_argument("-l", "--layer", type=word, choices=_ROOTS, help="only this layer")


def run(options: argparse.Namespace) -> None:
    text = (
        options.pattern.removeprefix("tensormeta.").removeprefix("tm.").removeprefix("torch.ops.")
    )
    if text.startswith("f."):
        text = f"functional.{text[2:]}"
    pattern = text if "*" in text or "?" in text else f"*{text}*"
    entries = [
        entry
        for entry in _core.list_ops()
        if options.layer is None or entry[0].partition(".")[0] in _ROOTS[options.layer]
    ]
    found = [entry for entry in entries if fnmatch.fnmatchcase(entry[0].lower(), pattern)]
    if not found:
        names = {path.rpartition(".")[2] for path, _, _ in entries}
        close = difflib.get_close_matches(text.rpartition(".")[2], names)
        hint = f": did you mean {', '.join(close)}?" if close else ""
        raise CommandError(f"no op matches {options.pattern!r}{hint}")
    # Most ops are also reachable under ATen's name, which would only repeat them.
    public = {
        signature
        for path, signatures, _ in found
        if not path.startswith("aten.")
        for signature in signatures
    }
    for path, signatures, refusal in found:
        for signature in signatures:
            if not (path.startswith("aten.") and signature in public):
                print(f"{path}{signature}")
        if not signatures:
            print(f"{path}: not supported: {refusal}")
