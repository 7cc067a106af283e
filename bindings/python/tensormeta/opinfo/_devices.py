"""The samples and dtypes of an op on a device other than the CPU."""

from __future__ import annotations

from typing import Any

from ._native import generator


def accepts(form: Any, spec: Any) -> bool:
    return form.verdict(spec, False)[1] is None


def written_on(form: Any, dtype: object, device: object, seed: int = 0) -> list[Any]:
    """The calls that the OpInfo gives as valid, whether or not the device takes them."""
    written = form.written(dtype, seed)
    return [form.on_device(spec, device) for spec in written if spec.variant == "written"]


def dtypes_on(form: Any, device: object) -> tuple[Any, ...]:
    """Of dtypes that give the same calls, only the first."""
    by_calls: dict[str, Any] = {}
    for dtype in dict.fromkeys((*form.dtypes(), *generator.dtypes())):
        specs = written_on(form, dtype, device)
        if any(accepts(form, spec) for spec in specs):
            by_calls.setdefault("\n".join(map(str, specs)), dtype)
    return tuple(by_calls.values())


def samples_on(form: Any, dtype: object, device: object, seed: int, of_cpu: list[Any]) -> list[Any]:
    """The CPU's samples that the device takes. Where the CPU has none, the written ones."""
    specs = [form.on_device(spec, device) for spec in of_cpu]
    return [spec for spec in specs or written_on(form, dtype, device, seed) if accepts(form, spec)]
