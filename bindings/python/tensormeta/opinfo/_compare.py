"""How what a call did differs from what eager did."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ._closeness import Closeness
from ._distribution import distribution_difference
from ._gradient import gradient_difference
from ._info import OpInfo, builtin_type, dtype_name
from ._outcome import Outcome, is_tensor, widened
from ._outcome import leaves as leaves
from ._properties import broken_property, has_several_answers

if TYPE_CHECKING:
    import torch

CHECKS = (
    "raised",
    "accepted",
    "error-type",
    "count",
    "shape",
    "dtype",
    "values",
    "mutation",
    "aliasing",
    "strides",
    "offset",
    "conj",
    "requires_grad",
    "distribution",
    "gradient",
    "crash",
    "timeout",
)
"""The ways in which a call can differ from eager."""

# By opinfo::Comparison.
_CLOSE, _IGNORED, _UP_TO_SIGN, _UNLESS_TIED = range(4)


@dataclasses.dataclass(frozen=True)
class Mismatch:
    """One difference from eager. `check` is one of `CHECKS`."""

    check: str
    detail: str

    def __str__(self) -> str:
        return f"{self.check}: {self.detail}"


def compare(
    info: OpInfo,
    actual: Outcome,
    expected: Outcome,
    ignore: Collection[str] = (),
    *,
    gradients: bool = False,
) -> Mismatch | None:
    """The first way in which `actual` differs from `expected`, other than those in `ignore`.

    It may make either call again, on copies of the arguments: eager's in double precision, and
    both for random numbers and for `gradients`.
    """
    check_names(ignore)
    if actual.error or expected.error:
        found = _error_mismatches(actual.error, expected.error)
    else:
        found = _result_mismatches(info, actual, expected, ignore, gradients)
    return next((mismatch for mismatch in found if mismatch.check not in ignore), None)


def check_names(names: Collection[str]) -> None:
    if unknown := [name for name in names if name not in CHECKS]:
        raise ValueError(f"there is no check named {unknown[0]!r}; they are {', '.join(CHECKS)}")


def declines(results: list[Any]) -> bool:
    return any(result is NotImplemented for result in results)


def summary(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:300]}"


def _error_mismatches(actual: Exception | None, expected: Exception | None) -> Iterator[Mismatch]:
    if expected is None:
        if actual is not None:
            yield Mismatch("raised", summary(actual))
    elif actual is None:
        yield Mismatch("accepted", f"eager raises {summary(expected)}")
    elif not isinstance(actual, builtin_type(type(expected))):
        yield Mismatch("error-type", f"{summary(actual)}; eager raises {summary(expected)}")


def _result_mismatches(
    info: OpInfo, actual: Outcome, expected: Outcome, ignore: Collection[str], gradients: bool
) -> Iterator[Mismatch]:
    count = len(expected.results)
    if len(actual.results) != count:
        yield Mismatch("count", f"{len(actual.results)} results, eager has {count}")
        return
    pairs = list(enumerate(zip(actual.results, expected.results, strict=True)))

    def mismatch(check: str, position: int, detail: str) -> Mismatch:
        return Mismatch(check, f"result {position}: {detail}" if count > 1 else detail)

    for i, (got, want) in pairs:
        if is_tensor(got) != is_tensor(want):
            yield mismatch("count", i, f"{type(got).__name__}, eager has {type(want).__name__}")
            return
        if is_tensor(want) and not _same_sizes(got.shape, want.shape):
            yield mismatch("shape", i, f"{list(got.shape)}, eager has {list(want.shape)}")
            return
        if is_tensor(want) and dtype_name(got.dtype) != dtype_name(want.dtype):
            yield mismatch(
                "dtype", i, f"{dtype_name(got.dtype)}, eager has {dtype_name(want.dtype)}"
            )
    closeness = Closeness(info, expected)
    # The positions of the results whose values are to be eager's.
    settled = [i for i in range(count) if info._form.comparison(i) == _CLOSE]
    if "values" not in ignore and not expected.random:
        for i, (got, _) in pairs:
            if not (detail := _result_difference(info, i, got, expected, closeness)):
                continue
            if not has_several_answers(info, expected):
                yield mismatch("values", i, detail)
            elif broken := broken_property(info, actual, expected):
                yield mismatch("values", i, f"{detail}, and it is false that {broken}")
            else:
                settled = []
                break
    if "mutation" not in ignore and not expected.random:
        yield from _mutations(actual, expected, settled, closeness)
    for i, (got, want) in pairs:
        if is_tensor(want):
            # The storages are those from before the call, which `set_` does not move.
            ours = _layout(got, actual.storages or actual.inputs, want)
            eagers = _layout(want, expected.storages or expected.inputs, want)
            for check, value in ours.items():
                if value != eagers[check]:
                    detail = f"{value}, eager has {eagers[check]} (shape {list(want.shape)})"
                    yield mismatch(check, i, detail)
    if expected.random:
        for i in settled if "values" not in ignore and "distribution" not in ignore else ():
            if detail := distribution_difference(info, i, actual, expected):
                yield mismatch("distribution", i, detail)
        return
    wanted = gradients and settled and "gradient" not in ignore
    if wanted and (detail := gradient_difference(info, actual, expected, settled)):
        yield Mismatch("gradient", detail)


def _same_sizes(got: Sequence[Any], want: Sequence[int]) -> bool:
    """A proxy's size that depends on values may be anything."""
    return len(got) == len(want) and all(
        not isinstance(a, int) or a == b for a, b in zip(got, want, strict=True)
    )


