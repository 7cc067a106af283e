"""Records what traced code does to torch's generators, which stay as they are."""

from __future__ import annotations

import os
import random
import sys
from typing import Any, NoReturn

import torch

from .. import _core
from .._calls.code import origin_of_file, users_line
from .._errors import MetaRuntimeError, MetaTypeError, UnsupportedError
from .._proxies.values import leaves
from . import private
from .patches import patch

_real_seed = random.Random.seed
_real_get_state = torch.Generator.get_state
_real_initial_seed = torch.Generator.initial_seed


def _ops() -> Any:
    from .._run import generators

    return generators


def _seeds() -> dict[Any, Any]:
    """The seed that each generator has been given in this trace, or None once it has been used."""
    watcher = _core.current_watcher()
    return {} if watcher is None else watcher.seeds


def _as_seed(seed: Any) -> Any:
    number = seed.item() if _core.is_tensor(seed) else seed
    if isinstance(number, _core.SymInt):
        return number
    if not -(1 << 63) <= int(number) < 1 << 64:
        raise MetaRuntimeError(f"the seed {number} does not fit in 64 bits{_core.whereabouts()}")
    return int(number)


def _state_of(generator: torch.Generator) -> bytes:
    with private.without_modes():
        return bytes(_real_get_state(generator).tolist())


def _meet(generator: torch.Generator) -> None:
    """One that the function has just made starts anew in each run."""
    watcher, seeds = _core.current_watcher(), _seeds()
    if watcher is None or generator in seeds:
        return
    seeds[generator] = None
    if id(generator) in watcher.reached.others or generator is torch.default_generator:
        return
    with private.without_modes():
        new = torch.Generator(generator.device)
    if _state_of(generator) == _state_of(new):
        _ops().manual_seed(generator, _real_initial_seed(generator))


def begin_draws(generator: torch.Generator) -> None:
    """For an op that was given `generator=`."""
    _meet(generator)
    _ops().begin_draws(generator)


def end_draws(generator: torch.Generator, result: Any) -> None:
    for tensor in filter(_core.is_tensor, leaves(result)):
        if tensor.device.type not in (generator.device.type, "meta"):
            raise MetaRuntimeError(
                f"a generator on {generator.device.type} cannot draw a tensor on {tensor.device}"
                f"{_core.whereabouts()}"
            )
    _ops().end_draws(generator)


@patch(*(private.SEED_ALL or (torch, "manual_seed")))
def _seed_all(seed: Any) -> torch.Generator:
    _seeds()[torch.default_generator] = seed = _as_seed(seed)
    _ops().seed_all(None, seed)
    return torch.default_generator


@patch(torch.cuda, "manual_seed")
@patch(torch.cuda, "manual_seed_all")
def _seed_cuda(seed: Any) -> None:
    _ops().seed_all("cuda", _as_seed(seed))


@patch(torch.Generator, "manual_seed")
def _manual_seed(generator: torch.Generator, seed: Any) -> torch.Generator:
    _seeds()[generator] = seed = _as_seed(seed)
    _ops().manual_seed(generator, seed)
    return generator


@patch(torch.Generator, "initial_seed")
def _initial_seed(generator: torch.Generator) -> Any:
    _meet(generator)
    seed = _seeds().get(generator)
    seed = _real_initial_seed(generator) if seed is None else seed % (1 << 64) if seed < 0 else seed
    _ops().check_seed(generator, seed)
    return seed


@patch(torch.Generator, "get_state")
def _get_state(generator: torch.Generator) -> Any:
    _meet(generator)
    with private.without_modes():
        size = _real_get_state(generator).numel()
    return _ops().get_state(generator, size)


@patch(torch.Generator, "set_state")
def _set_state(generator: torch.Generator, state: Any) -> torch.Generator:
    if not _core.is_tensor(state) or state.dtype != torch.uint8:
        raise MetaTypeError(f"a generator's state is a tensor of uint8{_core.whereabouts()}")
    _seeds()[generator] = None
    _ops().set_state(generator, state)
    return generator


@patch(torch.Generator, "seed")
@patch(torch.Generator, "clone_state")
def _refuse(generator: torch.Generator) -> NoReturn:
    raise UnsupportedError(
        "a generator's seed() and clone_state() cannot be traced: use manual_seed(), get_state() "
        f"and set_state(){_core.whereabouts()}"
    )


def _note_entropy() -> None:
    """The program has made a generator that would start elsewhere in each call."""
    frame: Any = sys._getframe(1)
    while frame and origin_of_file(frame.f_code.co_filename) in ("ours", "python"):
        if frame.f_globals.get("__name__") == "tempfile":
            return  # It names files and locks, such as that of FX's progress bar.
        frame = frame.f_back
    is_import = frame is not None and frame.f_code.co_name == "<module>"
    if not is_import and (watcher := _core.current_watcher()) is not None:
        watcher.note_draw(users_line(frame))


# NumPy's unseeded generators and SystemRandom start from it.
@patch(random, "_urandom")
def _urandom(size: int) -> bytes:
    _note_entropy()
    return os.urandom(size)


@patch(random.Random, "seed")
def _seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
    if a is None:
        _note_entropy()
    _real_seed(generator, a, version)
