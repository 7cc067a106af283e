"""Writes a failing call as a script."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

from .._core import Op
from ._info import OpInfo
from ._samples import Sample, TensorSpec

_SCRIPT = """\
import torch
from tensormeta import opinfo

def inputs(device):
{body}

info = opinfo.get({name!r})
expected = opinfo.observe(lambda args, kwargs: info.torch_reference(*args, **kwargs), inputs('cpu'))
actual = opinfo.observe(lambda args, kwargs: executor(info, args, kwargs), inputs({device!r}))
mismatch = opinfo.compare(info, actual, expected{options})
assert mismatch is None, mismatch
"""


class _Name(str):
    """Code, among values that are written as literals."""


def reproducer(
    info: OpInfo, sample: Sample, device: str, ignore: Collection[str], gradients: bool
) -> str:
    """A script that calls a function named `executor`, and asserts that it agrees with eager.

    `sample` is the call as the executor got it, on `device`.
    """
    names = [_Name(f"t{i}") for i in range(len(sample._tensors))]
    lines = []
    for i, spec in enumerate(sample._tensors):
        shared = spec.base is not None or any(other.base == i for other in sample._tensors)
        source = f"storage{i if spec.base is None else spec.base}"
        if spec.base is None:
            data = _data(sample._data[i], spec)
            period, size = len(sample._data[i]), sample._spec.storage_size(i)
            if period < size:
                data += f".repeat({size // period + 1})[:{size}]"
            if shared:
                lines.append(f"{source} = {data}")
            else:
                source = data
        # Only some in-place ops can tell a view from a tensor with the same layout.
        detach = ".detach()" * (info.name.endswith("_") and i == 0)
        grad = ".requires_grad_()" * spec.requires_grad
        lines.append(f"{names[i]} = {source}{_view(spec, shared)}{detach}{grad}")
    args, kwargs = sample._around(list(names), _nest)
    if not names and str(kwargs.get("device")) == device:
        kwargs["device"] = _Name("device")
    lines.append(f"return {_literal(args)}, {_literal(kwargs)}")
    return _SCRIPT.format(
        body="\n".join(f"    {line}" for line in lines),
        name=info.name,
        device=device,
        options=f", ignore={sorted(ignore)!r}" * bool(ignore) + ", gradients=True" * gradients,
    )


def _nest(components: list[Any], layout: str) -> _Name:
    return _Name(f"torch.nested.nested_tensor({_literal(components)}, layout=torch.{layout})")


def _data(flat: Any, spec: TensorSpec) -> str:
    if spec.dtype == "float4_e2m1fn_x2":
        import torch

        packed = _data(flat.view(torch.uint8), spec._replace(dtype="uint8"))
        return f"{packed}.view(torch.{spec.dtype})"
    return f"torch.tensor({_literal(flat.tolist())}, dtype=torch.{spec.dtype}, device=device)"


def _view(spec: TensorSpec, shared: bool) -> str:
    dense = tuple(math.prod(spec.shape[i + 1 :]) for i in range(len(spec.shape)))
    if shared or spec.offset or spec.strides != dense:
        text = f".as_strided({spec.shape}, {spec.strides}, {spec.offset})"
    else:
        text = "" if len(spec.shape) == 1 else f".view({spec.shape})"
    return text + ".conj()" * spec.conj


def _literal(value: Any) -> str:
    import torch

    if isinstance(value, _Name):
        return value
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, complex):
        return f"complex({_literal(value.real)}, {_literal(value.imag)})"
    if isinstance(value, Op):
        return f"info.parse('fn({value.name})')[0].args[0]"
    if isinstance(value, torch.device):
        return repr(str(value))
    return "..." if value is ... else repr(value)
