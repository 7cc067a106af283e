"""torch's flex_attention, as one node that holds score_mod and mask_mod as graphs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from .. import _core
from .._errors import MetaRuntimeError
from . import patches, private

Function = Callable[..., Any]


def _cast(a: torch.Tensor) -> torch.Tensor:
    dtype = _core.autocast_dtype(a.device)
    return a if dtype is None or a.dtype == torch.float64 else a.to(dtype)


def _as_body(name: str, function: Function, buffers: Sequence[Any]) -> Function:
    def body(*params: Any) -> list[Any]:
        result = function(*params, *buffers)
        if not _core.is_tensor(result):
            raise MetaRuntimeError(
                f"{name} must return a tensor, not {type(result).__name__}{_core.whereabouts()}"
            )
        return [result]

    return body


def handle(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    score_mod: Function,
    block_mask: Sequence[Any],
    scale: Any,
    kernel_options: Any,
    score_mod_other_buffers: Sequence[Any] = (),
    mask_mod_other_buffers: Sequence[Any] = (),
) -> Any:
    blocks, block_size, mask_mod = private.block_mask_parts(block_mask)
    with contextlib.ExitStack() as stack:
        query, key, value = map(_cast, (query, key, value))
        if torch.is_autocast_enabled(query.device.type):
            stack.enter_context(torch.autocast(query.device.type, enabled=False))
        return _core.record_flex_attention(
            query,
            key,
            value,
            _as_body("score_mod", score_mod, score_mod_other_buffers),
            _as_body("mask_mod", mask_mod, mask_mod_other_buffers),
            scale,
            blocks,
            block_size,
        )


# torch's own would record some dozens of nodes that nothing reads.
patches.patch(*private.EMPTY_BLOCK_MASK)(lambda query, key: private.NoBlockMask(query))


@contextlib.contextmanager
def _without_compiling() -> Iterator[str]:
    """flex_attention calls torch.compile, which it may have only just imported."""
    if (stance := private.eager_stance()) is not None:
        patches.replace(*stance)
    yield "eager"


if private.FLEX_COMPILATION_ENV:
    patches.patch(*private.FLEX_COMPILATION_ENV)(_without_compiling)
