"""torch.vmap. Torch's own Python handles containers and chunks, and we the batch dimension.

An exported program calls the same steps, as a node each.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from .. import _core
from .._errors import MetaValueError
from . import private
from .patches import patch


@patch(*private.vmap_step("vmap_increment_nesting"))
@contextlib.contextmanager
def _level(batch_size: Any, randomness: str) -> Iterator[int]:
    level = _core.open_vmap(batch_size, randomness)
    succeeded = False
    try:
        yield level
        succeeded = True
    finally:
        _core.close_vmap(succeeded)


@patch(*private.vmap_step("_validate_and_get_batch_size"))
def _batch_size(dims: Sequence[int | None], args: Sequence[Any]) -> Any:
    """The other sizes are required to equal it as their tensors enter, which needs no guard."""
    for dim, arg in zip(dims, args, strict=True):
        if dim is not None:
            return arg.size(dim)
    raise MetaValueError("vmap needs a tensor to map over, and every in_dim is None")


def _example(a: torch.Tensor, dim: int, _level: int) -> Any:
    return _core.vmap_example(a, dim)


def _stacked(a: torch.Tensor, _level: int, _batch_size: Any, dim: int) -> Any:
    return _core.vmap_stacked(a, dim)


_STEPS: dict[str, Callable[..., Any]] = {
    "_add_batch_dim": _example,
    "_remove_batch_dim": _stacked,
    "lazy_load_decompositions": lambda: None,
}
_EXPORTED_STEPS: dict[str, Callable[..., Any]] = {
    **_STEPS,
    "_vmap_increment_nesting": _core.open_vmap,
    "_vmap_decrement_nesting": lambda: _core.close_vmap(True),
}

for _name, _step in {**_STEPS, "is_batchedtensor": _core.vmap_differs}.items():
    patch(*private.vmap_step(_name))(_step)
for _name, _step in _EXPORTED_STEPS.items() if private.EXPORTED_VMAP else ():
    patch(private.EXPORTED_VMAP, _name)(_step)
