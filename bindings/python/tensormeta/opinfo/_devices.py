"""The samples and dtypes of an op on a device other than the CPU."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._core import TensorProxy
from .._errors import MetaError
from ._native import generator
from ._outcome import leaves

_FACTS: dict[str, Callable[[Any], Any]] = {
    "shape": lambda x: x.shape,
    "dtype": lambda x: x.dtype,
    "strides": lambda x: x.stride(),
}


def accepts(form: Any, spec: Any) -> bool:
    return form.verdict(spec, False)[1] is None


def written_on(form: Any, dtype: object, device: object, seed: int = 0) -> list[Any]:
    """The calls that the OpInfo gives as valid, whether or not the device takes them.

    One that names all its dtypes counts for the op's most ordinary dtype alone.
    """
    specs = [spec for spec in form.written(dtype, seed) if spec.variant == "written"]
    ordinary = (*form.dtypes(), generator.dtype("float32"))[0]
    if generator.dtype(dtype) is not ordinary:
        shared = set(map(str, form.written(ordinary, seed)))
        specs = [spec for spec in specs if str(spec) not in shared]
    return [form.on_device(spec, device) for spec in specs]


def _takes(form: Any, dtype: object, device: object) -> bool:
    return any(accepts(form, spec) for spec in written_on(form, dtype, device))


def dtypes_on(form: Any, device: object) -> tuple[Any, ...]:
    candidates = dict.fromkeys((*form.dtypes(), *generator.dtypes()))
    return tuple(dtype for dtype in candidates if _takes(form, dtype, device))


def samples_on(form: Any, dtype: object, device: object, seed: int, of_cpu: list[Any]) -> list[Any]:
    """The CPU's samples that the device takes. Where the CPU has none, the written ones."""
    if not _takes(form, dtype, device):
        return []
    specs = [form.on_device(spec, device) for spec in of_cpu]
    return [spec for spec in specs or written_on(form, dtype, device, seed) if accepts(form, spec)]


def differences(op: Any, on_cpu: Any, on_device: Any) -> set[str]:
    """The checks in which the device's results for a sample are not the CPU's."""
    try:
        ours, theirs = (
            [x for x in leaves(op(*sample.args, **sample.kwargs)) if type(x) is TensorProxy]
            for sample in (on_cpu, on_device)
        )
    except MetaError:  # It is invalid, or its results depend on values.
        return set()
    return {
        check
        for check, read in _FACTS.items()
        if [str(read(x)) for x in ours] != [str(read(x)) for x in theirs]
    }
