"""Checks a trace's guards and assertions against one run."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import torch

from .._calls.guard import Guard
from .._core import Source, TensorProxy
from .._errors import GuardError, MetaError
from .._proxies.values import is_symbolic
from ._state import State


def at(source: Source | None) -> str:
    return "" if source is None else f" ({source})"


def same_storage(a: torch.Tensor, b: torch.Tensor) -> bool:
    return a.untyped_storage() is b.untyped_storage()


def has_strides(tensor: torch.Tensor, strides: Sequence[int]) -> bool:
    """Strides do not matter on dimensions of length 1, nor in an empty tensor."""
    if tensor.stride() == strides or tensor.numel() == 0:
        return True
    triples = zip(tensor.shape, tensor.stride(), strides, strict=True)
    return all(size == 1 or actual == wanted for size, actual, wanted in triples)


def _overlapping(pairs: Iterable[tuple[TensorProxy, torch.Tensor]]) -> set[int]:
    """The value ids of the inputs that overlap one that was on another storage when traced."""
    spans = []
    for proxy, t in pairs:
        if t.numel() and not t.is_meta:
            last = sum((size - 1) * step for size, step in zip(t.shape, t.stride(), strict=True))
            start = t.data_ptr()
            spans.append((str(t.device), start, start + (last + 1) * t.element_size(), proxy))
    found: set[int] = set()
    reaching: list[tuple[str, int, TensorProxy]] = []
    for device, start, end, proxy in sorted(spans, key=lambda span: span[:2]):
        reaching = [span for span in reaching if span[0] == device and span[1] > start]
        for *_, other in reaching:
            if not other.shares_storage(proxy):
                found |= {other.value_id, proxy.value_id}
        reaching.append((device, end, proxy))
    return found


def check_assertion(state: State, condition: Any, source: Source | None) -> None:
    if not state.number(condition):
        raise GuardError(f"the assertion {condition} fails{state.explain(condition)}{at(source)}")


class GuardChecker:
    """Checks each guard as soon as its symbols have values."""

    def __init__(self, state: State, guards: Iterable[Guard], inputs: Sequence[TensorProxy]):
        self._state = state
        self._inputs = inputs
        self._pending = deque(guard for guard in guards if not self._settle(guard))

    def advance(self) -> None:
        """For after a node has given values to symbols."""
        while self._pending and self._settle(self._pending[0]):
            self._pending.popleft()

    def finish(self) -> None:
        for guard in self._pending:
            if not self._settle(guard) and guard.condition is not None:
                self._state.number(guard.condition)  # Raises, naming the symbol without a value.

    def _settle(self, guard: Guard) -> bool:
        """False if it is too early to tell."""
        try:
            holds = self._holds(guard)
        except MetaError:  # It overflows, or divides by zero.
            holds = False
        if holds is False:
            raise GuardError(
                f"the trace assumes that {guard}, which fails{self._evidence(guard)}"
                f"{at(guard.source)}"
            )
        return holds is not None

    def _holds(self, guard: Guard) -> bool | None:
        state = self._state
        if guard.kind == "value":
            value = state.symbols.evaluate(guard.condition)
            return None if is_symbolic(value) else bool(value)
        if guard.kind == "copies":
            return state.symbols.still_copies(*guard.tensors)
        proxy, real = guard.tensors[0], state.realize(guard.tensors[0])
        if guard.kind == "strides":
            return has_strides(real, state.numbers(proxy.stride()))
        if guard.kind == "offset":
            return bool(real.storage_offset() == state.number(proxy.storage_offset()))
        if guard.kind == "disjoint":
            return proxy.value_id not in self._overlapping
        shifts = {self._shift(tensor) for tensor in guard.tensors}
        return same_storage(real, state.realize(guard.tensors[1])) and len(shifts) == 1

    @cached_property
    def _overlapping(self) -> set[int]:
        return _overlapping((proxy, self._state.tensors[proxy.value_id]) for proxy in self._inputs)

    def _shift(self, proxy: TensorProxy) -> int:
        """How many bytes further into its storage the real input starts."""
        real = self._state.realize(proxy)
        elements = real.storage_offset() - self._state.number(proxy.storage_offset())
        return int(elements * real.element_size())

    def _evidence(self, guard: Guard) -> str:
        if guard.kind == "value":
            return self._state.explain(guard.condition)
        if guard.kind == "copies":
            return self._state.explain(*guard.tensors[0].shape)
        real = self._state.realize(guard.tensors[0])
        return f" for the strides {list(real.stride())} and offset {real.storage_offset()}"
