"""Runs an executor on every sample, and shrinks the calls on which it differs from eager."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
import time
import warnings
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import tensormeta

from ._compare import Mismatch, check_names
from ._info import OpInfo, checked_seed, dtype_name, select, select_dtypes
from ._report import Failure, Report
from ._reproducer import reproducer
from ._runner import Case, Executor, Runner, Skip
from ._samples import Sample

_SHRINK_CALLS = 300
_GIANT_ELEMENTS = 2**31
# Each costs a new process, and a timeout its whole time. By check: how many of an op's calls may
# end so before the rest are skipped, and how many more while the first is shrunk.
_MOST_DEATHS = {"crash": (10, 30), "timeout": (2, 4)}


def _shrink(runner: Runner, case: Case, mismatch: Mismatch) -> tuple[Case, Mismatch]:
    """Takes simpler calls for as long as one fails the same check."""
    form = case.info._form
    steps_left = _MOST_DEATHS.get(mismatch.check, (0, _SHRINK_CALLS))[1]
    candidates = case.sample._spec.simplifications()
    for _ in range(_SHRINK_CALLS):
        if not candidates or not steps_left:
            break
        spec = candidates.pop(0)
        if form.is_waived(spec, "") or form.is_valid(spec) != case.valid:
            continue
        simpler = Case(case.info, Sample(spec), case.valid)
        try:
            found = runner.run(simpler)
        except Skip:
            continue
        if found and found.check == mismatch.check:
            case, mismatch, candidates = simpler, found, spec.simplifications()
            steps_left -= 1
    return case, mismatch


def _failure(runner: Runner, failed: list[tuple[Case, Mismatch]], shrink: bool) -> Failure:
    case, mismatch = failed[0]
    if shrink and case.sample.variant != "giant":
        case, mismatch = _shrink(runner, case, mismatch)
    samples = [case.sample for case, _ in failed]
    gradients = mismatch.check in ("gradient", *_MOST_DEATHS) and runner.gradients
    return Failure(
        name=case.info.name,
        check=mismatch.check,
        detail=mismatch.detail,
        call=str(case.sample),
        reproducer=reproducer(
            case.info, runner.placed(case), runner.device, runner.ignore, gradients
        ),
        count=len(failed),
        dtypes=tuple(dict.fromkeys(dtype_name(sample._spec.dtype()) for sample in samples)),
        variants=tuple(dict.fromkeys(sample.variant for sample in samples)),
    )


@dataclasses.dataclass(frozen=True)
class _Plan:
    seed: int
    forms: bool
    errors: bool
    giant: bool

    def cases(self, info: OpInfo, dtypes: list[Any]) -> Iterator[Case]:
        out = self.forms and info.kind == "main"
        for dtype in dtypes:
            for sample in info.sample_inputs(dtype, seed=self.seed, out=out, stress=True):
                yield Case(info, sample, valid=True)
        if self.giant and dtypes:
            # In bool, a wrong element is too likely to look right.
            narrowest = min(dtypes, key=lambda dtype: (dtype.name == "bool", dtype.itemsize))
            for spec in info._form.giant_samples(narrowest, _GIANT_ELEMENTS):
                yield Case(info, Sample(spec), valid=True)
        if self.errors and dtypes:
            for error in (*info.error_inputs(), *info.near_misses(dtypes[0], self.seed)):
                refused = issubclass(error.error_type, tensormeta.UnsupportedError)
                if not refused and not info._form.is_waived(error.sample._spec, ""):
                    yield Case(info, error.sample, valid=False)


def _keeps_dying(failed: dict[str, list[tuple[Case, Mismatch]]]) -> bool:
    return any(len(failed.get(check, ())) >= most for check, (most, _) in _MOST_DEATHS.items())


class _Progress:
    """One line that is rewritten on a terminal; elsewhere, a line every few seconds."""

    def __init__(self, count: int, enabled: bool) -> None:
        self._count = count
        self._enabled = enabled
        self._terminal = enabled and sys.stderr.isatty()
        self._started = self._shown = time.monotonic()

    def show(self, done: int, name: str, total: int, failures: int) -> None:
        now = time.monotonic()
        if not self._enabled or now - self._shown < (0.1 if self._terminal else 5):
            return
        self._shown = now
        line = f"[{done}/{self._count}] {total} calls, {failures} failures"
        if done:
            line += f", about {(now - self._started) * (self._count / done - 1):.0f} s left"
        start, end = ("\r\x1b[K", "") if self._terminal else ("", "\n")
        print(f"{start}{line}; sweeping {name}", end=end, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def sweep(
    executor: Executor,
    ops: Iterable[str | OpInfo] | None = None,
    dtypes: Iterable[object] | None = None,
    *,
    device: object = "cpu",
    seed: int = 0,
    forms: bool = False,
    errors: bool = True,
    ignore: Collection[str] = (),
    shrink: bool = True,
    progress: bool = True,
    gradients: bool = False,
    giant: bool = False,
    timeout: float | None = None,
) -> Report:
    """Calls `executor(info, args, kwargs)` on each sample, and compares it with eager on the CPU.

    The executor may raise, and may return `NotImplemented` to skip a call.

    Args:
        ops: Names or OpInfos. By default, every op of the torch layer.
        dtypes: Of these, each op is swept in those it supports. By default, the 12 common ones.
        device: Where the executor's tensors are. What CUDA does otherwise than the CPU is skipped.
        seed: Chooses the values, and the random calls.
        forms: Whether to sweep aliases, methods, in-place forms and `out=` too.
        errors: Whether to pass invalid calls too, which the executor must reject.
        ignore: Names from `CHECKS` to leave out, such as "strides".
        shrink: Whether to look for the simplest call that shows each failure.
        progress: Whether to report progress on standard error.
        gradients: Whether to compare what autograd gives through the executor too.
        giant: Whether to give each op a tensor of over 2**31 elements too.
        timeout: If given, calls are made in a forked process, and one that kills it or takes
            longer than this many seconds is a failure.
    """
    import torch

    if not callable(executor):
        raise TypeError(f"executor must be a function of (info, args, kwargs), not {executor!r}")
    ignore = (ignore,) if isinstance(ignore, str) else tuple(ignore)
    check_names(ignore)
    checked_seed(seed)
    if timeout is not None and not (isinstance(timeout, (int, float)) and 0 < timeout <= 1e6):
        raise ValueError(f"timeout must be None, or seconds above 0 and up to 1e6, not {timeout!r}")
    infos, dtypes_of = select(ops, forms), select_dtypes(dtypes, device)
    plan = _Plan(seed, forms, errors, giant)

    total = skipped = 0
    failures: list[Failure] = []
    runner = Runner(executor, infos, ignore, gradients, timeout)
    with (
        warnings.catch_warnings(),
        torch.random.fork_rng(devices=[]),
        contextlib.closing(runner),
        contextlib.closing(_Progress(len(infos), progress)) as meter,
    ):
        warnings.simplefilter("ignore")
        runner.use_device(str(device))
        for done, info in enumerate(infos):
            failed: dict[str, list[tuple[Case, Mismatch]]] = {}
            for case in plan.cases(info, dtypes_of(info)):
                meter.show(done, info.name, total, len(failures) + len(failed))
                try:
                    if _keeps_dying(failed):
                        raise Skip
                    mismatch = runner.run(case)
                except Skip:
                    skipped += 1
                    continue
                total += 1
                if mismatch:
                    failed.setdefault(mismatch.check, []).append((case, mismatch))
            failures += [_failure(runner, group, shrink) for group in failed.values()]
    return Report(total, failures, skipped, len(infos), seed, runner.device)
