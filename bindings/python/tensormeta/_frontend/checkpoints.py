"""torch.utils.checkpoint. Its calls are marked as a region, which a backward pass records again."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils.checkpoint import noop_context_fn

from .. import _core
from .._proxies import autograd
from . import private

# A region's number need only differ from those beside it.
_MOST_REGIONS = (1 << 16) - 1


@contextlib.contextmanager
def _region() -> Iterator[None]:
    """Of regions inside one another, the outermost counts."""
    notes = autograd.notes()
    outer = _core.exchange_checkpoint(0)
    notes.checkpoints += 1
    _core.exchange_checkpoint(outer or notes.checkpoints % _MOST_REGIONS + 1)
    try:
        yield
    finally:
        _core.exchange_checkpoint(outer)


def without_reentry(*args: Any, **kwargs: Any) -> Iterator[None]:
    """The generator around the function's call."""
    if private.checkpoint_context(args, kwargs) is not noop_context_fn:
        autograd.notes().lost = (
            "a backward pass through checkpoint(context_fn=...) is not supported: checkpoint "
            "whole functions"
        )
    with _region() if torch.is_grad_enabled() else contextlib.nullcontext():
        yield


def with_reentry(function: Callable[..., Any], preserve_rng_state: bool, /, *args: Any) -> Any:
    """CheckpointFunction.apply. Only its arguments can make its results require grad."""
    if not torch.is_grad_enabled():
        return function(*args)
    if any(_core.is_tensor(arg) and arg.requires_grad for arg in args):
        with _region():
            return function(*args)
    autograd.notes().skipped = "checkpoint(use_reentrant=True)"
    with torch.no_grad():
        return function(*args)
