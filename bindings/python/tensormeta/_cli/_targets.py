"""Finds what the user named, and builds models without weights."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import inspect
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from ._errors import CommandError, UsageError, one_line


def require_module(name: str) -> Any:
    if importlib.util.find_spec(name) is None:
        raise CommandError(f"this needs {name}: pip install {name}")
    return importlib.import_module(name)


def _import(where: str) -> ModuleType:
    if not where.lower().endswith(".py"):
        if not all(part.isidentifier() for part in where.split(".")):
            raise UsageError(f"{where!r} is neither a module's name nor a .py file")
        sys.path.insert(0, "")
        return importlib.import_module(where)
    path = Path(where).expanduser()
    if not path.is_file():
        raise UsageError(f"there is no file {where}")
    # The file may import its neighbours, as a script can.
    sys.path.insert(0, str(path.resolve().parent))
    module = ModuleType("__tensormeta_target__")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), module.__dict__)
    return module


def find_object(target: str) -> Any:
    """What `package.module:name` or `file.py:name` names."""
    where, _, name = (part.strip() for part in target.rpartition(":"))
    if not where or not name:
        raise UsageError(f"{target!r} must have the form package.module:name or file.py:name")
    try:
        module = _import(where)
    except CommandError:
        raise
    except Exception as error:
        raise UsageError(f"cannot import {where}: {one_line(error)}") from error
    try:
        found = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise UsageError(f"{where} has nothing named {name}") from None
    if not callable(found):
        raise UsageError(f"{target} is of type {type(found).__name__}, which cannot be called")
    return found


@contextlib.contextmanager
def _without_weights(dtype: Any = None) -> Iterator[None]:
    torch = require_module("torch")
    default = torch.get_default_dtype()
    torch.set_default_dtype(dtype or default)
    try:
        with torch.device("meta"):
            yield
    except CommandError:
        raise
    except Exception as error:
        raise CommandError(f"cannot build the model: {one_line(error)}") from error
    finally:
        torch.set_default_dtype(default)


def _read_config(path: Path) -> dict[str, Any]:
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("model_type"), str):
        raise UsageError(f'{path} is not a Hugging Face config: it has no "model_type"')
    return fields


def _load_config(transformers: Any, fields: dict[str, Any]) -> Any:
    # These name kernels, code or other files to fetch, which a model without weights does not need.
    unwanted = ("_implementation", "auto_map", "configuration_files")
    kept = {key: value for key, value in fields.items() if not key.endswith(unwanted)}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(kept), encoding="utf-8")
        return transformers.AutoConfig.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        )


def _from_config(path: Path) -> Any:
    """Only classes that ship with transformers are built: a config cannot run code."""
    fields = _read_config(path)
    transformers = require_module("transformers")
    model_type = fields["model_type"] = fields["model_type"].strip().lower()
    if model_type not in transformers.CONFIG_MAPPING:
        raise UsageError(f"{path}: transformers has no model of the type {model_type!r}")
    try:
        config = _load_config(transformers, fields)
    except Exception as error:
        raise UsageError(f"{path}: {one_line(error)}") from error
    with _without_weights(config.dtype):
        if not config.architectures:
            return transformers.AutoModel.from_config(config, trust_remote_code=False)
        name = str(config.architectures[0]).strip()
        model_class: Any = getattr(transformers, name, None)
        if transformers.PreTrainedModel not in getattr(model_class, "__mro__", ()):
            raise UsageError(f"{path}: transformers has no architecture named {name!r}")
        return model_class(config)


def _is_factory(found: Callable[..., Any]) -> bool:
    if inspect.isclass(found):
        return True
    try:
        inspect.signature(found).bind()
    except (TypeError, ValueError):
        return False
    return not hasattr(found, "forward")


def load_model(target: str) -> Any:
    """A module in evaluation mode, or a function."""
    target = target.strip()
    path = Path(target).expanduser()
    if path.suffix.lower() == ".json":
        model = _from_config(path)
    elif target and ":" not in target and path.is_dir():
        model = _from_config(path / "config.json")
    elif ":" not in target:
        raise UsageError(
            f"{target!r} must be package.module:name, file.py:name or a config.json, or end in "
            ".onnx or .trace"
        )
    else:
        model = find_object(target)
        if _is_factory(model):
            with _without_weights():
                model = model()
        if not callable(model):
            raise UsageError(f"{target} returned a {type(model).__name__}, and not a model")
    return model.eval() if hasattr(model, "eval") else model
