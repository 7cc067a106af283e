"""What a call did, and how that differs from what eager did."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ._info import OpInfo, builtin_type, dtype_name
from ._samples import Arguments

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
)
"""The ways in which a call can differ from eager, in the order they are looked for."""

# By opinfo::Comparison.
_CLOSE, _IGNORED, _UP_TO_SIGN, _UNLESS_TIED = range(4)


@dataclasses.dataclass(frozen=True)
class Mismatch:
    """One difference from eager. `check` is one of `CHECKS`."""

    check: str
    detail: str

    def __str__(self) -> str:
        return f"{self.check}: {self.detail}"


@dataclasses.dataclass
class Outcome:
    """What came of one call."""

    inputs: list[Any]
    """The tensors among the arguments, as they are afterwards."""
    results: list[Any] = dataclasses.field(default_factory=list)
    """The tensors and numbers that it returned, in order. A nested tensor is its components."""
    error: Exception | None = None
    storages: list[torch.Tensor] = dataclasses.field(default_factory=list)
    """The whole storage of each input, which shows writes between its elements too."""
    random: bool = False
    """Whether it drew from torch's generator."""


def leaves(tree: Any) -> Iterator[Any]:
    if getattr(tree, "is_nested", False):
        tree = tree.unbind()
    if isinstance(tree, dict):
        tree = list(tree.values())
    if isinstance(tree, (list, tuple)):
        for item in tree:
            yield from leaves(item)
    elif tree is not None:
        yield tree


def observe(
    call: Callable[[tuple[Any, ...], dict[str, Any]], Any], arguments: Arguments
) -> Outcome:
    """Runs `call(args, kwargs)` on real tensors, and notes its results or its exception."""
    import torch

    outcome = Outcome([leaf for leaf in leaves(arguments) if isinstance(leaf, torch.Tensor)])
    for tensor in outcome.inputs:
        size = tensor.untyped_storage().nbytes() // tensor.element_size()
        outcome.storages.append(tensor.detach().as_strided((size,), (1,), 0))
    state = torch.get_rng_state()
    try:
        outcome.results = list(leaves(call(*arguments)))
    except Exception as error:
        outcome.error = error
    outcome.random = not torch.equal(state, torch.get_rng_state())
    return outcome


def compare(
    info: OpInfo, actual: Outcome, expected: Outcome, ignore: Collection[str] = ()
) -> Mismatch | None:
    """The first way in which `actual` differs from `expected`, other than those in `ignore`."""
    check_names(ignore)
    if actual.error or expected.error:
        found = _error_mismatches(actual.error, expected.error)
    else:
        found = _result_mismatches(info, actual, expected, ignore)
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


def _is_tensor(leaf: Any) -> bool:
    return hasattr(leaf, "storage_offset")


def _result_mismatches(
    info: OpInfo, actual: Outcome, expected: Outcome, ignore: Collection[str]
) -> Iterator[Mismatch]:
    count = len(expected.results)
    if len(actual.results) != count:
        yield Mismatch("count", f"{len(actual.results)} results, eager has {count}")
        return
    pairs = list(enumerate(zip(actual.results, expected.results, strict=True)))

    def mismatch(check: str, position: int, detail: str) -> Mismatch:
        return Mismatch(check, f"result {position}: {detail}" if count > 1 else detail)

    for i, (got, want) in pairs:
        if _is_tensor(got) != _is_tensor(want):
            yield mismatch("count", i, f"{type(got).__name__}, eager has {type(want).__name__}")
            return
        if _is_tensor(want) and not _same_sizes(got.shape, want.shape):
            yield mismatch("shape", i, f"{list(got.shape)}, eager has {list(want.shape)}")
            return
        if _is_tensor(want) and dtype_name(got.dtype) != dtype_name(want.dtype):
            yield mismatch(
                "dtype", i, f"{dtype_name(got.dtype)}, eager has {dtype_name(want.dtype)}"
            )
    if "values" not in ignore and not expected.random:
        for i, (got, want) in pairs:
            if detail := _result_difference(info, i, got, want, expected.inputs):
                yield mismatch("values", i, detail)
    if "mutation" not in ignore and not expected.random:
        yield from _mutations(info, actual, expected)
    for i, (got, want) in pairs:
        if _is_tensor(want):
            # The storages are those from before the call, which `set_` does not move.
            ours = _layout(got, actual.storages or actual.inputs, want)
            eagers = _layout(want, expected.storages or expected.inputs, want)
            for check, value in ours.items():
                if value != eagers[check]:
                    detail = f"{value}, eager has {eagers[check]} (shape {list(want.shape)})"
                    yield mismatch(check, i, detail)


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


