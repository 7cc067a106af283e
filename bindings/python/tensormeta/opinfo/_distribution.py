"""Whether an executor's random numbers are distributed as eager's are.

Both are called in rounds, and each round gives a few statistics. One fails if its values from the
executor all lie on one side of its values from eager. If the two have one distribution, the chance
of that is 2 / C(2 * ROUNDS, ROUNDS), whatever the distribution is and however the elements of a
result depend on each other.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._closeness import precision
from ._info import OpInfo
from ._outcome import Outcome, Replay, is_tensor, leaves, widened

if TYPE_CHECKING:
    import torch

ROUNDS = 24
# With fewer, the statistics vary too much to tell anything.
_FEWEST_ELEMENTS = 200
_MOST_ELEMENTS = 10_000
_QUANTILES = (0, 1, 10, 25, 50, 75, 90, 99, 100)


def _correlation(a: torch.Tensor, b: torch.Tensor) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float(((a * b).sum() / (a.norm() * b.norm())).nan_to_num(0))


def _numbers(tensor: torch.Tensor) -> torch.Tensor:
    import torch

    tensor = widened(tensor).flatten()[:_MOST_ELEMENTS]
    tensor = torch.view_as_real(tensor).flatten() if tensor.is_complex() else tensor
    return tensor.double().nan_to_num(0, 1e100, -1e100)


def _statistics(replay: Replay, position: int, margin: float) -> dict[str, tuple[float, float]]:
    """Those of one round, each with the difference that the dtype's rounding could explain."""
    first, second = (list(leaves(replay.call(*replay.arguments())))[position] for _ in range(2))
    x, again = _numbers(first), _numbers(second)
    ordered = x.sort().values
    typical = float(ordered[[len(x) // 4, -len(x) // 4]].abs().max())

    def located(value: torch.Tensor) -> tuple[float, float]:
        return float(value), margin * (abs(float(value)) + typical)

    found = {"the mean": located(x.mean()), "the standard deviation": located(x.std())}
    for percent in _QUANTILES:
        found[f"percentile {percent}"] = located(ordered[(len(x) - 1) * percent // 100])
    found["the correlation of neighbours"] = _correlation(x[1:], x[:-1]), 0.02
    found["the correlation of one call with the next"] = _correlation(x, again), 0.02
    if first.element_size() >= 4:  # Narrower values repeat as the method of drawing has it.
        found["the share of values that are distinct"] = (
            float((ordered.diff() != 0).double().mean()),
            0.05,
        )
    for i, operand in enumerate(filter(is_tensor, leaves(replay.arguments()))):
        if operand.shape == first.shape and operand.is_complex() == first.is_complex():
            found[f"the correlation with input {i}"] = _correlation(x, _numbers(operand)), 0.02
    return found


def _difference(ours: Replay, eagers: Replay, position: int, margin: float) -> str | None:
    rounds: list[list[dict[str, tuple[float, float]]]] = []
    apart: list[str] | None = None
    while len(rounds) < ROUNDS and apart != []:  # Ranges that have met never part again.
        rounds.append([_statistics(replay, position, margin) for replay in (ours, eagers)])
        still = []
        for name in apart or rounds[0][1]:
            got, want = ([each[side][name][0] for each in rounds] for side in (0, 1))
            gap = max(min(got) - max(want), min(want) - max(got))
            if gap > max(each[1][name][1] for each in rounds):
                still.append(name)
        apart = still
    if not apart:
        return None
    got, want = ([each[side][apart[0]][0] for each in rounds] for side in (0, 1))
    return (
        f"{apart[0]} is {min(got):.4g} to {max(got):.4g} in {ROUNDS} calls, "
        f"eager has {min(want):.4g} to {max(want):.4g}"
    )


def distribution_difference(
    info: OpInfo, position: int, actual: Outcome, expected: Outcome
) -> str | None:
    import torch

    got, want = actual.results[position], expected.results[position]
    if not is_tensor(want) or want.numel() < _FEWEST_ELEMENTS or got.is_meta:
        return None
    if actual._replay is None or expected._replay is None:
        return None
    margin = max(precision(info, tensor.dtype) for tensor in (want, *expected.inputs))
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        try:
            return _difference(actual._replay, expected._replay, position, margin)
        except Exception as error:
            return f"a later call with the same arguments raised {error!r}"
