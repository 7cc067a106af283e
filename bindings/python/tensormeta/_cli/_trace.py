"""`tensormeta trace`."""

from __future__ import annotations

import argparse
import contextlib
import difflib
import inspect
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensormeta as tm

from ._errors import CommandError, UsageError, one_line
from ._inputs import parse_inputs
from ._onnx import is_onnx, load_trace
from ._targets import load_model
from ._train import OPTIMIZERS, training_step

SUMMARY = "Trace a model without its weights, and print a summary or the trace."
EXAMPLES = """\
an input is [NAME=]VALUE, and goes by position if it has no name:
  float32[2,3,224,224]        a tensor
  input_ids=int64[batch,seq]  a name is a symbol, with a default example
  int64[batch=8,seq=512]      examples, which settle branches and fill in the summary
  int64[8,seq=512:1..4096]    a range, either end of which may be left out
  use_cache=False             a constant: a number, True, False, None or 'text'

examples:
  tensormeta trace config.json --input 'input_ids=int64[batch,seq=512]'
  tensormeta trace config.json --device cuda --capability 8.6
  tensormeta trace model.onnx --input batch=8
  tensormeta trace config.json --train adamw --checkpoint
  tensormeta trace model.py:build --input 'float32[batch,3,32,32]' --layer prims
  tensormeta trace mylib.nets:Net -i 'x=float32[4,8]' --format dot | dot -Tsvg > net.svg
"""


def word(text: str) -> str:
    return text.strip().lower()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        help="package.module:name or file.py:name, naming a factory, a module or a function; "
        "a Hugging Face config.json; a model.onnx; or a model.trace from Trace.save",
    )
    parser.add_argument(
        "-i", "--input", action="append", default=[], metavar="SPEC", help="an argument; repeatable"
    )
    parser.add_argument(
        "-f",
        "--format",
        type=word,
        choices=("summary", "python", "json", "dot"),
        help="what to print (default: summary, or python with --layer)",
    )
    parser.add_argument(
        "-l", "--layer", type=word, choices=("torch", "clang", "prims"), help="lower to this layer"
    )
    parser.add_argument(
        "-d", "--depth", type=int, help="how deep to show modules (default: 3, or all for dot)"
    )
    parser.add_argument(
        "--device",
        type=word,
        help="trace for this device, such as cuda:0, which need not be present",
    )
    parser.add_argument(
        "--capability", metavar="MAJOR.MINOR", help="CUDA's compute capability (default: 9.0)"
    )
    parser.add_argument(
        "--train",
        type=word,
        choices=OPTIMIZERS,
        help="trace a whole training step with this optimizer, by default for cuda",
    )
    parser.add_argument(
        "--checkpoint", action="store_true", help="with --train: compute each layer again"
    )
    parser.add_argument(
        "--data-dependent", action="store_true", help="allow sizes that depend on values"
    )
    parser.add_argument("--traceback", action="store_true", help="show where tracing failed")


def _device_of(model: Any) -> str:
    tensors = [*model.parameters(), *model.buffers()] if hasattr(model, "buffers") else []
    return str(tensors[0].device) if tensors else "cpu"


def _check_call(model: Any, args: list[Any], kwargs: dict[str, Any]) -> None:
    try:
        signature = inspect.signature(getattr(model, "forward", model))
    except ValueError:
        return  # A built-in function has none.
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    names = [name for name, param in signature.parameters.items() if param.kind not in variadic]
    takes = f"the model takes {', '.join(names) or 'no named arguments'}"
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        raise UsageError(f"--input: {error}: {takes}") from None
    # **kwargs would swallow a mistyped name.
    for name in kwargs.keys() - set(names):
        for close in difflib.get_close_matches(name.lower(), names, 1, cutoff=0.85):
            raise UsageError(f"--input: there is no argument {name}: did you mean {close}?")
    if not args and not kwargs:
        raise UsageError(f"give the inputs with --input, such as 'float32[batch,8]': {takes}")