def _tolerance(info: OpInfo, result: torch.Tensor, inputs: list[torch.Tensor]) -> float:
    """That of the least precise dtype involved. Integers are exact."""
    own = info.tolerance(result.dtype)
    return max(info.tolerance(tensor.dtype) for tensor in (result, *inputs)) if own else 0.0


def _result_difference(
    info: OpInfo, position: int, got: Any, want: Any, inputs: list[torch.Tensor]
) -> str | None:
    import torch

    comparison = info._form.comparison(position)
    if comparison == _IGNORED or (comparison == _UNLESS_TIED and _has_ties(inputs)):
        return None
    if not _is_tensor(want):
        if not all(isinstance(leaf, (int, float, complex)) for leaf in (got, want)):
            return None if str(got) == str(want) else f"{got!r}, eager has {want!r}"
        if type(got) is not type(want):
            return f"{got!r}, eager has {want!r}"
        got, want = torch.tensor(got), torch.tensor(want)
    if comparison == _UP_TO_SIGN:
        got, want = got.abs(), want.abs()
    return _difference(got, want, _tolerance(info, want, inputs))


def _has_ties(inputs: list[torch.Tensor]) -> bool:
    if not inputs:
        return False
    values = _widened(inputs[0]).flatten()
    values = values.abs() if values.is_complex() else values
    return bool(values.isnan().any()) or values.unique().numel() < values.numel()


def _mutations(info: OpInfo, actual: Outcome, expected: Outcome) -> Iterator[Mismatch]:
    loose = [
        result
        for i, result in enumerate(expected.results)
        if _is_tensor(result) and info._form.comparison(i) != _CLOSE
    ]
    for i, (got, want) in enumerate(zip(actual.storages, expected.storages, strict=True)):
        if any(_shares_storage(result, want) for result in loose):
            continue
        if detail := _difference(got, want, _tolerance(info, want, expected.inputs)):
            yield Mismatch("mutation", f"the storage of input {i} afterwards: {detail}")


def _widened(tensor: torch.Tensor) -> torch.Tensor:
    """On the CPU, in a dtype that every comparison has a kernel for."""
    import torch

    tensor = tensor.detach().cpu()
    if dtype_name(tensor.dtype) == "float4_e2m1fn_x2":
        return tensor.view(torch.uint8)
    if tensor.is_complex():
        return tensor.to(torch.complex128).resolve_conj()
    return tensor.to(torch.float64 if tensor.is_floating_point() else torch.int64)


def _difference(got: torch.Tensor, want: torch.Tensor, tolerance: float) -> str | None:
    import torch

    if got.is_meta or want.is_meta:
        return None
    got, want = _widened(got), _widened(want)
    if got.dtype != want.dtype:
        dtype = torch.promote_types(got.dtype, want.dtype)
        got, want = got.to(dtype), want.to(dtype)
    if torch.equal(got, want):
        return None
    wrong = got != want
    if want.is_floating_point() or want.is_complex():
        wrong = ~torch.isclose(got, want, rtol=tolerance, atol=tolerance, equal_nan=True)
    if not wrong.any():
        return None
    index = tuple(wrong.nonzero()[0].tolist())
    first = f"{_brief(got[index].item())}, eager has {_brief(want[index].item())}"
    return (
        f"{first} at {list(index)} ({int(wrong.sum())} of {want.numel()} differ)"
        if index
        else first
    )


def _brief(number: complex) -> str:
    return str(number) if isinstance(number, int) else f"{number:.8g}"
