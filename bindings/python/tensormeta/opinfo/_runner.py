"""Makes one call of a sweep, here or in a worker, and compares it with eager's."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Collection
from typing import Any

import tensormeta

from ._compare import Mismatch, compare, declines
from ._devices import differences
from ._info import OpInfo, dtype_name
from ._isolation import Died, Worker
from ._outcome import observe
from ._samples import Sample

Executor = Callable[[OpInfo, tuple[Any, ...], dict[str, Any]], Any]

# At such values, what a derivative's formula loses on the way is not specified.
_NO_GRADIENTS = ("small", "tiny", "huge", "wide", "shifted", "halfway", "giant")


class Skip(Exception):
    """The call says nothing about the executor."""


@dataclasses.dataclass(frozen=True)
class Case:
    info: OpInfo
    sample: Sample
    valid: bool


class Runner:
    def __init__(
        self,
        executor: Executor,
        infos: list[OpInfo],
        ignore: Collection[str],
        gradients: bool,
        timeout: float | None,
    ) -> None:
        self.ignore = ignore
        self.gradients = gradients
        self.device = "cpu"
        self._executor = executor
        self._infos = infos
        self._positions = {id(info): position for position, info in enumerate(infos)}
        self._worker = None if timeout is None else Worker(self._serve, timeout)

    def use_device(self, device: str) -> None:
        """A worker is the first to touch it: an accelerator does not survive a fork."""
        self.device = self._worker.call(device) if self._worker else self._serve(device)

    def placed(self, case: Case) -> Sample:
        if self.device == "cpu":
            return case.sample
        return Sample(case.info._form.on_device(case.sample._spec, self.device))

    def run(self, case: Case) -> Mismatch | None:
        spec = case.sample._spec
        if self._worker is None:
            return self._run_here(case)
        call = str(spec), dtype_name(spec.dtype()), spec.seed, spec.variant
        try:
            mismatch: Mismatch | None = self._worker.call(
                self.device, self._positions[id(case.info)], call, case.valid
            )
        except Died as death:
            if not death.in_executor or death.check in self.ignore:
                raise Skip from None
            return Mismatch(death.check, death.detail)
        return mismatch

    def close(self) -> None:
        if self._worker:
            self._worker.close()

    def _serve(self, device: str, position: int = 0, call: Any = None, valid: bool = True) -> Any:
        """Without a call, gives the device's full name."""
        import torch

        if call is None:
            try:
                return str(torch.empty(0, device=device).device)
            except (RuntimeError, AssertionError, ImportError) as error:
                if self._worker is None:
                    raise
                raise ValueError(f"device {device}: {error}") from None
        info, self.device = self._infos[position], device
        (spec,) = info._form.parse(*call[:2])
        spec.seed, spec.variant = call[2:]
        return self._run_here(Case(info, Sample(spec), valid))

    def _run_here(self, case: Case) -> Mismatch | None:
        info, sample = case.info, case.sample
        if any(tensor.device != "cpu" for tensor in sample._tensors):
            raise Skip
        placed, on_cuda = self.placed(case), self.device.startswith("cuda")
        if on_cuda and info._form.is_valid(placed._spec) != case.valid:
            raise Skip
        try:
            arguments = sample.materialize()
        except tensormeta.MetaError:  # Too large to have values.
            raise Skip from None
        expected = observe(lambda args, kwargs: info.torch_reference(*args, **kwargs), arguments)
        if case.valid != (expected.error is None) or declines(expected.results):
            raise Skip

        def execute(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            return self._executor(info, args, kwargs)

        # The comparison may call the executor again, and waits for its device.
        with self._worker.in_executor() if self._worker else contextlib.nullcontext():
            actual = observe(execute, placed.materialize())
            if declines(actual.results):
                raise Skip
            gradients = self.gradients and sample.variant not in _NO_GRADIENTS
            mismatch = compare(info, actual, expected, self.ignore, gradients=gradients)
        # Where eager is known to be wrong, it is no reference.
        if mismatch and mismatch.check == "values" and info._form.is_waived(sample._spec, "values"):
            raise Skip
        # Nor is the CPU, where eager answers otherwise on CUDA.
        if mismatch and on_cuda and mismatch.check in differences(info.op, sample, placed):
            raise Skip
        return mismatch