def _users_line(error: BaseException) -> str:
    own = (
        Path(tm.__file__).parent,
        Path(getattr(sys.modules.get("torch"), "__file__", tm.__file__)).parent,
    )
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        place = f"{frame.filename}:{frame.lineno}"
        if not any(map(Path(frame.filename).is_relative_to, own)):
            return "" if place in str(error) else f" ({place})"
    return ""


def _target(options: argparse.Namespace) -> contextlib.AbstractContextManager[None]:
    if options.device is None:
        return contextlib.nullcontext()
    return tm.target(options.device, options.capability)


def _check_target(options: argparse.Namespace) -> None:
    if options.capability is not None and options.device is None:
        raise UsageError("--capability needs --device cuda")
    try:
        with _target(options):
            pass
    except tm.MetaError as error:
        raise UsageError(f"--device: {error}") from None


def _record(options: argparse.Namespace) -> tm.Trace:
    parse_inputs(options.input, "cpu")  # A bad spec should not wait for the model.
    if options.train and options.device is None:
        options.device = "cuda"  # What the meta device saves is what no real one does.
    _check_target(options)
    model = load_model(options.model)
    specs = options.input
    if not specs and getattr(model, "main_input_name", None) == "input_ids":
        specs = ["input_ids=int64[batch=1,seq=512]"]
    device = options.device or _device_of(model)
    args, kwargs = parse_inputs(specs, device)
    _check_call(model, args, kwargs)
    if options.train:
        model = training_step(model, options.train, options.checkpoint, "attention_mask" in kwargs)
    try:
        # Tensors that the model makes must land beside its weights.
        torch = sys.modules.get("torch")
        place = torch.device(device) if torch and device != "cpu" else contextlib.nullcontext()
        with _target(options), place, tm.data_dependent_shapes(options.data_dependent):
            return tm.trace(model, *args, **kwargs)
    except UsageError:
        raise
    except Exception as error:
        if options.traceback:
            traceback.print_exc()
        hint = ": try --data-dependent" if "data_dependent_shapes" in str(error) else ""
        raise CommandError(f"{one_line(error)}{_users_line(error)}{hint}") from error


def _load_saved(options: argparse.Namespace) -> tm.Trace:
    for name in ("input", "device", "capability", "train", "data_dependent"):
        if getattr(options, name):
            option = name.replace("_", "-")
            raise UsageError(f"--{option} cannot change a saved trace: trace the model again")
    path = Path(options.model.strip()).expanduser()
    try:
        return tm.load(path)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except tm.UnsupportedError as error:
        raise CommandError(one_line(error)) from error
    except ValueError as error:
        raise UsageError(str(error)) from None


def _find_trace(options: argparse.Namespace) -> tm.Trace:
    if options.model.strip().lower().endswith(".trace"):
        return _load_saved(options)
    return load_trace(options) if is_onnx(options.model) else _record(options)


def run(options: argparse.Namespace) -> None:
    if options.depth is not None and options.depth < 1:
        raise UsageError(f"--depth must be at least 1, not {options.depth}")
    if options.checkpoint and not options.train:
        raise UsageError("--checkpoint needs --train")
    if options.train and is_onnx(options.model):
        raise UsageError("--train needs a torch module, and not an ONNX model")
    # What the model prints must not end up in the JSON or DOT.
    with contextlib.redirect_stdout(sys.stderr):
        trace = _find_trace(options)
    if options.layer:
        trace = trace.lower(options.layer)
    formats: dict[str, Callable[[], object]] = {
        "summary": lambda: trace.summary(options.depth or 3),
        "python": lambda: trace,
        "json": trace.to_json,
        "dot": lambda: trace.picture(options.depth),
    }
    try:
        text = str(formats[options.format or ("python" if options.layer else "summary")]())
    except tm.MetaError as error:
        raise CommandError(one_line(error)) from error
    print(text.rstrip("\n"))
