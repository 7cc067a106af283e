"""Runs an executor on every sample, and shrinks the calls on which it differs from eager."""

from __future__ import annotations

import dataclasses
import sys
import time
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import tensormeta

from ._compare import Mismatch, check_names, compare, declines, observe
from ._info import OpInfo, checked_seed, dtype_name, select, select_dtypes
from ._report import Failure, Report
from ._reproducer import reproducer
from ._samples import Sample

Executor = Callable[[OpInfo, tuple[Any, ...], dict[str, Any]], Any]

_SHRINK_CALLS = 200


class _Skip(Exception):
    """The call says nothing about the executor."""


@dataclasses.dataclass(frozen=True)
class _Case:
    sample: Sample
    valid: bool


@dataclasses.dataclass(frozen=True)
class _Runner:
    executor: Executor
    info: OpInfo
    device: str
    ignore: Collection[str]

    def placed(self, sample: Sample) -> Sample:
        if self.device == "cpu":
            return sample
        return Sample(self.info._form.on_device(sample._spec, self.device))

    def run(self, case: _Case) -> Mismatch | None:
        info = self.info
        if any(tensor.device != "cpu" for tensor in case.sample._tensors):
            raise _Skip
        try:
            arguments = case.sample.materialize()
        except tensormeta.MetaError:  # Too large to have values.
            raise _Skip from None
        expected = observe(lambda args, kwargs: info.torch_reference(*args, **kwargs), arguments)
        if case.valid != (expected.error is None) or declines(expected.results):
            raise _Skip
        arguments = self.placed(case.sample).materialize()
        actual = observe(lambda args, kwargs: self.executor(info, args, kwargs), arguments)
        if declines(actual.results):
            raise _Skip
        return compare(info, actual, expected, self.ignore)

    def shrink(self, case: _Case, mismatch: Mismatch) -> tuple[_Case, Mismatch]:
        """Takes simpler calls for as long as one fails the same check."""
        form = self.info._form
        candidates = case.sample._spec.simplifications()
        for _ in range(_SHRINK_CALLS):
            if not candidates:
                break
            spec = candidates.pop(0)
            if form.is_waived(spec, "") or form.is_valid(spec) != case.valid:
                continue
            simpler = _Case(Sample(spec), case.valid)
            try:
                found = self.run(simpler)
            except _Skip:
                continue
            if found and found.check == mismatch.check:
                case, mismatch, candidates = simpler, found, spec.simplifications()
        return case, mismatch

    def failure(self, failed: list[tuple[_Case, Mismatch]], shrink: bool) -> Failure:
        case, mismatch = self.shrink(*failed[0]) if shrink else failed[0]
        samples = [case.sample for case, _ in failed]
        return Failure(
            name=self.info.name,
            check=mismatch.check,
            detail=mismatch.detail,
            call=str(case.sample),
            reproducer=reproducer(self.info, self.placed(case.sample), self.device, self.ignore),
            count=len(failed),
            dtypes=tuple(dict.fromkeys(dtype_name(sample._spec.dtype()) for sample in samples)),
            variants=tuple(dict.fromkeys(sample.variant for sample in samples)),
        )


def _cases(info: OpInfo, dtypes: list[Any], seed: int, out: bool, errors: bool) -> Iterator[_Case]:
    for dtype in dtypes:
        for sample in info.sample_inputs(dtype, seed=seed, out=out):
            yield _Case(sample, valid=True)
    if errors and dtypes:
        for error in (*info.error_inputs(), *info.near_misses(dtypes[0], seed)):
            if not issubclass(error.error_type, tensormeta.UnsupportedError):
                yield _Case(error.sample, valid=False)


class _Progress:
    """One line that is rewritten on a terminal; elsewhere, a line every few seconds."""

    def __init__(self, count: int, enabled: bool) -> None:
        self._count = count
        self._enabled = enabled
        self._terminal = enabled and sys.stderr.isatty()
        self._shown = time.monotonic()

    def show(self, done: int, name: str, total: int, failures: int) -> None:
        line = f"[{done}/{self._count}] {total} calls, {failures} failures; sweeping {name}"
        if self._terminal:
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
        elif self._enabled and time.monotonic() - self._shown > 5:
            print(line, file=sys.stderr, flush=True)
            self._shown = time.monotonic()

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
) -> Report:
    """Calls `executor(info, args, kwargs)` on each sample, and compares it with eager on the CPU.

    The executor may raise, and may return `NotImplemented` to skip a call.

    Args:
        ops: Names or OpInfos. By default, every op of the torch layer.
        dtypes: Of these, each op is swept in those it supports. By default, the 12 common ones.
        device: Where the executor's tensors are.
        seed: Chooses the values, and the random calls.
        forms: Whether to sweep aliases, methods, in-place forms and `out=` too.
        errors: Whether to pass invalid calls too, which the executor must reject.
        ignore: Names from `CHECKS` to leave out, such as "strides".
        shrink: Whether to look for the simplest call that shows each failure.
        progress: Whether to report progress on standard error.
    """
    import torch

    if not callable(executor):
        raise TypeError(f"executor must be a function of (info, args, kwargs), not {executor!r}")
    ignore = (ignore,) if isinstance(ignore, str) else tuple(ignore)
    check_names(ignore)
    checked_seed(seed)
    infos, dtypes_of = select(ops, forms), select_dtypes(dtypes)
    place = str(torch.empty(0, device=str(device)).device)

    total = skipped = 0
    failures: list[Failure] = []
    meter = _Progress(len(infos), progress)
    with warnings.catch_warnings(), torch.random.fork_rng(devices=[]):
        warnings.simplefilter("ignore")
        for done, info in enumerate(infos):
            meter.show(done, info.name, total, len(failures))
            runner = _Runner(executor, info, place, ignore)
            failed: dict[str, list[tuple[_Case, Mismatch]]] = {}
            for case in _cases(info, dtypes_of(info), seed, forms and info.kind == "main", errors):
                try:
                    mismatch = runner.run(case)
                except _Skip:
                    skipped += 1
                    continue
                total += 1
                if mismatch:
                    failed.setdefault(mismatch.check, []).append((case, mismatch))
            failures += [runner.failure(group, shrink) for group in failed.values()]
    meter.close()
    return Report(total, failures, skipped, len(infos), seed, place)
