"""The ops by which a trace seeds torch's generators and draws from them.

All count as random, so no pass drops, merges or reorders them.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

from .._core import Node, TensorProxy
from .._errors import GuardError
from .._proxies.define import define_op
from .._proxies.values import walk


class _Loans(threading.local):
    """The generator whose state a default one holds, with that one's own state."""

    current: tuple[torch.Generator, torch.Tensor] | None = None


_loans = _Loans()


def _default_state(device: torch.device) -> torch.Tensor:
    if device.type == "cpu":
        return torch.get_rng_state()
    return torch.get_device_module(device).get_rng_state(device)  # type: ignore[no-any-return]


def _set_default_state(device: torch.device, state: torch.Tensor) -> None:
    if device.type == "cpu":
        torch.set_rng_state(state)
    else:
        torch.get_device_module(device).set_rng_state(state, device)


def _lend(generator: torch.Generator) -> None:
    end_loan()
    _loans.current = generator, _default_state(generator.device)
    _set_default_state(generator.device, generator.get_state())


def end_loan(*_: Any) -> None:
    """Also for a run that has stopped half-way."""
    if _loans.current is not None:
        generator, own = _loans.current
        drawn = _default_state(generator.device)
        _set_default_state(generator.device, own)
        generator.set_state(drawn)
        _loans.current = None


def _seed_all(device_type: str | None, seed: int) -> None:
    if device_type is None:
        torch.manual_seed(seed)
    else:
        torch.get_device_module(device_type).manual_seed_all(seed)


def _manual_seed(generator: torch.Generator, seed: int) -> None:
    generator.manual_seed(seed)


def _get_state(generator: torch.Generator, size: int) -> torch.Tensor:
    return generator.get_state()


def _set_state(generator: torch.Generator, state: torch.Tensor) -> None:
    generator.set_state(state)


def _check_seed(generator: torch.Generator, seed: int) -> None:
    if (now := generator.initial_seed()) != seed:
        raise GuardError(f"a generator's initial_seed() is {now}, and was {seed} when traced")


def _effect(name: str, run: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return define_op(f"rng.{name}", leaf=True, random=True, run=run)


@_effect("seed_all", _seed_all)
def seed_all(device_type: Any, seed: Any) -> None:
    """Seeds the default generators of one type of device, or with None, of all."""


@_effect("manual_seed", _manual_seed)
def manual_seed(generator: Any, seed: Any) -> None: ...


@_effect("check_seed", _check_seed)
def check_seed(generator: Any, seed: Any) -> None: ...


@_effect("get_state", _get_state)
def get_state(generator: Any, size: int) -> TensorProxy:
    return TensorProxy((size,), "uint8")


@_effect("set_state", _set_state)
def set_state(generator: Any, state: TensorProxy) -> None: ...


@_effect("begin_draws", _lend)
def begin_draws(generator: Any) -> None:
    """Until `end_draws`, random ops draw from this generator in place of the default one."""


@_effect("end_draws", end_loan)
def end_draws(generator: Any) -> None: ...


def generators_of(nodes: Iterable[Node]) -> list[torch.Generator]:
    args = (arg for node in walk(nodes) if node.op.scope == "rng" for arg in node.args)
    return list({id(arg): arg for arg in args if isinstance(arg, torch.Generator)}.values())


class SavedGenerators:
    """The states of the default generators of some devices, and of some others."""

    def __init__(self, devices: Iterable[torch.device], others: Iterable[torch.Generator]) -> None:
        real = {torch.device("cpu"), *(device for device in devices if device.type != "meta")}
        self._defaults = [(device, _default_state(device)) for device in real]
        self._others = [(generator, generator.get_state()) for generator in others]

    def restore(self) -> None:
        for device, state in self._defaults:
            _set_default_state(device, state)
        for generator, state in self._others:
            generator.set_state(state)


@contextlib.contextmanager
def forked(devices: Iterable[torch.device], others: Iterable[torch.Generator]) -> Iterator[None]:
    saved = SavedGenerators(devices, others)
    try:
        yield
    finally:
        saved.restore()
