"""Whether values are as near to eager's as rounding explains. docs/opinfo.md has the formula."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from ._info import OpInfo, dtype_name
from ._outcome import MANY_ELEMENTS, Outcome, is_tensor, observe, widened

if TYPE_CHECKING:
    import torch

# Finds one tensor of an outcome: a result, or the storage of an input.
Pick = Callable[[Outcome], Any]

# The relative error of a good kernel on a well-conditioned call.
_PRECISIONS = {
    "float64": 1e-10,
    "complex128": 1e-10,
    "float32": 1e-5,
    "complex64": 1e-5,
    "float16": 4e-3,
    "complex32": 4e-3,
    "bfloat16": 2.5e-2,
}
# By how much the inputs are moved to see how much the results move: far below any tolerance, and
# far above the rounding of float64.
_NUDGE = 2.0**-40
_NUDGES = 3


def precision(info: OpInfo, dtype: object) -> float:
    return _PRECISIONS.get(dtype_name(dtype), 0.0) * info._facts.tolerance


def _promoted(value: Any) -> Any:
    """A storage or a dtype in double precision."""
    import torch

    dtype = value.dtype if is_tensor(value) else value
    if not isinstance(dtype, torch.dtype) or dtype_name(dtype) not in _PRECISIONS:
        return value
    wide = torch.complex128 if dtype.is_complex else torch.float64
    return value.to(wide) if is_tensor(value) else wide


def _nudged(value: Any, draw: int, step: float) -> Any:
    """Each element goes up or down according to its value, so that equal ones stay equal."""
    import torch

    value = _promoted(value)
    if not is_tensor(value) or dtype_name(value.dtype) not in _PRECISIONS:
        return value
    bits = value.real.contiguous().view(torch.int64) + draw
    for _ in range(2):
        bits = (bits ^ (bits >> 29)) * 0x2545F4914F6CDD1D
    return value * (1 + step * bits.sign().double())


def _largest(tensor: torch.Tensor) -> float:
    """Of the finite magnitudes."""
    return float(tensor.abs().nan_to_num(0, 0).max()) if tensor.numel() else 0.0


def _near(got: torch.Tensor, want: torch.Tensor, allowed: torch.Tensor | float) -> torch.Tensor:
    within = ((got - want).abs() <= allowed) & want.isfinite() & got.isfinite()
    return within | (got == want) | (got.isnan() & want.isnan())


def _pieces(*tensors: torch.Tensor) -> Iterator[tuple[list[int], tuple[torch.Tensor, ...]]]:
    """Matching parts of tensors that are too large to widen whole, each with its first index."""
    shape = tensors[0].shape
    if shape.numel() <= MANY_ELEMENTS:
        yield [0] * len(shape), tensors
        return
    dim = shape.index(max(shape))
    length = max(MANY_ELEMENTS * shape[dim] // shape.numel(), 1)
    for i, parts in enumerate(zip(*(t.split(length, dim) for t in tensors), strict=True)):
        yield [i * length * (d == dim) for d in range(len(shape))], parts


def _brief(number: complex) -> str:
    return str(number) if isinstance(number, int) else f"{number:.17g}"


class Closeness:
    """Judges values against one call of eager's. The reference is computed only if need be."""

    def __init__(self, info: OpInfo, expected: Outcome, *, derivative: bool = False) -> None:
        self._info = info
        self._expected = expected
        self._exact = info._facts.exact and not derivative
        self._elementwise = info._facts.elementwise and not derivative
        self._derivative = derivative

    def difference(self, got: torch.Tensor, want: torch.Tensor, pick: Pick) -> str | None:
        """The first element that is wrong, in words."""
        if got.is_meta or want.is_meta:
            return None
        for start, (got_part, want_part) in _pieces(got, want):
            ours, eagers = widened(got_part), widened(want_part)
            wrong = self._wrong(ours, eagers, want, pick)
            if wrong is not None and wrong.any():
                index = wrong.nonzero()[0].tolist()
                values = [tensor[tuple(index)].item() for tensor in (ours, eagers)]
                words = [f"{x:.8g}" if isinstance(x, (float, complex)) else str(x) for x in values]
                first = ", eager has ".join(map(_brief, values) if len(set(words)) == 1 else words)
                place = [a + b for a, b in zip(start, index, strict=True)]
                count = f"{int(wrong.sum())} of {wrong.numel()} differ"
                return f"{first} at {place} ({count})" if place else first
        return None

    def _wrong(
        self, got: torch.Tensor, want: torch.Tensor, result: torch.Tensor, pick: Pick
    ) -> torch.Tensor | None:
        import torch

        if got.dtype != want.dtype:
            dtype = torch.promote_types(got.dtype, want.dtype)
            got, want = got.to(dtype), want.to(dtype)
        if self._exact and want.is_floating_point():
            return ~(((got == want) & (got.signbit() == want.signbit())) | _both_nan(got, want))
        if torch.equal(got, want):
            return None
        relative = self._relative(result)
        if self._exact or not relative:
            return (got != want) & ~_both_nan(got, want)

        finfo = torch.finfo(result.dtype)
        # Hardware may flush what is not a normal float32.
        least = max(2 * finfo.tiny * finfo.eps, min(finfo.tiny, torch.finfo(torch.float32).tiny))
        floor = relative * self._scale(want) + least
        right = _near(got, want, relative * want.abs() + floor)
        if self._derivative:
            right |= ~want.isfinite()
        if right.all():
            return None

        exact = self._picked(self._reference, pick, want)
        exact = want if exact is None else exact
        allowed = relative * exact.abs().nan_to_num(0, 0) + floor
        eager_error = torch.minimum((want - exact).abs().nan_to_num(0, 0), 4 * allowed)
        allowed = allowed + 4 * eager_error.clamp(min=eager_error.mean()).minimum(4 * allowed)
        allowed = allowed + 2 * self._rounding(result) * self._sensitivity(pick, exact)
        right |= _near(got, exact, allowed) | _near(got, want, allowed)
        right |= _near(got, widened(exact.to(result.dtype)), 0.0)
        if not got.is_complex():  # At the end of the range, a rounding error is an infinity.
            at_end = (exact.abs() - finfo.max).abs() <= allowed
            right |= at_end & _near(got.clamp(-finfo.max, finfo.max), exact, 2 * allowed)
        if not self._elementwise and self._inputs_are_finite:
            # After an overflow on the way, the order of the steps decides what comes of it.
            right |= ~want.isfinite() & (~got.isfinite() | (exact.abs() <= finfo.max))
        return ~right

    def _dtypes(self, result: torch.Tensor) -> list[torch.dtype]:
        dtypes = (tensor.dtype for tensor in (result, *self._expected.inputs))
        return [dtype for dtype in dtypes if dtype_name(dtype) in _PRECISIONS]

    def _relative(self, result: torch.Tensor) -> float:
        """That of the least precise dtype involved. Integers are exact."""
        if not precision(self._info, result.dtype):
            return 0.0
        base = max(precision(self._info, dtype) for dtype in self._dtypes(result))
        return base * (4 if self._derivative else 1) + 2 * self._accumulated(result)

    def _accumulated(self, result: torch.Tensor) -> float:
        """The relative error of the longest sum, which 16-bit kernels keep in float32."""
        import torch

        if self._elementwise:
            return 0.0
        inputs = self._expected.inputs
        lengths = [size for tensor in inputs for size in tensor.shape]
        lengths += [tensor.numel() // max(result.numel(), 1) for tensor in inputs]
        epsilon = max(torch.finfo(dtype).eps for dtype in self._dtypes(result))
        return min(epsilon, torch.finfo(torch.float32).eps) * math.sqrt(max(lengths, default=0))

    def _rounding(self, result: torch.Tensor) -> float:
        """By how much the inputs may be taken to be off."""
        import torch

        epsilon = max(torch.finfo(dtype).eps for dtype in self._dtypes(result))
        return epsilon * math.sqrt(self._info._facts.tolerance) + self._accumulated(result)

    @functools.cached_property
    def _inexact_inputs(self) -> list[torch.Tensor]:
        replay = self._expected._replay
        storages = replay.storages() if replay else []
        return [widened(s) for s in storages if dtype_name(s.dtype) in _PRECISIONS]

    @functools.cached_property
    def _inputs_are_finite(self) -> bool:
        return all(tensor.isfinite().all() for tensor in self._inexact_inputs)

    def _scale(self, want: torch.Tensor) -> float:
        """What the absolute tolerance is relative to: 1, unless all the values are smaller."""
        largest = _largest(want)
        if largest >= 1 or not self._inexact_inputs:
            return 1.0
        inputs = max(map(_largest, self._inexact_inputs))
        return largest if self._elementwise and inputs > 8 else min(max(largest, inputs), 1.0)

    def _again(self, change: Callable[[Any], Any]) -> Outcome | None:
        def changed(value: Any) -> Any:
            """An op that makes floats of integers alone rounds those first."""
            rounds = is_tensor(value) and not self._inexact_inputs and not self._elementwise
            return change(value.double() if rounds else value)

        replay = self._expected._replay
        return observe(replay.call, replay.arguments(changed)) if replay else None

    @functools.cached_property
    def _reference(self) -> Outcome | None:
        return self._again(_promoted)

    @functools.cached_property
    def _neighbours(self) -> list[list[Outcome | None]]:
        return [
            [self._again(functools.partial(_nudged, draw=i, step=s)) for s in (_NUDGE, -_NUDGE)]
            for i in range(_NUDGES)
        ]

    def _picked(
        self, outcome: Outcome | None, pick: Pick, like: torch.Tensor
    ) -> torch.Tensor | None:
        if outcome is None or outcome.error or len(outcome.results) != len(self._expected.results):
            return None
        tensor = pick(outcome)
        if not is_tensor(tensor) or tensor.shape != like.shape:
            return None
        tensor = widened(tensor)
        return tensor if tensor.dtype == like.dtype else None

    def _sensitivity(self, pick: Pick, exact: torch.Tensor) -> torch.Tensor:
        """How far each result moves for a relative change of 1 in the inputs."""
        import torch

        largest = torch.zeros_like(exact.abs())
        for pair in self._neighbours:
            up, down = (self._picked(outcome, pick, exact) for outcome in pair)
            if up is not None and down is not None:
                # A jump, as in floor, is on one side only, and excuses nothing.
                moved = torch.minimum((up - exact).abs(), (down - exact).abs()).nan_to_num(0, 0)
                largest = torch.maximum(largest, moved / _NUDGE)
        # The inputs of sin or fmod are exact however large they are.
        return (
            largest.minimum(1024 * exact.abs().nan_to_num(0, 0)) if self._elementwise else largest
        )


def _both_nan(got: torch.Tensor, want: torch.Tensor) -> torch.Tensor:
    return got.isnan() & want.isnan()