def _shares_storage(a: Any, b: Any) -> bool:
    if hasattr(a, "shares_storage"):
        return bool(a.shares_storage(b))
    return a.untyped_storage() is b.untyped_storage()


def _layout(tensor: Any, inputs: list[Any], like: torch.Tensor) -> dict[str, Any]:
    """Addresses mean nothing in an empty tensor, nor does a stride on a dimension of size 1."""
    layout: dict[str, Any] = {}
    if like.numel():
        layout["aliasing"] = [
            f"input {i}" for i, x in enumerate(inputs) if _shares_storage(tensor, x)
        ]
        if all(
            isinstance(n, int) for n in (*tensor.shape, *tensor.stride(), tensor.storage_offset())
        ):
            layout["strides"] = [
                s for s, n in zip(tensor.stride(), like.shape, strict=True) if n > 1
            ]
            layout["offset"] = tensor.storage_offset()
    return layout | {"conj": tensor.is_conj(), "requires_grad": tensor.requires_grad}


def _result_difference(
    info: OpInfo, position: int, got: Any, expected: Outcome, closeness: Closeness
) -> str | None:
    import torch

    want = expected.results[position]
    comparison = info._form.comparison(position)
    if comparison == _IGNORED or (comparison == _UNLESS_TIED and _has_ties(expected.inputs)):
        return None
    if not is_tensor(want):
        if not all(isinstance(leaf, (int, float, complex)) for leaf in (got, want)):
            return None if str(got) == str(want) else f"{got!r}, eager has {want!r}"
        if type(got) is not type(want):
            return f"{got!r}, eager has {want!r}"
        if got == want:
            return None
        got, want = torch.tensor(got), torch.tensor(want)
    if comparison == _UP_TO_SIGN:
        return closeness.difference(got.abs(), want.abs(), lambda o: o.results[position].abs())
    return closeness.difference(got, want, lambda outcome: outcome.results[position])


def _has_ties(inputs: list[torch.Tensor]) -> bool:
    if not inputs:
        return False
    values = widened(inputs[0]).flatten()
    values = values.abs() if values.is_complex() else values
    return bool(values.isnan().any()) or values.unique().numel() < values.numel()


def _mutations(
    actual: Outcome, expected: Outcome, settled: list[int], closeness: Closeness
) -> Iterator[Mismatch]:
    loose = [x for i, x in enumerate(expected.results) if is_tensor(x) and i not in settled]
    for i, (got, want) in enumerate(zip(actual.storages, expected.storages, strict=True)):
        if any(_shares_storage(result, want) for result in loose):
            continue
        if detail := closeness.difference(got, want, lambda o: o.storages[i]):  # noqa: B023
            yield Mismatch("mutation", f"the storage of input {i} afterwards: {detail}")
