"""`tensormeta annotate`, and ONNX models for `tensormeta trace`."""

from __future__ import annotations

import argparse
import os
import re
import traceback
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import tensormeta as tm

from .. import _core
from ._errors import CommandError, UsageError, one_line
from ._inputs import parse_inputs

SUMMARY = "Write a copy of an ONNX model with the shape of every tensor filled in."
EXAMPLES = """\
an input replaces what the model declares:
  input_ids=int64[batch,seq]  one input, by name or else by position
  batch=8                     one symbolic size, in every input

examples:
  tensormeta annotate model.onnx shapes.onnx
  tensormeta annotate model.onnx shapes.onnx --input 'x=float32[batch,3,224,224]'
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="the ONNX file to read")
    parser.add_argument("output", help="the file to write, which may be the same one")
    parser.add_argument(
        "-i", "--input", action="append", default=[], metavar="SPEC", help="an input; repeatable"
    )


def is_onnx(target: str) -> bool:
    return re.search(
        r"\.(onnx(\.\w+)?|ort)$", target.strip(), re.IGNORECASE
    ) is not None and not target.endswith(".json")


def _path(text: str) -> Path:
    path = Path(text if os.path.lexists(text) else text.strip())
    return Path(os.path.expanduser(path))


def _split(spec: str) -> tuple[str | None, str]:
    """An input's name may be any text, such as "past.0.key"."""
    named = re.fullmatch(r"(.*?)[=\uff1d]([^=\uff1d\[\uff3b\]]*(?:[\[\uff3b].*)?)", spec, re.DOTALL)
    if named is None or named[1].count("[") > named[1].count("]"):
        return None, spec
    return named[1].strip(), unicodedata.normalize("NFKC", named[2])


def _overrides(path: Path, specs: Sequence[str]) -> dict[str, Any]:
    try:
        declared, dim_params = _core.OnnxModel.open(os.fsencode(path)).inputs()
    except tm.MetaError as error:
        raise UsageError(str(error)) from None
    names, texts = zip(*map(_split, specs), strict=True) if specs else ((), ())
    symbols = {name: symbol for symbol, param in dim_params.items() for name in (symbol, param)}
    positions = iter(name for name in declared if name not in names)
    takes = f"the model takes {', '.join(declared) or 'no inputs'}"
    inputs: dict[str, Any] = {}
    sizes: dict[str, Any] = {}
    for spec, name, value in zip(specs, names, parse_inputs(texts, "cpu")[0], strict=True):
        if name in symbols and type(value) is int and value >= 0:
            chosen, key = sizes, symbols[name]
        elif not isinstance(value, tm.TensorProxy):
            known = f", or one of {', '.join(dim_params.values())} as 8" if dim_params else ""
            raise UsageError(f"--input {spec!r}: give an input as x=float32[2,3]{known}: {takes}")
        elif found := name or next(positions, None):
            chosen, key = inputs, found
        else:
            raise UsageError(f"--input {spec!r} is one too many: {takes}")
        if chosen.setdefault(key, value) is not value:
            raise UsageError(f"--input {spec!r}: {name} is given twice")
    for name, tensor in (declared | inputs).items():
        if tensor is not None and sizes.keys() & map(str, tensor.shape):
            inputs[name] = tm.TensorProxy(
                [sizes.get(str(n), n) for n in tensor.shape], tensor.dtype
            )
    return inputs


def _failure(error: tm.MetaError) -> CommandError:
    if "it has no input named" in str(error):
        return UsageError(f"--input: {error}")
    return CommandError(one_line(error).replace("among the inputs", "with --input"))


def load_trace(options: argparse.Namespace) -> tm.Trace:
    path = _path(options.model)
    try:
        return tm.onnx.load(path, _overrides(path, options.input))
    except tm.MetaError as error:
        if options.traceback:
            traceback.print_exc()
        raise _failure(error) from error


def _external_files(graph: Any) -> Iterator[str]:
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in (*graph.initializer, *(attribute.t for attribute in attributes)):
        yield from (entry.value for entry in tensor.external_data if entry.key == "location")
    for attribute in attributes:
        if attribute.HasField("g"):
            yield from _external_files(attribute.g)


def _check_output(model: Any, source: Path, output: Path) -> None:
    if output.exists() and not output.is_file():
        raise UsageError(f"{output} is not a file that can be replaced")
    for location in set(_external_files(model.graph)):
        data = source.parent / location
        if output.exists() and data.exists() and output.samefile(data):
            raise UsageError(f"{output} holds the model's weights: write to another file")
        if not (output.parent / location).exists():
            raise UsageError(
                f"the model's weights are in {data}, where {output} would not find them: write it "
                "in the same folder, or copy that file beside it first"
            )


def _replace(output: Path, data: bytes) -> None:
    """Leaves either the old file or the whole new one."""
    partial = output.with_name(f".tensormeta-{os.urandom(6).hex()}")
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if output.exists():
            partial.chmod(output.stat().st_mode)
        partial.replace(output)
    finally:
        partial.unlink(missing_ok=True)


def run(options: argparse.Namespace) -> None:
    source, output = _path(options.model), _path(options.output)
    try:
        model = tm.onnx.annotate(source, _overrides(source, options.input))
        _check_output(model, source, output)
        _replace(output, model.SerializeToString())
    except ModuleNotFoundError as error:
        raise CommandError("annotate needs the onnx package: pip install onnx") from error
    except tm.MetaError as error:
        raise _failure(error) from error
    except OSError as error:
        raise CommandError(f"{output} cannot be written: {error.strerror}") from error
