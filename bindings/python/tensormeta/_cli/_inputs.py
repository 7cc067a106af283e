"""Reads `--input` specs such as "input_ids=int64[batch, seq=512:1..8192]"."""

from __future__ import annotations

import ast
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensormeta as tm

from ._errors import UsageError

_NAME = r"[A-Za-z_]\w*"
_NUMBER = r"\d+(?:_\d+)*"
_NAMED = re.compile(rf"\s*({_NAME})\s*=(.*)", re.DOTALL)
_TENSOR = re.compile(r"([\w.]*)\s*\[(.*)\]", re.DOTALL)
_SYMBOL = re.compile(
    rf"({_NAME})\s*(?:=\s*({_NUMBER}))?\s*(?::\s*({_NUMBER})?\s*\.\.\s*({_NUMBER})?)?", re.ASCII
)
_WORDS = {"true": True, "false": False, "none": None}


class _Tensor(NamedTuple):
    dtype: str
    sizes: list[int | str]


class _Symbols:
    """Gathers what the specs say of each name, since any mention may declare it."""

    def __init__(self) -> None:
        self._declared: dict[str, dict[str, int]] = {}

    def read(self, text: str) -> int | str:
        if re.fullmatch(_NUMBER, text, re.ASCII):
            return int(text)
        match = _SYMBOL.fullmatch(text)
        if match is None:
            raise ValueError(f"{text!r} is not a size: write 8, seq, seq=512 or seq=512:1..4096")
        name, *numbers = match.groups()
        twin = next((n for n in self._declared if n != name and n.lower() == name.lower()), None)
        if twin is not None and len(name) > 1:
            raise ValueError(f"{name} and {twin} differ only in case: spell one size one way")
        declared = self._declared.setdefault(name, {})
        for field, number in zip(("example", "min", "max"), numbers, strict=True):
            if number is not None and declared.setdefault(field, int(number)) != int(number):
                raise ValueError(f"the {field} of {name} is both {declared[field]} and {number}")
        return name

    def dims(self) -> dict[str, Any]:
        dims = {}
        for position, (name, declared) in enumerate(self._declared.items()):
            low = declared.get("min", min(1, declared.get("example", 1)))
            # Distinct multiples of 32: no two sizes look equal, and most divisions are exact.
            usual = max(32 * (position + 2), low)
            example = declared.get("example", min(usual, declared.get("max", usual)))
            dims[name] = tm.Dim(name, min=low, max=declared.get("max"), example=example)
        return dims


def _read_value(text: str, symbols: _Symbols) -> Any:
    match = _TENSOR.fullmatch(text)
    if match is not None:
        dtype, inner = match[1].lower() or "float32", match[2].strip().removesuffix(",")
        sizes = [symbols.read(size.strip()) for size in inner.split(",")] if inner else []
        return _Tensor(dtype, sizes)
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        value = ast.literal_eval(text)
    except (SyntaxError, ValueError, MemoryError, RecursionError, TypeError):
        value = ...
    # A bare tuple is more likely a mistyped shape than a constant.
    if not isinstance(value, (int, float, str)):
        raise ValueError(
            "write a tensor as float32[batch,8], or a constant such as 3, True or 'text'"
        )
    return value


def parse_inputs(specs: Sequence[str], device: str) -> tuple[list[Any], dict[str, Any]]:
    """The positional and keyword arguments that the specs describe."""
    symbols = _Symbols()
    entries: list[tuple[str, str | None, Any]] = []
    spec = ""
    try:
        for spec in specs:
            # Text that was pasted may have wide or non-breaking forms of its punctuation.
            text = spec if "'" in spec or '"' in spec else unicodedata.normalize("NFKC", spec)
            named = _NAMED.fullmatch(text)
            name, value = named.groups() if named else (None, text)
            if name is not None and any(name == entry[1] for entry in entries):
                raise ValueError(f"{name} is given twice")
            entries.append((spec, name, _read_value(value.strip(), symbols)))
        dims = symbols.dims()
        args, kwargs = [], {}
        for spec, name, value in entries:  # noqa: B007 (the handler below names the spec)
            if isinstance(value, _Tensor):
                shape = [dims[size] if isinstance(size, str) else size for size in value.sizes]
                value = tm.TensorProxy(shape, value.dtype, device)
            if name is None:
                args.append(value)
            else:
                kwargs[name] = value
    except (ValueError, tm.MetaError) as error:
        raise UsageError(f"--input {spec!r}: {error}") from None
    return args, kwargs
